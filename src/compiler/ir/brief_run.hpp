#pragma once

#include <cstdint>
#include <optional>

#include "compiler/ir/function.hpp"

namespace mixwell::ir {

// Interprets a function, but gives up midway once it has run more nodes than `budget`.
std::optional<Status> run_briefly(const Function& function, std::int64_t budget,
                                  runtime::Machine& machine, double* const* arguments);

}  // namespace mixwell::ir
