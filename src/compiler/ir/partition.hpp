#pragma once

// The payload of a For whose iterations may be shared between threads. Like its lanes, it leaves
// the loop's meaning alone, but for the order of sums, so the interpreter ignores it.

#include <cstdint>
#include <memory>
#include <vector>

#include "compiler/ir/function.hpp"

namespace mixwell::runtime {
class JoinedProduct;
}

namespace mixwell::ir {

// Positions from `begin` up to, but not including, `end`.
struct Span {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  [[nodiscard]] std::int64_t size() const { return end - begin; }
  bool operator==(const Span&) const = default;
};

struct Partition {
  // Elements of an outer buffer to which several parts add. The first part adds in place. Each of
  // the others has a copy of those that it can reach, and the copies are added in order.
  struct Sum {
    Id buffer;
    Ids writers;
    Span elements;
    // By part.
    std::vector<Span> reach{};
    std::vector<std::int64_t> copy_starts{};
  };

  // Elements that the parts write in place, each within its own reach.
  struct Plot {
    Id buffer;
    Span elements;
    std::vector<Span> reach;
  };

  // A data matrix times a vector, from before the loop, and its reverse, from after it. Each tile
  // does its own rows of both.
  struct Product {
    Id call, reverse;
    std::int64_t matrix_size;
    bool is_transposed;
    std::shared_ptr<const runtime::JoinedProduct> operation{};
  };

  // A loop that reads so many words of data finds them in main memory.
  static constexpr double streamed_words = 1 << 20;

  std::int64_t parts = 1;
  std::int64_t lanes = 1;
  std::vector<Sum> sums{};
  std::int64_t copied_words = 0;
  // Set if the sums and these plots are all that the loop writes, and few enough to be worth
  // sending between ranks.
  bool can_travel = false;
  std::vector<Plot> plots{};
  // A loop that leaves values on the tape, and the loop that takes them, have a tape for each part.
  bool pushes = false;
  const Partition* pops_after = nullptr;
  // Chains meet for a loop that streams its data. They take turns at each tile of a part, which
  // fits the cache.
  bool is_streamed = false;
  bool is_tiled = false;
  std::int64_t tiles = 1;
  std::vector<Product> products{};

  // Whole rounds of lanes. The last part has at least one, and any iterations that are left over.
  [[nodiscard]] Span iterations(std::int64_t part, std::int64_t count) const {
    return {iterations(part, 0, count).begin, iterations(part, tiles - 1, count).end};
  }
  [[nodiscard]] Span iterations(std::int64_t part, std::int64_t tile, std::int64_t count) const {
    const std::int64_t all = parts * tiles, own = part * tiles + tile;
    const auto start = [&](std::int64_t k) { return k * (count / lanes) / all * lanes; };
    return {start(own), own + 1 == all ? count : start(own + 1)};
  }
};

// Null if the node is not a split loop.
inline const Partition* partition_of(const Node& node) {
  return node.op == Op::For && node.has_payload() ? &node.get<Partition>() : nullptr;
}

}  // namespace mixwell::ir
