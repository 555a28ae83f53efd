#include <fmt/core.h>

#include <algorithm>
#include <bitset>
#include <cstddef>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "compiler/lang/distribution.hpp"
#include "compiler/lang/lint/follower.hpp"
#include "compiler/lang/lint/lint.hpp"
#include "compiler/lang/suffix.hpp"
#include "compiler/lang/type_rules.hpp"

namespace mixwell::lang {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double unknown = std::numeric_limits<double>::quiet_NaN();

// Variables or findings, by number. Two that share a bit can only keep a warning back.
using Set = std::bitset<256>;

// How a value is made from the real parameters.
struct Shape {
  bool varies = false, is_set = false;
  Set parameters{};
  bool is_nonlinear = false;
  // The parameters and data of which it has a fixed multiple as a summand.
  Set summands{};
  // Whether a container of data enters it.
  bool has_columns = false;
  // The parameter that it is, but for indexing; and one that makes it negative or NaN by being
  // negative.
  const Parameter *same = nullptr, *signed_by = nullptr;
  // The densities among its summands that are narrower than their variate's declaration.
  Set narrow{};
};

// NaN unless it is written as a number.
double number_in(const Expr& value) {
  if (const auto* literal = std::get_if<expr::Real>(&value.node)) return literal->value;
  if (const auto* literal = std::get_if<expr::Int>(&value.node))
    return static_cast<double>(literal->value);
  if (const auto* promoted = std::get_if<expr::Promote>(&value.node))
    return number_in(*promoted->value);
  const expr::Call* negation = call_in(value, "minus");
  return negation == nullptr ? unknown : -number_in(*negation->arguments[0]);
}

// An end is NaN if only the data or the parameters tell it.
struct Interval {
  double low = -infinity, high = infinity;

  static Interval between(const ExprPtr& lower, const ExprPtr& upper) {
    return {lower ? number_in(*lower) : -infinity, upper ? number_in(*upper) : infinity};
  }
  [[nodiscard]] bool surely_exceeds(const Interval& other) const {
    return low < other.low || (low == -infinity && other.low != low) || high > other.high ||
           (high == infinity && other.high != high);
  }
};

Interval declared_range(const Parameter& parameter) {
  if (parameter.constraint.empty() || parameter.constraint == "ordered")
    return Interval::between(parameter.lower, parameter.upper);
  if (parameter.constraint == "simplex") return {0, 1};
  return parameter.constraint == "positive_ordered" ? Interval{0, infinity}
                                                    : Interval{unknown, unknown};
}

// Empty for a space that no bounds describe.
std::optional<Interval> support_of(const expr::Call& density) {
  const std::string_view support = annotations_of(*density.function).support;
  if (support.empty() || support == "vector" || support == "circle") return Interval{};
  if (support == "positive") return Interval{0, infinity};
  if (support == "unit") return Interval{0, 1};
  if (support == "above") return Interval::between(density.arguments[1], nullptr);
  if (support == "between") return Interval::between(density.arguments[1], density.arguments[2]);
  return std::nullopt;
}

// What a library function's own checks call an argument that must be positive; else empty.
std::string positive_role(const Function& function, std::size_t argument) {
  std::string role;
  if (!function.body || function.is_recursive || !is_library(function)) return role;
  walk(
      *function.body, [](const Stmt& /*statement*/) {},
      [&](const Expr& value) {
        const expr::Call* call = call_in(value);
        for (std::size_t k = 0; call != nullptr && k < call->arguments.size() && role.empty();
             ++k) {
          const auto* name = std::get_if<expr::Name>(&call->arguments[k]->node);
          if (name == nullptr || name->variable != function.parameters[argument]) continue;
          const auto* text = std::get_if<expr::String>(&call->arguments[0]->node);
          role = annotations_of(*call->function).needs_positive && text != nullptr
                     ? text->text
                     : positive_role(*call->function, k);
        }
      });
  return role;
}

class MisfitFinder : public Follower<MisfitFinder, Shape> {
 public:
  // Library functions are slow to follow, and only a transformed variate needs it.
  MisfitFinder(const Program& program, bool enters_library) : enters_library_(enters_library) {
    for (const Input& input : program.data) add_variable(input.declared.variable, nullptr);
    for (const Declared& declared : program.transformed_data.variables)
      add_variable(declared.variable, nullptr);
    for (const Parameter& parameter : program.parameters) {
      if (parameter.missing_places == nullptr)
        add_variable(parameter.declared.variable, &parameter);
    }
    if (!follow(program)) return;
    const Shape& total = variables_[target];
    for (std::size_t k = 0; k < narrow_.size(); ++k) {
      if (total.narrow[k]) warn_of_support(*narrow_[k].first, narrow_[k].second);
    }
    for (const auto& [span, parameters] : transformed_) {
      if ((parameters & total.parameters).any()) continue;
      found.add(span,
                "this is a nonlinear function of parameters, and no statement adds its Jacobian, "
                "so it will not have the distribution given here",
                "Add the log of the absolute Jacobian determinant to the target, or declare this "
                "as the parameter.");
    }
  }

  Findings found;
  bool has_transformed_variate = false;

 private:
  friend Follower;

  void add_variable(const Variable* variable, const Parameter* parameter) {
    const std::size_t bit = variables_.size() % Set().size();
    const bool is_real = parameter != nullptr && !parameter->is_integer();
    Shape shape{.varies = parameter != nullptr,
                .is_set = true,
                .has_columns = parameter == nullptr && variable->type.rank() > 0};
    shape.summands[bit] = true;
    shape.parameters[bit] = is_real;
    containers_[bit] = containers_[bit] || !is_scalar(variable->type);
    if (is_real && is_numeric(variable->type) && variable->type.scalar == Scalar::Real) {
      shape.same = parameter;
      const Interval range = declared_range(*parameter);
      if (range.low < 0 && !(range.high <= 0)) shape.signed_by = parameter;
    }
    variables_[variable] = shape;
  }

  static Shape sum_of(const Values& terms) {
    Shape sum{.is_set = true};
    for (const Shape& term : terms) {
      sum.parameters |= term.parameters;
      sum.is_nonlinear |= term.is_nonlinear;
      sum.summands |= term.summands;
      sum.has_columns |= term.has_columns;
      sum.narrow |= term.narrow;
    }
    return sum;
  }

  static Shape nonlinear_in(const Values& arguments) {
    Shape result = sum_of(arguments);
    result.narrow.reset();
    if (result.parameters.any()) result.summands.reset();
    result.is_nonlinear = result.parameters.any();
    return result;
  }

  static Shape product_of(const Shape& a, const Shape& b, bool divides) {
    const bool is_linear = b.parameters.none() || (!divides && a.parameters.none());
    Shape result = is_linear ? sum_of({a, b}) : nonlinear_in({a, b});
    if (is_linear && result.parameters.any())
      result.summands = (b.parameters.none() ? a : b).summands;
    if ((a.parameters & b.parameters).none())
      result.signed_by = a.signed_by != nullptr ? a.signed_by : b.signed_by;
    return result;
  }

  static Shape either(const Shape& a, const Shape& b, bool /*by_parameter*/) {
    if (!a.is_set || !b.is_set) return a.is_set ? a : b;
    Shape result = sum_of({a, b});
    if (a.same == b.same) result.same = a.same;
    if (a.signed_by == b.signed_by) result.signed_by = a.signed_by;
    return result;
  }

  static Shape combine(const Expr& value, const Values& operands) {
    if (std::holds_alternative<expr::Indexed>(value.node)) return operands[0];
    return sum_of(operands);
  }
  static Shape assigned(const Variable& /*variable*/, const Expr* place, const Shape& old,
                        const Shape& value) {
    return place == nullptr ? value : either(old, value, false);
  }
  // Its parameters are those of the terms that are written by hand, any of which may be a Jacobian.
  static Shape added(const Shape& total, const Shape& term) { return sum_of({total, term}); }
  static Shape loop_index(const Shape& /*first*/, const Shape& /*last*/) {
    return {.is_set = true};
  }

  Shape call(const Expr& value, const expr::Call& call, Values& x) {
    const Function& function = *call.function;
    const Annotations& known = annotations_of(function);
    if (known.measures) return {.is_set = true};
    if (known.rearranges || known.selects) return x[0];
    if (known.linear || known.folds) return sum_of(x);
    if (is_probability(function.name) && !x.empty() && !function.name.ends_with("_cdf")) {
      const bool is_transformed = function.name.ends_with("_lpdf") && note_variate(call, x);
      if (is_library(function)) return check_arguments(call, x);
      if (is_transformed) return {.is_set = true};
    }
    if (value.type.form == Form::Void && !function.body) return run_kernel(call, x);
    if (known.bilinear || known.quotient) {
      const Shape product = product_of(x[0], x[1], known.quotient);
      return x.size() == 2 ? product : sum_of({product, x[2]});
    }
    const bool is_users = !is_library(function) || known.transparent;
    if (is_library(function) && value.type == int_type()) return {.is_set = true};
    const bool is_entered =
        is_users || (enters_library_ && function.passed.empty() && sum_of(x).parameters.any());
    Shape result = is_entered && function.body && !function.is_recursive ? enter(function, x)
                                                                         : nonlinear_in(x);
    if (!is_users) result.same = nullptr;
    if (!is_users) result.signed_by = known.keeps_sign ? x[0].signed_by : nullptr;
    return result;
  }

  // Kernels are linear in all but their first argument. Their outputs have not been set.
  Shape run_kernel(const expr::Call& call, const Values& x) {
    const bool is_product = annotations_of(*call.function).bilinear;
    const Shape output = is_product              ? product_of(x[0], x[1], false)
                         : x[0].parameters.any() ? nonlinear_in(x)
                                                 : sum_of(x);
    for (std::size_t k = 1; k < x.size(); ++k) {
      const Variable* variable = root_of(*call.arguments[k]);
      if (!x[k].is_set && variable != nullptr) variables_[variable] = output;
    }
    return {};
  }

  // Whether it needs a Jacobian. A shift does not: `y - f(theta) ~ normal(0, s)` is a distribution
  // of y, and so is `f(x, theta) ~ normal(y, s)`.
  bool note_variate(const expr::Call& density, const Values& x) {
    const Shape& variate = x[0];
    const Expr& written = *density.arguments[0];
    if (!variate.is_nonlinear || written.span.file->is_prelude) return false;
    has_transformed_variate = true;
    const Shape given = sum_of({x.begin() + 1, x.end()});
    const Set shifted = is_scalar(written.type) ? containers_ | ~given.parameters : containers_;
    if ((variate.summands & shifted).any() || (variate.has_columns && given.has_columns))
      return false;
    transformed_.emplace_back(written.span, variate.parameters);
    return true;
  }

  Shape check_arguments(const expr::Call& density, const Values& x) {
    Shape result{.is_set = true};
    if (is_guarded()) return result;
    for (std::size_t k = 1; k < x.size(); ++k) {
      if (x[k].signed_by == nullptr) continue;
      const auto [role, is_new] = roles_.try_emplace({density.function, k});
      if (is_new) role->second = positive_role(*density.function, k);
      if (role->second.empty() || !warned_.insert(x[k].signed_by).second) continue;
      const Variable& variable = *x[k].signed_by->declared.variable;
      found.add(density.arguments[k]->span,
                fmt::format(
                    "{} must be positive, but the declaration of {} on line {} lets it be negative",
                    role->second, variable.name, variable.span.line),
                "Declare it with <lower=0>.");
    }
    const Parameter* parameter = x[0].same;
    if (parameter == nullptr || !is_density(density.function->name)) return result;
    const std::optional<Interval> support = support_of(density);
    const bool is_narrow = support ? declared_range(*parameter).surely_exceeds(*support)
                                   : parameter->constraint.empty();
    if (is_narrow && narrow_.size() < Set().size()) {
      result.narrow[narrow_.size()] = true;
      narrow_.emplace_back(parameter, density.arguments[0]->span);
    }
    return result;
  }

  void on_scope(const Stmt& statement) {
    const std::optional<Distribution> truncated = distribution_in(statement);
    const Parameter* parameter =
        truncated && !is_guarded() ? evaluate(*truncated->variate()).same : nullptr;
    if (parameter != nullptr &&
        declared_range(*parameter)
            .surely_exceeds(Interval::between(truncated->lower, truncated->upper)))
      warn_of_support(*parameter, truncated->variate()->span);
  }

  void warn_of_support(const Parameter& parameter, const Span& span) {
    if (!warned_.insert(&parameter).second) return;
    const Variable& variable = *parameter.declared.variable;
    found.add(span,
              fmt::format(
                  "this distribution rules out values that the declaration of {} on line {} allows",
                  variable.name, variable.span.line),
              "Declare it with the same bounds or constraint, so that the sampler does not run "
              "into them.");
  }

  bool enters_library_;
  Set containers_;
  // Variates that need a Jacobian, with their parameters.
  std::vector<std::pair<Span, Set>> transformed_;
  std::vector<std::pair<const Parameter*, Span>> narrow_;
  std::set<const Parameter*> warned_;
  std::map<std::pair<const Function*, std::size_t>, std::string> roles_;
};

}  // namespace

Warnings find_misfit_densities(const Program& program) {
  const MisfitFinder first(program, false);
  return first.has_transformed_variate ? MisfitFinder(program, true).found.warnings
                                       : first.found.warnings;
}

}  // namespace mixwell::lang
