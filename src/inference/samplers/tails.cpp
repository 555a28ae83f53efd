#include "inference/samplers/tails.hpp"

#include <algorithm>
#include <cmath>

#include "inference/samplers/hamiltonian/recentred.hpp"
#include "inference/samplers/metropolis.hpp"
#include "inference/samplers/policy.hpp"
#include "inference/samplers/slopes.hpp"
#include "inference/samplers/sweep.hpp"

namespace mixwell::samplers {
namespace {

// Each point of a probe is this many times further out than the last.
constexpr double stride = 4;
constexpr int most_strides = 60;
constexpr int inward_strides = 8;
// A share of the mass too small to follow.
constexpr double vanishing = 1e-6;
// A trail with a draw so many scales from its centre has outliers.
constexpr double outlying = 12;
// Whether a tail is heavy is judged from no more scales out than this, wherever the draws reach.
constexpr double shoulder = 25;
// After each step in z, up to so many of its coordinates also try a hop of about this size, to
// either side. That crosses between a narrow core and a wide skirt.
constexpr std::size_t most_hops = 4;
constexpr double hop_size = 3;
// Tails that fall together more slowly than this power are heavy. A Cauchy's power is one.
constexpr double heavy_power = 1.5;

// Of the mass along one coordinate: beyond the shoulder, and beyond the draws.
struct Shares {
  double heavy = 0, unreached = 0;
};

class Probe {
 public:
  Probe(const Target& target, const Trails& trails)
      : trails_(trails),
        bulks_(bulks_of(trails)),
        slopes_(target, std::vector<double>(target.dimension(), 1)) {}

  FoundTails run() {
    FoundTails found;
    std::vector<HeavyTail> with_outliers;
    for (const std::size_t i : real_coordinates(slopes_.target())) {
      if (!std::isnormal(bulks_[i].scale)) continue;
      const double below = offset(furthest(i, -1), i), above = offset(furthest(i, 1), i);
      const Shares low = shares_of(i, below), high = shares_of(i, above);
      if (const double share = low.unreached + high.unreached; share > found.unreached_share) {
        found.unreached_share = std::min(1.0, share);
        found.unreached_coordinate = i;
      }
      if (low.heavy + high.heavy > policy.heavy_tail_share) {
        found.heavy.push_back({i, bulks_[i]});
      } else if (std::max(-below, above) > outlying * bulks_[i].scale) {
        with_outliers.push_back({i, bulks_[i]});
      }
    }
    if (with_outliers.size() > 1 && fall_slowly_together(with_outliers))
      found.heavy.insert(found.heavy.end(), with_outliers.begin(), with_outliers.end());
    return found;
  }

 private:
  [[nodiscard]] double offset(const State& state, std::size_t i) const {
    return state.position[i] - bulks_[i].centre;
  }

  [[nodiscard]] const State& furthest(std::size_t i, double sign) const {
    const State* best = trails_[0].data();
    for (const std::span<const State> trail : trails_) {
      for (const State& state : trail) {
        if (sign * state.position[i] > sign * best->position[i]) best = &state;
      }
    }
    return *best;
  }

  // Given the other coordinates. It takes the least over the chains' last states, since one of
  // those may have a rare value of a scale that governs this coordinate.
  Shares shares_of(std::size_t i, double reach) {
    Shares least{1, 1};
    for (const std::span<const State> trail : trails_) {
      const Shares shares = shares_given(trail.back(), i, reach);
      least = {std::min(least.heavy, shares.heavy), std::min(least.unreached, shares.unreached)};
      if (least.heavy < policy.heavy_tail_share / 2) break;
    }
    return least;
  }

  Shares shares_given(const State& state, std::size_t i, double reach) {
    std::vector<double> point = state.position;
    // Of the stride about this distance, against a normal bulk as high as the state.
    const auto mass_at = [&](double distance) {
      point[i] = bulks_[i].centre + distance;
      const double width = std::abs(distance) * std::log(stride) / bulks_[i].scale;
      return width * std::exp(std::min(slopes_.log_density(point) - state.log_density, 300.0));
    };
    const double edge = std::clamp(reach, -shoulder * bulks_[i].scale, shoulder * bulks_[i].scale);
    Shares beyond;
    double distance = edge;
    for (int k = 0; k < most_strides; ++k) {
      const double mass = mass_at(distance *= stride);
      if (!(mass > vanishing)) break;
      beyond.heavy += mass;
      if (distance / reach > stride - 1) beyond.unreached += mass;
    }
    if (beyond.heavy == 0) return beyond;
    double total = beyond.heavy;
    distance = edge;
    for (int k = 0; k < inward_strides; ++k, distance /= stride)
      total += mass_at(distance) + mass_at(-distance);
    return {beyond.heavy / total, beyond.unreached / total};
  }

  // As those of a multivariate t do, though each alone falls quickly.
  bool fall_slowly_together(const std::vector<HeavyTail>& tails) {
    const State& state = furthest(tails[0].coordinate, 1);
    const auto log_mass_at = [&](double factor) {
      std::vector<double> point = state.position;
      for (const auto& [i, bulk] : tails) point[i] = bulk.centre + factor * offset(state, i);
      return slopes_.log_density(point) + static_cast<double>(tails.size()) * std::log(factor);
    };
    const double far = stride * stride;
    return log_mass_at(far) - log_mass_at(far * far) < heavy_power * std::log(far);
  }

  const Trails& trails_;
  std::vector<Bulk> bulks_;
  Slopes slopes_;
};

class SinhChart final : public Chart {
 public:
  explicit SinhChart(std::vector<HeavyTail> tails) : tails_(std::move(tails)) {}

  double to_target(Values z, MutableValues x) override {
    std::ranges::copy(z, x.begin());
    double log_jacobian = 0;
    for (const auto& [i, bulk] : tails_) {
      x[i] = bulk.centre + bulk.scale * std::sinh(z[i]);
      log_jacobian += std::log(bulk.scale * std::cosh(z[i]));
    }
    return log_jacobian;
  }

  void pull_back(Values z, Values x_gradient, MutableValues z_gradient) override {
    std::ranges::copy(x_gradient, z_gradient.begin());
    for (const auto& [i, bulk] : tails_)
      z_gradient[i] = x_gradient[i] * bulk.scale * std::cosh(z[i]) + std::tanh(z[i]);
  }

  void from_target(Values x, MutableValues z) override {
    std::ranges::copy(x, z.begin());
    for (const auto& [i, bulk] : tails_) z[i] = std::asinh((x[i] - bulk.centre) / bulk.scale);
  }

 private:
  std::vector<HeavyTail> tails_;
};

class ShortTails final : public Kernel {
 public:
  ShortTails(Workspace& workspace, std::size_t dimension, const std::vector<HeavyTail>& tails,
             const std::function<std::unique_ptr<Kernel>(Workspace&)>& make)
      : tails_(tails),
        density_(workspace, std::make_unique<SinhChart>(tails), dimension),
        charted_{.position = std::vector<double>(dimension)},
        inner_(make(density_)) {}

  void refresh(const State& state) override {
    std::vector<double> same(state.position.size());
    density_.chart().from_target(state.position, charted_.position);
    charted_.log_density = state.log_density + density_.chart().to_target(charted_.position, same);
    inner_->refresh(charted_);
  }

  void step(State& state, Rng& rng) override {
    inner_->step(charted_, rng);
    bool has_hopped = false;
    for (std::size_t k = 0; k < std::min(tails_.size(), most_hops); ++k) has_hopped |= hop(rng);
    if (has_hopped) inner_->refresh(charted_);
    state.log_density =
        charted_.log_density - density_.chart().to_target(charted_.position, state.position);
  }

  void persist(Archive& archive) override { archive(charted_, *inner_); }
  void report(MutableValues statistics) const override { inner_->report(statistics); }
  [[nodiscard]] std::vector<std::string> adaptation() const override {
    return inner_->adaptation();
  }

 private:
  bool hop(Rng& rng) {
    candidate_ = charted_.position;
    double& z = candidate_[tails_[rng.below(tails_.size())].coordinate];
    if (rng.uniform() < 0.5) z = -z;
    z += hop_size * rng.exponential() * (rng.uniform() < 0.5 ? -1 : 1);
    return consider(density_, charted_, candidate_, 0, rng).is_accepted;
  }

  std::vector<HeavyTail> tails_;
  Recentred density_;
  State charted_;
  std::vector<double> candidate_;
  std::unique_ptr<Kernel> inner_;
};

}  // namespace

FoundTails probe_tails(const Target& target, const Trails& trails) {
  return Probe(target, trails).run();
}

std::unique_ptr<Kernel> with_short_tails(
    Workspace& workspace, std::size_t dimension, const std::vector<HeavyTail>& tails,
    const std::function<std::unique_ptr<Kernel>(Workspace&)>& make) {
  if (tails.empty()) return make(workspace);
  return std::make_unique<ShortTails>(workspace, dimension, tails, make);
}

}  // namespace mixwell::samplers
