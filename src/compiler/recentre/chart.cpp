#include "compiler/recentre/chart.hpp"

#include <algorithm>
#include <cstring>
#include <functional>
#include <numeric>
#include <ranges>
#include <utility>

#include "compiler/recentre/conditional.hpp"
#include "mixwell/error.hpp"

namespace mixwell::recentre {
namespace {

using numerics::Lanes;

// One slot for each link of a stage.
class Operand {
 public:
  Operand() = default;
  Operand(std::vector<Slot> slots, const Tape& tape) : slots_(std::move(slots)), first_(slots_[0]) {
    for (Slot k = 0; k < slots_.size(); ++k) {
      is_shared_ &= slots_[k] == first_;
      is_consecutive_ &= slots_[k] == first_ + k;
      varies_ |= std::isnan(tape.initial_values[slots_[k]]);
    }
  }

  template <int Width>
  MIXWELL_INLINE void load(Lanes<Width>& lanes, const double* values, std::size_t k) const {
    if (is_shared_) {
      lanes = values[first_] + Lanes<Width>{};
    } else if (is_consecutive_) {
      numerics::load(lanes, values + first_ + k);
    } else if constexpr (Width == 1) {
      lanes = values[slots_[k]];
    } else {
      Lanes<Width> gathered{};
#pragma GCC unroll 8
      for (int lane = 0; lane < Width; ++lane) gathered[lane] = values[slots_[k + lane]];
      lanes = gathered;
    }
  }

  // Only for slots that all differ.
  template <int Width>
  MIXWELL_INLINE void store(double* values, std::size_t k, const Lanes<Width>& lanes) const {
    if (is_consecutive_) return numerics::store(values + first_ + k, lanes);
    double parts[Width];
    numerics::store(parts, lanes);
    for (int lane = 0; lane < Width; ++lane) values[slots_[k + lane]] = parts[lane];
  }

  // What is due to a shared slot waits in `sum`, for `settle`.
  template <int Width>
  MIXWELL_INLINE void add(double* adjoints, std::size_t k, const Lanes<Width>& lanes,
                          Lanes<Width>& sum) const {
    sum += lanes;
    if (is_shared_ || !varies_) return;
    double parts[Width];
    numerics::store(parts, lanes);
    for (int lane = 0; lane < Width; ++lane) adjoints[slots_[k + lane]] += parts[lane];
  }

  template <int Width>
  MIXWELL_INLINE void settle(double* adjoints, const Lanes<Width>& sum) const {
    if (is_shared_ && varies_) adjoints[first_] += numerics::sum_of_lanes<Width>(sum);
  }

 private:
  std::vector<Slot> slots_;
  Slot first_ = 0;
  bool is_shared_ = true, is_consecutive_ = true, varies_ = false;
};

// A stage with its observations, by columns.
struct Batch {
  struct Coupling {
    std::size_t partner;
    Operand operand;
    std::vector<double> weights;
  };

  Tape::Stage stage;
  Operand coordinate, location, precision, slope;
  std::vector<Coupling> terms{};
  bool is_partner = false;
};

// All that a chart works on. What is not by slot is by link.
struct State {
  const Tape& tape;
  std::vector<Batch> batches{};
  std::vector<double> values = tape.initial_values;
  std::vector<double> adjoints = values;
  std::vector<double> informations = std::vector<double>(tape.links.size());
  std::vector<double> fixed_pulls = informations;
  std::vector<double> pulls = informations;
  std::vector<double> pull_adjoints = informations;
  std::vector<double> variances = informations;
  std::vector<double> deviations = informations;
};

// The links of a batch from `first` to `last`, which fill whole vectors.
template <int Width>
class Run {
 public:
  MIXWELL_INLINE Run(State& state, const Batch& batch, std::size_t first, std::size_t last)
      : state_(state), batch_(batch), first_(first), last_(last) {}

  // Sets each effect from its z; or, given `z`, sets that from each effect.
  MIXWELL_INLINE void forward(double* z) const {
    set_pulls();
    for (std::size_t k = first_; k < last_; k += Width) {
      Vector mean, variance, deviation, value{};
      const Conditional<Vector> given = conditional(k);
      given.describe(mean, variance, deviation);
      numerics::store(at(state_.variances, k), variance);
      numerics::store(at(state_.deviations, k), deviation);
      batch_.coordinate.load<Width>(value, values_, k);
      if (z == nullptr) {
        value = mean + deviation * value;
        batch_.coordinate.store<Width>(values_, k, value);
      } else {
        batch_.coordinate.store<Width>(z, k, (value - mean) / deviation);
      }
      if (batch_.is_partner)
        numerics::store(values_ + first_scaled_ + k, given.causes.slope * value);
    }
  }

  MIXWELL_INLINE void backward() const {
    Causes<Vector> sums{};
    for (std::size_t k = first_; k < last_; k += Width) {
      Vector x{}, adjoint{}, variance, deviation;
      batch_.coordinate.load<Width>(x, values_, k);
      batch_.coordinate.load<Width>(adjoint, adjoints_, k);
      numerics::load(variance, at(state_.variances, k));
      numerics::load(deviation, at(state_.deviations, k));
      const Conditional<Vector> given = conditional(k);
      Vector by_scaled{};
      if (batch_.is_partner) numerics::load(by_scaled, adjoints_ + first_scaled_ + k);
      given.add_scaled(by_scaled, adjoint);
      batch_.coordinate.store<Width>(adjoints_, k, adjoint * deviation);
      const Causes<Vector> by = given.pull_back(variance, x, adjoint);
      batch_.location.add<Width>(adjoints_, k, by.location, sums.location);
      batch_.precision.add<Width>(adjoints_, k, by.precision, sums.precision);
      batch_.slope.add<Width>(adjoints_, k, by.slope + by_scaled * x, sums.slope);
      numerics::store(at(state_.pull_adjoints, k), by.pull);
    }
    batch_.location.settle<Width>(adjoints_, sums.location);
    batch_.precision.settle<Width>(adjoints_, sums.precision);
    batch_.slope.settle<Width>(adjoints_, sums.slope);
    pass_on_pulls();
  }

 private:
  using Vector = Lanes<Width>;

  MIXWELL_INLINE double* at(std::vector<double>& by_link, std::size_t k) const {
    return by_link.data() + first_link_ + k;
  }

  [[nodiscard]] MIXWELL_INLINE Conditional<Vector> conditional(std::size_t k) const {
    Conditional<Vector> given{};
    batch_.location.load<Width>(given.causes.location, values_, k);
    batch_.precision.load<Width>(given.causes.precision, values_, k);
    batch_.slope.load<Width>(given.causes.slope, values_, k);
    numerics::load(given.causes.pull, at(state_.pulls, k));
    numerics::load(given.information, at(state_.informations, k));
    return given;
  }

  MIXWELL_INLINE void set_pulls() const {
    for (std::size_t k = first_; k < last_; k += Width) {
      Vector pull, weight, value{};
      numerics::load(pull, at(state_.fixed_pulls, k));
      for (const Batch::Coupling& term : batch_.terms) {
        numerics::load(weight, &term.weights[k]);
        term.operand.load<Width>(value, values_, k);
        pull -= weight * value;
      }
      numerics::store(at(state_.pulls, k), pull);
    }
  }

  MIXWELL_INLINE void pass_on_pulls() const {
    for (const Batch::Coupling& term : batch_.terms) {
      Vector sum{}, weight, adjoint;
      for (std::size_t k = first_; k < last_; k += Width) {
        numerics::load(weight, &term.weights[k]);
        numerics::load(adjoint, at(state_.pull_adjoints, k));
        term.operand.add<Width>(adjoints_, k, -weight * adjoint, sum);
      }
      term.operand.settle<Width>(adjoints_, sum);
    }
  }

  State& state_;
  const Batch& batch_;
  std::size_t first_, last_;
  std::size_t first_link_ = batch_.stage.links.first;
  std::size_t first_scaled_ = state_.tape.first_scaled + first_link_;
  double* values_ = state_.values.data();
  double* adjoints_ = state_.adjoints.data();
};

// Takes the links of a batch as many at a time as there are.
template <int Width, bool IsForward>
MIXWELL_INLINE void run_links(State& state, const Batch& batch, double* z, std::size_t first = 0) {
  const std::size_t count = batch.stage.links.size();
  const std::size_t last = count - (count - first) % Width;
  if (first < last) {
    const Run<Width> run(state, batch, first, last);
    IsForward ? run.forward(z) : run.backward();
  }
  if constexpr (Width > 1) run_links<Width == 8 ? 4 : 1, IsForward>(state, batch, z, last);
}

struct Forward {
  template <int Width>
  MIXWELL_INLINE static void run(State* state, double* z) {
    for (const Batch& batch : state->batches) {
      state->tape.run(batch.stage.steps, state->values.data());
      run_links<Width, true>(*state, batch, z);
    }
  }
};

struct Backward {
  template <int Width>
  MIXWELL_INLINE static void run(State* state) {
    state->tape.run(state->tape.partial_steps, state->values.data());
    for (const Batch& batch : state->batches | std::views::reverse) {
      run_links<Width, false>(*state, batch, nullptr);
      state->tape.run_backward(batch.stage.edges, state->values.data(), state->adjoints.data());
    }
  }
};

// One logarithm serves many factors, unless their product leaves the range of a double.
double log_of_product(Values factors) {
  constexpr std::size_t most_factors = 128;
  if (factors.size() <= most_factors) {
    const double product = std::reduce(factors.begin(), factors.end(), 1.0, std::multiplies{});
    if (std::isnormal(product) || factors.size() == 1) return std::log(product);
  }
  const std::size_t half = factors.size() / 2;
  return log_of_product(factors.first(half)) + log_of_product(factors.subspan(half));
}

template <class Field>
Operand operand_of(const Tape& tape, const Tape::Stage& stage, const Field& field) {
  std::vector<Slot> slots;
  for (std::size_t k = stage.links.first; k < stage.links.last; ++k) {
    slots.push_back(field(k));
  }
  return {std::move(slots), tape};
}

class SettingsReader {
 public:
  SettingsReader(State& state, Values settings) : state_(state), rest_(settings) {}

  void read() {
    for (Batch& batch : state_.batches | std::views::reverse) {
      const auto [first, last] = batch.stage.links;
      batch.is_partner = std::any_of(&is_read_[state_.tape.first_scaled + first],
                                     &is_read_[state_.tape.first_scaled] + last, std::identity{});
      for (std::size_t link = last; link-- > first;) {
        state_.informations[link] = next();
        state_.fixed_pulls[link] = next();
        for (double count = next(); count > 0; --count) {
          Batch::Coupling& term = term_for(batch, next());
          term.weights[link - first] += next();
        }
      }
    }
    require(rest_.empty());
  }

 private:
  static void require(bool holds) {
    if (!holds) throw InputError("the stored recentring belongs to another program or other data");
  }

  double next() {
    require(!rest_.empty() && std::isfinite(rest_[0]));
    return std::exchange(rest_, rest_.subspan(1))[0];
  }

  Batch::Coupling& term_for(Batch& batch, double number) {
    require(number >= 0 && number < static_cast<double>(batch.stage.partners()));
    const auto partner = static_cast<std::size_t>(number);
    const auto found = std::ranges::find(batch.terms, partner, &Batch::Coupling::partner);
    if (found != batch.terms.end()) return *found;
    const auto slot_of = [&](std::size_t link) {
      const Slot slot = state_.tape.partner(batch.stage, link, partner);
      is_read_[slot] = 1;
      return slot;
    };
    return batch.terms.emplace_back(Batch::Coupling{partner,
                                                    operand_of(state_.tape, batch.stage, slot_of),
                                                    std::vector<double>(batch.stage.links.size())});
  }

  State& state_;
  Values rest_;
  std::vector<char> is_read_ = std::vector<char>(state_.values.size());
};

class TapeChart : public Chart {
 public:
  TapeChart(std::shared_ptr<const Tape> tape, Values settings)
      : tape_(std::move(tape)), state_{*tape_} {
    for (const Tape::Stage& stage : tape_->stages) {
      const auto column = [&](Slot Effect::* field) {
        return operand_of(*tape_, stage,
                          [&](std::size_t k) { return tape_->links[k].effect.*field; });
      };
      state_.batches.push_back(
          {stage,
           operand_of(*tape_, stage, [&](std::size_t k) { return tape_->links[k].coordinate; }),
           column(&Effect::location), column(&Effect::precision), column(&Effect::slope)});
    }
    SettingsReader(state_, settings).read();
  }

  double to_target(Values z, MutableValues x) override {
    sweep(z, false);
    std::copy_n(state_.values.begin(), x.size(), x.begin());
    return log_of_product(state_.deviations) - (is_lost_to_rounding(x) ? cliff : 0);
  }

  void from_target(Values x, MutableValues z) override {
    sweep(x, true);
    std::copy(z_.begin(), z_.end(), z.begin());
  }

  void pull_back(Values z, Values x_gradient, MutableValues z_gradient) override {
    if (z_.empty() || std::memcmp(z.data(), z_.data(), z.size_bytes()) != 0) sweep(z, false);
    std::vector<double>& adjoints = state_.adjoints;
    std::fill(std::copy(x_gradient.begin(), x_gradient.end(), adjoints.begin()), adjoints.end(),
              0.0);
    numerics::run_widest<Backward>(&state_);
    std::copy_n(adjoints.begin(), z_gradient.size(), z_gradient.begin());
  }

 private:
  // Where rounding keeps z from moving x, nothing holds z back, and the density in z has mass that
  // the target has not. A cliff there turns chains back, and shows as divergences if they come
  // often.
  static constexpr double cliff = 1e6;

  [[nodiscard]] bool is_lost_to_rounding(Values x) const {
    double margin = 0;
    for (std::size_t k = 0; k < state_.deviations.size(); ++k) {
      margin =
          std::min(margin, state_.deviations[k] - 1e-13 * std::abs(x[tape_->links[k].coordinate]));
    }
    return margin < 0;
  }

  void sweep(Values point, bool is_of_target) {
    z_.assign(point.begin(), point.end());
    std::copy(point.begin(), point.end(), state_.values.begin());
    numerics::run_widest<Forward>(&state_, is_of_target ? z_.data() : nullptr);
  }

  std::shared_ptr<const Tape> tape_;
  State state_;
  // The point that the state describes, which is nearly always the one whose gradient comes next.
  std::vector<double> z_;
};

}  // namespace

void append_to_settings(const Observation& seen, std::vector<double>& settings) {
  settings.insert(settings.end(),
                  {seen.information, seen.pull, static_cast<double>(seen.terms.size())});
  for (const auto& [partner, weight] : seen.terms) {
    settings.insert(settings.end(), {static_cast<double>(partner), weight});
  }
}

std::unique_ptr<Chart> make_chart(std::shared_ptr<const Tape> tape, Values settings) {
  return std::make_unique<TapeChart>(std::move(tape), settings);
}

// Links run in lanes, as a gradient's operations mostly do; steps and edges run one at a time.
double chart_operations(const Tape& tape) {
  return static_cast<double>(100 * tape.links.size() + 1000 * tape.stages.size() +
                             50 * (tape.partial_steps.last + tape.edges.size()));
}

}  // namespace mixwell::recentre
