#include "inference/report/target_view.hpp"

#include <numeric>
#include <optional>

#include "base/parallel.hpp"
#include "inference/diagnostics/summary.hpp"
#include "inference/exact/envelope.hpp"
#include "inference/exact/table.hpp"
#include "inference/report/columns.hpp"
#include "inference/report/histogram.hpp"
#include "inference/report/replay.hpp"
#include "inference/samplers/modes.hpp"
#include "mixwell/distribution.hpp"
#include "mixwell/target_parts.hpp"

namespace mixwell::report {
namespace {

constexpr std::size_t curve_points = 700;
constexpr std::size_t quantile_points = 175;
constexpr std::size_t grid_size = 128;
constexpr std::size_t shown_draws = 3000;
constexpr std::size_t shown_trials = 1000;
constexpr std::size_t shown_inversions = 200;
// Contours lie well above this, relative to the peak, and a floor keeps the packed grid precise.
constexpr double lowest_log_density = -30;

// The middle of the `index`th of `count` equal cells, which is never on a bound.
double middle(std::size_t index, std::size_t count) {
  return (static_cast<double>(index) + 0.5) / static_cast<double>(count);
}

// The log density on the declared scale, with minus infinity wherever it has no value.
class LogDensity {
 public:
  explicit LogDensity(const Target& target)
      : workspace_(target.workspace()), scratch_(target.dimension()) {}

  double operator()(const Point& point) {
    try {
      const double value = declared_log_density(*workspace_, point, scratch_);
      return value < HUGE_VAL ? value : -HUGE_VAL;
    } catch (const InputError&) {
      // The picture reaches further than the run did, perhaps to where a formula means nothing.
      return -HUGE_VAL;
    }
  }

 private:
  std::unique_ptr<Workspace> workspace_;
  std::vector<double> scratch_;
};

// The greatest log density at which the cells above it hold each of these shares of the mass.
std::vector<double> contour_levels(std::vector<double> cells, const std::vector<double>& shares) {
  std::ranges::sort(cells, std::greater{});
  std::vector<double> above(cells.size());
  std::transform_inclusive_scan(cells.begin(), cells.end(), above.begin(), std::plus{},
                                [](double x) { return std::exp(x); });
  std::vector<double> levels;
  levels.reserve(shares.size());
  for (const double share : shares) {
    levels.push_back(cells[std::ranges::lower_bound(above, share * above.back()) - above.begin()]);
  }
  return levels;
}

class View {
 public:
  View(const Fit& fit, const std::vector<Summary>& summaries, const ReportOptions& options)
      : fit_(fit), options_(options), target_(*options.target) {
    for (std::size_t i = 0; i < target_.dimension(); ++i) {
      const std::string& name = target_.column_names()[i];
      const Values values = columns_.emplace_back(fit.draws[name]);
      const Summary& summary = *std::ranges::find(summaries, name, &Summary::name);
      names_.push_back(diagnostics::display_name(summary));
      ranges_.push_back(extent_of(values).range.trimmed(summary.q5, summary.q95));
    }
  }

  Json json() && {
    const Json density = target_.dimension() == 1 ? curve() : contours();
    std::vector<std::vector<double>> ranges;
    for (const Range& range : ranges_) ranges.push_back({range.low, range.high});
    return Json::object(
        {{"names", names_}, {"ranges", ranges}, {"density", density}, {"work", work()}});
  }

 private:
  // The picture holds the target's mass as well as the draws, so that a missed mode shows.
  Json curve() {
    Range& range = ranges_[0];
    try {
      distribution_.emplace(target_);
      const auto at = [&](double probability) { return distribution_->quantile(probability); };
      const Range body = Range{at(1e-4), at(1 - 1e-4)}.trimmed(at(0.05), at(0.95));
      for (const double end : {body.low, body.high}) range.include(end);
      // Points at equal steps of probability find the peaks that are too narrow for the others.
      for (std::size_t i = 0; i < quantile_points; ++i) {
        xs_.push_back(at(middle(i, quantile_points)));
      }
      std::erase_if(xs_, [&](double x) { return x < range.low || x > range.high; });
    } catch (const exact::TooIntricate&) {
      // Scaled by its area within the picture, below.
    }
    for (std::size_t i = 0; i < curve_points; ++i) xs_.push_back(range.at(middle(i, curve_points)));
    std::ranges::sort(xs_);

    LogDensity log_density(target_);
    std::vector<double> heights;
    for (const double x : xs_) heights.push_back(log_density({x}));
    log_mass_ = distribution_ ? distribution_->log_normalizer() : log_area(heights);
    for (double& height : heights) height = std::exp(height - log_mass_);

    const auto count = static_cast<double>(columns_[0].size());
    Histogram histogram(range, static_cast<std::size_t>(std::clamp(std::sqrt(count), 10.0, 100.0)));
    for (const double x : columns_[0]) histogram.add(x);
    const double mass_outside =
        distribution_ ? 1 - distribution_->cdf(range.high) + distribution_->cdf(range.low) : NAN;
    return Json::object({{"xs", xs_},
                         {"heights", heights},
                         {"histogram", histogram.json()},
                         {"massOutside", mass_outside}});
  }

  [[nodiscard]] double log_area(const std::vector<double>& log_heights) const {
    const double peak = std::ranges::max(log_heights);
    double total = 0;
    for (const double height : log_heights) total += std::exp(height - peak);
    return peak + std::log(total * (ranges_[0].high - ranges_[0].low) / curve_points);
  }

  // The log density at the middle of each cell, row after row, relative to the greatest.
  [[nodiscard]] std::vector<double> grid_over(const std::vector<Range>& ranges) const {
    std::vector<double> grid(grid_size * grid_size);
    base::parallel_for(grid_size, options_.threads, [&](std::size_t row) {
      LogDensity log_density(target_);
      const double y = ranges[1].at(middle(row, grid_size));
      for (std::size_t i = 0; i < grid_size; ++i) {
        grid[row * grid_size + i] = log_density({ranges[0].at(middle(i, grid_size)), y});
      }
    });
    const double peak = std::ranges::max(grid);
    if (!std::isfinite(peak)) throw InputError("the density has no area in this plane");
    for (double& cell : grid) cell = std::fmax(cell - peak, lowest_log_density);
    return grid;
  }

  // A search says roughly where the modes are, and a grid around them how far their mass reaches.
  void take_in_modes() {
    const std::vector<samplers::Mode> modes = samplers::invited_modes(target_);
    if (modes.empty()) return;
    const std::unique_ptr<Workspace> workspace = target_.workspace();
    std::vector<Range> wide = ranges_;
    Point point(2), declared(2);
    for (const samplers::Mode& mode : modes) {
      for (const Point& reach : {Point{3, 3}, {3, -3}, {-3, 3}, {-3, -3}}) {
        mode.spread.colour(reach, point);
        std::ranges::transform(point, mode.centre, point.begin(), std::plus{});
        workspace->declared_scale().to_declared(point, declared);
        for (const std::size_t i : {0, 1}) wide[i].include(declared[i]);
      }
    }
    const std::vector<double> grid = grid_over(wide);
    const double level = contour_levels(grid, {0.95})[0];
    for (std::size_t cell = 0; cell < grid.size(); ++cell) {
      if (grid[cell] < level) continue;
      ranges_[0].include(wide[0].at(middle(cell % grid_size, grid_size)));
      ranges_[1].include(wide[1].at(middle(cell / grid_size, grid_size)));
    }
  }

  Json contours() {
    take_in_modes();
    for (Range& range : ranges_) {
      range = range.low < range.high ? Range{range.at(-0.06), range.at(1.06)}
                                     : Range{range.low - 1, range.high + 1};
    }
    const std::vector<double> grid = grid_over(ranges_);
    std::vector<Json> draws;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      std::vector<double> shown = thinned(columns_[i], shown_draws);
      for (double& x : shown) x = x < ranges_[i].low || x > ranges_[i].high ? NAN : x;
      draws.push_back(packed(shown));
    }
    const std::vector<double> shares{0.5, 0.8, 0.95, 0.99};
    return Json::object({{"grid", packed(grid)},
                         {"shares", shares},
                         {"levels", contour_levels(grid, shares)},
                         {"draws", draws}});
  }

  [[nodiscard]] Json work() const {
    if (fit_.method == name_of(Method::inverse_cdf)) return distribution_ ? inversion() : Json();
    if (!options_.replays) return {};
    if (fit_.method == name_of(Method::rejection)) return rejection();
    using enum Method;
    for (const Method method : {nuts, hmc, metropolis, hastings, gibbs, ensemble, tempering}) {
      if (fit_.method == name_of(method)) return chain();
    }
    return {};
  }

  [[nodiscard]] Json inversion() const {
    const auto cdf_at = [&](std::vector<double> values) {
      for (double& value : values) value = distribution_->cdf(value);
      return values;
    };
    const Values first = Values(columns_[0]).first(std::min(shown_inversions, fit_.draws.rows(0)));
    const std::vector<double> draws(first.begin(), first.end());
    return Json::object({{"kind", "inversion"},
                         {"isTheRun", true},
                         {"cdf", packed(cdf_at(xs_))},
                         {"draws", draws},
                         {"uniforms", cdf_at(draws)}});
  }

  [[nodiscard]] Json rejection() const {
    exact::Envelope envelope = exact::make_envelope(target_, options_.run);
    // The run may have had to raise it.
    if (const auto bound = fit_.figures.find("log_envelope"); bound != fit_.figures.end()) {
      envelope.log_bound = bound->second;
    }
    const auto ceiling = [&](const Point& x) {
      return std::exp(envelope.log_bound + envelope.proposal.log_density(x, x) - log_mass_);
    };
    const Rng first_chain(fit_.seed, 1);
    const std::vector<exact::Trial> trials =
        exact::first_trials(target_, options_.run, envelope, first_chain, shown_trials);
    std::vector<Json> points;
    for (const exact::Trial& trial : trials) {
      const Point& x = trial.parameters;
      points.emplace_back(std::vector<Json>{x[0], x.size() == 1 ? trial.uniform * ceiling(x) : x[1],
                                            trial.is_kept});
    }
    std::vector<double> heights;
    for (const double x : xs_) heights.push_back(ceiling({x}));
    const auto kept = std::ranges::find(trials, true, &exact::Trial::is_kept);
    const bool is_the_run = kept != trials.end() && is_first_draw(kept->parameters);
    return Json::object({{"kind", "rejection"},
                         {"isTheRun", is_the_run},
                         {"envelope", heights},
                         {"trials", points}});
  }

  // A draw has been to the unconstrained scale and back.
  [[nodiscard]] bool is_first_draw(const Point& point) const {
    return std::ranges::equal(point, first_draw(target_, fit_.draws), [](double a, double b) {
      return std::abs(a - b) <= 1e-9 * std::abs(a);
    });
  }

  [[nodiscard]] Json chain() const {
    const Replay replayed = replay(target_, fit_, options_.run);
    std::vector<Json> steps;
    for (const Step& step : replayed.steps) {
      steps.push_back(Json::object(
          {{"from", step.from}, {"path", step.path}, {"tried", step.tried}, {"to", step.to}}));
    }
    return Json::object({{"kind", "chain"}, {"isTheRun", replayed.is_the_run}, {"steps", steps}});
  }

  const Fit& fit_;
  const ReportOptions& options_;
  const Target& target_;
  std::vector<std::string> names_;
  std::vector<std::vector<double>> columns_;
  std::vector<Range> ranges_;
  // In one variable only.
  std::optional<Distribution> distribution_;
  std::vector<double> xs_;
  double log_mass_ = 0;
};

bool can_be_drawn(const Target& target, const Draws& draws) {
  const std::size_t count = target.dimension();
  if (count < 1 || count > 2 || count != target.parameter_columns()) return false;
  return target.discrete().integers().empty() &&
         std::ranges::all_of(std::span(target.column_names()).first(count),
                             [&](const std::string& name) { return draws.has(name); });
}

}  // namespace

Json target_view(const Fit& fit, const std::vector<Summary>& summaries,
                 const ReportOptions& options) {
  if (options.target == nullptr || !can_be_drawn(*options.target, fit.draws)) return {};
  // The rest of the page is most needed just when the target is too odd to draw.
  try {
    return View(fit, summaries, options).json();
  } catch (const InputError& error) {
    return Json::object({{"failure", error.what()}});
  } catch (const RunError& error) {
    return Json::object({{"failure", error.what()}});
  }
}

}  // namespace mixwell::report
