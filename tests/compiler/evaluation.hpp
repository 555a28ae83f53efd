#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <optional>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include "compiler/passes/pipeline.hpp"
#include "mixwell/error.hpp"
#include "mixwell/stan.hpp"

namespace mixwell::testing {

struct Evaluation {
  double log_density;
  std::vector<double> gradient;
};

inline const CompileOptions reference{.disabled_passes = {"all"}, .interpret = true};

// The first seed and the number of random programs to run.
inline std::pair<unsigned, unsigned> chosen_programs(unsigned count) {
  unsigned first = 0;
  if (const char* chosen = std::getenv("MIXWELL_PROGRAMS")) {
    char colon = 0;
    std::istringstream(chosen) >> first >> colon >> count;
  }
  return {first, count};
}

inline std::vector<std::string> pass_names() {
  std::set<std::string> names;
  for (const auto list : {passes::before_differentiation(), passes::after_differentiation()}) {
    for (const passes::Pass& pass : list) names.emplace(pass.name);
  }
  return {names.begin(), names.end()};
}

inline std::vector<double> random_point(const Target& model, std::uint64_t seed) {
  Rng rng(seed, 1);
  std::vector<double> point(model.dimension());
  for (double& x : point) x = 2 * rng.uniform() - 1;
  return point;
}

// Evaluates somewhere else first, so that nothing can rely on fresh memory.
inline Evaluation evaluate(const Target& model, const std::vector<double>& point) {
  Evaluation result{0, std::vector<double>(point.size())};
  const auto workspace = model.workspace();
  workspace->log_density_gradient(random_point(model, 99), result.gradient);
  result.log_density = workspace->log_density_gradient(point, result.gradient);
  return result;
}

inline std::optional<Evaluation> unless_fault(Workspace& workspace,
                                              const std::vector<double>& point) {
  Evaluation result{0, point};
  try {
    result.log_density = workspace.log_density_gradient(point, result.gradient);
  } catch (const InputError&) {
    return std::nullopt;
  }
  return result;
}

// The second of two draws, so that it also shows how many random numbers the first took.
inline std::vector<double> draw_at(const Target& model, const std::vector<double>& point) {
  std::vector<double> draw(model.column_names().size());
  const auto workspace = model.workspace();
  Rng rng(5);
  workspace->write_draw(random_point(model, 99), rng, draw);
  workspace->write_draw(point, rng, draw);
  return draw;
}

inline ::testing::AssertionResult agree(const Evaluation& got, const Evaluation& wanted,
                                        double tolerance = 1e-9) {
  double scale = 1;
  for (const double x : wanted.gradient) scale = std::max(scale, std::abs(x));
  if (!(std::abs(got.log_density - wanted.log_density) <=
        tolerance * (1 + std::abs(wanted.log_density)))) {
    return ::testing::AssertionFailure()
           << "log density " << got.log_density << ", not " << wanted.log_density;
  }
  for (std::size_t k = 0; k < wanted.gradient.size(); ++k) {
    if (std::abs(got.gradient[k] - wanted.gradient[k]) <= tolerance * scale) continue;
    return ::testing::AssertionFailure()
           << "gradient[" << k << "] " << got.gradient[k] << ", not " << wanted.gradient[k];
  }
  return ::testing::AssertionSuccess();
}

// From the value-only function, by central differences.
inline Evaluation by_differences(const Target& model, std::vector<double> point,
                                 std::size_t coordinates) {
  constexpr double step = 1e-6;
  const auto workspace = model.workspace();
  Evaluation result{workspace->log_density(point), {}};
  for (std::size_t k = 0; k < std::min(coordinates, point.size()); ++k) {
    const double centre = std::exchange(point[k], point[k] + step);
    const double above = workspace->log_density(point);
    point[k] = centre - step;
    result.gradient.push_back((above - workspace->log_density(point)) / (2 * step));
    point[k] = centre;
  }
  return result;
}

}  // namespace mixwell::testing
