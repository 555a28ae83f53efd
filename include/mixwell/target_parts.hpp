#pragma once

// What a Target or its Workspace may offer beyond a density. A wrapper passes on a part whole.

#include <cstddef>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "mixwell/target.hpp"

namespace mixwell {

// The map between unconstrained points and parameters. Proposals and conditionals need it.
class DeclaredScale {
 public:
  virtual ~DeclaredScale() = default;

  // Fills the parameter columns, and returns the log Jacobian that log_density includes.
  virtual double to_declared(Values point, MutableValues parameters) = 0;

  // False if the parameters break their constraints.
  virtual bool to_unconstrained(Values parameters, MutableValues point) = 0;

  // As declared_log_density, for a target that is written on this scale and so loses no precision.
  virtual std::optional<double> direct_log_density(Values /*parameters*/) { return std::nullopt; }
};

// The log density of the parameters themselves, with no Jacobian: minus infinity if they break
// their constraints, and NaN where rounding leaves it undefined. Overwrites `point`, which has
// room for an unconstrained point.
double declared_log_density(Workspace& workspace, Values parameters, MutableValues point);

// What a workspace can tell of the evaluations that failed.
class Faults {
 public:
  virtual ~Faults() = default;

  // Why the density or its gradient is not finite at `point`, in words; empty if unknown. Slow.
  virtual std::string explain(Values /*point*/) { return {}; }

  // Why write_draw first left derived columns as NaN; empty if it never has.
  [[nodiscard]] virtual std::string draw_failure() const { return {}; }

  // Whether the target states that its support leaves out a point, whose log density is not
  // finite. Otherwise that is a numerical failure, which may hide mass.
  virtual bool is_edge(Values /*point*/, double log_density) {
    return log_density == -std::numeric_limits<double>::infinity();
  }
};

// The support of a formula or a callable, in which each coordinate is one variable.
struct Box {
  // Empty for any other target.
  std::vector<Variable> variables{};
  // Parameter values, point after point, near which a search for the mass should look closely.
  std::vector<double> landmarks{};
  // Whether runs should first look far and wide for separate modes.
  bool invites_search = false;
};

// An unconstrained coordinate that takes only the whole values from `lower` to `upper`.
struct Integer {
  std::size_t coordinate = 0;
  double lower = -std::numeric_limits<double>::infinity();
  double upper = std::numeric_limits<double>::infinity();
  // The same for the elements of one array, and for no others.
  std::size_t variable = 0;
};

class Conditionals;

// What Gibbs steps need: a target's integer parameters, and its conditionals.
class Discrete {
 public:
  virtual ~Discrete() = default;

  // In order of coordinate. The gradient is zero along them.
  [[nodiscard]] virtual std::span<const Integer> integers() const { return {}; }

  // For one chain. Null if moving one coordinate takes the whole density.
  [[nodiscard]] virtual std::unique_ptr<Conditionals> conditionals() const;

  // The same columns from fewer coordinates: integers are summed out of the density, and drawn by
  // write_draw. `note` says which, in a sentence. A variable that has any of the coordinates `kept`
  // stays as it is. Null if none can be.
  [[nodiscard]] virtual std::unique_ptr<Target> summed_out(
      std::string& /*note*/, std::span<const std::size_t> /*kept*/) const {
    return nullptr;
  }
};

class Recentring;

// What a compiler can derive from the target's program.
class Compilation {
 public:
  virtual ~Compilation() = default;

  // The same target with no Jacobian in its log density, as an optimiser needs. Null if it has none
  // already, or is a box.
  [[nodiscard]] virtual std::unique_ptr<Target> without_jacobian() const { return nullptr; }

  // Other coordinates for its hierarchies, if it has any. The target owns the result.
  [[nodiscard]] virtual const Recentring* recentring() const { return nullptr; }

  // Whether chains gain by evaluating it in step, as when they can share a pass over large data.
  [[nodiscard]] virtual bool shares_passes() const { return false; }

  // Does now whatever the first write_draw would wait for. A run calls it on a spare thread.
  virtual void prepare_draws() const {}

  // What a run should say of where the code has run so far, in sentences.
  [[nodiscard]] virtual std::vector<std::string> notes() const { return {}; }
};

}  // namespace mixwell
