#include "inference/samplers/integers/find_governors.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <utility>

#include "inference/samplers/integers/variables.hpp"
#include "inference/samplers/sweep.hpp"

namespace mixwell::samplers {
namespace {

using numerics::Vector;
using Knot = Governor::Knot;

// So few are examined even if they outnumber the reals.
constexpr std::size_t few_elements = 8;
// For each value: the reals whose response is measured, and those that are fitted together.
constexpr std::size_t most_screened = 1024;
constexpr std::size_t most_governed = 128;

// In logs, how much likelier a change of value must become when the reals go along. A joint move
// takes the whole density, so in an array of more elements than these it must gain more.
constexpr double least_governor_gain = 2;
constexpr double cheap_elements = 100;

// The say that an integer has in a real: the log of the factor by which it changes the real's
// scale if that is over 1, and otherwise s / (1 + s) for a shift of s standard deviations.
constexpr double say_over_scale = 1;
constexpr double real_say = 2.0 / 3;

// An integer of many values is judged where the density has fallen by twice `least_governor_gain`,
// and followed until its mass has fallen by this much. A knot that lies further than these standard
// deviations off the line of the last two shortens the stride.
constexpr double negligible_profile_fall = 10;
constexpr std::size_t most_knots_each_way = 256;
constexpr double most_bend = 4;

struct Claim {
  std::size_t real;
  double say;
};

struct Candidate {
  Integer integer;
  // The others that were tried, and are possible.
  std::vector<double> values{};
  double least_gain = 0;
  bool has_real_say = false;
};

class GovernorSurvey {
 public:
  GovernorSurvey(const Target& target, Values point, TieSearch& ties, std::size_t& evaluations)
      : workspace_(target.workspace()),
        ties_(ties),
        evaluations_(evaluations),
        reals_(real_coordinates(target)),
        point_(point.begin(), point.end()),
        gradient_(reals_.size()),
        height_(height_at(point_, gradient_)) {}

  // Enters the integer's claims to the reals whose conditionals it changes.
  Candidate screen(const Integer& integer) {
    Candidate candidate{integer};
    Vector gradient(reals_.size());
    for (const double value : values_to_try(integer)) {
      const std::optional<Vector> moved = with_value(point_, integer, value);
      if (!moved || std::isinf(height_at(*moved, gradient))) continue;
      candidate.values.push_back(value);
      for (const std::size_t k : most_changed(gradient)) {
        const double say = say_in(k, *moved, gradient[k]);
        candidate.has_real_say |= say > real_say;
        Owner& owner = owners_[reals_[k]];
        if (say > owner.say) owner = {integer.coordinate, say};
      }
    }
    return candidate;
  }

  // After all have been screened. Empty if the integer can do without the reals.
  std::optional<Governor> fit(const Candidate& candidate) {
    std::vector<Claim> claims;
    for (const auto& [real, owner] : owners_) {
      if (owner.say > 0 && owner.integer == candidate.integer.coordinate) {
        claims.push_back({real, owner.say});
      }
    }
    std::ranges::stable_sort(claims, std::greater{}, &Claim::say);
    const bool is_whole = claims.size() <= most_governed || claims[most_governed].say <= real_say;
    claims.resize(std::min(claims.size(), most_governed));
    Governor governor = weigh(candidate, claims);
    // A scale that is fitted with its children falls into the neck of their funnel.
    if (!governor.is_weighed && !claims.empty()) {
      const double least_say = claims[0].say / 2;
      std::erase_if(claims, [&](const Claim& claim) { return claim.say < least_say; });
      governor = weigh(candidate, claims);
    }
    governor.is_weighed &= is_whole;
    if (!(governor.is_weighed ? gains_enough(governor, candidate) : candidate.has_real_say)) {
      return std::nullopt;
    }
    if (!has_few_values(candidate.integer) && !governor.knots.empty()) follow(governor);
    return governor;
  }

 private:
  struct Owner {
    std::size_t integer = 0;
    double say = 0;
  };
  // Of one real, given all else.
  struct Bend {
    double step = 0, curvature = 0;
  };

  double height_at(Values point, MutableValues gradient) {
    Section section(*workspace_, point, reals_, evaluations_);
    return section.evaluate(section.origin(), gradient);
  }
  double height_at(Values point) {
    Vector gradient(reals_.size());
    return height_at(point, gradient);
  }

  // Integers that are tied to it change too.
  std::optional<Vector> with_value(Vector point, const Integer& integer, double value) {
    point[integer.coordinate] = value;
    if (std::isfinite(height_at(point))) return point;
    if (!has_few_values(integer) || !ties_.mend(point, 1, integer.coordinate)) return std::nullopt;
    return point;
  }

  std::vector<double> values_to_try(const Integer& integer) {
    std::vector<double> values;
    const double own = point_[integer.coordinate];
    if (has_few_values(integer)) {
      for (int k = 0; k <= integer.upper - integer.lower; ++k) values.push_back(integer.lower + k);
      std::erase(values, own);
      return values;
    }
    Vector moved = point_;
    double& value = moved[integer.coordinate];
    for (double stride : {-1, 1}) {
      for (; is_within_bounds(integer, value = own + stride); stride *= 2) {
        if (height_at(moved) > height_ - 2 * least_governor_gain) continue;
        values.push_back(value);
        break;
      }
    }
    return values;
  }

  // Places among the reals.
  [[nodiscard]] std::vector<std::size_t> most_changed(Values gradient) const {
    const auto change = [&](std::size_t k) {
      return std::abs(gradient[k] - gradient_[k]) /
             (std::abs(gradient[k]) + std::abs(gradient_[k]));
    };
    std::vector<std::size_t> places;
    for (std::size_t k = 0; k < gradient.size(); ++k) {
      if (change(k) > 1e-9) places.push_back(k);
    }
    std::ranges::stable_sort(places, std::greater{}, change);
    places.resize(std::min(places.size(), most_screened));
    return places;
  }

  double curvature(std::size_t k, Values point, double slope, double step) {
    Section section(*workspace_, point, {&reals_[k], 1}, evaluations_);
    const double there = point[reals_[k]] + step;
    double slope_there = 0;
    if (std::isinf(section.evaluate({&there, 1}, {&slope_there, 1}))) return NAN;
    return std::abs((slope - slope_there) / step);
  }

  const Bend& bend_of(std::size_t k) {
    const auto [entry, is_new] = bends_.try_emplace(k);
    if (!is_new) return entry->second;
    Section section(*workspace_, point_, {&reals_[k], 1}, evaluations_);
    const std::optional<NormalFit> fit = fit_normal(section, section.origin());
    if (!fit) return entry->second;
    // Towards the peak, and so across any kink there.
    const double step = std::copysign(std::exp(fit->log_volume), gradient_[k]);
    return entry->second = {step, fit->root[0] * fit->root[0]};
  }

  double say_in(std::size_t k, Values moved, double slope) {
    const auto [step, fitted] = bend_of(k);
    if (step == 0) return 0;
    const double before = curvature(k, point_, gradient_[k], step);
    const double after = curvature(k, moved, slope, step);
    const double rescaling = std::abs(std::log((after + 1e-30 * fitted) / before)) / 2;
    if (rescaling > say_over_scale) return rescaling;
    const double shift = std::abs((slope - gradient_[k]) * step);
    return shift / (1 + shift);
  }

  std::optional<NormalFit> fit_at(Values point, const Governor& governor) {
    Section section(*workspace_, point, governor.reals, evaluations_);
    return fit_normal(section, section.origin());
  }

  Governor weigh(const Candidate& candidate, const std::vector<Claim>& claims) {
    Governor governor{candidate.integer};
    for (const Claim& claim : claims) governor.reals.push_back(claim.real);
    std::optional<NormalFit> own = claims.empty() ? std::nullopt : fit_at(point_, governor);
    if (!own) return {.integer = candidate.integer, .is_weighed = false};
    governor.knots.push_back({point_[candidate.integer.coordinate], std::move(*own)});
    for (const double value : candidate.values) {
      const std::optional<Vector> moved = with_value(point_, candidate.integer, value);
      std::optional<NormalFit> fit = moved ? fit_at(*moved, governor) : std::nullopt;
      if (fit) governor.knots.push_back({value, std::move(*fit)});
      governor.is_weighed &= fit.has_value();
    }
    std::ranges::sort(governor.knots, {}, &Knot::value);
    return governor;
  }

  // Either the reals change their scale, or moving them makes up most of the fall in density.
  bool gains_enough(const Governor& governor, const Candidate& candidate) {
    const NormalFit& own = own_knot(governor).fit;
    return std::ranges::any_of(governor.knots, [&](const Knot& knot) {
      if (std::abs(knot.fit.log_volume - own.log_volume) > candidate.least_gain) return true;
      const std::optional<Vector> moved = with_value(point_, governor.integer, knot.value);
      const double fall = moved ? height_ - height_at(*moved) : 0;
      return knot.fit.log_mass - own.log_mass + fall > std::max(candidate.least_gain, fall / 2);
    });
  }

  [[nodiscard]] const Knot& own_knot(const Governor& governor) const {
    return governor.knots[governor.knot_of(point_[governor.integer.coordinate])];
  }

  // Replaces the knots by as many as trace the reals over all the likely values. If they cannot,
  // it leaves none, since chains that jumped over only some would seem to have mixed.
  void follow(Governor& governor) {
    const Knot own = own_knot(governor);
    governor.knots = {own};
    for (const double direction : {-1, 1}) {
      const std::vector<Knot> path = path_from(own, direction, governor);
      if (path.empty()) {
        governor = {.integer = governor.integer, .is_weighed = false};
        return;
      }
      governor.knots.insert(governor.knots.end(), path.begin() + 1, path.end());
    }
    std::ranges::sort(governor.knots, {}, &Knot::value);
  }

  // Empty unless it comes to the end of the mass.
  std::vector<Knot> path_from(const Knot& own, double direction, const Governor& governor) {
    std::vector<Knot> path{own};
    double highest = own.fit.log_mass;
    Vector point = point_;
    for (double stride = 1; path.size() <= most_knots_each_way;) {
      const Knot& last = path.back();
      const Knot& earlier = path[path.size() > 1 ? path.size() - 2 : 0];
      const double value = point[governor.integer.coordinate] = last.value + direction * stride;
      const double reach = stride / std::max(1.0, std::abs(last.value - earlier.value));
      for (std::size_t i = 0; i < governor.reals.size(); ++i) {
        point[governor.reals[i]] = std::lerp(last.fit.centre[i], earlier.fit.centre[i], -reach);
      }
      std::optional<NormalFit> fit =
          is_within_bounds(governor.integer, value) ? fit_at(point, governor) : std::nullopt;
      const double off_line = fit ? fit->log_mass - fit->log_volume - height_at(point) : HUGE_VAL;
      const bool is_smooth =
          fit && off_line < most_bend * most_bend / 2 &&
          std::abs(fit->log_mass - last.fit.log_mass) < negligible_profile_fall / 2;
      if (!fit && stride == 1) {
        const bool is_end =
            !is_within_bounds(governor.integer, value) || std::isinf(height_at(point));
        return is_end ? path : std::vector<Knot>();
      }
      if (!is_smooth && stride > 1) {
        stride /= 2;
        continue;
      }
      // Of all the values that are about so far out, which in a heavy tail are many.
      const double log_mass = fit->log_mass + std::log(std::abs(value - own.value));
      highest = std::max(highest, log_mass);
      path.push_back({value, std::move(*fit)});
      if (log_mass < highest - negligible_profile_fall) return path;
      stride *= 2;
    }
    return {};
  }

  std::unique_ptr<Workspace> workspace_;
  TieSearch& ties_;
  std::size_t& evaluations_;
  std::vector<std::size_t> reals_;
  Vector point_, gradient_;
  double height_;
  // Each real goes to the integer that has most say in it.
  std::map<std::size_t, Owner> owners_;
  std::map<std::size_t, Bend> bends_;
};

}  // namespace

std::vector<Integer> possible_governors(const Target& target) {
  const std::span<const Integer> integers = target.discrete().integers();
  const std::size_t reals = target.dimension() - integers.size();
  std::vector<Integer> possible;
  if (reals == 0 || !target.has_gradient()) return possible;
  for (const std::vector<Integer>& elements : by_variable(integers)) {
    if (elements.size() > std::max(reals, few_elements)) continue;
    possible.insert(possible.end(), elements.begin(), elements.end());
  }
  return possible;
}

std::vector<Governor> find_governors(const Target& target, Values point,
                                     std::span<const Integer> candidates, TieSearch& ties, Rng& rng,
                                     std::size_t& evaluations) {
  std::vector<Governor> governors;
  if (candidates.empty()) return governors;
  GovernorSurvey survey(target, point, ties, evaluations);
  std::vector<Candidate> screened;
  for (const std::vector<Integer>& elements : by_variable(candidates)) {
    const double dearness = std::log(static_cast<double>(elements.size()) / cheap_elements);
    examine_elements(elements, rng, [&](const Integer& integer) {
      const std::size_t before = evaluations + ties.evaluations();
      screened.push_back(survey.screen(integer));
      screened.back().least_gain = least_governor_gain + std::max(0.0, dearness);
      return Examined{screened.back().has_real_say, evaluations + ties.evaluations() - before};
    });
  }
  for (const Candidate& candidate : screened) {
    if (std::optional<Governor> found = survey.fit(candidate))
      governors.push_back(std::move(*found));
  }
  std::ranges::sort(governors, {}, [](const Governor& each) { return each.integer.coordinate; });
  return governors;
}

}  // namespace mixwell::samplers
