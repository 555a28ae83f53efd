#pragma once

// IR to OpenCL C.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compiler/device/outline.hpp"

namespace mixwell::device {

// The totals that a group adds up at once, in its local memory.
constexpr std::int64_t round_totals = 8;

// Where a loop's kernel finds things among a chain's words.
struct KernelLayout {
  std::string name;
  std::int64_t item_rows;
  std::int64_t groups = 0;
  // The terms of the totals come first.
  std::int64_t first_term;
  std::int64_t first_scratch = 0;
  // For a scalar, its word. For an access in place, where its buffer would begin, and for a
  // scatter, its first term.
  std::map<ir::Id, std::int64_t> words;
  // The length of each. If the loop has checks, the first counts its rejections and faults.
  std::vector<std::int64_t> totals{};
  std::map<ir::Id, std::size_t> total_of{};
  // A loop may rely on the checks of an earlier one, so it is skipped if they have failed.
  std::optional<std::int64_t> earlier_failures{};
};

// Of a pure node.
bool has_device_form(const ir::Function& function, const ir::Node& node);

std::string kernel_source(const ir::Function& function, const Outline& outline,
                          const KernelLayout& layout);

// A whole program around such kernels.
std::string program_source(const std::string& kernels);

// The program that holds add_segments.
std::string common_source();

}  // namespace mixwell::device
