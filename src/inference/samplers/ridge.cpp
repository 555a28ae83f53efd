#include "inference/samplers/ridge.hpp"

#include <cmath>

#include "inference/samplers/group_moves.hpp"
#include "inference/samplers/slice.hpp"
#include "mixwell/kernels.hpp"

namespace mixwell::samplers {
namespace {

// A weaker correlation hinders little, and may be only noise.
constexpr double least_correlation = 0.4;
constexpr std::size_t least_lessons = 20;

// The move shears the reals, which keeps volume, so any slopes leave the target unchanged.
class Ridge final : public Kernel {
 public:
  Ridge(Workspace& workspace, const Integer& integer, std::vector<std::size_t> reals)
      : workspace_(workspace),
        integer_(within_limits(integer)),
        origin_(std::isfinite(integer.lower) ? integer.lower : 0),
        reals_(std::move(reals)),
        means_(reals_.size()),
        variances_(reals_.size()),
        covariances_(reals_.size()),
        slopes_(reals_.size()) {}

  void step(State& state, Rng& rng) override { move(state, rng, 0); }

  void persist(Archive& archive) override {
    archive(lessons_, mean_, variance_, width_, means_, variances_, covariances_, slopes_,
            is_sloped_);
  }

  std::unique_ptr<Tuner> tuner(std::size_t /*steps*/) override {
    struct Learner final : Tuner {
      explicit Learner(Ridge& owner) : owner(owner) {}
      void step(State& state, Rng& rng) override {
        const double rate = fading_rate(++owner.lessons_);
        owner.move(state, rng, rate);
        owner.learn(state.position, rate);
      }
      Ridge& owner;
    };
    return std::make_unique<Learner>(*this);
  }

 private:
  // Reals are unconstrained by logs, so against the log of a count a product is a straight line.
  [[nodiscard]] double scaled(double value) const { return std::asinh(value - origin_); }

  void learn(Values point, double rate) {
    if (lessons_ == 1) rate = 1;
    const double gap = scaled(point[integer_.coordinate]) - mean_;
    mean_ += rate * gap;
    variance_ = (1 - rate) * (variance_ + rate * gap * gap);
    is_sloped_ = false;
    for (std::size_t k = 0; k < reals_.size(); ++k) {
      const double other = point[reals_[k]] - means_[k];
      means_[k] += rate * other;
      variances_[k] = (1 - rate) * (variances_[k] + rate * other * other);
      covariances_[k] = (1 - rate) * (covariances_[k] + rate * other * gap);
      const bool is_related =
          lessons_ >= least_lessons &&
          std::abs(covariances_[k]) > least_correlation * std::sqrt(variance_ * variances_[k]);
      slopes_[k] = is_related ? covariances_[k] / variance_ : 0;
      is_sloped_ = is_sloped_ || is_related;
    }
  }

  void place(Values from, double value) {
    const double shift = scaled(value) - scaled(from[integer_.coordinate]);
    moved_[integer_.coordinate] = value;
    for (std::size_t k = 0; k < reals_.size(); ++k) {
      moved_[reals_[k]] = from[reals_[k]] + slopes_[k] * shift;
    }
  }

  void move(State& state, Rng& rng, double learning_rate) {
    if (!is_sloped_) return;
    moved_ = state.position;
    const double start = state.position[integer_.coordinate];
    const auto along = [&](double x) {
      const double value = std::floor(x);
      if (value == start) return state.log_density;
      if (value < integer_.lower || value > integer_.upper) return -HUGE_VAL;
      place(state.position, value);
      return workspace_.log_density(moved_);
    };
    const SlicePoint from{spread_over_unit(start, rng), state.log_density};
    const SlicePoint to = slice_step(from, along, width_, rng);
    width_ = learnt_width(width_, to.x - from.x, learning_rate);
    place(state.position, std::floor(to.x));
    state.position = moved_;
    state.log_density = to.log_density;
  }

  Workspace& workspace_;
  Integer integer_;
  double origin_;
  std::vector<std::size_t> reals_;
  std::size_t lessons_ = 0;
  double mean_ = 0, variance_ = 0, width_ = 8;
  std::vector<double> means_, variances_, covariances_, slopes_, moved_;
  bool is_sloped_ = false;
};

}  // namespace

std::unique_ptr<Kernel> ridge_kernel(Workspace& workspace, const Integer& integer,
                                     std::vector<std::size_t> reals) {
  return std::make_unique<Ridge>(workspace, integer, std::move(reals));
}

}  // namespace mixwell::samplers
