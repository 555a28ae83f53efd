#include "mixwell/density.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cfenv>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <utility>

#include "inference/samplers/rounding_fault.hpp"
#include "inference/samplers/rounds.hpp"
#include "inference/samplers/user_code.hpp"
#include "mixwell/error.hpp"
#include "numerics/interval.hpp"
#include "numerics/vectors.hpp"

namespace mixwell {
namespace {

using numerics::infinity;

bool is_unbounded(const Variable& variable) {
  return std::isinf(variable.lower) && std::isinf(variable.upper);
}

// "w.2.3" is in the second row and third column of "w", unless a value has that very name.
const double* find_value(const Data& values, std::string_view name) {
  if (const auto whole = values.find(name); whole != values.end()) {
    if (whole->second.values.size() == 1) return whole->second.values.data();
    throw InputError(fmt::format("{}: '{}' must be one number", whole->second.origin, name));
  }
  const std::size_t dot = name.find_first_of('.', name.find_last_not_of(".0123456789"));
  const auto array = values.find(name.substr(0, dot));
  if (array == values.end()) return nullptr;
  std::vector<std::size_t> indices;
  for (std::size_t at = dot; at != std::string_view::npos; at = name.find('.', at + 1))
    indices.push_back(std::strtoul(name.data() + at + 1, nullptr, 10));
  const DataValue& value = array->second;
  const std::vector dims = indices.size() == 1 ? std::vector{value.values.size()} : value.dims;
  std::size_t place = 0;
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    if (dims.size() != indices.size() || indices[axis] < 1 || indices[axis] > dims[axis]) {
      throw InputError(fmt::format("{}: '{}' is too short", value.origin, array->first));
    }
    place = place * dims[axis] + indices[axis] - 1;
  }
  return &value.values[place];
}

// As if the function had been called on this thread.
double outcome_of(const Density::Call& call) {
  if (call.failure) std::rethrow_exception(call.failure);
  std::feraiseexcept(call.rounding);
  return call.log_density;
}

}  // namespace

class Density::Evaluator final : public Workspace, DeclaredScale, Faults {
 public:
  explicit Evaluator(const Density& density)
      : variables_(density.box_.variables),
        names_(density.names_),
        log_density_(density.log_density_),
        gradient_(density.gradient_),
        batch_(density.batch_),
        pool_(density.pool_),
        derive_(density.derive_),
        has_bounds_(!std::ranges::all_of(variables_, is_unbounded)),
        values_(variables_.size()),
        maps_(variables_.size()) {
    if (!pool_) return;
    gradient_ = [this](Values x, MutableValues gradient) {
      Call call{x, gradient};
      samplers::evaluate_in(pool_, {&call, 1});
      return outcome_of(call);
    };
    log_density_ = [this](Values x) { return gradient_(x, {}); };
  }

  double log_density(Values point) override {
    const double log_jacobian = place(point);
    if (log_jacobian == -infinity) return -infinity;
    const Values x = has_bounds_ ? values_ : point;
    return log_jacobian + checked(x, [&] { return log_density_(x); });
  }

  double log_density_gradient(Values point, MutableValues gradient) override {
    const double log_jacobian = place(point);
    std::ranges::fill(gradient, 0.0);
    if (log_jacobian == -infinity) return -infinity;
    const Values x = has_bounds_ ? values_ : point;
    const double value = checked(x, [&] { return gradient_(x, gradient); });
    for (std::size_t i = 0; has_bounds_ && i < gradient.size(); ++i) {
      gradient[i] = gradient[i] * maps_[i].slope + maps_[i].log_jacobian_slope;
    }
    return log_jacobian + value;
  }

  void log_densities(Values points, MutableValues results) override {
    if (!batch_ && !pool_) return Workspace::log_densities(points, results);
    const std::size_t dimension = variables_.size();
    batch_points_.clear();
    for (std::size_t i = 0; i < results.size(); ++i) {
      const Values point = points.subspan(i * dimension, dimension);
      results[i] = place(point);
      const Values x = has_bounds_ ? values_ : point;
      if (results[i] != -infinity) batch_points_.insert(batch_points_.end(), x.begin(), x.end());
    }
    batch_results_.assign(batch_points_.size() / dimension, 0);
    evaluate_batch();
    for (std::size_t i = 0, k = 0; i < results.size(); ++i) {
      if (results[i] == -infinity) continue;
      results[i] += checked(batch_point(k), [&] {
        return pool_ ? batch_results_[k] = outcome_of(calls_[k]) : batch_results_[k];
      });
      ++k;
    }
  }

  void write_draw(Values point, Rng& /*rng*/, MutableValues draw) override {
    for (std::size_t i = 0; i < point.size(); ++i) {
      draw[i] = has_bounds_ ? numerics::to_declared(variables_[i], point[i]).value : point[i];
    }
    if (!derive_) return;
    const Values x = draw.first(point.size());
    const MutableValues derived = draw.subspan(point.size());
    std::ranges::fill(derived, std::numeric_limits<double>::quiet_NaN());
    try {
      if (place(point) != -infinity) derive_(x, derived);
    } catch (...) {
      samplers::rethrow_from_user(
          fmt::format("at {}, the derived values", samplers::describe_point(names_, x)));
    }
  }

  DeclaredScale& declared_scale() override { return *this; }
  Faults& faults() override { return *this; }

  // Minus infinity is the function's own word for zero, unless it was never asked, gave a NaN, or
  // came to it by an overflow or by the log of an underflow.
  bool is_edge(Values point, double /*log_density*/) override {
    if (place(point) == -infinity) return false;
    const Values x = has_bounds_ ? values_ : point;
    for (std::size_t k = 0; k < batch_results_.size(); ++k) {
      if (batch_results_[k] == -infinity && std::ranges::equal(batch_point(k), x)) return true;
    }
    std::feclearexcept(FE_ALL_EXCEPT);
    if (direct_log_density(x) != -infinity) return false;
    constexpr int log_of_underflow = FE_UNDERFLOW | FE_DIVBYZERO;
    return std::fetestexcept(FE_OVERFLOW) == 0 &&
           std::fetestexcept(log_of_underflow) != log_of_underflow;
  }

  std::string explain(Values point) override {
    const double value = log_density(point);
    const char* what = std::isfinite(value)        ? "the gradient is not finite"
                       : is_edge(point, value)     ? "the density is zero"
                       : place(point) == -infinity ? "a variable has rounded to its bound"
                                                   : "the log density is NaN or infinite";
    to_declared(point, values_);
    return fmt::format("{} at {}", what, samplers::describe_point(names_, values_));
  }

  double to_declared(Values point, MutableValues parameters) override {
    double log_jacobian = 0;
    for (std::size_t i = 0; i < point.size(); ++i) {
      maps_[i] = numerics::to_declared(variables_[i], point[i]);
      parameters[i] = maps_[i].value;
      log_jacobian += maps_[i].log_jacobian;
    }
    return log_jacobian;
  }

  bool to_unconstrained(Values parameters, MutableValues point) override {
    for (std::size_t i = 0; i < point.size(); ++i) {
      if (!numerics::is_inside(variables_[i], parameters[i])) return false;
      point[i] = numerics::to_unconstrained(variables_[i], parameters[i]);
    }
    return true;
  }

  std::optional<double> direct_log_density(Values x) override {
    for (std::size_t i = 0; i < x.size(); ++i) {
      if (!numerics::is_inside(variables_[i], x[i])) return -infinity;
    }
    return checked(x, [&] { return log_density_(x); }, std::numeric_limits<double>::quiet_NaN());
  }

 private:
  // Returns the log Jacobian, or minus infinity if rounding or overflow has reached a bound. Only
  // with bounds does it need to fill `values_`.
  double place(Values point) {
    const double log_jacobian = has_bounds_ ? to_declared(point, values_) : 0;
    const Values x = has_bounds_ ? values_ : point;
    for (std::size_t i = 0; i < x.size(); ++i) {
      if (!numerics::is_inside(variables_[i], x[i])) return -infinity;
    }
    return log_jacobian;
  }

  [[nodiscard]] Values batch_point(std::size_t k) const {
    return Values(batch_points_).subspan(k * variables_.size(), variables_.size());
  }

  // Into `calls_` if there is a pool, and otherwise into `batch_results_`.
  void evaluate_batch() try {
    if (pool_) {
      calls_.clear();
      for (std::size_t k = 0; k < batch_results_.size(); ++k) calls_.push_back({batch_point(k)});
      samplers::evaluate_in(pool_, calls_);
    } else if (!batch_results_.empty()) {
      batch_(batch_points_, batch_results_);
    }
  } catch (...) {
    samplers::rethrow_from_user("the batch log density");
  }

  template <class Function>
  double checked(Values x, Function function, double if_undefined = -infinity) {
    double value = 0;
    try {
      value = function();
      if (value < infinity) return value;
      if (samplers::is_rounding_fault(log_density_, x, variables_)) return if_undefined;
    } catch (...) {
      samplers::rethrow_from_user(
          fmt::format("at {}, the log density", samplers::describe_point(names_, x)));
    }
    refuse(x, value);
  }

  [[noreturn, gnu::cold]] void refuse(Values x, double value) const {
    throw InputError(fmt::format(
        "the log density is {} at {}. Give bounds that leave out such points, or make it minus "
        "infinity where the density is zero.",
        std::isnan(value) ? "NaN" : "infinite", samplers::describe_point(names_, x)));
  }

  std::span<const Variable> variables_;
  const std::vector<std::string>& names_;
  LogDensity log_density_;
  Gradient gradient_;
  Batch batch_;
  const Pool& pool_;
  Derive derive_;
  bool has_bounds_;
  std::vector<Call> calls_;
  std::vector<double> values_, batch_points_, batch_results_;
  std::vector<numerics::Declared> maps_;
};

Density::Density(std::vector<Variable> variables, LogDensity log_density)
    : box_{std::move(variables)}, log_density_(std::move(log_density)) {
  if (box_.variables.empty()) throw InputError("a density needs at least one variable");
  if (!log_density_) throw InputError("a density needs a log density function");
  for (const Variable& variable : box_.variables) {
    if (!(variable.lower < variable.upper)) {
      throw InputError(fmt::format("the bounds of '{}' leave no room: {} is not below {}",
                                   variable.name, variable.lower, variable.upper));
    }
    names_.push_back(variable.name);
  }
  samplers::check_column_names(names_);
}

Density& Density::with_gradient(Gradient gradient) {
  gradient_ = std::move(gradient);
  return *this;
}

Density& Density::with_batch(Batch batch) {
  batch_ = std::move(batch);
  return *this;
}

Density& Density::with_pool(Pool pool) {
  pool_ = std::move(pool);
  return *this;
}

Density& Density::with_derived(const std::vector<std::string>& names, Derive derive) {
  names_.resize(dimension());
  names_.insert(names_.end(), names.begin(), names.end());
  samplers::check_column_names(names_);
  derive_ = std::move(derive);
  return *this;
}

double Density::gradient_operations() const {
  // Milliseconds of work. A quicker function would not repay a pool.
  constexpr double worth_a_pool = 1e7;
  return pool_ ? worth_a_pool : Target::gradient_operations();
}

Density& Density::with_landmarks(std::vector<double> landmarks) {
  box_.landmarks = std::move(landmarks);
  return *this;
}

std::unique_ptr<Workspace> Density::workspace() const { return std::make_unique<Evaluator>(*this); }

void Density::unconstrain(const Data& values, MutableValues point) const {
  bool is_used = values.empty();
  for (std::size_t i = 0; i < box_.variables.size(); ++i) {
    const Variable& variable = box_.variables[i];
    const double* value = find_value(values, variable.name);
    if (value == nullptr) continue;
    if (!numerics::is_inside(variable, *value)) {
      throw InputError(
          fmt::format("the initial value of '{}' is {}, which is not between {} and {}",
                      variable.name, *value, variable.lower, variable.upper));
    }
    point[i] = numerics::to_unconstrained(variable, *value);
    is_used = true;
  }
  if (!is_used) {
    throw InputError(fmt::format("an initial value is given for '{}', which is not a variable",
                                 values.begin()->first));
  }
}

std::vector<Variable> vector_of(std::size_t count, const Variable& variable) {
  std::vector<Variable> variables(count, variable);
  for (std::size_t i = 0; i < count; ++i) variables[i].name += fmt::format(".{}", i + 1);
  return variables;
}

}  // namespace mixwell
