#include "inference/samplers/modes.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "inference/samplers/hamiltonian/gradient_kernel.hpp"
#include "inference/samplers/landmarks.hpp"
#include "inference/samplers/metropolis.hpp"
#include "inference/samplers/slice.hpp"
#include "inference/samplers/univariate_modes.hpp"
#include "mixwell/target_parts.hpp"

namespace mixwell::samplers {
namespace {

constexpr std::size_t max_scouted_dimension = 16;
// Scouting goes on until this many in a row have found nothing new.
constexpr std::size_t patience = 40;
constexpr std::size_t max_modes = 64;
constexpr double negligible_log_mass = 15;

struct Sighting {
  Mode mode;
  double log_density;
  double log_mass;
};

class Scout {
 public:
  explicit Scout(const Target& target)
      : target_(target),
        workspace_(target.workspace()),
        broad_(broad_reference(target)),
        landmarks_(landmark_starts(target, *workspace_)) {}

  // Settles into the mode nearest a landmark, or else a random start, and measures it.
  std::optional<Sighting> explore() {
    const std::size_t dimension = target_.dimension();
    State state{.position = std::vector<double>(dimension), .log_density = -HUGE_VAL};
    if (!landmarks_.empty()) {
      state = std::move(landmarks_.back());
      landmarks_.pop_back();
    }
    for (int tries = 0; !std::isfinite(state.log_density); ++tries) {
      if (tries == 1000) return std::nullopt;
      broad_->draw(rng_, state.position);
      state.log_density = workspace_->log_density(state.position);
    }
    Slice slice(*workspace_, heartbeat_, dimension);
    for (int sweep = 0; sweep < 8; ++sweep) slice.sweep(state, rng_, 0.5);

    const std::size_t draws = 40 + 10 * dimension;
    const std::size_t thin = target_.has_gradient() ? 1 : 5 * dimension;
    const std::unique_ptr<Chain> chain = kernel_chain({0, *workspace_, rng_, heartbeat_}, kernel(),
                                                      std::move(state), {60 * thin, thin});
    chain->warm_up();
    numerics::Moments moments(dimension);
    double height = 0;
    for (std::size_t draw = 0; draw < draws; ++draw) {
      const State& here = chain->next({});
      moments.add(here.position);
      height += here.log_density / static_cast<double>(draws);
    }
    const std::optional<numerics::Spread> spread = moments.spread();
    if (!spread) return std::nullopt;
    return Sighting{{{moments.mean().begin(), moments.mean().end()}, *spread, 0},
                    height,
                    height + spread->log_volume()};
  }

  [[nodiscard]] bool has_landmarks() const { return !landmarks_.empty(); }

  // Short chains differ by chance, so two sightings are one unless a valley lies between them.
  bool are_apart(const Sighting& a, const Sighting& b) {
    constexpr int stations = 16;
    std::vector<double> point(target_.dimension());
    double lowest = HUGE_VAL;
    for (int station = 1; station < stations; ++station) {
      for (std::size_t i = 0; i < point.size(); ++i) {
        point[i] = std::lerp(a.mode.centre[i], b.mode.centre[i], station / double{stations});
      }
      lowest = std::fmin(lowest, workspace_->log_density(point));
    }
    return lowest < std::min(a.log_density, b.log_density) - 1 &&
           !(contains(a.mode, b.mode.centre) && contains(b.mode, a.mode.centre));
  }

 private:
  std::unique_ptr<Kernel> kernel() {
    const std::size_t dimension = target_.dimension();
    if (!target_.has_gradient())
      return std::make_unique<Metropolis>(*workspace_, heartbeat_, dimension, true);
    return std::make_unique<GradientKernel>(*workspace_, heartbeat_, dimension,
                                            GradientSettings{.max_depth = 6});
  }

  static bool contains(const Mode& mode, Values point) {
    std::vector<double> offset(point.size());
    std::vector<double> whitened(point.size());
    std::ranges::transform(point, mode.centre, offset.begin(), std::minus{});
    mode.spread.inverse().colour(offset, whitened);
    double squares = 0;
    for (const double z : whitened) squares += z * z;
    return squares < 9 + static_cast<double>(point.size());
  }

  const Target& target_;
  std::unique_ptr<Workspace> workspace_;
  std::unique_ptr<Reference> broad_;
  std::vector<State> landmarks_;
  // What is found is a property of the target, whatever the run's seed.
  Rng rng_{0};
  Heartbeat heartbeat_;
};

std::vector<Mode> scouted_modes(const Target& target) {
  Scout scout(target);
  std::vector<Sighting> found;
  for (std::size_t idle = 0, sent = 0; idle < patience && sent < 10 * patience; ++idle, ++sent) {
    if (scout.has_landmarks()) idle = 0;
    const std::optional<Sighting> sighting = scout.explore();
    if (!sighting) continue;
    if (!found.empty() && sighting->log_mass < found[0].log_mass - negligible_log_mass) continue;
    const auto same = std::ranges::find_if(
        found, [&](const Sighting& other) { return !scout.are_apart(*sighting, other); });
    if (same == found.end()) {
      found.push_back(*sighting);
      idle = 0;
    } else if (sighting->log_mass > same->log_mass) {
      *same = *sighting;
    }
    std::ranges::stable_sort(found, std::greater{}, &Sighting::log_mass);
  }
  std::vector<Mode> modes;
  double total = 0;
  for (Sighting& sighting : found) {
    const double log_share = sighting.log_mass - found[0].log_mass;
    if (log_share < -negligible_log_mass || modes.size() == max_modes) break;
    total += sighting.mode.mass = std::exp(log_share);
    modes.push_back(sighting.mode);
  }
  for (Mode& mode : modes) mode.mass /= total;
  return modes;
}

}  // namespace

std::vector<Mode> find_modes(const Target& target) {
  if (target.dimension() > 1) {
    const bool is_scouted =
        target.box().invites_search && target.dimension() <= max_scouted_dimension;
    return is_scouted ? scouted_modes(target) : std::vector<Mode>{};
  }
  std::vector<Mode> modes;
  for (const UnivariateMode& mode : find_univariate_modes(target)) {
    modes.push_back({{mode.location}, numerics::Spread(std::vector{mode.scale}), mode.mass});
  }
  return modes;
}

}  // namespace mixwell::samplers
