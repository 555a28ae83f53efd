#include "inference/samplers/integers/normal_fit.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "mixwell/error.hpp"
#include "mixwell/interrupt.hpp"
#include "numerics/ascent.hpp"
#include "numerics/matrices.hpp"

namespace mixwell::samplers {
namespace {

using numerics::Position;
using numerics::Surface;
using numerics::Vector;

constexpr std::size_t fit_memory = 10;
constexpr std::size_t most_ascent_steps = 200;
// The climb ends within a small part of a standard deviation.
constexpr double ascent_tolerance = 1e-4;

// A step is rescaled until the density falls over it about as a normal's does over its standard
// deviation, by at most this factor at a time.
constexpr int most_rescalings = 16;
constexpr double most_rescaling = 30;

// All but one of a few draws must have about the density that the fit gives them.
constexpr std::size_t trial_draws = 8;
constexpr double most_misfit = 5;

// One row of the precision matrix. False if the density does not fall away along the coordinate.
bool measure_row(Surface& surface, const Position& top, std::size_t i, double step,
                 MutableValues row) {
  Vector point = top.point;
  Vector below(point.size());
  for (int attempt = 0; attempt < most_rescalings; ++attempt) {
    point[i] = top.point[i] + step;
    double sag = 2 * top.value - surface.evaluate(point, row);
    point[i] = top.point[i] - step;
    sag -= surface.evaluate(point, below);
    const double factor = 1 / std::sqrt(std::max(sag, 0.0));
    if (factor > 0.5 && factor < 2) {
      for (std::size_t j = 0; j < row.size(); ++j) row[j] = (below[j] - row[j]) / (2 * step);
      return true;
    }
    // Later attempts are timid, since a density that falls faster than a normal's overshoots.
    const double most = 1 + most_rescaling / (1 + attempt * attempt / 4.0);
    step *= std::clamp(factor, 1 / most, most);
  }
  return false;
}

bool is_typical(Surface& surface, const NormalFit& fit, double height) {
  const std::size_t size = fit.centre.size();
  std::vector<std::size_t> places(size);
  std::iota(places.begin(), places.end(), 0);
  Rng rng(0);
  Vector point(size);
  Vector gradient(size);
  std::size_t misfits = 0;
  for (std::size_t draw = 0; draw < trial_draws; ++draw) {
    rng.fill_normal(point);
    const double expected = height - numerics::dot(point, point) / 2;
    divide_by_root(fit.root, places, point);
    numerics::add_scaled(point, 1, fit.centre);
    const double misfit = std::abs(surface.evaluate(point, gradient) - expected);
    misfits += misfit > most_misfit + static_cast<double>(size) / 2 ? 1 : 0;
  }
  return misfits <= 1;
}

}  // namespace

Section::Section(Workspace& workspace, Values point, Coordinates free, std::size_t& evaluations)
    : workspace_(workspace),
      free_(free),
      evaluations_(evaluations),
      point_(point.begin(), point.end()),
      gradient_(point.size()) {
  for (const std::size_t coordinate : free) origin_.push_back(point[coordinate]);
}

double Section::evaluate(Values part, MutableValues gradient) {
  check_stop();
  ++evaluations_;
  for (std::size_t i = 0; i < part.size(); ++i) point_[free_[i]] = part[i];
  try {
    const double value = workspace_.log_density_gradient(point_, gradient_);
    for (std::size_t i = 0; i < part.size(); ++i) gradient[i] = gradient_[free_[i]];
    return std::isfinite(value + numerics::dot(gradient, gradient)) ? value : -HUGE_VAL;
  } catch (const InputError&) {
    return -HUGE_VAL;
  }
}

std::optional<NormalFit> fit_normal(Surface& surface, Vector start) {
  const std::size_t size = start.size();
  Position first = numerics::position_at(surface, std::move(start));
  if (std::isinf(first.value)) return std::nullopt;
  numerics::Ascent ascent(surface, std::move(first), fit_memory);
  for (std::size_t steps = 0; steps < most_ascent_steps; ++steps) {
    if (ascent.has_converged(ascent_tolerance) || !ascent.step()) break;
  }
  const Position& top = ascent.position();
  numerics::Rows precision(size, size);
  for (std::size_t i = 0; i < size; ++i) {
    if (!measure_row(surface, top, i, std::sqrt(ascent.diagonal()[i]), precision[i])) return {};
    for (std::size_t j = 0; j < i; ++j) {
      precision[i][j] = precision[j][i] = (precision[i][j] + precision[j][i]) / 2;
    }
  }
  if (!numerics::factor_cholesky(precision.all(), size)) return std::nullopt;
  NormalFit fit{top.point, {precision.all().begin(), precision.all().end()}};
  for (std::size_t i = 0; i < size; ++i) fit.log_volume -= std::log(precision[i][i]);
  fit.log_mass = top.value + fit.log_volume;
  return is_typical(surface, fit, top.value) ? std::optional(std::move(fit)) : std::nullopt;
}

void multiply_by_root(Values root, Coordinates places, MutableValues values) {
  const std::size_t size = places.size();
  for (std::size_t i = 0; i < size; ++i) {
    double sum = 0;
    for (std::size_t j = i; j < size; ++j) sum += root[i * size + j] * values[places[j]];
    values[places[i]] = sum;
  }
}

void divide_by_root(Values root, Coordinates places, MutableValues values) {
  const std::size_t size = places.size();
  for (std::size_t i = size; i-- > 0;) {
    double left = values[places[i]];
    for (std::size_t j = i + 1; j < size; ++j) left -= root[i * size + j] * values[places[j]];
    values[places[i]] = left / root[i * size + i];
  }
}

void divide_by_transposed_root(Values root, Coordinates places, MutableValues values) {
  const std::size_t size = places.size();
  for (std::size_t i = 0; i < size; ++i) {
    const double solved = values[places[i]] /= root[i * size + i];
    for (std::size_t j = i + 1; j < size; ++j) values[places[j]] -= root[i * size + j] * solved;
  }
}

}  // namespace mixwell::samplers
