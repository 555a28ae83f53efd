#include "inference/exact/survey.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <exception>
#include <iterator>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "inference/exact/grid.hpp"
#include "inference/samplers/rounds.hpp"
#include "mixwell/error.hpp"
#include "mixwell/side_by_side.hpp"
#include "mixwell/target_parts.hpp"
#include "numerics/interval.hpp"
#include "numerics/vectors.hpp"

namespace mixwell::exact {
namespace {

using numerics::infinity;
constexpr double undefined = std::numeric_limits<double>::quiet_NaN();
// Beyond this, a density that throws or dissolves into rounding noise has reached its end.
constexpr double far = 0x1p30;
// Beyond this, a density that drops to zero has overflowed.
constexpr double astronomical = 1e30;
constexpr double most_unseen = 1e-6;

double height(const Point& point) {
  return std::isnan(point.log_density) ? -infinity : point.log_density;
}

double log_cell_mass(const Point& a, const Point& b) {
  const auto [low, high] = std::minmax({height(a), height(b)});
  if (high == -infinity) return -infinity;
  return high + std::log((1 + std::exp(low - high)) * (b.x / 2 - a.x / 2));
}

class Surveyor {
 public:
  explicit Surveyor(const Line& line)
      : line_(line),
        reach_(line.variable()),
        fineness_(static_cast<int>(
            std::clamp(0x1p22 / line.target().gradient_operations(), 2.0, 128.0))) {}

  Survey run() {
    // A mistake is best shown at a plain number.
    for (const double x : {1.0, -1.0, 0.5, -0.5, 2.0, -2.0, 10.0, -10.0}) evaluate(x);
    for (const double centre : {0.0, reach_.lower, reach_.upper}) look_for_pole(centre);
    scan();
    for (const double centre : {reach_.lower, reach_.upper}) zoom(centre, 2, 0, std::abs(centre));
    for (const double centre : line_.target().box().landmarks) zoom(centre, 2, 0, std::abs(centre));
    int rounds = 0;
    do {
      tidy();
    } while (++rounds <= 8 && close_in_on_peaks());
    if (survey_.log_mass > -infinity) weigh_the_unseen();
    if (survey_.log_mass > -infinity) return std::move(survey_);
    if (failure_) std::rethrow_exception(failure_);
    return {};
  }

 private:
  double evaluate(double x) {
    if (!numerics::is_inside(reach_, x)) return -infinity;
    if (const auto known = foreseen_.find(x); known != foreseen_.end()) return known->second;
    try {
      return line_(x);
    } catch (const std::runtime_error&) {
      if (std::abs(x) < far) throw;
      if (!failure_) failure_ = std::current_exception();
      return undefined;
    }
  }

  void visit(double x) {
    if (numerics::is_inside(reach_, x)) survey_.points.push_back({x, evaluate(x)});
  }

  // Has a pool evaluate points that are about to be wanted. A failure is met again in its turn.
  void foresee(std::vector<double> points) {
    constexpr std::size_t at_once = 128;
    const Target& target = line_.target();
    if (!samplers::is_pooled(target) || target.dimension() > 1) return;
    std::erase_if(points, [&](double x) { return !numerics::is_inside(reach_, x); });
    std::vector<std::optional<double>> heights(points.size());
    side_by_side(target, std::min(at_once, points.size()), 1, [&](std::size_t first) {
      const auto workspace = target.workspace();
      for (std::size_t k = first; k < points.size(); k += at_once) {
        try {
          heights[k] = Line(target, *workspace)(points[k]);
        } catch (const std::runtime_error&) {
          continue;
        }
      }
    });
    for (std::size_t k = 0; k < points.size(); ++k) {
      if (const std::optional<double> height = heights[k]) foreseen_[points[k]] = *height;
    }
  }

  void visit(const std::vector<double>& points) {
    foresee(points);
    for (const double x : points) visit(x);
  }

  static std::array<double, 4> beside(double x) {
    return {x * (1 - 2e-11), x * (1 + 2e-11), x * (1 - 1e-11), x * (1 + 1e-11)};
  }

  void foresee_scan(std::vector<double> sizes, double sign) {
    for (double& size : sizes) size *= sign;
    foresee(sizes);
    std::vector<double> neighbours;
    for (const auto& [x, height] : foreseen_) {
      if (sign * x >= far && std::isfinite(height))
        std::ranges::copy(beside(x), std::back_inserter(neighbours));
    }
    foresee(std::move(neighbours));
  }

  // Large terms that cancel leave noise, which would pass for mass. A fourth difference over a tiny
  // step shows it, whatever the slope and curvature.
  bool is_noise(const Point& point) {
    if (std::abs(point.x) < far || !std::isfinite(point.log_density)) return false;
    const std::array near = beside(point.x);
    const auto pair = [&](int first) {
      return evaluate(near.at(first)) + evaluate(near.at(first + 1));
    };
    const double roughness = std::abs(pair(0) - 4 * pair(2) + 6 * point.log_density);
    return roughness > 0.1 + 1e-6 * std::abs(point.log_density) && roughness < infinity;
  }

  void scan() {
    visit(0);
    visit(spread(reach_, 16 * fineness_));
    const std::vector<double> sizes = magnitudes(fineness_);
    for (const double sign : {-1, 1}) {
      double& end = sign < 0 ? reach_.lower : reach_.upper;
      foresee_scan(sizes, sign);
      int noisy = 0;
      double last = 0;
      for (auto size = sizes.begin(); size != sizes.end() && noisy < 3; ++size) {
        last = sign * *size;
        if (!numerics::is_inside(reach_, last)) continue;
        visit(last);
        noisy += std::isinf(end) && is_noise(survey_.points.back()) ? 1 : 0;
      }
      if (std::isinf(end)) survey_.points.push_back({end = last * 1.001, undefined});
    }
  }

  // Where there is one peak there may be more, so its magnitude gets a finer scan too.
  void scan_magnitude_of(double x) {
    if (!std::isnormal(x)) return;
    for (int octave = std::ilogb(x) - 6; octave <= std::ilogb(x) + 6; ++octave) {
      if (is_everyday(octave) || !rescanned_.insert(octave).second) continue;
      for (const double size : within_octave(octave, (fineness_ + 3) / 4)) {
        visit(-size);
        visit(size);
      }
    }
  }

  void zoom(double centre, int fineness, double nearest, double farthest) {
    const bool is_bound = centre == line_.variable().lower || centre == line_.variable().upper;
    if (!std::isfinite(centre) || !(is_bound || numerics::is_inside(reach_, centre))) return;
    zoomed_.insert(centre);
    look_for_pole(centre);
    fineness = std::min(fineness, fineness_);
    visit(around(centre, fineness, nearest, farthest));
    // The last double inside a bound stands for the stretch up to it.
    if (is_bound) survey_.points.push_back({centre, evaluate(just_inside(centre))});
  }

  [[nodiscard]] double just_inside(double bound) const {
    const double step = std::max(spacing(bound), 0x1p-1001);
    return bound == line_.variable().lower ? bound + step : bound - step;
  }

  void look_for_pole(double centre) {
    const auto is_known = [&](const Sliver& sliver) {
      return std::abs(sliver.pole - centre) <= 2 * std::abs(sliver.edge - sliver.pole);
    };
    if (!std::isfinite(centre) || std::ranges::any_of(survey_.slivers, is_known)) return;
    const double width = centre == 0 ? 0x1p-160 : 1024 * spacing(centre);
    const double shrink = centre == 0 ? 0x1p-40 : 0.5;
    for (const double step : {-width, width}) {
      const double outer = evaluate(centre + step);
      const double middle = evaluate(centre + step * shrink);
      const double exponent = (middle - outer) / std::log(shrink);
      const double inner = (evaluate(centre + step * shrink * shrink) - middle) / std::log(shrink);
      const double drift = std::abs(inner - exponent);
      // A log density so large that it is rounded coarsely could fake a power.
      if (!(exponent < -0.01 && drift < -0.01 * exponent && std::abs(outer) < 1e12)) continue;
      const double power = 1 + exponent;
      if (power < 4 * drift + 1e-9) {
        throw InputError(fmt::format(
            "the density is improper: its pole at {} = {} has infinite mass. Give bounds that "
            "stay away from it.",
            line_.variable().name, centre));
      }
      const double bend = std::max(0.0, drift - 1e-15) / -std::log(shrink);
      survey_.slivers.push_back({.pole = centre,
                                 .edge = centre + step,
                                 .power = power,
                                 .log_mass = outer + std::log(width / power),
                                 .error = bend / (power * power)});
      survey_.points.push_back({centre + step, outer});
      survey_.points.push_back({centre, undefined});
    }
  }

  // Sorts the points, clears the slivers of them, and adds up the mass.
  void tidy() {
    std::vector<Point>& points = survey_.points;
    std::ranges::stable_sort(points, {}, &Point::x);
    points.erase(std::ranges::unique(points, {}, &Point::x).begin(), points.end());
    for (const Sliver& sliver : survey_.slivers) {
      const auto [from, to] = std::minmax(sliver.pole, sliver.edge);
      points.erase(std::ranges::upper_bound(points, from, {}, &Point::x),
                   std::ranges::lower_bound(points, to, {}, &Point::x));
    }
    double largest = -infinity;
    for (std::size_t i = 0; i + 1 < points.size(); ++i) {
      largest = std::max(largest, log_cell_mass(points[i], points[i + 1]));
    }
    survey_.log_mass = largest;
    if (largest == -infinity) return;
    double total = 0;
    for (std::size_t i = 0; i + 1 < points.size(); ++i) total += survey_.share_after(i);
    survey_.log_mass += std::log(total);
  }

  // The highest point between `low` and `high`, which `best` is no lower than.
  Point climb(double low, Point best, double high) {
    for (;;) {
      const double left = middle_double(best.x, low);
      const double right = middle_double(best.x, high);
      if (left == best.x && right == best.x) break;
      if (const Point point{left, evaluate(left)}; point.log_density > best.log_density) {
        high = std::exchange(best, point).x;
      } else if (const Point other{right, evaluate(right)}; other.log_density > best.log_density) {
        low = std::exchange(best, other).x;
      } else {
        low = left;
        high = right;
      }
    }
    // The density is undefined at a pole itself.
    for (const double toward : {-infinity, infinity}) {
      const double next = std::nextafter(best.x, toward);
      if (std::isnan(evaluate(next))) return {next, best.log_density};
    }
    return best;
  }

  // How far the density stays level around a peak; zero at a pole or an edge.
  double flat_width(const Point& top, double width) {
    const auto is_level = [&](double x) { return std::abs(evaluate(x) - top.log_density) < 0.02; };
    for (int step = 0; step < 32; ++step, width /= 4) {
      if (is_level(top.x - width) && is_level(top.x + width)) return width;
    }
    return 0;
  }

  [[nodiscard]] bool was_zoomed(double low, double high) const {
    const auto centre = zoomed_.lower_bound(low);
    return centre != zoomed_.end() && *centre <= high;
  }

  // Returns whether it added points.
  bool close_in_on_peaks() {
    struct Peak {
      Point top;
      double low, high;
    };
    const std::vector<Point>& points = survey_.points;
    std::vector<Peak> peaks;
    for (std::size_t i = 1; i + 1 < points.size(); ++i) {
      const auto [lower, higher] = std::minmax({height(points[i - 1]), height(points[i + 1])});
      const double prominence = height(points[i]) - lower;
      if (height(points[i]) >= higher && prominence > 0.02 &&
          !was_zoomed(points[i - 1].x, points[i + 1].x)) {
        peaks.push_back({points[i], points[i - 1].x, points[i + 1].x});
      }
    }
    // An oscillating density has peaks without end, so each round takes the most promising.
    const auto keep_highest = [&](int count) {
      std::ranges::stable_sort(peaks, std::greater{}, [](auto& peak) { return height(peak.top); });
      peaks.resize(std::min(peaks.size(), static_cast<std::size_t>(count)));
    };
    keep_highest(std::min(climbs_left_, 4 * fineness_));
    climbs_left_ -= static_cast<int>(peaks.size());
    for (Peak& peak : peaks) peak.top = climb(peak.low, peak.top, peak.high);
    std::erase_if(peaks, [&](const Peak& peak) {
      return peak.top.log_density + std::log(peak.high - peak.low) < survey_.log_mass - 50;
    });
    keep_highest(4 * fineness_);
    const bool is_crowded = peaks.size() > 16;
    for (const Peak& peak : peaks) {
      const double bracket = peak.high - peak.low;
      zoom(peak.top.x, is_crowded ? 2 : 8, flat_width(peak.top, bracket),
           is_crowded ? bracket : std::abs(peak.top.x));
      scan_magnitude_of(peak.top.x);
    }
    return !peaks.empty();
  }

  // Where the density stops being defined, the mass beyond is at least about its last value times
  // the extent of the stretch, or times the distance from zero if that is less.
  void weigh_the_unseen() {
    const std::vector<Point>& points = survey_.points;
    const auto is_blind = [](const Point& point) {
      return std::isnan(point.log_density) ||
             (point.log_density == -infinity && std::abs(point.x) > astronomical);
    };
    for (auto first = points.begin(); first != points.end();) {
      first = std::find_if(first, points.end(), is_blind);
      const auto last = std::find_if_not(first, points.end(), is_blind);
      if (first == last) break;
      const bool is_end = first == points.begin() || last == points.end();
      const bool is_bound =
          first->x == line_.variable().lower || first->x == line_.variable().upper;
      const double extent = is_end && !is_bound ? infinity : (last - 1)->x - first->x;
      if (first != points.begin()) add_unseen(*(first - 1), extent);
      if (last != points.end()) add_unseen(*last, extent);
      first = last;
    }
  }

  void add_unseen(const Point& edge, double extent) {
    const double log_mass = height(edge) + std::log(std::min(extent, std::abs(edge.x)));
    survey_.unseen += std::exp(log_mass - survey_.log_mass);
    // The last value may be a trough of an oscillation, so the last octaves are weighed too.
    const bool is_far_end = extent == infinity && std::abs(edge.x) > far;
    for (std::size_t i = 0; is_far_end && i + 1 < survey_.points.size(); ++i) {
      if (survey_.points[i].x / edge.x > 1.0 / 8) survey_.unseen += survey_.share_after(i);
    }
    if (!(survey_.unseen > most_unseen)) return;
    if (failure_) std::rethrow_exception(failure_);
    throw InputError(fmt::format(
        "the density is improper, or cannot be computed over all of its mass: it has not died away "
        "by {0} = {1:.3g}, where floating point gives out. Check its signs, or give bounds for "
        "{0}.",
        line_.variable().name, edge.x));
  }

  const Line& line_;
  // The bounds, with infinite ones drawn in to where the scan ended.
  Variable reach_;
  // Less for a density that is slow to evaluate.
  int fineness_;
  int climbs_left_ = 8 * fineness_;
  Survey survey_;
  std::map<double, double> foreseen_;
  std::set<double> zoomed_;
  std::set<int> rescanned_;
  std::exception_ptr failure_;
};

}  // namespace

const Sliver* Survey::sliver_after(std::size_t i) const {
  const auto found = std::ranges::find(slivers, points[i].x, [](const Sliver& sliver) {
    return std::min(sliver.pole, sliver.edge);
  });
  return found == slivers.end() ? nullptr : &*found;
}

double Survey::share_after(std::size_t i) const {
  const Sliver* sliver = sliver_after(i);
  return std::exp((sliver ? sliver->log_mass : log_cell_mass(points[i], points[i + 1])) - log_mass);
}

Survey survey(const Line& line) { return Surveyor(line).run(); }

void survey_each_axis(const Target& target) {
  const auto workspace = target.workspace();
  std::vector<double> point(target.dimension());
  std::vector<double> through(target.dimension());
  Rng rng(0);
  for (int attempt = 0; attempt < 100; ++attempt) {
    for (double& coordinate : point) coordinate = rng.normal();
    if (std::isfinite(workspace->log_density(point))) break;
  }
  // So far from the mass, one variable's term drowns the others in rounding.
  constexpr double lowest_telling = -1e12;
  if (const double height = workspace->log_density(point);
      std::isfinite(height) && height < lowest_telling)
    return;
  workspace->declared_scale().to_declared(point, through);
  for (std::size_t axis = 0; axis < through.size(); ++axis) {
    survey(Line(target, *workspace, axis, through));
  }
}

}  // namespace mixwell::exact
