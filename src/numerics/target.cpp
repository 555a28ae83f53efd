#include "mixwell/target.hpp"

#include "mixwell/conditionals.hpp"
#include "mixwell/error.hpp"
#include "mixwell/target_parts.hpp"

namespace mixwell {
namespace {

[[noreturn]] void refuse_declared_scale() {
  throw InputError(
      "this target cannot take values on the declared scale; leave out initial values, proposals "
      "and conditionals");
}

template <class Part>
Part& empty() {
  static Part part;
  return part;
}

}  // namespace

void Workspace::log_densities(Values points, MutableValues results) {
  if (results.empty()) return;
  const std::size_t dimension = points.size() / results.size();
  for (std::size_t i = 0; i < results.size(); ++i) {
    results[i] = log_density(points.subspan(i * dimension, dimension));
  }
}

DeclaredScale& Workspace::declared_scale() { refuse_declared_scale(); }

Faults& Workspace::faults() { return empty<Faults>(); }

double declared_log_density(Workspace& workspace, Values parameters, MutableValues point) {
  DeclaredScale& scale = workspace.declared_scale();
  if (const std::optional<double> direct = scale.direct_log_density(parameters)) return *direct;
  if (!scale.to_unconstrained(parameters, point)) return -std::numeric_limits<double>::infinity();
  thread_local std::vector<double> unused;
  unused.resize(parameters.size());
  return workspace.log_density(point) - scale.to_declared(point, unused);
}

void Target::unconstrain(const Data& /*values*/, std::span<double> /*point*/) const {
  refuse_declared_scale();
}

const Box& Target::box() const { return empty<Box>(); }
const Discrete& Target::discrete() const { return empty<Discrete>(); }
const Compilation& Target::compilation() const { return empty<Compilation>(); }

std::unique_ptr<Conditionals> Discrete::conditionals() const { return nullptr; }

double Target::gradient_operations() const { return 1000 + 200 * static_cast<double>(dimension()); }

}  // namespace mixwell
