#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "inference/diagnostics/ranking.hpp"
#include "inference/diagnostics/split_chains.hpp"
#include "mixwell/diagnostics.hpp"

namespace mixwell::diagnostics {

// The shape that all columns share. Chains are compared over the length of the shortest.
struct Layout {
  explicit Layout(std::vector<std::size_t> chain_lengths);

  std::vector<std::size_t> lengths;
  std::size_t half_length;
  std::size_t second_half;
  // The normal score of each rank.
  std::vector<double> scores;
};

// Summarises one column after another, in the same buffers.
class Summarizer {
 public:
  // With `mixing_only`, it finds R-hat, the bulk and tail ESS and `is_constant`.
  Summarizer(const Layout& layout, bool mixing_only) : layout_(layout), mixing_only_(mixing_only) {}

  Summary operator()(std::span<const double> values);

 private:
  void describe(std::span<const double> values, Summary& summary);
  void diagnose(std::span<const double> values, Summary& summary);
  std::span<const double> gather(std::span<const double> values,
                                 std::initializer_list<std::size_t> starts, std::size_t count);
  void fold(double median);
  std::span<const double> rank_normalised();
  double size_below(std::span<const double> values, double threshold);

  const Layout& layout_;
  bool mixing_only_;
  Sorter sort_;
  std::vector<Ranked> sorted_, folded_;
  std::vector<double> split_, derived_;
  SplitChains chains_;
};

}  // namespace mixwell::diagnostics
