#include "compiler/runtime/switches.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace mixwell::runtime {
namespace {

constexpr double kRounding = std::numeric_limits<double>::epsilon();
constexpr double kNothing = std::numeric_limits<double>::quiet_NaN();
constexpr Switch kUnknown{kNothing, {kNothing, kNothing}, 0, 0};
constexpr std::size_t kFirstCapacity = 8;

}  // namespace

// With every switch held, each one's room is a smooth function of the place, and nearly always a
// straight line. A search finds the roots that it brackets, and looks closer wherever a room bends
// enough that it might run out and recover unseen.
class Switches::Search {
 public:
  Search(Switches& switches, const Path& path, Group group, double length)
      : switches_(switches), path_(path), group_(group), least_scale_(kLeastScale * length) {}

  struct Sample {
    double place;
    std::vector<Switch> switches;
  };

  Sample sample(double place) {
    path_(place, switches_.x());
    switches_.inspect(switches_.count_, switches_.y_.data());
    return {place, {switches_.found_.begin(), switches_.found_.begin() + switches_.count_}};
  }

  std::optional<Bracket> first_between(const Sample& start, Sample end) {
    std::optional<Bracket> found;
    for (Index k = earliest(start, end); k >= 0; k = earliest(start, end)) {
      found = narrow(k, start, end);
      if (end.place == start.place) return found;
    }
    const std::optional<Bracket> hidden = hidden_between(start, end);
    return hidden ? hidden : found;
  }

 private:
  // Of the length of the search. Without it, a root at zero would be sought to 300 digits.
  static constexpr double kLeastScale = 1e-12;
  // Far from any simple fraction, so that the samples do not fall in step with a period.
  static constexpr double kMiddle = 0.4472135955;
  static constexpr int kMostCloserLooks = 500;

  [[nodiscard]] double resolution(double a, double b) const {
    return kRounding * std::max({std::abs(a), std::abs(b), least_scale_});
  }
  [[nodiscard]] bool is_watched(const Switch& found) const {
    return found.follows_state() == (group_ == Group::OfState);
  }
  [[nodiscard]] bool has_left(const Sample& at, Index k) const {
    const Switch& found = at.switches[k];
    return (found.room[0] <= 0 || found.room[1] <= 0) && is_watched(found) &&
           switches_.differs(found, k);
  }
  static int side_of(const Switch& left) { return left.room[0] <= 0 ? 0 : 1; }

  // Of those that have left their outcomes at the end, judging by straight lines; or -1.
  [[nodiscard]] Index earliest(const Sample& start, const Sample& end) const {
    Index best = -1;
    double least = 0;
    for (Index k = 0; k < switches_.count_; ++k) {
      if (!has_left(end, k)) continue;
      const int side = side_of(end.switches[k]);
      const double room = start.switches[k].room[side];
      const double share = std::fmin(room / (room - end.switches[k].room[side]), 1);
      if (best < 0 || share < least) {
        best = k;
        least = share;
      }
    }
    return best;
  }

  // The Illinois method, with a bisection now and then. Moves `end` to just before the root.
  Bracket narrow(Index k, const Sample& start, Sample& end) {
    const int side = side_of(end.switches[k]);
    double after = end.place, outside = end.switches[k].room[side];
    end = start;
    double inside = end.switches[k].room[side];
    // Rounding may make the room stand still, so steps from one end get longer each time.
    double least_strides = 1;
    bool was_outside = true;
    for (int round = 1; after - end.place > 2 * resolution(end.place, after); ++round) {
      const double width = after - end.place;
      const bool bisects = round % 5 == 0 || !(inside > outside) || std::isinf(inside - outside);
      const double wanted = width * (bisects ? 0.5 : inside / (inside - outside));
      const double least = std::min(least_strides * resolution(end.place, after), 0.5 * width);
      const double stride = std::clamp(wanted, least, width - least);
      if (stride != wanted && round > 3) least_strides *= 8;
      Sample next = sample(end.place + stride);
      const bool is_outside = has_left(next, k);
      (is_outside ? outside : inside) = next.switches[k].room[side];
      if (round > 1 && is_outside == was_outside) (is_outside ? inside : outside) /= 2;
      was_outside = is_outside;
      if (is_outside) {
        after = next.place;
      } else {
        end = std::move(next);
      }
    }
    return {end.place, after};
  }

  // Whether each room is nearly straight, or bends little beside its size. A rate of change is not
  // looked at closely: it may fade for ever, and only guards against narrow features anyway.
  [[nodiscard]] bool is_plain(const Sample& start, const Sample& middle, const Sample& end) const {
    for (Index k = 0; k < switches_.count_; ++k) {
      const Switch& found = middle.switches[k];
      if (!is_watched(found) || found.kind() == Switch::Kind::Crest) continue;
      for (const int side : {0, 1}) {
        const double a = start.switches[k].room[side], b = end.switches[k].room[side];
        const double bend = std::abs(found.room[side] - (a + kMiddle * (b - a)));
        if (bend > 0.05 * std::abs(b - a) && 8 * bend > std::min({a, found.room[side], b}))
          return false;
      }
    }
    return true;
  }

  std::optional<Bracket> hidden_between(const Sample& start, const Sample& end) {
    const double width = end.place - start.place;
    if (width <= 64 * resolution(start.place, end.place) || ++closer_looks_ > kMostCloserLooks)
      return std::nullopt;
    Sample middle = sample(start.place + kMiddle * width);
    if (earliest(start, middle) >= 0) return first_between(start, std::move(middle));
    if (is_plain(start, middle, end)) return std::nullopt;
    const std::optional<Bracket> early = hidden_between(start, middle);
    return early ? early : hidden_between(middle, end);
  }

  Switches& switches_;
  const Path& path_;
  Group group_;
  double least_scale_;
  int closer_looks_ = 0;
};

Switches::Switches(const Callback& function, Index own_inputs, Index outputs)
    : function_(function),
      x_(own_inputs + function.parameter_count()),
      y_(outputs),
      outcomes_(kFirstCapacity),
      found_(kFirstCapacity) {
  std::ranges::copy(function.parameters, x_.begin() + own_inputs);
}

Index Switches::inspect(Index held, double* y, double* gradient) {
  const Index count =
      function_.inspect(function_.context, {x(), outcomes_, held, found_.data(), y, gradient});
  for (Index k = std::max<Index>(count, 0); k < held; ++k) found_[k] = kUnknown;
  return count;
}

bool Switches::differs(const Switch& found, Index position) const {
  return std::islessgreater(found.outcome, outcomes_[position]);
}

// A function that fails here has no switches, and gives its message when the solver calls it.
void Switches::hold() {
  count_ = std::max<Index>(inspect(0, y_.data()), 0);
  // The last place is spare, for any switches that are met only later.
  if (count_ >= std::ssize(found_)) {
    found_.resize(2 * count_);
    outcomes_.resize(2 * count_);
    inspect(0, y_.data());
  }
  any_follows_state_ = false;
  for (Index k = 0; k < count_; ++k) {
    outcomes_[k] = found_[k].outcome;
    any_follows_state_ = any_follows_state_ || found_[k].follows_state();
  }
}

bool Switches::evaluate(Index held, double* y) {
  return inspect(held, y) >= 0 &&
         std::all_of(y, y + y_.size(), [](double value) { return std::isfinite(value); });
}

bool Switches::has_changed() {
  inspect(count_, y_.data());
  for (Index k = 0; k < count_; ++k) {
    if (!found_[k].is_smooth() && differs(found_[k], k)) return true;
  }
  return false;
}

// They are let go from the last to the first, so that those still held are met in the same order.
std::vector<Jump> Switches::jumps(const Rates& rates_with, std::vector<double>& rates) {
  // The two sides of a continuous function agree to about this.
  constexpr double kRounding = 1e-13;
  inspect(count_, y_.data());
  const std::vector<Switch> found(found_.begin(), found_.begin() + count_);
  std::vector<double> next(rates.size());
  std::vector<Jump> jumps;
  for (Index k = count_ - 1; k >= 0; --k) {
    if (found[k].is_smooth() || !differs(found[k], k)) continue;
    if (!rates_with(k, next.data())) continue;
    Jump jump{rates, std::vector<double>(x_.size()), found[k].follows_state()};
    bool matters = false;
    for (std::size_t i = 0; i < rates.size(); ++i) {
      jump.fall[i] -= next[i];
      matters = matters || std::abs(jump.fall[i]) > kRounding * std::abs(next[i]);
    }
    rates = next;
    if (matters && inspect(k, y_.data(), jump.gradient.data()) >= 0)
      jumps.push_back(std::move(jump));
  }
  return jumps;
}

std::optional<Bracket> Switches::first_change(const Path& path, double from, double to,
                                              Group group) {
  if (count_ == 0 || !(from < to)) return std::nullopt;
  Search search(*this, path, group, to - from);
  const Search::Sample start = search.sample(from);
  return search.first_between(start, search.sample(to));
}

}  // namespace mixwell::runtime
