#pragma once

// What decides whether a loop is worth a device. Work is in the additions of ir::expected_cost, of
// which a core does about 25 in a nanosecond with its vectors.

#include <cstdint>

namespace mixwell::device {

// A trip to a GPU takes some 40 microseconds, however little it does.
constexpr double least_work = 1e6;
// A GPU runs one row far more slowly than a core does.
constexpr std::int64_t least_rows = 512;
// A word that goes to or from the device is copied three times, once across a bus.
constexpr double work_for_each_word = 60;

}  // namespace mixwell::device
