// The terms of a program, in bins by the integers that they hold, of whichever parameters.

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>
#include <vector>

#include "compiler/discrete/sum_out.hpp"
#include "stan/model/factored.hpp"

namespace mixwell::model {
namespace {

// The function reads the integers from the point, and so its elements are coordinates.
class BinnedFactors final : public Factors {
 public:
  BinnedFactors(std::unique_ptr<ir::Executable> code, const discrete::Bins& bins, Layout layout)
      : code_(std::move(code)),
        layout_(std::move(layout)),
        scopes_(bins.elements + 1),
        arguments_(lower::first_parameter_argument + layout_.size()) {
    for (const lower::Segment& segment : layout_) {
      for (std::size_t k = 0; segment.values && k < segment.size; ++k) {
        scopes_[segment.offset + k] = {segment.offset + k};
        // The terms that were set apart may hold any.
        scopes_[bins.elements].push_back(segment.offset + k);
      }
    }
    for (const discrete::Elements& held : bins.shared)
      scopes_.emplace_back(held.begin(), held.end());
  }

  [[nodiscard]] std::span<const std::vector<std::size_t>> scopes() const override {
    return scopes_;
  }

  Values evaluate(Values point) override {
    bins_.assign(scopes_.size(), 0);
    arguments_[autodiff::point_argument] = const_cast<double*>(point.data());
    arguments_[discrete::result_argument] = bins_.data();
    for (std::size_t p = 0; p < layout_.size(); ++p) {
      arguments_[lower::first_parameter_argument + p] =
          arguments_[autodiff::point_argument] + layout_[p].offset;
    }
    // A kernel or a solver that fails does so for no integer in particular.
    if (code_->run(machine_, arguments_.data()) != ir::Status::Done)
      bins_[point.size()] = -HUGE_VAL;
    machine_.text.clear();
    return bins_;
  }

 private:
  std::unique_ptr<ir::Executable> code_;
  Layout layout_;
  std::vector<std::vector<std::size_t>> scopes_;
  std::vector<double*> arguments_;
  std::vector<double> bins_;
  runtime::Machine machine_;
};

}  // namespace

std::unique_ptr<Factors> factors_of(const Factored& factored, const Layout& layout) {
  if (!*factored.terms) return nullptr;
  discrete::Offsets offsets(lower::first_parameter_argument, 0);
  for (const lower::Segment& segment : layout) {
    offsets.push_back(segment.values ? std::optional(segment.offset) : std::nullopt);
  }
  const std::size_t dimension = layout.back().offset + layout.back().size;
  const ir::Function dependent =
      discrete::isolate(discrete::join_arguments(**factored.terms, offsets, dimension),
                        autodiff::point_argument, std::nullopt)
          .dependent;
  const std::optional<discrete::Bins> bins = discrete::find_bins(
      dependent, autodiff::point_argument, dimension, discrete::WideTerms::set_apart);
  if (!bins) return nullptr;
  const Compiler& compiler = *factored.compiler;
  return std::make_unique<BinnedFactors>(
      compiler.finish(compiler.optimise(discrete::into_bins(dependent, *bins), true)), *bins,
      layout);
}

}  // namespace mixwell::model
