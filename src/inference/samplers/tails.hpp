#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "inference/samplers/kernel.hpp"
#include "inference/samplers/trail.hpp"

namespace mixwell::samplers {

// A coordinate along which the density falls so slowly that a chain would take too long to go out
// and come back.
struct HeavyTail {
  std::size_t coordinate;
  Bulk bulk;
};

struct FoundTails {
  std::vector<HeavyTail> heavy;
  // The largest share of the mass that lies well beyond all of the trails along one coordinate.
  double unreached_share = 0;
  std::size_t unreached_coordinate = 0;
};

// Follows the density outwards from the trails, along each real coordinate.
FoundTails probe_tails(const Target& target, const Trails& trails);

// Runs a kernel on z, where each of these coordinates is centre + scale * sinh z. A tail that falls
// as a power then falls exponentially. `make` is given the density of z.
std::unique_ptr<Kernel> with_short_tails(
    Workspace& workspace, std::size_t dimension, const std::vector<HeavyTail>& tails,
    const std::function<std::unique_ptr<Kernel>(Workspace&)>& make);

}  // namespace mixwell::samplers
