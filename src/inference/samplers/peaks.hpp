#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "inference/samplers/slopes.hpp"
#include "mixwell/target_parts.hpp"

namespace mixwell::samplers {

// A local maximum of the density.
struct Peak {
  numerics::Position top;
  // The climb's own idea of each coordinate's standard deviation, which is rough.
  std::vector<double> scales;
  // How many of the climbs from the chains' own points ended here.
  std::size_t chains = 0;

  [[nodiscard]] double rough_log_mass() const;
};

// Finds peaks by L-BFGS, from given points and from starts that are flung far and wide. What it
// finds does not depend on the number of threads.
class PeakSearch {
 public:
  // Points are in `units`, as for Slopes. `homes` are points of the chains, if there are any yet.
  PeakSearch(const Target& target, const std::vector<double>& units,
             std::vector<numerics::Vector> homes, std::uint64_t seed, std::size_t threads);

  // Climbs until it has made about this many evaluations, or enough climbs. The first call begins
  // with the homes and the target's landmarks.
  void climb(std::size_t evaluations);

  // In the order in which they were found.
  [[nodiscard]] const std::vector<Peak>& peaks() const { return peaks_; }

 private:
  // From an origin, so that it can be shortened where the density is zero.
  struct Throw {
    numerics::Vector origin, offset;
    bool is_home = false;
  };

  Throw next_throw();
  void add(Peak peak);
  [[nodiscard]] std::size_t evaluations() const;

  std::deque<Slopes> slopes_;
  std::vector<numerics::Vector> homes_;
  std::deque<Throw> waiting_;
  // Those that are not integers, and whether each coordinate is a parameter as it stands.
  std::vector<std::size_t> reals_;
  std::vector<bool> is_unbounded_;
  std::vector<Integer> counts_;
  Rng rng_;
  std::size_t throws_ = 0;
  std::vector<Peak> peaks_;
};

}  // namespace mixwell::samplers
