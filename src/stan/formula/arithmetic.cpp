#include "stan/formula/arithmetic.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numbers>

#include "base/text.hpp"
#include "inference/exact/grid.hpp"

namespace mixwell::formula {
namespace {

using Kind = Expr::Kind;
using Operation = double (*)(double, double);

constexpr double unknown = std::numeric_limits<double>::quiet_NaN();
constexpr int most_roots_of_a_part = 4;

// Null for anything else.
Operation operation_of(const Expr& expr) {
  static const std::map<std::pair<std::string_view, std::size_t>, Operation> operations{
      {{"+", 2}, [](double a, double b) { return a + b; }},
      {{"-", 2}, [](double a, double b) { return a - b; }},
      {{"*", 2}, [](double a, double b) { return a * b; }},
      {{"/", 2}, [](double a, double b) { return a / b; }},
      {{"^", 2}, [](double a, double b) { return std::pow(a, b); }},
      {{"+", 1}, [](double a, double) { return a; }},
      {{"-", 1}, [](double a, double) { return -a; }},
      {{"abs", 1}, [](double a, double) { return std::abs(a); }},
      {{"square", 1}, [](double a, double) { return a * a; }},
      {{"sqrt", 1}, [](double a, double) { return std::sqrt(a); }},
      {{"exp", 1}, [](double a, double) { return std::exp(a); }},
      {{"log", 1}, [](double a, double) { return std::log(a); }},
      {{"ln", 1}, [](double a, double) { return std::log(a); }},
      {{"sin", 1}, [](double a, double) { return std::sin(a); }},
      {{"cos", 1}, [](double a, double) { return std::cos(a); }},
  };
  const auto found = operations.find({expr.text == "pow" ? "^" : expr.text, expr.operands.size()});
  return found == operations.end() ? nullptr : found->second;
}

double leaf_value(const Expr& expr) {
  if (expr.kind == Kind::Name || expr.kind == Kind::Call) {
    return named_constant(expr.text).value_or(unknown);
  }
  std::string digits(expr.text);
  std::erase(digits, '_');
  return base::parse_number<double>(digits).value_or(unknown);
}

// The parts of a formula, each after its operands. One that cannot be evaluated is NaN.
class Parts {
 public:
  // Any variable but the named one has the value `others`.
  Parts(const Expr& expr, std::string_view variable, double others)
      : variable_(variable), others_(others) {
    add(expr);
  }

  std::vector<double> values_at(double x) const {
    std::vector<double> values;
    values.reserve(parts_.size());
    for (const Part& part : parts_) {
      if (part.operation == nullptr) {
        values.push_back(part.is_variable ? x : part.value);
        continue;
      }
      const double a = values[part.first];
      const double b = values[part.last];
      values.push_back(std::isnan(a) || std::isnan(b) ? unknown : part.operation(a, b));
    }
    return values;
  }

  [[nodiscard]] bool is_sum(std::size_t i) const { return parts_[i].is_sum; }

 private:
  struct Part {
    Operation operation = nullptr;
    std::size_t first = 0;
    std::size_t last = 0;
    double value = unknown;
    bool is_variable = false;
    bool is_sum = false;
  };

  std::size_t add(const Expr& expr) {
    std::vector<std::size_t> operands;
    for (const Expr& operand : expr.operands) operands.push_back(add(operand));
    if (operands.empty()) {
      const bool is_other = expr.kind == Kind::Name && !named_constant(expr.text);
      parts_.push_back(
          {.value = is_other ? others_ : leaf_value(expr), .is_variable = expr.text == variable_});
      return parts_.size() - 1;
    }
    if (is_comparison(expr)) {
      const Operation difference = [](double a, double b) { return a - b; };
      const bool is_chained = is_comparison(expr.operands[0]);
      const std::size_t left = is_chained ? parts_[operands[0]].last : operands[0];
      parts_.push_back({difference, left, operands[1], unknown, false, true});
    }
    const bool is_sum = expr.kind == Kind::Infix && (expr.text == "+" || expr.text == "-");
    parts_.push_back(
        {operation_of(expr), operands.front(), operands.back(), unknown, false, is_sum});
    return parts_.size() - 1;
  }

  std::string_view variable_;
  double others_;
  std::vector<Part> parts_;
};

bool is_negative(const Parts& parts, std::size_t part, double x) {
  return parts.values_at(x)[part] < 0;
}

double bisect(const Parts& parts, std::size_t part, double from, double to) {
  if (!is_negative(parts, part, from)) std::swap(from, to);
  for (double middle = 0; (middle = exact::middle_double(from, to)) != from && middle != to;) {
    (is_negative(parts, part, middle) ? from : to) = middle;
  }
  return to;
}

void add_new(std::vector<double>& list, double x, std::size_t most) {
  if (std::isfinite(x) && list.size() < most && std::ranges::count(list, x) == 0) list.push_back(x);
}

}  // namespace

std::optional<double> named_constant(std::string_view name) {
  if (name == "pi") return std::numbers::pi;
  if (name == "e") return std::numbers::e;
  return std::nullopt;
}

std::optional<double> constant_value(const Expr& expr) {
  const double value = Parts(expr, "", unknown).values_at(unknown).back();
  return std::isnan(value) ? std::nullopt : std::optional(value);
}

std::vector<double> roots_in(const Expr& expr, std::string_view variable, std::size_t most) {
  const Parts parts(expr, variable, 1);
  std::vector<double> roots;
  for (const double sign : {1, -1}) {
    double last = 0;
    std::vector<double> before = parts.values_at(0);
    std::vector<int> found(before.size());
    for (const double size : exact::magnitudes(4)) {
      std::vector<double> now = parts.values_at(sign * size);
      for (std::size_t i = 0; i < now.size() && roots.size() < most; ++i) {
        const bool crosses = before[i] < 0 ? now[i] >= 0 : before[i] > 0 && now[i] < 0;
        if (!crosses || !parts.is_sum(i) || found[i]++ >= most_roots_of_a_part) continue;
        add_new(roots, bisect(parts, i, last, sign * size), most);
      }
      last = sign * size;
      before = std::move(now);
    }
  }
  return roots;
}

std::vector<double> numbers_in(const Expr& expr, std::size_t most) {
  std::vector<double> numbers;
  for (const double value : Parts(expr, "", unknown).values_at(unknown)) {
    add_new(numbers, value, most);
  }
  return numbers;
}

}  // namespace mixwell::formula
