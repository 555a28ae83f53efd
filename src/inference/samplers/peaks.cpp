#include "inference/samplers/peaks.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "inference/samplers/landmarks.hpp"
#include "inference/samplers/ledge.hpp"
#include "inference/samplers/rounds.hpp"
#include "inference/samplers/spike_places.hpp"
#include "inference/samplers/sweep.hpp"
#include "mixwell/side_by_side.hpp"
#include "numerics/ascent.hpp"

namespace mixwell::samplers {
namespace {

using numerics::Position;
using numerics::Vector;

constexpr std::size_t climbs_at_once = 4;
// For each call. Climbs on a simple target are so short that these come well within any budget.
constexpr std::size_t most_climbs = 1000;
// Climbs on a cheaper gradient end sooner than threads start.
constexpr double least_shared_operations = 2e4;
constexpr std::size_t most_peaks = 256;
constexpr std::size_t climb_memory = 8;
// In log density: the gain at which a climb ends, and a difference that tells two ends apart.
constexpr double tolerance = 1e-4;
constexpr double telling_height = 0.05;
// In log density, below the chains' peak. Lower brinks hold next to no mass, or are rounding's: a
// scale is near e^-37 where an effect rounds to its offset, and its prior no longer holds it.
constexpr double deepest_brink = 15;
// A throw's length lies between one and this, evenly on a log scale.
constexpr double longest_throw = 3000;
// Counts and reals climb by turns. Those that take more turns than this are creeping along a ridge.
constexpr int most_turns = 6;
// The budget is a share of the run's steps, which leave out the evaluations that moved each count.
constexpr std::size_t evaluations_for_each_count = 600;

// A climb that has not ended by then is most likely running down the neck of a funnel.
std::size_t most_steps(std::size_t dimension) { return 100 + 5 * std::min(dimension, 40UL); }

// Then the density is normal all the way there, and there is no need to climb.
bool is_on_parabola(const Position& start, const Peak& peak) {
  const double rise =
      numerics::dot(start.gradient, numerics::moved(peak.top.point, -1, start.point)) / 2;
  // One coordinate among many may be on its way to another peak.
  const double share = 1e-2 / static_cast<double>(std::max(start.point.size(), 10UL));
  return std::abs(peak.top.value - start.value - rise) < share * rise;
}

bool step_up(Slopes& slopes, numerics::Ascent& ascent) {
  slopes.is_near_mass = slopes.is_high(ascent.position().value);
  const bool has_risen = ascent.step();
  slopes.is_near_mass = false;
  return has_risen;
}

std::optional<Peak> climb_reals(Slopes& slopes, Position start) {
  const std::size_t dimension = start.point.size();
  if (slopes.target().discrete().integers().size() == dimension)
    return Peak{.top = std::move(start), .scales = Vector(dimension, 1)};
  numerics::Ascent ascent(slopes, std::move(start), climb_memory);
  for (std::size_t step = 0; !ascent.has_converged(tolerance) && step_up(slopes, ascent); ++step) {
    if (step == most_steps(dimension)) return std::nullopt;
  }
  Peak peak{.top = ascent.position()};
  for (const double variance : ascent.diagonal()) peak.scales.push_back(std::sqrt(variance));
  return peak;
}

// They are one if the log density could be concave between them, as it is when a climb stops short.
bool are_one(Slopes& slopes, const Counts& counts, const Position& lower, const Position& higher) {
  const Vector way = numerics::moved(higher.point, -1, lower.point);
  const double floor = lower.value - telling_height;
  if (higher.value - numerics::dot(lower.gradient, way) > lower.value + telling_height)
    return false;
  // Not half way, where a periodic density may have a third peak.
  Vector between = numerics::moved(lower.point, 2 - std::numbers::phi, way);
  counts.round(between, between);
  return slopes.log_density(between) > floor;
}

}  // namespace

double Peak::rough_log_mass() const {
  double total = top.value;
  for (const double scale : scales) total += std::log(scale);
  return total;
}

PeakSearch::PeakSearch(const Target& target, const Frame& frame, const UsualCost& usual,
                       std::span<const State> homes, std::uint64_t seed, std::size_t threads)
    : reals_(real_coordinates(target)), counts_(target), rng_(seed) {
  if (target.gradient_operations() < least_shared_operations) threads = 1;
  if (is_pooled(target)) threads = climbs_at_once;
  while (slopes_.size() < std::min(threads, climbs_at_once))
    slopes_.emplace_back(target, frame, usual);
  const Vector zero(target.dimension());
  for (const State& home : homes) {
    add_home(home.position);
    waiting_.push_back({.origin = home.position, .offset = zero, .is_home = true});
  }
  for (const State& start : landmark_starts(target, *target.workspace()))
    waiting_.push_back({frame.from_target(start.position), zero});
  if (!homes.empty()) counts_ = Counts(slopes_[0], homes[0]);
  for (const Vector& lead : counts_.leads()) waiting_.push_back({lead, zero});
  const Vector example =
      homes.empty() ? Vector(zero.size(), 1 / std::numbers::pi) : homes[0].position;
  if (homes.empty()) add_home(example);
  Vector parameters = slopes_[0].parameters_at(example);
  std::erase_if(parameters, [](double value) { return std::isnan(value); });
  std::ranges::sort(parameters);
  for (const double value : homes_[0])
    is_unbounded_.push_back(std::ranges::binary_search(parameters, value));
  // A narrow mode in several coordinates at once shows along none of them alone.
  for (const double place : spike_places_of(target)) {
    Vector start = homes_[0];
    for (const std::size_t i : reals_) start[i] = is_unbounded_[i] ? place : start[i];
    waiting_.push_back({frame.from_target(start), zero});
  }
}

void PeakSearch::add_home(Values point) { homes_.push_back(slopes_[0].frame().to_target(point)); }

// Throws take turns in three ways: from a chain, in its units, or from zero; along all coordinates
// at random, along one alone, or along all alike, as exchangeable parameters move; and each is
// followed by its opposite. Counts stay for every other round of those, in which the reals go
// alone.
PeakSearch::Throw PeakSearch::next_throw() {
  if (waiting_.empty()) {
    const std::size_t turn = throws_++;
    const bool is_from_zero = turn % 2 == 0;
    const bool is_alone = turn % 3 == 1, is_alike = turn % 3 == 2;
    // Multiples of the golden ratio spread the lengths evenly, however few there are.
    const double place = std::fmod(static_cast<double>(turn) * std::numbers::phi, 1);
    const double length = std::pow(longest_throw, place * place) * (is_from_zero ? 2 : 4);
    const auto directions = counts_.directions().first(
        reals_.empty() || turn / 6 % 2 == 0 ? counts_.directions().size() : 0);
    const std::size_t chosen = rng_.below(reals_.size() + directions.size());
    const auto length_of = [&](std::size_t k) {
      if (is_alone) return k == chosen ? length : 0;
      return is_alike ? length : length * rng_.normal();
    };
    const Frame& frame = slopes_[0].frame();
    Vector origin = homes_[rng_.below(homes_.size())], offset(origin.size()), steps;
    for (std::size_t k = 0; k < reals_.size(); ++k) {
      if (is_alone && k != chosen) continue;
      const std::size_t i = reals_[k];
      offset[i] = length_of(k) * (is_from_zero ? 1 : frame.units()[i]);
      // A bounded parameter's coordinate is a logarithm already.
      if (!is_unbounded_[i]) offset[i] = 1.5 * std::asinh(offset[i] / 1.5);
      if (is_from_zero) origin[i] = 0;
    }
    for (const Tie& direction : directions) {
      // In proportion to its size, so that counts grow together.
      const double size = 1 + std::abs(origin[direction[0].coordinate]);
      steps.push_back(length_of(reals_.size() + steps.size()) * size / 4);
    }
    Throw next{frame.from_target(origin), frame.from_target(offset), std::move(steps)};
    // Whatever lies further along a ridge is out of sight of a throw that leaves it.
    if (!is_from_zero && turn % 4 == 1 && !reals_.empty()) frame.follow_ridge(offset, next.offset);
    waiting_.push_back(next);
    numerics::scale(next.offset, -1);
    numerics::scale(next.steps, -1);
    waiting_.push_back(std::move(next));
  }
  Throw next = std::move(waiting_.front());
  waiting_.pop_front();
  return next;
}

std::optional<Peak> PeakSearch::climb_from(Slopes& slopes, const Throw& from,
                                           std::optional<Peak>& ledge) const {
  Position start{.value = -HUGE_VAL};
  for (double share = 1; std::isinf(start.value); share /= 3) {
    if (share < 1 / longest_throw) return std::nullopt;
    Vector point = numerics::moved(from.origin, share, from.offset);
    for (std::size_t k = 0; k < from.steps.size(); ++k)
      counts_.shift(counts_.directions()[k], share * from.steps[k], point);
    start = numerics::position_at(slopes, std::move(point));
  }
  const auto leads_to = [&](const Peak& peak) { return is_on_parabola(start, peak); };
  if (!from.is_home && std::ranges::any_of(peaks_, leads_to)) return Peak{};
  for (int turn = 0; turn < most_turns && std::isfinite(start.value); ++turn) {
    std::optional<Peak> peak = climb_reals(slopes, start);
    if (!peak) break;
    if (auto edge =
            turn == 0 && !from.is_home ? find_ledge(slopes, peak->top, start) : std::nullopt)
      ledge = Peak{.top = std::move(*edge),
                   .scales = peak->scales,
                   .is_ledge = true,
                   .dearness = slopes.dearness};
    const auto is_near_in_height = [&](const Peak& home) {
      return home.chains > 0 && peak->top.value > home.top.value - deepest_brink;
    };
    peak->is_ledge = !from.is_home && std::ranges::any_of(peaks_, is_near_in_height) &&
                     is_at_brink(slopes, peak->top);
    State top{peak->top.point, peak->top.value};
    if (!counts_.climb(slopes, top)) {
      counts_.measure(slopes, top, peak->scales);
      peak->chains = from.is_home ? 1 : 0;
      peak->dearness = slopes.dearness;
      return peak;
    }
    start = numerics::position_at(slopes, std::move(top.position));
  }
  return std::nullopt;
}

void PeakSearch::climb(std::size_t budget) {
  const std::size_t directions = counts_.directions().size();
  if (reals_.empty() && directions == 0) return;
  const std::size_t limit = evaluations() + budget + evaluations_for_each_count * directions;
  const std::size_t climbs = waiting_.size() + most_climbs;
  for (std::size_t done = 0; done < climbs && evaluations() < limit; done += climbs_at_once) {
    std::vector<Throw> throws(climbs_at_once);
    std::ranges::generate(throws, [this] { return next_throw(); });
    std::vector<std::optional<Peak>> ends(throws.size()), ledges(throws.size());
    const std::size_t allowance = (limit - evaluations()) / throws.size();
    side_by_side(slopes_[0].target(), slopes_.size(), slopes_.size(), [&](std::size_t thread) {
      Slopes& slopes = slopes_[thread];
      for (std::size_t k = thread; k < throws.size(); k += slopes_.size()) {
        slopes.limit = slopes.evaluations + allowance;
        slopes.dearness = 1;
        try {
          ends[k] = climb_from(slopes, throws[k], ledges[k]);
        } catch (const Slopes::Exhausted&) {
          slopes.is_near_mass = false;
        }
      }
      slopes.limit = SIZE_MAX;
    });
    for (std::optional<Peak>& end : ends) {
      if (!end) continue;
      far_climbs_ += end->chains == 0 ? 1 : 0;
      if (!end->scales.empty()) add(std::move(*end));
    }
    for (std::optional<Peak>& ledge : ledges) {
      if (ledge) add(std::move(*ledge));
    }
  }
}

void PeakSearch::add(Peak peak) {
  // Each comparison may cost an evaluation, so only the nearest few are tried.
  constexpr std::size_t compared = 2;
  std::vector<std::pair<double, Peak*>> nearest;
  for (Peak& known : peaks_) {
    if (known.is_ledge != peak.is_ledge) continue;
    const Vector way = numerics::moved(known.top.point, -1, peak.top.point);
    nearest.emplace_back(numerics::dot(way, way), &known);
  }
  std::ranges::sort(nearest);
  nearest.resize(std::min(nearest.size(), compared));
  for (const auto& [distance, known] : nearest) {
    const bool is_higher = peak.top.value > known->top.value;
    slopes_[0].dearness = std::max(peak.dearness, known->dearness);
    if (!are_one(slopes_[0], counts_, is_higher ? known->top : peak.top,
                 is_higher ? peak.top : known->top))
      continue;
    peak.chains = known->chains += peak.chains;
    if (peak.top.value > known->top.value + telling_height) *known = std::move(peak);
    return;
  }
  if (peaks_.size() < most_peaks) peaks_.push_back(std::move(peak));
}

std::size_t PeakSearch::evaluations() const {
  std::size_t total = 0;
  for (const Slopes& slopes : slopes_) total += slopes.evaluations;
  return total;
}

}  // namespace mixwell::samplers
