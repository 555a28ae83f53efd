#pragma once

#include <string>
#include <vector>

#include "mixwell/sample.hpp"

namespace mixwell::exact {

// Below this acceptance rate, rejection gives advice in place of draws.
inline constexpr double least_acceptance = 1e-5;

// A proposal g and a constant M, with f <= M g as far as is known.
struct Envelope {
  Proposal proposal;
  // Whether points are parameters, and not unconstrained coordinates.
  bool is_declared = true;
  double log_bound = 0;
  // The logarithm of the integral of f, roughly.
  double log_mass = 0;
  // Room for an unconstrained point.
  mutable std::vector<double> scratch{};

  [[nodiscard]] bool is_broken_by(double log_ratio) const { return log_ratio > log_bound + 1e-9; }

  double log_density(Workspace& workspace, Values x) const;
  // log f(x) - log g(x); minus infinity wherever f is zero.
  double log_ratio(Workspace& workspace, Values x) const;

  std::vector<double> parameters(const Target& target, Workspace& workspace, Values x) const;
  // "x = 1.5", on the declared scale.
  [[nodiscard]] std::string describe(const Target& target, Values x) const;
};

// The user's proposal and constant, once checked, or ones that are made for the target.
Envelope make_envelope(const Target& target, const SampleOptions& options);

// A proposal, which is kept if `uniform` times M g is below f there.
struct Trial {
  std::vector<double> parameters;
  double uniform;
  bool is_kept;
};

// What a chain of rejection sampling with these random numbers tries first.
std::vector<Trial> first_trials(const Target& target, const SampleOptions& options,
                                const Envelope& envelope, Rng rng, std::size_t count);

[[noreturn]] void refuse_low_envelope(const Envelope& envelope, const Target& target, Values x,
                                      double log_ratio);

// Throws RunError if the rate is hopeless.
void check_acceptance(double log_rate, const SampleOptions& options);

}  // namespace mixwell::exact
