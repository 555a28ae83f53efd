#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "inference/samplers/chain_methods.hpp"

namespace mixwell::run {

// In the order of Method.
std::vector<std::string_view> method_words();

// The target to run on in place of the given one, with integers summed out; null if there is none.
std::unique_ptr<Target> summed_target(const Target& target, const SampleOptions& options,
                                      std::string& note);

// The user's method or the default for this target. Throws InputError, naming the methods that
// would apply, if the method and the target or the other options do not go together.
Method choose_method(const Target& target, const SampleOptions& options);

// The methods to try before that one, in turn: a density in one variable needs no Markov chain.
std::vector<Method> independent_defaults(const Target& target, const SampleOptions& options);

// Empty if the method has no use for them.
std::vector<samplers::Mode> modes_for(const Target& target, Method method);

std::unique_ptr<samplers::Sampler> make_sampler(const samplers::Problem& problem, Method method);

}  // namespace mixwell::run
