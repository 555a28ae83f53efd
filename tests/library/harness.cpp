#include "library/harness.hpp"

#include <fmt/format.h>

#include <cmath>
#include <stdexcept>
#include <utility>

#include "mixwell/target_parts.hpp"

namespace mixwell::testing {
namespace {

std::unique_ptr<StanModel> compile_expression(std::string_view expression, std::size_t size) {
  return compile_text(
      fmt::format("parameters {{ vector[{}] x; }} model {{ target += {}; }}", size, expression));
}

}  // namespace

std::unique_ptr<StanModel> compile_text(std::string text, Backend backend) {
  return compile({.text = std::move(text)}, {}, {.interpret = backend == Backend::interpreter});
}

Evaluation evaluate(const Target& target, std::span<const double> point) {
  Evaluation result{.gradient = std::vector<double>(point.size())};
  result.value = target.workspace()->log_density_gradient(point, result.gradient);
  return result;
}

Evaluation evaluate(std::string_view expression, const std::vector<double>& x) {
  return evaluate(*compile_expression(expression, x.size()), x);
}

std::string failure_of(std::string_view expression, const std::vector<double>& x) {
  try {
    const auto model = compile_expression(expression, x.size());
    return std::isfinite(evaluate(*model, x).value) ? "" : model->workspace()->faults().explain(x);
  } catch (const std::runtime_error& error) {
    return error.what();
  }
}

}  // namespace mixwell::testing
