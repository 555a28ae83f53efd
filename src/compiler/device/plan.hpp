#pragma once

// A trip is one visit to the device: one copy to it, the launches of several loops, and one copy
// back. Planning it needs no device.

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "compiler/device/outline.hpp"
#include "compiler/device/segments.hpp"

namespace mixwell::device {

// A stretch of a buffer that has words on the device.
struct Place {
  ir::Id buffer;
  ir::Span elements;
  bool goes_out = false;
  bool comes_back = false;
  // The device only adds to it, so it starts from zero there, and the host adds what comes back.
  bool is_sum = false;
  std::int64_t first_word = 0;
};

// One chain's words are, in order: the real scalars, the other scalars, the places that go out, of
// which the last also come back, the two counts of failed checks, the other places that come back,
// those that stay, and then whatever the loop that is running needs.
struct TripPlan {
  struct Fill {
    ir::Span words;
    ir::Word value;
  };
  struct Stage {
    std::string kernel;
    std::int64_t items;
    std::vector<std::shared_ptr<const ir::Table>> tables;
    std::vector<Segments> sums;
  };

  std::vector<ir::Id> reals, integers;
  std::vector<Place> places;
  // The word that counts rejections. The next counts faults.
  std::int64_t failures = 0;
  ir::Span sent, returned;
  std::vector<Fill> fills;
  std::int64_t words = 0;

  std::vector<Stage> stages;
  std::string source;
};

// For loops of one region, which are to run together. Any other node between them must be free to
// run before the first or after the last.
TripPlan plan_trip(const ir::Function& function, const ir::Usage& usage,
                   std::span<const Outline> loops);

}  // namespace mixwell::device
