// A model with labels summed out of its density, and drawn afterwards from their conditionals.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>

#include "compiler/discrete/sum_out.hpp"
#include "compiler/ir/usage.hpp"
#include "inference/samplers/group_moves.hpp"
#include "inference/samplers/integers/variables.hpp"
#include "mixwell/target_parts.hpp"
#include "stan/model/density_code.hpp"
#include "stan/model/factored.hpp"

namespace mixwell::model {
namespace {

using ir::Status;
using Code = std::unique_ptr<ir::Executable>;

// Sums within sums multiply the work and the code. Gibbs steps only add to them.
constexpr double most_cost_growth = 64;
constexpr std::size_t most_summed_parameters = 6;

// A parameter, and the density as it was before that was summed out.
struct Summand {
  std::size_t parameter;
  std::shared_ptr<const Factored> before;
};

Layout layout_of(const Factored& factored) {
  Layout layout;
  for (const Factored::Parameter& parameter : factored.parameters)
    layout.push_back(parameter.segment);
  return layout;
}

std::span<const Integer> integers_in(const Target& target, const lower::Segment& segment) {
  const auto first = std::ranges::lower_bound(target.discrete().integers(), segment.offset, {},
                                              &Integer::coordinate);
  return {first, segment.values ? segment.size : 0};
}

class SummedModel final : public Target, Discrete, Compilation {
 public:
  SummedModel(std::shared_ptr<const Target> joint, std::vector<Summand> summands,
              std::shared_ptr<const Factored> marginal)
      : joint_(std::move(joint)), summands_(std::move(summands)), marginal_(std::move(marginal)) {
    for (lower::Segment segment : layout_of(*marginal_)) {
      if (std::ranges::count(summands_, layout_.size(), &Summand::parameter) > 0) segment.size = 0;
      for (Integer integer : integers_in(*joint_, segment)) {
        integer.coordinate += kept_.size() - segment.offset;
        integers_.push_back(integer);
      }
      const std::size_t first = std::exchange(segment.offset, kept_.size());
      for (std::size_t k = 0; k < segment.size; ++k) kept_.push_back(first + k);
      layout_.push_back(segment);
    }
  }

  [[nodiscard]] std::size_t dimension() const override { return kept_.size(); }
  [[nodiscard]] const std::vector<std::string>& column_names() const override {
    return joint_->column_names();
  }
  [[nodiscard]] std::size_t parameter_columns() const override {
    return joint_->parameter_columns();
  }
  [[nodiscard]] Labels labels() const override { return joint_->labels(); }
  [[nodiscard]] bool has_gradient() const override { return true; }
  [[nodiscard]] std::unique_ptr<Workspace> workspace() const override {
    return std::make_unique<Evaluator>(*this);
  }
  [[nodiscard]] const Discrete& discrete() const override { return *this; }
  [[nodiscard]] const Compilation& compilation() const override { return *this; }
  [[nodiscard]] std::span<const Integer> integers() const override { return integers_; }
  [[nodiscard]] std::unique_ptr<Conditionals> conditionals() const override {
    return conditionals_of(marginal_, layout_, *this);
  }
  [[nodiscard]] double gradient_operations() const override { return gradient_cost(*density_); }
  [[nodiscard]] bool shares_passes() const override { return code_.shares_passes(); }
  [[nodiscard]] std::vector<std::string> notes() const override { return code_.notes(); }

  void prepare_draws() const override {
    for (const Summand& summand : summands_) *summand.before->parameters[summand.parameter].code;
    joint_->compilation().prepare_draws();
  }

  void unconstrain(const Data& values, MutableValues point) const override {
    std::vector<double> whole = blank_point();
    expand(point, whole);
    joint_->unconstrain(values, whole);
    for (std::size_t k = 0; k < kept_.size(); ++k) point[k] = whole[kept_[k]];
  }

 private:
  class Evaluator final : public Workspace, DeclaredScale, Faults {
   public:
    explicit Evaluator(const SummedModel& model)
        : model_(model), joint_(model.joint_->workspace()), whole_(model.blank_point()) {
      // The last to be summed out is drawn first, since the others depend on it.
      for (auto summand = model.summands_.rbegin(); summand != model.summands_.rend(); ++summand) {
        const Layout layout = layout_of(*summand->before);
        conditionals_.push_back(conditionals_of(summand->before, layout, *model.joint_));
        labels_.emplace_back(*conditionals_.back(),
                             integers_in(*model.joint_, layout[summand->parameter]));
      }
    }

    double log_density(Values point) override {
      return run(*model_.code_.value, value_, point, nullptr);
    }
    double log_density_gradient(Values point, MutableValues gradient) override {
      return run(*model_.code_.gradient, gradient_, point, gradient.data());
    }

    void write_draw(Values point, Rng& rng, MutableValues draw) override {
      joint_->write_draw(with_labels(point, rng), rng, draw);
    }
    DeclaredScale& declared_scale() override { return *this; }
    Faults& faults() override { return *this; }
    [[nodiscard]] std::string draw_failure() const override {
      return joint_->faults().draw_failure();
    }
    std::string explain(Values point) override {
      return joint_->faults().explain(with_some_labels(point));
    }
    bool is_edge(Values point, double log_density) override {
      return joint_->faults().is_edge(with_some_labels(point), log_density);
    }
    // A point here has no room for the labels.
    bool to_unconstrained(Values parameters, MutableValues point) override {
      return Workspace::declared_scale().to_unconstrained(parameters, point);
    }
    double to_declared(Values point, MutableValues parameters) override {
      return joint_->declared_scale().to_declared(with_some_labels(point), parameters);
    }

   private:
    double run(const Code& code, runtime::Machine& machine, Values point, double* gradient) {
      double total = 0;
      const std::array arguments{const_cast<double*>(point.data()), &total, gradient};
      const Status status = code->run(machine, arguments.data());
      if (status == Status::Done) [[likely]]
        return total;
      machine.text.clear();
      if (gradient != nullptr) {
        std::fill_n(gradient, point.size(), std::numeric_limits<double>::quiet_NaN());
      }
      // Trying each value, and then the whole density, finds the fault and throws its message.
      if (status == Status::Fatal) joint_->log_density(with_some_labels(point));
      return -std::numeric_limits<double>::infinity();
    }

    Values with_labels(Values point, Rng& rng) {
      model_.expand(point, whole_);
      for (samplers::GroupMoves& labels : labels_) labels.step(whole_, rng);
      return whole_;
    }

    // The second round starts from possible labels, and so can tell a fault from a rejection.
    Values with_some_labels(Values point) {
      Rng rng(0);
      with_labels(point, rng);
      return with_labels(point, rng);
    }

    const SummedModel& model_;
    std::unique_ptr<Workspace> joint_;
    std::vector<double> whole_;
    std::vector<std::unique_ptr<Conditionals>> conditionals_;
    std::vector<samplers::GroupMoves> labels_;
    runtime::Machine value_, gradient_;
  };

  [[nodiscard]] std::vector<double> blank_point() const {
    std::vector<double> whole(joint_->dimension());
    for (const Integer& integer : joint_->discrete().integers())
      whole[integer.coordinate] = integer.lower;
    return whole;
  }

  void expand(Values point, MutableValues whole) const {
    for (std::size_t k = 0; k < kept_.size(); ++k) whole[kept_[k]] = point[k];
  }

  [[nodiscard]] ir::Function joined_density() const {
    discrete::Offsets offsets(lower::first_parameter_argument, 0);
    for (const lower::Segment& segment : layout_) offsets.emplace_back(segment.offset);
    return discrete::join_arguments(marginal_->density(), offsets, dimension());
  }
  [[nodiscard]] const Compiler& compiler() const { return *marginal_->compiler; }

  std::shared_ptr<const Target> joint_;
  std::vector<Summand> summands_;
  std::shared_ptr<const Factored> marginal_;
  Layout layout_;
  // The joint model's coordinate for each of this one's.
  std::vector<std::size_t> kept_;
  std::vector<Integer> integers_;
  Lazy<ir::Function> density_{[this] { return compiler().optimise(joined_density(), true); }};
  DensityCode code_{compiler(), density_, [this] { return joined_density(); },
                    [this] { return device::Coordinates{dimension(), integers_}; }};
};

// Those of few values, the largest first.
std::vector<std::size_t> candidates_in(const Layout& layout, Coordinates kept) {
  std::vector<std::size_t> candidates;
  for (std::size_t p = 0; p < layout.size(); ++p) {
    const std::optional<ir::Range>& values = layout[p].values;
    const auto is_own = [&](std::size_t c) { return c - layout[p].offset < layout[p].size; };
    if (layout[p].size > 0 && values && std::ranges::none_of(kept, is_own) &&
        values->high - values->low < samplers::most_enumerated) {
      candidates.push_back(p);
    }
  }
  std::ranges::stable_sort(candidates, std::greater{},
                           [&](std::size_t p) { return layout[p].size; });
  return candidates;
}

}  // namespace

std::unique_ptr<Target> sum_out(std::shared_ptr<const Target> joint,
                                std::shared_ptr<const Factored> factored, Coordinates kept,
                                std::string& note) {
  const Layout layout = layout_of(*factored);
  const std::vector<std::size_t> candidates = candidates_in(layout, kept);
  if (candidates.empty() || !*factored->terms) return nullptr;
  const double most_cost = most_cost_growth * ir::expected_cost(**factored->terms, ir::root);
  std::size_t dimension = joint->dimension();
  std::vector<Summand> summands;
  std::vector<std::string> names;
  for (const std::size_t p : candidates) {
    const Factored::Parameter& parameter = factored->parameters[p];
    // With nothing else to move, a Gibbs sweep of independent labels is exact already.
    if (dimension == layout[p].size || summands.size() == most_summed_parameters) continue;
    if (!*parameter.bins || !(*parameter.bins)->shared.empty()) continue;
    ir::Function summed = discrete::sum_out(*parameter.parts, **parameter.bins, parameter.argument,
                                            *layout[p].values);
    if (!summands.empty() && ir::expected_cost(summed, ir::root) > most_cost) continue;
    summands.push_back({p, factored});
    names.push_back(layout[p].name);
    dimension -= layout[p].size;
    factored = std::make_shared<Factored>(factored->compiler, layout,
                                          [summed = std::move(summed)] { return summed; });
  }
  if (summands.empty()) return nullptr;
  note =
      fmt::format("Summed out of the density and of lp__, and drawn afterwards given the rest: {}.",
                  fmt::join(names, ", "));
  return std::make_unique<SummedModel>(std::move(joint), std::move(summands), std::move(factored));
}

}  // namespace mixwell::model
