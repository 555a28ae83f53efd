#include "compiler/lang/truncation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <numbers>

#include "compiler/lang/diagnostics.hpp"
#include "compiler/lang/type_rules.hpp"
#include "compiler/lang/walk.hpp"

namespace mixwell::lang {
namespace {

bool is_container(const ExprPtr& value) { return value->type.rank() > 0; }

class Truncator {
 public:
  Truncator(const Builder& build, const Truncation& truncation, Visibility visibility)
      : build_(build), truncation_(truncation), visibility_(visibility), below_(truncation.lower) {
    // A discrete variate may equal its lower bound.
    if (below_ && truncation.is_discrete) {
      below_ = build.call("subtract", {below_, build.integer(1)});
    }
  }

  void add_to(Block& block) const {
    const auto& [distribution, is_discrete, variate, parameters, lower, upper] = truncation_;
    if (!is_numeric(variate->type) || variate->type.scalar == Scalar::Complex) {
      fail(variate->span, fmt::format("a {} cannot be truncated", to_string(variate->type)));
    }
    const ExprPtr too_low = lower ? build_.call("any_below", {variate, lower}) : nullptr;
    const ExprPtr too_high = upper ? build_.call("any_above", {variate, upper}) : nullptr;
    stmt::If branch{lower ? too_low : too_high};
    if (lower && upper) branch.condition = build_.conditional(too_low, build_.integer(1), too_high);
    increment(branch.if_true, build_.real(-std::numeric_limits<double>::infinity()));
    normalise(branch.if_false);
    build_.add(block, std::move(branch));
  }

 private:
  void increment(Block& block, ExprPtr value) const {
    build_.add(block, stmt::Increment{stmt::Increment::Kind::Truncation, std::move(value)});
  }

  void divide_by(Block& block, ExprPtr log_mass) const {
    increment(block, build_.call("minus", {std::move(log_mass)}));
  }

  void normalise(Block& block) const {
    const Exprs& parameters = truncation_.parameters;
    const auto container = std::ranges::find_if(parameters, is_container);
    if (container == parameters.end()) {
      ExprPtr value = log_mass(block, parameters);
      if (is_container(truncation_.variate)) {
        value =
            build_.call("multiply", {value, build_.call("num_elements", {truncation_.variate})});
      }
      divide_by(block, value);
    } else if (!below_ || !truncation_.upper) {
      divide_by(block, log_mass(block, parameters));  // a vectorised log CDF is already a sum
    } else if (choose("_lcdf", below_, at(build_.integer(1)))) {
      build_.loops(block, {build_.extent(*container, 1)}, [&](Block& body, const Exprs& index) {
        divide_by(body, log_mass(body, at(index[0])));
      });
    } else if (is_container(truncation_.variate)) {
      refuse("_lcdf", below_, at(build_.integer(1)));
    } else {
      divide_by(block, log_mass(block, parameters));
    }
  }

  [[nodiscard]] Exprs at(const ExprPtr& index) const {
    Exprs elements = truncation_.parameters;
    for (ExprPtr& value : elements) {
      if (is_container(value)) value = build_.element(value, {index});
    }
    return elements;
  }

  // Above the median both CDFs round towards one, so their complements are subtracted instead.
  ExprPtr log_mass(Block& block, const Exprs& parameters) const {
    const ExprPtr& upper = truncation_.upper;
    if (!upper) return cumulative("_lccdf", below_, parameters);
    if (!below_) return cumulative("_lcdf", upper, parameters);
    const ExprPtr lower_tail = build_.copy(block, cumulative("_lcdf", below_, parameters));
    ExprPtr from_left =
        build_.call("log_diff_exp", {cumulative("_lcdf", upper, parameters), lower_tail});
    if (!choose("_lccdf", below_, parameters)) return from_left;
    const ExprPtr from_right = build_.call(
        "log_diff_exp",
        {cumulative("_lccdf", below_, parameters), cumulative("_lccdf", upper, parameters)});
    const ExprPtr is_above_median =
        build_.call("logical_gt", {lower_tail, build_.real(-std::numbers::ln2)});
    return build_.conditional(is_above_median, from_right, from_left);
  }

  static Exprs arguments(const ExprPtr& bound, Exprs parameters) {
    parameters.insert(parameters.begin(), bound);
    return parameters;
  }

  std::optional<Choice> choose(const char* suffix, const ExprPtr& bound,
                               const Exprs& parameters) const {
    return build_.functions().choose(truncation_.distribution + suffix,
                                     types_of(arguments(bound, parameters)), visibility_,
                                     build_.span());
  }

  ExprPtr cumulative(const char* suffix, const ExprPtr& bound, const Exprs& parameters) const {
    const auto choice = choose(suffix, bound, parameters);
    if (!choice) refuse(suffix, bound, parameters);
    return build_.call(*choice, arguments(bound, parameters));
  }

  [[noreturn]] void refuse(const char* suffix, const ExprPtr& bound,
                           const Exprs& parameters) const {
    const std::string name = truncation_.distribution + suffix;
    const std::vector<Type> types = types_of(arguments(bound, parameters));
    FunctionTable& functions = build_.functions();
    fail(build_.span(),
         fmt::format("this truncation needs {}{}, which is not defined", name, to_string(types)),
         functions.overloads(name, visibility_).empty()
             ? ""
             : functions.nearest_signatures(name, types, visibility_));
  }

  const Builder& build_;
  const Truncation& truncation_;
  Visibility visibility_;
  ExprPtr below_;  // the greatest value that the lower bound excludes
};

}  // namespace

void truncate(const Builder& build, const Truncation& truncation, Visibility visibility,
              Block& block) {
  if (truncation.lower || truncation.upper) Truncator(build, truncation, visibility).add_to(block);
}

}  // namespace mixwell::lang
