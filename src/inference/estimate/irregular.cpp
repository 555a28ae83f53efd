#include "inference/estimate/irregular.hpp"

#include <algorithm>
#include <cmath>

namespace mixwell::estimate {

using namespace numerics;

namespace {

// Changes in a log density: one that is no accident of rounding, and one that is plain to see.
double slight(double value) { return 1e-7 + 100 * rounding_of(value); }
constexpr double plain = 1e-3;
// From here on, a transform is within a millionth of its bound.
constexpr double tail = 14;
// A unit step from here is lost to rounding.
constexpr double beyond_reason = 1e15;

// The multiple of a direction that lies between the origin and a point.
double reach_along(Values point, Values direction) {
  return dot(point, direction) / dot(direction, direction);
}

// The part of a point that lies in the span of some directions.
Vector drift_within(Values point, Rows directions) {
  Vector drift(point.size());
  for (std::size_t k = 0; k < directions.size(); ++k) {
    add_scaled(drift, reach_along(point, directions[k]), directions[k]);
    for (std::size_t later = k + 1; later < directions.size(); ++later) {
      add_scaled(directions[later], -reach_along(directions[later], directions[k]), directions[k]);
    }
  }
  return drift;
}

class Examiner {
 public:
  Examiner(Objective& objective, const Peak& peak, Values errors)
      : objective_(objective),
        summit_(peak),
        point_(peak.position.point),
        top_(peak.position.value),
        errors_(errors),
        edges_(0, point_.size()),
        flats_(0, point_.size()),
        found_{.columns = std::vector(errors.size(), Maximum::regular),
               .values = objective.declared(point_)} {}

  Diagnosis run();

 private:
  double fall(double distance, Values direction) {
    return top_ - objective_.height(moved(point_, distance, direction));
  }
  Vector movement(Values from, double distance, Values direction);
  bool is_saturated(Values direction);
  bool is_rough(Values direction);
  void classify(Values given);
  void mark(std::size_t column, Maximum kind);
  bool mark_moved_by(Values direction, Maximum kind);
  void mark_edges();
  void mark_flats();
  void mark_squeezed(Maximum kind);

  Objective& objective_;
  const Peak& summit_;
  Values point_;
  double top_;
  Values errors_;
  Rows edges_, flats_;
  // Whether the density still rises in the far tail of some transform.
  bool is_climbing_ = false;
  Diagnosis found_;
};

// How far each parameter column moves.
Vector Examiner::movement(Values from, double distance, Values direction) {
  Vector change = objective_.declared(moved(from, distance, direction));
  add_scaled(change, -1, objective_.declared(from));
  for (double& value : change) value = std::abs(value);
  return change;
}

// Whether the transform has all but stopped responding to the direction.
bool Examiner::is_saturated(Values direction) {
  const double unit = 1 / largest_magnitude(direction);
  if (largest_magnitude(point_) > beyond_reason) return false;
  const Vector inside = moved(point_, -reach_along(point_, direction), direction);
  const double here = largest_magnitude(movement(point_, unit, direction));
  return here < 1e-2 * largest_magnitude(movement(inside, unit, direction)) ||
         here < 1e-7 * largest_magnitude(movement(Vector(point_.size()), unit, direction));
}

// From a kink or a wall the density falls in proportion to the distance, or faster at first. If it
// falls as the square, then noise must have kept its curvature from being measured.
bool Examiner::is_rough(Values direction) {
  const auto sag = [&](double distance) {
    return fall(distance, direction) + fall(-distance, direction);
  };
  const double size = 1 + std::abs(reach_along(point_, direction));
  for (double distance = 1e-12 * size; distance < size; distance *= 4) {
    const double near = sag(distance);
    if (near == infinity) return distance < 1e-4 * size;
    if (near > 100 * slight(top_)) return sag(2 * distance) < (distance < 1 ? 5 : 3) * near;
  }
  return false;
}

void Examiner::mark(std::size_t column, Maximum kind) {
  found_.columns[column] = std::max(found_.columns[column], kind);
  found_.kind = std::max(found_.kind, kind);
}

bool Examiner::mark_moved_by(Values direction, Maximum kind) {
  const Vector change = movement(point_, 1, direction);
  bool is_any = false;
  for (std::size_t c = 0; c < change.size(); ++c) {
    if (change[c] <= 1e-5 * errors_[c] + 1e-12 * std::abs(found_.values[c])) continue;
    if (found_.columns[c] != Maximum::on_bound) mark(c, kind);
    is_any = true;
  }
  return is_any;
}

void Examiner::classify(Values given) {
  Vector direction(given.begin(), given.end());
  if (dot(point_, direction) < 0) scale(direction, -1);
  const double unit = 1 / largest_magnitude(direction);
  if (is_saturated(direction) && fall(-3 * unit, direction) < plain) {
    edges_.add(direction);
  } else if (is_saturated(direction) && fall(-3 * unit, direction) < infinity &&
             std::abs(reach_along(point_, direction)) > tail * unit) {
    is_climbing_ = true;
  } else if (is_rough(direction)) {
    mark_moved_by(direction, Maximum::not_smooth);
  } else {
    flats_.add(direction);
  }
}

// A column on a bound has no spread left. If none has lost it, the edge lies between columns, as
// when two of an ordered vector meet.
void Examiner::mark_edges() {
  const Vector drift = drift_within(point_, edges_);
  const Vector inward = movement(point_, -1, drift);
  const Vector limit = objective_.declared(moved(point_, 200, drift));
  const bool is_flat = fall(-1, drift) < slight(top_);
  bool is_any = false;
  for (std::size_t c = 0; c < inward.size(); ++c) {
    const double remaining = std::abs(limit[c] - found_.values[c]);
    if (!(std::max(errors_[c], remaining) < 1e-2 * inward[c])) continue;
    mark(c, is_flat ? Maximum::singular : Maximum::on_bound);
    found_.values[c] = limit[c];
    is_any = true;
  }
  for (std::size_t c = 0; !is_any && c < inward.size(); ++c) {
    if (inward[c] > 0.5 * largest_magnitude(inward)) mark(c, Maximum::on_bound);
  }
}

void Examiner::mark_flats() {
  const Vector drift = drift_within(point_, flats_);
  const bool diverges = fall(0.25, drift) < 10 * slight(top_) && fall(-1, drift) > plain &&
                        fall(-1, drift) < infinity;
  for (std::size_t k = 0; k < flats_.size(); ++k) {
    const bool matters = mark_moved_by(flats_[k], diverges ? Maximum::diverges : Maximum::singular);
    if (!matters || !diverges) ++found_.flat_directions;
  }
}

// Marks the columns that are pressed against a bound, or have grown past all reason.
void Examiner::mark_squeezed(Maximum kind) {
  Vector nudge(point_.size());
  Rng rng(0);
  for (double& value : nudge) value = 0.1 + 0.1 * rng.uniform();
  const Vector here = movement(point_, 1, nudge);
  const Vector usual = movement(Vector(point_.size()), 1, nudge);
  for (std::size_t c = 0; c < here.size(); ++c) {
    const bool is_extreme =
        here[c] < 1e-6 * usual[c] ||
        (kind == Maximum::unbounded && std::abs(found_.values[c]) > beyond_reason);
    const bool is_explained =
        found_.columns[c] == Maximum::on_bound || found_.columns[c] == Maximum::singular;
    if (is_extreme && !is_explained) mark(c, kind);
  }
}

Diagnosis Examiner::run() {
  if (summit_.curvature) {
    const Rows& irregular = summit_.curvature->irregular;
    for (std::size_t k = 0; k < irregular.size(); ++k) classify(irregular[k]);
  } else if (summit_.has_converged) {
    mark_squeezed(Maximum::on_bound);
  }
  if (edges_.size() > 0) mark_edges();
  const bool is_rising = is_climbing_ || (flats_.size() > 0 && top_ > beyond_reason);
  bool is_steep_in_tail = false;
  for (std::size_t i = 0; i < point_.size(); ++i) {
    is_steep_in_tail |=
        std::abs(point_[i]) > tail && std::abs(summit_.position.gradient[i]) > plain;
  }
  // A perfect fit ends at a kink, where the residuals are nothing but rounding.
  if (is_rising || found_.kind == Maximum::not_smooth ||
      (!summit_.has_converged && is_steep_in_tail)) {
    mark_squeezed(Maximum::unbounded);
  }
  if (found_.kind == Maximum::unbounded) return found_;
  if (!summit_.has_converged || is_rising) {
    found_.kind = Maximum::not_converged;
  } else if (flats_.size() > 0) {
    mark_flats();
  }
  return found_;
}

}  // namespace

bool escape(Objective& objective, Position& position, const Rows& directions) {
  bool has_moved = false;
  Vector trial(position.point.size());
  for (std::size_t k = 0; k < directions.size(); ++k) {
    const Values direction = directions[k];
    const double reach = reach_along(position.point, direction);
    double best = position.value + slight(position.value);
    double best_distance = 0;
    const auto look = [&](double distance) {
      move_along(position.point, distance, direction, trial);
      const double height = objective.height(trial);
      if (height > best) std::tie(best, best_distance) = std::pair(height, distance);
    };
    const double unit = 1 / largest_magnitude(direction);
    for (const double size : {1e-4, 1e-2, 0.3, 2.0}) {
      look(size);
      look(-size);
    }
    for (const double from_origin : {0.0, 2.0, 4.0, 7.0, 11.0, 16.0}) {
      look(std::copysign(from_origin * unit, reach) - reach);
    }
    if (best_distance == 0) continue;
    position = position_at(objective, moved(position.point, best_distance, direction));
    has_moved = true;
  }
  return has_moved;
}

Diagnosis diagnose(Objective& objective, const Peak& peak, Values errors) {
  return Examiner(objective, peak, errors).run();
}

}  // namespace mixwell::estimate
