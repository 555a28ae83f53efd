#include "stan/model/factored.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "compiler/ir/usage.hpp"
#include "numerics/vectors.hpp"

namespace mixwell::model {
namespace {

using ir::Status;

using numerics::infinity;
// Below this cost, a call takes as long as the terms that it could leave out.
constexpr double trifling_cost = 300;

Factored::Conditional plan(const Compiler& compiler, const Factored::Parameter& parameter) {
  const std::size_t size = parameter.segment.size;
  const ir::Function& dependent = parameter.parts->dependent;
  Factored::Conditional made{};
  if (size > 1 && *parameter.bins) {
    made.bins = &**parameter.bins;
    made.groups = discrete::independent_groups(*made.bins);
    made.shared_bins = discrete::shared_bins_by_element(*made.bins);
  }
  // One bin lets rows merge, which is worth more than moving the elements in pairs.
  if (made.bins == nullptr || 2 * made.groups.size() > size) {
    made = {};
    for (std::uint32_t element = 0; element < size; ++element) made.groups.push_back({element});
  }
  made.optimised =
      compiler.optimise(made.bins ? discrete::into_bins(dependent, *made.bins) : dependent, true);
  made.cost = ir::expected_cost(made.optimised, ir::root) +
              static_cast<double>(made.bins ? made.bins->count() : 1);
  return made;
}

class LocalConditionals final : public Conditionals {
 public:
  LocalConditionals(std::shared_ptr<const Factored> factored, Layout layout, const Target& whole)
      : factored_(std::move(factored)),
        layout_(std::move(layout)),
        whole_(whole),
        arguments_(lower::first_parameter_argument + layout_.size()),
        machines_(layout_.size()) {}

  std::vector<Group> groups(Coordinates coordinates) override {
    std::vector<bool> is_wanted(whole_.dimension());
    for (const std::size_t coordinate : coordinates) is_wanted[coordinate] = true;
    std::vector<Group> found;
    for (std::size_t p = 0; p < layout_.size(); ++p) {
      const auto first = is_wanted.begin() + static_cast<std::ptrdiff_t>(layout_[p].offset);
      const auto wanted =
          std::count(first, first + static_cast<std::ptrdiff_t>(layout_[p].size), true);
      if (wanted == 0 || !pays(p, static_cast<double>(wanted))) continue;
      const Factored::Conditional& conditional = *factored_->parameters[p].conditional;
      for (const discrete::Elements& elements : conditional.groups) {
        Group group;
        for (const std::size_t element : elements) {
          if (first[static_cast<std::ptrdiff_t>(element)]) {
            group.push_back(layout_[p].offset + element);
          }
        }
        if (!group.empty()) found.push_back(std::move(group));
      }
    }
    return found;
  }

  void log_densities(MutableValues point, Coordinates members, Values values,
                     MutableValues results) override {
    const std::size_t p = parameter_at(members[0]);
    const Status status = run(p, point, members, values);
    if (status != Status::Done && members.size() > 1) {
      // A kernel or a solver has failed, and for no member in particular.
      const std::size_t half = members.size() / 2;
      log_densities(point, members.first(half), values.first(half), results.first(half));
      log_densities(point, members.subspan(half), values.subspan(half), results.subspan(half));
      return;
    }
    if (status == Status::Done) {
      add_bins(p, members, results, [](double bin, std::size_t /*weight*/) { return bin; });
    } else {
      results[0] = status == Status::Fatal ? infinity : -infinity;
    }
    for (std::size_t i = 0; i < members.size(); ++i) {
      if (results[i] == infinity) results[i] = raise_fault(point, members[i], values[i]);
    }
  }

  void count_conflicts(MutableValues point, Coordinates members, Values values,
                       MutableValues results) override {
    const std::size_t p = parameter_at(members[0]);
    if (run(p, point, members, values) != Status::Done) {
      std::ranges::fill(results, 1);
      return;
    }
    add_bins(p, members, results, [](double bin, std::size_t weight) {
      return std::isfinite(bin) ? 0 : static_cast<double>(weight);
    });
  }

  [[nodiscard]] std::unique_ptr<Factors> factors() const override {
    return factors_of(*factored_, layout_);
  }

 private:
  [[nodiscard]] bool pays(std::size_t p, double wanted) const {
    const double one_by_one = wanted * whole_.gradient_operations() / values_for_each_gradient;
    if (one_by_one < trifling_cost || !*factored_->terms) return false;
    const Factored::Conditional& conditional = *factored_->parameters[p].conditional;
    return 2 * conditional.cost * static_cast<double>(conditional.groups.size()) < one_by_one;
  }

  [[nodiscard]] std::size_t parameter_at(std::size_t coordinate) const {
    const auto end = [](const lower::Segment& segment) { return segment.offset + segment.size; };
    return std::ranges::upper_bound(layout_, coordinate, {}, end) - layout_.begin();
  }

  Status run(std::size_t p, MutableValues point, Coordinates members, Values values) {
    const Factored::Parameter& parameter = factored_->parameters[p];
    const discrete::Bins* bins = parameter.conditional->bins;
    bins_.assign(bins != nullptr ? bins->count() : 1, 0);
    arguments_[discrete::result_argument] = bins_.data();
    for (std::size_t k = 0; k < layout_.size(); ++k) {
      arguments_[lower::first_parameter_argument + k] = point.data() + layout_[k].offset;
    }
    kept_.resize(members.size());
    for (std::size_t i = 0; i < members.size(); ++i) {
      kept_[i] = std::exchange(point[members[i]], values[i]);
    }
    const Status status = (*parameter.code)->run(machines_[p], arguments_.data());
    for (std::size_t i = 0; i < members.size(); ++i) point[members[i]] = kept_[i];
    machines_[p].text.clear();
    return status;
  }

  // A member's own bin weighs more than all that it shares, since no other member can mend it.
  template <class Measure>
  void add_bins(std::size_t p, Coordinates members, MutableValues results,
                const Measure& measure) const {
    const Factored::Conditional& conditional = *factored_->parameters[p].conditional;
    if (conditional.bins == nullptr) {
      results[0] = measure(bins_[0], 1);
      return;
    }
    const bool shares = !conditional.bins->shared.empty();
    for (std::size_t i = 0; i < members.size(); ++i) {
      const std::size_t element = members[i] - layout_[p].offset;
      const std::span<const std::uint32_t> shared =
          shares ? conditional.shared_bins[element] : std::span<const std::uint32_t>();
      double total = measure(bins_[element], shared.size() + 1);
      for (const std::uint32_t bin : shared) total += measure(bins_[bin], 1);
      results[i] = total;
    }
  }

  // The whole density has the message, and throws it.
  double raise_fault(Values point, std::size_t coordinate, double value) const {
    std::vector<double> moved(point.begin(), point.end());
    moved[coordinate] = value;
    whole_.workspace()->log_density(moved);
    return -infinity;
  }

  std::shared_ptr<const Factored> factored_;
  Layout layout_;
  const Target& whole_;
  std::vector<double*> arguments_;
  std::vector<runtime::Machine> machines_;
  std::vector<double> bins_, kept_;
};

}  // namespace

Factored::Parameter::Parameter(const Factored& owner, lower::Segment segment, int argument)
    : segment(std::move(segment)),
      argument(argument),
      parts([this, &owner] {
        return discrete::isolate(**owner.terms, this->argument, this->segment.values);
      }),
      bins([this] {
        return discrete::find_bins(parts->dependent, this->argument, this->segment.size);
      }),
      conditional([this, &owner] { return plan(*owner.compiler, *this); }),
      code([this, &owner] { return owner.compiler->finish(conditional->optimised); }) {}

Factored::Factored(std::shared_ptr<const Compiler> compiler,
                   const std::vector<lower::Segment>& segments,
                   std::function<ir::Function()> density)
    : compiler(std::move(compiler)),
      density(std::move(density)),
      terms([this] { return discrete::separate_terms(this->density()); }) {
  for (const lower::Segment& segment : segments) {
    parameters.emplace_back(*this, segment,
                            lower::first_parameter_argument + static_cast<int>(parameters.size()));
  }
}

std::unique_ptr<Conditionals> conditionals_of(std::shared_ptr<const Factored> factored,
                                              Layout layout, const Target& whole) {
  return std::make_unique<LocalConditionals>(std::move(factored), std::move(layout), whole);
}

}  // namespace mixwell::model
