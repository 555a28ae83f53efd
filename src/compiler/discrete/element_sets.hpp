#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <unordered_map>
#include <vector>

namespace mixwell::discrete {

using Elements = std::vector<std::uint32_t>;

// Sets of a parameter's elements, each known by one number. With n elements, the numbers below n
// are the elements alone, and n is the empty set.
class ElementSets {
 public:
  using Set = std::uint32_t;
  // Any set of more than `most_listed`. Sharing a term, they could hardly move at once anyway.
  static constexpr Set many = ~Set{0};
  static constexpr std::size_t most_listed = 32;

  explicit ElementSets(std::size_t elements) : empty(static_cast<Set>(elements)) {}

  Set join(Set a, Set b) {
    if (a == b || b == empty) return a;
    if (a == empty) return b;
    return a == many || b == many ? many : join_listed(a, b);
  }

  // In rising order, for any set but `many`.
  [[nodiscard]] Elements members(Set set) const;

  const Set empty;

 private:
  Set join_listed(Set a, Set b);

  std::map<Elements, Set> numbers_;
  std::vector<const Elements*> listed_;
  std::unordered_map<std::uint64_t, Set> joins_;
};

}  // namespace mixwell::discrete
