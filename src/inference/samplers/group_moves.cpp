#include "inference/samplers/group_moves.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "inference/samplers/integers/variables.hpp"
#include "inference/samplers/slice.hpp"
#include "mixwell/kernels.hpp"

namespace mixwell::samplers {
namespace {

constexpr double impossible = -std::numeric_limits<double>::infinity();
constexpr std::size_t most_widths = 32;

// Slices seldom cross a valley, as between two likely change points, but these proposals do.
constexpr int jumps_for_each_step = 2;
// Where the range is long or has no end, so do proposals of another size. They are dearer.
constexpr double chance_of_resizing = 0.25;
constexpr double most_log_resizing = 4;

}  // namespace

GroupMoves::GroupMoves(Conditionals& conditionals, Coordinates reals)
    : widths(reals.size(), 2),
      conditionals_(conditionals),
      members_(reals.begin(), reals.end()),
      lower_(reals.size(), impossible),
      upper_(reals.size(), -impossible),
      is_integer_(false) {}

GroupMoves::GroupMoves(Conditionals& conditionals, std::span<const Integer> integers)
    : conditionals_(conditionals), is_integer_(true) {
  double most_values = 0;
  for (const Integer& integer : integers) {
    most_values = std::max(most_values, integer.upper - integer.lower + 1);
    const Integer limited = within_limits(integer);
    members_.push_back(limited.coordinate);
    lower_.push_back(limited.lower);
    upper_.push_back(limited.upper);
  }
  is_bounded_ = std::isfinite(most_values);
  if (most_values <= most_enumerated) {
    values_ = static_cast<std::size_t>(most_values);
  } else {
    widths.assign(members_.size(), 8);
  }
}

void GroupMoves::step(MutableValues point, Rng& rng, double learning_rate) {
  if (enumerates()) {
    enumerate(point, rng);
  } else {
    slice(point, rng, learning_rate);
    for (int k = 0; is_bounded_ && k < jumps_for_each_step; ++k) jump_within_bounds(point, rng);
    if (is_integer_ && rng.uniform() < chance_of_resizing) jump_in_size(point, rng);
  }
  has_scores_ = false;
}

void GroupMoves::step(MutableValues point, double& log_density, Rng& rng, double learning_rate) {
  scores_ = {log_density};
  has_scores_ = true;
  step(point, rng, learning_rate);
  log_density = scores_[0];
}

void GroupMoves::enumerate(MutableValues point, Rng& rng) {
  const std::size_t count = members_.size();
  candidates_.resize(count);
  scores_.resize(count);
  results_.resize(values_ * count);
  for (std::size_t k = 0; k < values_; ++k) {
    const MutableValues row(&results_[k * count], count);
    const auto step = static_cast<double>(k);
    for (std::size_t i = 0; i < count; ++i) candidates_[i] = std::min(lower_[i] + step, upper_[i]);
    if (has_scores_ && candidates_[0] == point[members_[0]]) {
      row[0] = scores_[0];
    } else {
      conditionals_.log_densities(point, members_, candidates_, row);
    }
  }
  tried_.resize(values_);
  for (std::size_t i = 0; i < count; ++i) {
    const auto values = static_cast<std::size_t>(upper_[i] - lower_[i]) + 1;
    double peak = impossible;
    for (std::size_t k = 0; k < values; ++k) peak = std::max(peak, results_[k * count + i]);
    if (!std::isfinite(peak)) continue;
    double total = 0;
    for (std::size_t k = 0; k < values; ++k) {
      const double gap = results_[k * count + i] - peak;
      tried_[k] = total += gap > -100 ? std::exp(gap) : 0;
    }
    const double share = rng.uniform() * total;
    std::size_t chosen = 0;
    for (std::size_t k = 0; k + 1 < values; ++k) chosen += tried_[k] < share ? 1 : 0;
    point[members_[i]] = lower_[i] + static_cast<double>(chosen);
    scores_[i] = results_[chosen * count + i];
  }
}

void GroupMoves::make_all_pending() {
  pending_.resize(members_.size());
  std::iota(pending_.begin(), pending_.end(), 0);
}

void GroupMoves::score(MutableValues point, Values places) {
  asked_.clear();
  asked_coordinates_.clear();
  candidates_.clear();
  for (const std::size_t i : pending_) {
    const double value = is_integer_ ? std::floor(places[i]) : places[i];
    if (!(lower_[i] <= value && value <= upper_[i])) {
      found_[i] = impossible;
    } else if (has_scores_ && value == point[members_[i]]) {
      found_[i] = scores_[i];
    } else {
      asked_.push_back(i);
      asked_coordinates_.push_back(members_[i]);
      candidates_.push_back(value);
    }
  }
  if (asked_.empty()) return;
  results_.resize(asked_.size());
  conditionals_.log_densities(point, asked_coordinates_, candidates_, results_);
  for (std::size_t k = 0; k < asked_.size(); ++k) found_[asked_[k]] = results_[k];
}

void GroupMoves::step_out(MutableValues point, std::vector<double>& ends, double direction) {
  make_all_pending();
  std::erase_if(pending_, [&](std::size_t i) { return steps_[i] == 0; });
  while (!pending_.empty()) {
    score(point, ends);
    std::erase_if(pending_, [&](std::size_t i) {
      if (!(found_[i] >= levels_[i])) return true;
      ends[i] += direction * widths[i];
      return --steps_[i] == 0;
    });
  }
}

// As slice_step, with the members in step. An integer k stands for the reals from k to k + 1.
void GroupMoves::slice(MutableValues point, Rng& rng, double learning_rate) {
  const std::size_t count = members_.size();
  for (auto* values : {&found_, &levels_, &from_, &left_, &right_, &tried_}) values->resize(count);
  steps_.resize(count);
  for (std::size_t i = 0; i < count; ++i) from_[i] = point[members_[i]];
  if (!has_scores_) {
    make_all_pending();
    score(point, from_);
    scores_ = found_;
    has_scores_ = true;
  }
  for (std::size_t i = 0; i < count; ++i) {
    if (is_integer_) from_[i] = spread_over_unit(from_[i], rng);
    levels_[i] = scores_[i] - rng.exponential();
    left_[i] = from_[i] - widths[i] * rng.uniform();
    right_[i] = left_[i] + widths[i];
    tried_[i] = static_cast<double>(steps_[i] = rng.below(most_widths));
  }
  step_out(point, left_, -1);
  for (std::size_t i = 0; i < count; ++i) {
    steps_[i] = most_widths - 1 - static_cast<std::size_t>(tried_[i]);
  }
  step_out(point, right_, 1);

  for (make_all_pending(); !pending_.empty();) {
    for (const std::size_t i : pending_) {
      tried_[i] = left_[i] + (right_[i] - left_[i]) * rng.uniform();
    }
    score(point, tried_);
    std::erase_if(pending_, [&](std::size_t i) {
      const double x = tried_[i];
      if (!(left_[i] < x && x < right_[i])) return true;
      if (!(found_[i] >= levels_[i])) {
        (x < from_[i] ? left_[i] : right_[i]) = x;
        return false;
      }
      point[members_[i]] = is_integer_ ? std::floor(x) : x;
      scores_[i] = found_[i];
      widths[i] = learnt_width(widths[i], x - from_[i], learning_rate);
      return true;
    });
  }
}

void GroupMoves::jump_within_bounds(MutableValues point, Rng& rng) {
  for (std::size_t i = 0; i < members_.size(); ++i) {
    tried_[i] = std::floor(lower_[i] + (upper_[i] - lower_[i] + 1) * rng.uniform());
    levels_[i] = 0;
  }
  consider_tried(point, rng);
}

// An even step in asinh x, by the formula for the sinh of a sum.
void GroupMoves::jump_in_size(MutableValues point, Rng& rng) {
  for (std::size_t i = 0; i < members_.size(); ++i) {
    const double from = spread_over_unit(point[members_[i]], rng);
    const double growth = std::exp(most_log_resizing * (2 * rng.uniform() - 1));
    const double to =
        (from * (growth + 1 / growth) + std::sqrt(1 + from * from) * (growth - 1 / growth)) / 2;
    tried_[i] = std::floor(to);
    levels_[i] = std::log((1 + to * to) / (1 + from * from)) / 2;
  }
  consider_tried(point, rng);
}

void GroupMoves::consider_tried(MutableValues point, Rng& rng) {
  make_all_pending();
  score(point, tried_);
  for (const std::size_t i : pending_) {
    if (!accept(found_[i] - scores_[i] + levels_[i], rng)) continue;
    point[members_[i]] = tried_[i];
    scores_[i] = found_[i];
  }
}

// Tries every value of a short range, and otherwise ever longer strides to either side.
bool GroupMoves::repair(MutableValues point, Rng& rng) {
  const std::size_t count = members_.size();
  for (auto* values : {&from_, &tried_, &candidates_, &results_, &scores_}) values->resize(count);
  for (std::size_t i = 0; i < count; ++i) tried_[i] = from_[i] = point[members_[i]];
  conditionals_.count_conflicts(point, members_, from_, scores_);
  const auto is_settled = [&] { return std::ranges::max(scores_) == 0; };
  if (is_settled()) return true;
  constexpr std::size_t most_strides = 48;
  for (std::size_t k = 0; k < (enumerates() ? values_ : most_strides) && !is_settled(); ++k) {
    const double stride = std::ldexp(k % 2 == 0 ? 1 : -1, static_cast<int>(k / 2));
    for (std::size_t i = 0; i < count; ++i) {
      const double value = enumerates() ? lower_[i] + static_cast<double>(k) : from_[i] + stride;
      candidates_[i] = scores_[i] == 0 ? tried_[i] : std::clamp(value, lower_[i], upper_[i]);
    }
    conditionals_.count_conflicts(point, members_, candidates_, results_);
    for (std::size_t i = 0; i < count; ++i) {
      // Ties are broken at random, so that a conflict between neighbours can travel to an end.
      const bool wins_tie = enumerates() && results_[i] == scores_[i] && rng.uniform() < 0.5;
      if (results_[i] >= scores_[i] && !wins_tie) continue;
      tried_[i] = candidates_[i];
      scores_[i] = results_[i];
    }
  }
  for (std::size_t i = 0; i < count; ++i) point[members_[i]] = tried_[i];
  return false;
}

}  // namespace mixwell::samplers
