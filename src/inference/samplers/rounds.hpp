#pragma once

#include <span>

#include "mixwell/density.hpp"

// Keeps a pool of workers busy from code that asks for one point, or a few, at a time. Tasks that
// run side by side all have a thread; once all are waiting, their points go to the pool as one
// round.
namespace mixwell::samplers {

bool is_pooled(const Target& target);

// In the next round if this is the thread of such a task, and otherwise at once.
void evaluate_in(const Density::Pool& pool, std::span<Density::Call> calls);

}  // namespace mixwell::samplers
