#include "inference/run/methods.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "inference/exact/methods.hpp"
#include "inference/exact/univariate_modes.hpp"
#include "inference/samplers/declared.hpp"
#include "inference/samplers/hamiltonian/gradient_sampler.hpp"
#include "inference/samplers/integers/pilot.hpp"
#include "inference/samplers/rounds.hpp"
#include "inference/samplers/sweep.hpp"
#include "mixwell/error.hpp"
#include "mixwell/spelling.hpp"
#include "mixwell/target_parts.hpp"

namespace mixwell {
namespace {

using enum Method;

constexpr std::array<std::string_view, 11> method_names{
    "automatic", "nuts",        "hmc",      "metropolis", "hastings", "gibbs",
    "rejection", "inverse-cdf", "ensemble", "tempering",  "smc"};

// By bench/classical, an ensemble copes best with curves and modes, and up to here loses little on
// simpler targets. Beyond, one chain that learns a covariance gets there much sooner, unless a
// pool can take all the walkers at once.
constexpr std::size_t max_ensemble_dimension = 12;

bool is_one_of(Method method, std::initializer_list<Method> methods) {
  return std::ranges::find(methods, method) != methods.end();
}

bool moves_integers(Method method) {
  return is_one_of(method, {automatic, nuts, hmc, metropolis, hastings, gibbs});
}

void require(bool condition, std::string_view complaint) {
  if (!condition) throw InputError(std::string(complaint));
}

std::optional<std::string_view> proposal_obstacle(Method method, const Target& target,
                                                  const Proposal& proposal) {
  if (method == metropolis) return std::nullopt;
  if (!is_one_of(method, {hastings, rejection, tempering, smc})) return "takes no proposal";
  if (!proposal.log_density) return "needs the proposal's log density";
  if (method == hastings) return std::nullopt;
  if (!proposal.is_independent) return "needs a proposal that ignores the current values";
  const bool covers_all =
      proposal.variables.empty() ||
      columns_named(target, proposal.variables).size() == target.parameter_columns();
  if (!covers_all) return "needs a proposal for every parameter";
  return std::nullopt;
}

// Why the method cannot be used, if it cannot.
std::optional<std::string_view> obstacle(Method method, const Target& target,
                                         const SampleOptions& options) {
  if (const std::size_t integers = target.discrete().integers().size();
      integers > 0 && method != gibbs) {
    if (!moves_integers(method)) return "cannot move integers";
    if (integers == target.dimension() && !options.proposal) {
      return "moves real parameters, and only integers are left to move";
    }
  }
  if (is_one_of(method, {nuts, hmc}) && !target.has_gradient()) {
    return "needs a gradient, which this target lacks";
  }
  if (method == inverse_cdf && target.dimension() != 1) return "works in one variable only";
  if (options.envelope && method != rejection) return "takes no envelope";
  if (!options.blocks.empty() && method != gibbs) return "takes no blocks";
  if (options.path_length && method != hmc) return "takes no path length";
  if (options.population && !is_one_of(method, {ensemble, tempering, smc})) {
    return "has no population";
  }
  if (options.thin.value_or(1) > 1 && is_one_of(method, {rejection, inverse_cdf, smc})) {
    return "has no steps to thin";
  }
  return options.proposal ? proposal_obstacle(method, target, *options.proposal) : std::nullopt;
}

void validate_proposal(const Proposal& proposal) {
  require(static_cast<bool>(proposal.draw), "a proposal needs a function that draws from it");
  require(proposal.log_density || !proposal.is_independent,
          "an independent proposal needs its log density");
}

void validate_block(const Target& target, const Block& block) {
  require(!block.variables.empty(), "a block must name its variables");
  require(!block.conditional || (!block.proposal && block.method == automatic),
          "a block with a conditional takes no method or proposal");
  require(is_one_of(block.method, {automatic, nuts, hmc, metropolis, hastings}),
          "a block's method must be nuts, hmc, metropolis or hastings");
  if (block.proposal) validate_proposal(*block.proposal);
  if (block.method == automatic) return;
  if (const auto reason = obstacle(block.method, target, {.proposal = block.proposal})) {
    throw InputError(fmt::format("in a block, {} {}", name_of(block.method), *reason));
  }
}

samplers::Companions integer_sweeps(const Target& target, const SampleOptions& options) {
  if (target.discrete().integers().empty()) return {};
  const auto moves =
      std::make_shared<const samplers::JointMoves>(samplers::learn_joint_moves(target, options));
  return {
      samplers::real_coordinates(target),
      [&target, moves](const samplers::ChainContext& context, const samplers::State& /*start*/) {
        return samplers::sweep_kernels(target, context, *moves);
      },
      moves->governors};
}

}  // namespace

std::unique_ptr<Target> run::summed_target(const Target& target, const SampleOptions& options,
                                           std::string& note) {
  const bool keeps_integers =
      !options.sum_out || options.method == gibbs || options.proposal || !options.blocks.empty();
  if (keeps_integers || target.discrete().integers().empty()) return nullptr;
  std::unique_ptr<Target> summed = target.discrete().summed_out(note, {});
  if (!summed || !moves_integers(options.method)) return summed;
  const std::vector<std::size_t> kept = samplers::governing_integers(target, options);
  if (kept.empty()) return summed;
  note.clear();
  return target.discrete().summed_out(note, kept);
}

std::string_view name_of(Method method) {
  return method_names.at(static_cast<std::size_t>(method));
}

Method method_named(std::string_view name) {
  const auto* place = std::ranges::find(method_names, name);
  require(place != method_names.end(),
          fmt::format("there is no method '{}'; choose from {}", name,
                      fmt::join(method_names.begin() + 1, method_names.end(), ", ")));
  return static_cast<Method>(place - method_names.begin());
}

std::vector<std::string_view> run::method_words() {
  return {method_names.begin(), method_names.end()};
}

Method run::choose_method(const Target& target, const SampleOptions& options) {
  if (options.proposal) validate_proposal(*options.proposal);
  for (const Block& block : options.blocks) validate_block(target, block);
  // In order of preference.
  std::vector<Method> usable{nuts, hastings,  metropolis, ensemble,  gibbs,
                             hmc,  tempering, smc,        rejection, inverse_cdf};
  if (target.dimension() <= max_ensemble_dimension || samplers::is_pooled(target)) {
    std::rotate(usable.begin() + 1, usable.begin() + 3, usable.begin() + 4);
  }
  std::erase_if(usable, [&](Method method) { return obstacle(method, target, options); });
  require(!usable.empty(), "no method takes all of these options together; leave some out");
  if (options.method == automatic) return usable[0];
  if (const auto reason = obstacle(options.method, target, options)) {
    std::vector<std::string_view> names(usable.size());
    std::ranges::transform(usable, names.begin(), [](Method method) { return name_of(method); });
    throw InputError(fmt::format("the method {} {}; these would work: {}", name_of(options.method),
                                 *reason, fmt::join(names, ", ")));
  }
  require(options.method != smc || options.population.value_or(100) >= 100,
          "smc needs a " + spell::option("population") + " of at least 100");
  return options.method;
}

std::vector<Method> run::independent_defaults(const Target& target, const SampleOptions& options) {
  const bool asks_for_chains =
      options.warmup.value_or(0) > 0 || !options.init.empty() || samplers::is_pooled(target);
  if (options.method != automatic || target.box().variables.size() != 1 || asks_for_chains ||
      obstacle(inverse_cdf, target, options)) {
    return {};
  }
  return {inverse_cdf, rejection};
}

std::vector<samplers::Mode> run::modes_for(const Target& target, Method method) {
  if (is_one_of(method, {rejection, inverse_cdf}) || !target.discrete().integers().empty())
    return {};
  if (target.dimension() > 1) return samplers::invited_modes(target);
  std::vector<samplers::Mode> modes;
  const bool uses_gradient = is_one_of(method, {nuts, hmc});
  for (const exact::UnivariateMode& mode : exact::find_univariate_modes(target, uses_gradient))
    modes.push_back({{mode.location}, numerics::Spread(std::vector{mode.scale}), mode.mass});
  return modes;
}

std::unique_ptr<samplers::Sampler> run::make_sampler(const samplers::Problem& problem,
                                                     Method method) {
  switch (method) {
    case nuts:
    case hmc:
      return samplers::make_gradient_sampler(problem, method,
                                             integer_sweeps(problem.target, problem.options));
    case ensemble:
      return samplers::make_ensemble(problem);
    case tempering:
      return samplers::make_tempering(problem);
    case smc:
      return samplers::make_smc(problem);
    case rejection:
      return exact::make_rejection(problem.target, problem.options);
    case inverse_cdf:
      return exact::make_inverse_cdf(problem.target);
    default:
      return samplers::make_kernel_sampler(problem, method);
  }
}

}  // namespace mixwell
