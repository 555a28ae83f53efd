#pragma once

#include <cstddef>
#include <functional>

#include "mixwell/target.hpp"

namespace mixwell {

// As parallel_for, for tasks that each evaluate the target through a workspace of their own. Their
// points share each pass over large data, each launch on a device, and each round of a Density's
// pool. A point's result, or failure, is the same as it would be alone.
void side_by_side(const Target& target, std::size_t count, std::size_t threads,
                  const std::function<void(std::size_t)>& task);

}  // namespace mixwell
