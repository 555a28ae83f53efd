#include "mixwell/variational.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/worker_group.hpp"
#include "inference/estimate/advi.hpp"
#include "inference/estimate/findings.hpp"
#include "inference/estimate/surveyor.hpp"
#include "inference/samplers/sweep.hpp"
#include "io/text_table.hpp"
#include "mixwell/error.hpp"
#include "mixwell/side_by_side.hpp"
#include "mixwell/spelling.hpp"
#include "mixwell/summaries.hpp"
#include "mixwell/target_parts.hpp"
#include "numerics/psis.hpp"
#include "numerics/shuffle.hpp"

namespace mixwell {
namespace estimate {

using namespace numerics;

namespace {

constexpr std::array<std::string_view, 4> family_names{"pathfinder", "advi", "fullrank", "laplace"};
// Fewer weights than this cannot tell a tail index of 0.7 from a larger one.
constexpr std::size_t least_proposals = 4000;
constexpr std::size_t most_full_rank_coordinates = 500;
// Those of the paths count up from zero.
constexpr std::uint64_t proposal_streams = 1ULL << 32;
constexpr std::uint64_t last_stream = 1ULL << 33;

void validate(const Target& target, const VariationalOptions& options) {
  samplers::refuse_integers(target, "a variational fit");
  if (target.dimension() == 0) throw InputError("there are no parameters to approximate");
  if (options.draws == 0 || options.paths == 0) {
    throw InputError("there must be at least one draw and one path");
  }
  if (options.effort.history == 0U) throw InputError("L-BFGS must remember at least one step");
  if (!options.mode.empty() && options.mode.size() != target.dimension()) {
    throw InputError(fmt::format("the mode has {} coordinates, and the target has {}",
                                 options.mode.size(), target.dimension()));
  }
  if (options.family == Family::fullrank && target.dimension() > most_full_rank_coordinates) {
    throw InputError(
        fmt::format("fullrank takes up to {} coordinates, and there are {}; try laplace",
                    most_full_rank_coordinates, target.dimension()));
  }
}

std::vector<Fitted> follow_paths(const Target& target, const VariationalOptions& options) {
  std::vector<std::optional<Fitted>> paths(options.paths);
  side_by_side(target, paths.size(), options.threads, [&](std::size_t path) {
    Objective objective(target, true);
    Rng rng(options.seed, path);
    const std::vector<Data>& inits = options.path_init;
    Position start = objective.find_start(
        rng, options.init_radius, inits.empty() ? options.init : inits[path % inits.size()]);
    const bool is_preliminary = options.family != Family::pathfinder;
    paths[path] =
        follow_path(objective, std::move(start), is_preliminary ? Effort{} : options.effort, rng);
    if (paths[path]) paths[path]->path = path;
  });
  std::vector<Fitted> found;
  for (std::optional<Fitted>& path : paths) {
    if (path) found.push_back(std::move(*path));
  }
  if (found.empty()) {
    throw RunError("no path could leave its start: the density is flat or not smooth there");
  }
  return found;
}

Fitted normal_at(const Vector& mode, const Curvature& curvature) {
  return {{.mean = mode,
           .axes = curvature.axes.listed,
           .log_volume = curvature.log_volume,
           .factor = curvature.axes.factor}};
}

Fitted fit_laplace_at(const Target& target, const VariationalOptions& options) {
  Objective objective(target, true);
  const Position centre = position_at(objective, options.mode);
  if (centre.value == -infinity) throw InputError("the density is zero at the given mode");
  const std::optional<Curvature> curvature =
      Surveyor(objective, target.dimension())
          .measure(centre, Vector(target.dimension(), 1.0), 1e-6, infinity);
  if (!curvature || !curvature->is_concave || curvature->irregular.size() > 0) {
    throw RunError(
        "Laplace's approximation needs a regular mode, and at the given one the density is flat, "
        "not smooth or not concave in some direction.");
  }
  return normal_at(options.mode, *curvature);
}

Fitted fit_laplace(const Target& target, const VariationalOptions& options) {
  const OptimizeOptions wanted{.starts = options.paths,
                               .seed = options.seed,
                               .init = options.init,
                               .init_radius = options.init_radius};
  Objective objective(target, true);
  const Search found = search(objective, wanted);
  if (!found.best.curvature) {
    throw InputError(
        fmt::format("laplace takes up to {} coordinates unless the Hessian is sparse and regular, "
                    "and there are {}; try advi",
                    wanted.max_hessian, target.dimension()));
  }
  const Curvature& curvature = *found.best.curvature;
  if (!found.best.has_converged || curvature.irregular.size() > 0) {
    throw RunError(fmt::format("Laplace's approximation needs a regular mode. {}",
                               fmt::join(describe_peak(objective, found, wanted).notes, " ")));
  }
  return normal_at(found.best.position.point, curvature);
}

std::vector<Fitted> fit(const Target& target, const VariationalOptions& options) {
  if (options.family == Family::laplace) {
    return {(options.mode.empty() ? fit_laplace : fit_laplace_at)(target, options)};
  }
  std::vector<Fitted> paths = follow_paths(target, options);
  if (options.family == Family::pathfinder) return paths;
  Objective objective(target, true);
  Rng rng(options.seed, options.paths);
  const Normal& start = std::ranges::max_element(paths, {}, &Fitted::elbo)->normal;
  return {maximise_elbo(objective, start, options.family == Family::fullrank, options.effort, rng)};
}

// Draws of the normals, in equal shares. Draw i comes from normal i modulo their number.
struct Proposals {
  Rows points;
  Vector log_target, log_approximation;
};

Proposals propose(const Target& target, const std::vector<Fitted>& parts, std::size_t least,
                  const VariationalOptions& options) {
  constexpr std::size_t batch = 8;
  const std::size_t batches = (least - 1) / (batch * parts.size()) + 1;
  const std::size_t count = batches * batch * parts.size();
  Proposals made{Rows(count, target.dimension()), Vector(count), Vector(count)};
  side_by_side(target, parts.size(), options.threads, [&](std::size_t part) {
    const Normal& normal = parts[part].normal;
    Objective objective(target, true);
    Rng rng(options.seed, proposal_streams + part);
    Rows noise(batch, target.dimension());
    Rows offsets = noise;
    for (std::size_t i = part; i < count;) {
      rng.fill_normal(noise.all());
      normal.stretch(noise, offsets);
      for (std::size_t k = 0; k < batch; ++k, i += parts.size()) {
        move_along(normal.mean, 1, offsets[k], made.points[i]);
        made.log_target[i] = objective.log_density(made.points[i]);
        made.log_approximation[i] = normal.log_density_of_noise(noise[k]);
      }
    }
  });
  return made;
}

// Systematic resampling, and then a shuffle, so that any part of the draws is a fair sample.
std::vector<std::size_t> resample(Values weights, std::size_t count, Rng& rng) {
  std::vector<std::size_t> chosen;
  const double spacing = 1 / static_cast<double>(count);
  double ahead = spacing * rng.uniform();
  for (std::size_t i = 0; chosen.size() < count; i = (i + 1) % weights.size()) {
    for (ahead -= weights[i]; ahead < 0 && chosen.size() < count; ahead += spacing) {
      chosen.push_back(i);
    }
  }
  numerics::shuffle(chosen, rng);
  return chosen;
}

std::vector<std::size_t> first_possible(Values log_target, std::size_t count) {
  std::vector<std::size_t> chosen;
  for (std::size_t i = 0; chosen.size() < count; i = (i + 1) % log_target.size()) {
    if (log_target[i] > -infinity) chosen.push_back(i);
  }
  return chosen;
}

void write_draws(const Target& target, const Proposals& proposals,
                 const std::vector<std::size_t>& chosen, Rng& rng, Approximation& result) {
  result.draws.labels = target.labels();
  std::vector<std::string>& names = result.draws.names = {"lp__", "lp_approx__"};
  names.insert(names.end(), target.column_names().begin(), target.column_names().end());
  MutableValues rows = result.draws.chains.emplace_back(chosen.size() * names.size());
  const std::unique_ptr<Workspace> workspace = target.workspace();
  for (const std::size_t i : chosen) {
    rows[0] = proposals.log_target[i];
    rows[1] = proposals.log_approximation[i];
    workspace->write_draw(proposals.points[i], rng, rows.subspan(2, names.size() - 2));
    rows = rows.subspan(names.size());
  }
  if (std::string failure = workspace->faults().draw_failure(); !failure.empty()) {
    result.cautions.push_back("Some derived columns could not be computed: " + failure);
  }
}

void judge(Approximation& result, bool is_resampled) {
  const double k = result.pareto_k;
  const double share = result.effective_draws / static_cast<double>(result.proposals);
  // The tail index knows nothing of the weights' size, and is large for many a nearly exact fit.
  const bool are_even = share > 0.85;
  if (k > pareto_k_limit(result.proposals) && !are_even) {
    result.problems.push_back(fmt::format(
        "Pareto k is {:.2f}, above 0.7: the posterior has mass where the approximation has almost "
        "none, so its means, and still more its spreads and tails, may be far off.",
        k));
  } else if (is_resampled ? result.effective_draws < 100 : share < 0.1) {
    result.problems.push_back(fmt::format(
        "The importance weights are so uneven that {} draws are worth {:.0f}: the approximation is "
        "far from the posterior.",
        result.proposals, result.effective_draws));
  } else if (!is_resampled && ((k > 0.5 && !are_even) || share < 0.7)) {
    result.cautions.emplace_back(
        "The approximation is rough, so its spreads and tails may be off. With " +
        spell::option("resample") + ", importance weights correct it.");
  } else if (k > 0.5) {
    result.cautions.emplace_back(
        "Pareto k is above 0.5, but the weights are even enough: only the far tails are rough.");
  }
}

}  // namespace
}  // namespace estimate

std::string_view name_of(Family family) {
  return estimate::family_names.at(static_cast<std::size_t>(family));
}

Family family_named(std::string_view name) {
  const auto* found = std::ranges::find(estimate::family_names, name);
  if (found == estimate::family_names.end()) {
    throw InputError(fmt::format("there is no method '{}'; choose from {}", name,
                                 fmt::join(estimate::family_names, ", ")));
  }
  return static_cast<Family>(found - estimate::family_names.begin());
}

Approximation approximate(const Target& target, const VariationalOptions& options) {
  using namespace estimate;
  validate(target, options);
  const bool is_resampled = options.resample.value_or(options.family == Family::pathfinder);
  std::vector<Fitted> parts;
  base::with_helpers(options.threads, [&] { parts = fit(target, options); });
  const Proposals proposals = propose(
      target, parts,
      std::max({least_proposals, options.proposals, (is_resampled ? 4 : 2) * options.draws}),
      options);
  Vector weights = moved(proposals.log_target, -1, proposals.log_approximation);
  if (std::ranges::max(weights) == -infinity) {
    throw RunError("the density is zero at every draw of the approximation");
  }
  Approximation result{.family = options.family, .proposals = weights.size()};
  const Fitted& best = *std::ranges::max_element(parts, {}, &Fitted::elbo);
  result.elbo = options.family == Family::laplace ? mean(weights) : best.elbo;
  result.centre = best.normal.mean;
  result.pareto_k = smooth_weights(weights);
  for (double& weight : weights) weight = std::exp(weight);
  result.effective_draws = 1 / dot(weights, weights);
  judge(result, is_resampled);
  result.has_converged = best.has_converged;
  if (!result.has_converged) {
    result.problems.emplace_back(
        "The evidence lower bound was still rising when the search ended.");
  }
  Rng rng(options.seed, last_stream);
  const std::vector<std::size_t> chosen = is_resampled
                                              ? resample(weights, options.draws, rng)
                                              : first_possible(proposals.log_target, options.draws);
  for (const std::size_t i : chosen) result.paths.push_back(parts[i % parts.size()].path);
  write_draws(target, proposals, chosen, rng, result);
  return result;
}

std::string Approximation::verdict() const {
  std::string text = fmt::format("Pareto k is {:.2f}, and {} weighted draws are worth {:.0f}.\n",
                                 pareto_k, proposals, effective_draws);
  if (!is_trusted()) {
    text += "Do not trust this approximation; use " + spell::command("sample") + ".\n";
  } else {
    text += cautions.empty() ? "The approximation is close to the posterior, where it has looked.\n"
                             : "The approximation can be used, with some care.\n";
  }
  for (const std::string& problem : problems) text += io::bullet(problem);
  for (const std::string& caution : cautions) text += io::bullet(caution);
  return text;
}

std::string Approximation::report(std::size_t max_rows) const {
  return format_spreads(draws, max_rows) + "\n" + verdict();
}

}  // namespace mixwell
