#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "compiler/ir/usage.hpp"

namespace mixwell::passes {

// One loop of a nest whose indices are the digits of an element's position.
struct Digit {
  ir::Id loop;
  std::int64_t stride, count;
};

// The nest, outermost first, in which `index` takes each value below `size` exactly once. The
// nest starts at `outermost`, and each of its loops lies directly in the last.
std::optional<std::vector<Digit>> digits_of(const ir::Function& function, ir::Id index,
                                            ir::Id outermost, std::int64_t size);

// Whether each run of the region writes every element of the buffer that it reads, first.
bool is_written_before_read(const ir::Function& function, const ir::Usage& usage, ir::Id buffer,
                            ir::RegionId region);

}  // namespace mixwell::passes
