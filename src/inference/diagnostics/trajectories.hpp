#pragma once

#include <cstddef>

#include "mixwell/draws.hpp"

// What the sampler's own columns say about Hamiltonian trajectories. Draws without those columns
// have nothing to report.
namespace mixwell::diagnostics {

std::size_t count_divergences(const Draws& draws);

// Chains turn back well before the region that they cannot enter, so even a low rate can hide much
// mass, as on a funnel. Only stray ones are let pass.
bool divergences_could_bias(std::size_t divergences, std::size_t draws);

std::size_t count_depth_limits(const Draws& draws, std::size_t max_depth);

// The lowest of the chains' estimated Bayesian fractions of missing information (Betancourt, 2016).
double lowest_e_bfmi(const Draws& draws);
inline constexpr double min_e_bfmi = 0.3;

}  // namespace mixwell::diagnostics
