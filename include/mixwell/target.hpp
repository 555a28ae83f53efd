#pragma once

#include <cstddef>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "mixwell/data.hpp"
#include "mixwell/rng.hpp"

namespace mixwell {

using Values = std::span<const double>;
using MutableValues = std::span<double>;

// A real parameter, which lies strictly between its bounds.
struct Variable {
  std::string name;
  double lower = -std::numeric_limits<double>::infinity();
  double upper = std::numeric_limits<double>::infinity();
};

struct Box;
class Compilation;
class DeclaredScale;
class Discrete;
class Faults;

// One chain's view of a target. It owns whatever scratch memory an evaluation needs, so it is used
// by one thread at a time. Points are unconstrained.
class Workspace {
 public:
  virtual ~Workspace() = default;

  // Includes the Jacobian of the map to the declared scale. A point that the target rejects gives
  // minus infinity or NaN; a fault that must end the run throws.
  virtual double log_density(Values point) = 0;

  // As log_density, and overwrites `gradient`. Only for targets that have a gradient.
  virtual double log_density_gradient(Values point, MutableValues gradient) = 0;

  // log_density at several points, laid one after another.
  virtual void log_densities(Values points, MutableValues results);

  // Fills one value for each of the target's columns.
  virtual void write_draw(Values point, Rng& rng, MutableValues draw) = 0;

  // The optional parts, in mixwell/target_parts.hpp. The first throws InputError if it has none.
  virtual DeclaredScale& declared_scale();
  virtual Faults& faults();
};

// A density known up to a constant. Immutable, and shared by all chains.
class Target {
 public:
  virtual ~Target() = default;

  // The number of unconstrained coordinates.
  [[nodiscard]] virtual std::size_t dimension() const = 0;

  // The names of a draw's values on the declared scale: parameters, then derived quantities.
  [[nodiscard]] virtual const std::vector<std::string>& column_names() const = 0;

  [[nodiscard]] virtual Labels labels() const { return {}; }

  // How many of the leading columns are parameters.
  [[nodiscard]] virtual std::size_t parameter_columns() const = 0;

  [[nodiscard]] virtual bool has_gradient() const = 0;

  // Roughly how many arithmetic operations a gradient takes, to weigh against a richer metric.
  [[nodiscard]] virtual double gradient_operations() const;

  [[nodiscard]] virtual std::unique_ptr<Workspace> workspace() const = 0;

  // Overwrites the coordinates of `point` that belong to the parameters given in `values`.
  virtual void unconstrain(const Data& values, MutableValues point) const;

  // The optional parts, in mixwell/target_parts.hpp. By default each is empty.
  [[nodiscard]] virtual const Box& box() const;
  [[nodiscard]] virtual const Discrete& discrete() const;
  [[nodiscard]] virtual const Compilation& compilation() const;
};

}  // namespace mixwell
