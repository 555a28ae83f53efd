// Where each row falls in its prediction from the other rows (Gabry and others, 2019). If the model
// is right, those places are uniform.

#include <fmt/format.h>

#include "inference/checks/common.hpp"
#include "numerics/psis.hpp"

namespace mixwell::checks {
namespace {

constexpr std::size_t steps = 40;
constexpr std::size_t uniform_samples = 2000;
// A few rows with poor weights hardly move the curve, and those are often the outliers to be seen.
constexpr double most_unreliable = 0.1;

// The share of the places below each inner step, less the share that is expected.
Vector excess_below(const Vector& places) {
  Vector curve(steps);
  for (const double place : places)
    ++curve[std::min(static_cast<std::size_t>(place * steps), steps - 1)];
  double below = 0;
  for (double& point : curve)
    point = below += point / static_cast<double>(places.size()) - 1.0 / steps;
  curve.pop_back();
  return curve;
}

// A tie, a whole number or a censored row has a stretch of places, and gets a random one of them
// (Czado, Gneiting and Held, 2009).
double place_among_replicates(const Outcome& outcome, std::size_t row, const Vector& log_weights,
                              Rng& rng) {
  const Range truth = outcome.bounds.empty() ? Range{outcome.values[row], outcome.values[row]}
                                             : outcome.bounds[row];
  double below = 0, within = 0;
  for (std::size_t s = 0; s < log_weights.size(); ++s) {
    const double x = outcome.replicates[s][row];
    if (x > truth.high) continue;
    (x < truth.low || (x == truth.low && x < truth.high) ? below : within) +=
        std::exp(log_weights[s]);
  }
  return below + rng.uniform() * within;
}

// By the plainest way in which the places are not uniform.
std::string_view diagnosis(const Vector& places) {
  double lean = 0, spread = 0;
  for (const double place : places) {
    lean += (place - 0.5) * std::sqrt(12);
    spread += ((place - 0.5) * (place - 0.5) - 1.0 / 12) * std::sqrt(180);
  }
  if (std::abs(lean) > std::abs(spread)) {
    return lean > 0 ? "Too many rows fall high in their predictions."
                    : "Too many rows fall low in their predictions.";
  }
  return spread > 0
             ? "Too many fall in the tails, so the predictions are too narrow."
             : "Too many fall near the middle, so the predictions are too wide, as when a few "
               "outliers inflate a scale.";
}

}  // namespace

std::optional<Check> check_loo_pit(const Comparison& comparison, Judge& judge) {
  const Outcome& outcome = comparison.outcome;
  if (outcome.log_likelihoods.empty()) return {};
  const std::size_t rows = outcome.values.size();
  Vector places, log_weights(outcome.replicates.size());
  std::size_t unreliable = 0;
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t s = 0; s < log_weights.size(); ++s)
      log_weights[s] = -outcome.log_likelihoods[s][row];
    if (numerics::smooth_weights(log_weights) > numerics::pareto_k_limit(log_weights.size()))
      ++unreliable;
    places.push_back(place_among_replicates(outcome, row, log_weights, judge.rng));
  }
  Table uniform;
  for (Vector sample(rows); uniform.size() < uniform_samples;) {
    for (double& x : sample) x = judge.rng.uniform();
    uniform.push_back(excess_below(sample));
  }
  const Vector observed = excess_below(places);
  const double p_value = Departure(observed, uniform).p_value;

  Check check = comparison.begin("loo-pit", "LOO-PIT");
  const auto inside = std::ranges::count_if(places, [](double x) { return x > 0.05 && x < 0.95; });
  const std::string coverage =
      fmt::format("Each row's 90% interval, predicted from the other rows, holds {} of them.",
                  percent(static_cast<double>(inside) / static_cast<double>(rows)));
  if (static_cast<double>(unreliable) > most_unreliable * static_cast<double>(rows)) {
    check.finding = Finding::unsure;
    check.sentence = fmt::format(
        "Leaving out a row changes the fit too much for importance sampling, in {} of {} rows. So "
        "this curve is no guide to the model.",
        grouped(unreliable), grouped(rows));
  } else {
    check.p_value = p_value;
    check.finding = judge.finding(p_value);
    check.sentence =
        check.finding == Finding::agrees
            ? fmt::format("{} The rows fall evenly through their predictions ({}).", coverage,
                          p_text(p_value))
            : fmt::format("{} The rows do not fall evenly through their predictions ({}). {}",
                          coverage, p_text(p_value), diagnosis(places));
  }

  const auto closed = [](Vector curve) {
    curve.insert(curve.begin(), 0);
    curve.push_back(0);
    return curve;
  };
  Vector xs;
  while (xs.size() <= steps) xs.push_back(static_cast<double>(xs.size()) / steps);
  const Spread spread(uniform);
  Panel panel{check_size,
              {{0, 1}, "place of " + outcome.name + " in its prediction from the other rows"},
              {Range().include(observed).include(spread.low).include(spread.high).padded(0.1),
               "share below, less the expected share"}};
  panel.add(band(xs, closed(spread.low), closed(spread.high)), "veil main");
  panel.add(zip(xs, closed(observed)), "bold true");
  illustrate(check, {.legend = {{"data", "bold true"},
                                {"90% of uniform samples, at each place", "veil main"}},
                     .panels = {std::move(panel)}});
  return check;
}

}  // namespace mixwell::checks
