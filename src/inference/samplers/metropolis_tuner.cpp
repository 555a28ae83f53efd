#include <algorithm>
#include <cmath>

#include "inference/samplers/metropolis.hpp"
#include "inference/samplers/slice.hpp"

namespace mixwell::samplers {

// Three stages. Slice sweeps find the target's mass and each coordinate's scale, however odd. Then
// robust adaptive Metropolis (Vihola, 2012) reshapes the proposal at every step, and at the end of
// each of a series of growing windows the covariance of the draws is folded in, which learns long
// directions far sooner. Last, only the scale is tuned.
class MetropolisTuner final : public Tuner {
 public:
  MetropolisTuner(Metropolis& kernel, std::size_t steps)
      : kernel_(kernel),
        dimension_(kernel.candidate_.size()),
        slice_(kernel.workspace_, kernel.heartbeat_, dimension_),
        window_(dimension_),
        noise_(dimension_),
        direction_(dimension_),
        steps_(steps),
        sweeps_(std::min<std::size_t>(20, steps / 4)),
        shaping_end_(steps - steps / 10),
        window_end_(sweeps_) {}

  void step(State& state, Rng& rng) override {
    ++done_;
    if (done_ <= sweeps_) {
      slice_.sweep(state, rng, std::max(0.25, 1 / std::sqrt(static_cast<double>(done_))));
      if (done_ == sweeps_) adopt_slice_widths();
      return;
    }
    if (kernel_.chooses_leap(rng)) {
      kernel_.last_ = leap(kernel_.workspace_, state, *kernel_.fitted_, kernel_.candidate_, rng);
      leaps_.add(kernel_.last_.is_accepted);
    } else {
      rng.fill_normal(noise_);
      kernel_.spread_.colour(noise_, direction_);
      kernel_.last_ = kernel_.walk(state, direction_.data(), rng);
      learn_from_walk(kernel_.last_);
    }
    if (done_ <= shaping_end_) window_.add(state.position);
    if (done_ == window_end_) close_window();
    if (done_ == steps_) choose_leap_share();
  }

  void persist(Archive& archive) override {
    archive(slice_, window_, window_end_, done_, walks_, leaps_);
  }

 private:
  void adopt_slice_widths() {
    for (double& width : slice_.widths) width /= 3;
    kernel_.spread_ = numerics::Spread(slice_.widths);
    open_window();
  }

  void learn_from_walk(const Outcome& outcome) {
    walks_.add(outcome.is_accepted);
    const double surplus = outcome.probability() - best_walk_acceptance(dimension_);
    kernel_.scale_ *= std::exp(surplus * std::pow(walks_.tried + 5, -0.7));
    if (done_ > shaping_end_ || !kernel_.spread_.is_full() || dimension_ == 1) return;
    const double rate = std::pow(static_cast<double>(done_ - sweeps_), -2.0 / 3);
    kernel_.spread_.stretch(noise_, direction_, std::sqrt(1 + rate * surplus));
  }

  void open_window() {
    const std::size_t length = std::max(50 + 10 * dimension_, done_ / 4);
    window_end_ = 2 * (done_ + length) > shaping_end_ ? shaping_end_ : done_ + length;
    window_.clear();
    walks_ = leaps_ = {};
  }

  void close_window() {
    const auto dimension = static_cast<double>(dimension_);
    const double effective_draws = 1.5 * walks_.accepted / dimension + leaps_.accepted / 2;
    const double prior_draws = kernel_.spread_.is_full() ? 1 + dimension / 2 : 2;
    const double weight = effective_draws / (effective_draws + prior_draws);
    const double size = kernel_.scale_ / best_walk_scale(dimension_);
    if (auto spread = window_.spread(weight, &kernel_.spread_, (1 - weight) * size * size)) {
      kernel_.spread_ = *spread;
      kernel_.scale_ = best_walk_scale(dimension_);
      if (kernel_.may_leap_) kernel_.fitted_.emplace(window_.mean(), std::move(*spread));
    }
    choose_leap_share();
    open_window();
  }

  void choose_leap_share() { kernel_.leap_share_ = best_leap_share(leaps_, dimension_); }

  Metropolis& kernel_;
  std::size_t dimension_;
  Slice slice_;
  numerics::Moments window_;
  std::vector<double> noise_, direction_;
  std::size_t steps_, sweeps_, shaping_end_, window_end_;
  std::size_t done_ = 0;
  // Since the window opened.
  Tally walks_, leaps_;
};

std::unique_ptr<Tuner> Metropolis::tuner(std::size_t steps) {
  return std::make_unique<MetropolisTuner>(*this, steps);
}

}  // namespace mixwell::samplers
