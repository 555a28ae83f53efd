// Each observation is a regression of the gradient, less the prior's part, on the effect. Links are
// fitted last to first, so that a parent sees what its children's data say of it.

#include "compiler/recentre/fit.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <ranges>

#include "compiler/recentre/chart.hpp"
#include "compiler/recentre/conditional.hpp"

namespace mixwell::recentre {
namespace {

using Eigen::Index, Eigen::MatrixXd, Eigen::VectorXd;

constexpr Index fewest_points = 8;
constexpr Index most_points = 400;
// Points times slots, to bound the memory.
constexpr Index most_values = 10'000'000;
constexpr Index most_terms = 16;
// A term must be well beyond chance, in squared standard errors, and must be worth its time: this
// much of the variance of the gradient by z, which is about one in all.
constexpr double least_evidence = 20;
constexpr double least_gain = 0.003;
// How many of its own standard deviations an observation may lie from the draws, if its information
// is lost in the noise.
constexpr double farthest_observation = 10;

// Least squares that takes one column at a time, by Gram-Schmidt.
class Regression {
 public:
  explicit Regression(VectorXd response)
      : residual_(std::move(response)), basis_(residual_.size(), most_terms + 1) {}

  [[nodiscard]] const VectorXd& residual() const { return residual_; }
  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] auto last_direction() const { return basis_.col(size_ - 1); }

  // The standard error of the first coefficient, had it been the only one.
  [[nodiscard]] double first_error() const {
    return std::sqrt(residual_.cwiseAbs2().mean()) / triangle_(0, 0);
  }

  void add(VectorXd column) {
    for (Index k = 0; k < size_; ++k) {
      triangle_(k, size_) = basis_.col(k).dot(column);
      column -= triangle_(k, size_) * basis_.col(k);
    }
    triangle_(size_, size_) = column.norm();
    basis_.col(size_) = column / triangle_(size_, size_);
    explained_[size_] = basis_.col(size_).dot(residual_);
    residual_ -= explained_[size_] * basis_.col(size_);
    ++size_;
  }

  // Of the first `count` columns, had they been the only ones.
  [[nodiscard]] VectorXd coefficients(Index count) const {
    VectorXd found = explained_.head(count);
    for (Index k = count; k-- > 0;) {
      found[k] /= triangle_(k, k);
      found.head(k) -= found[k] * triangle_.col(k).head(k);
    }
    return found;
  }

 private:
  VectorXd residual_;
  MatrixXd basis_;
  MatrixXd triangle_{most_terms + 1, most_terms + 1};
  VectorXd explained_{most_terms + 1};
  Index size_ = 0;
};

class Fitter {
 public:
  Fitter(const Tape& tape, Values points, Values gradients) : tape_(tape) {
    const auto dimension = static_cast<Index>(tape.dimension);
    const auto slots = std::ssize(tape.initial_values);
    const Eigen::Map<const MatrixXd> x(points.data(), dimension, std::ssize(points) / dimension);
    const Eigen::Map<const MatrixXd> g(gradients.data(), dimension, x.cols());
    const Index count =
        std::min(x.cols(), std::clamp(most_values / slots, 4 * fewest_points, most_points));
    values_ = Eigen::Map<const VectorXd>(tape.initial_values.data(), slots).replicate(1, count);
    adjoints_.setZero(slots, count);
    for (Index n = 0; n < count; ++n) {
      values_.col(n).head(dimension) = x.col(n * x.cols() / count);
      adjoints_.col(n).head(dimension) = g.col(n * x.cols() / count);
      tape.run({0, tape.steps.size()}, values_.col(n).data());
    }
    for (std::size_t k = 0; k < tape.links.size(); ++k) {
      const auto& [coordinate, effect] = tape.links[k];
      values_.row(scaled_slot(k)) = values_.row(coordinate).cwiseProduct(values_.row(effect.slope));
    }
  }

  std::vector<double> settings() {
    std::vector<double> found;
    for (const Tape::Stage& stage : tape_.stages | std::views::reverse) {
      candidates_.resize(values_.cols(), static_cast<Index>(stage.siblings + stage.shared));
      for (std::size_t k = stage.links.last; k-- > stage.links.first;) {
        // Only siblings differ from link to link.
        const std::size_t fresh = k + 1 == stage.links.last ? candidates_.cols() : stage.siblings;
        for (std::size_t j = 0; j < fresh; ++j) {
          candidates_.col(static_cast<Index>(j)) =
              at(tape_.partner(stage, k, Tape::first_sibling + j));
        }
        gather_scaled(k);
        const Observation seen = observe(stage, k);
        append_to_settings(seen, found);
        // Only links that come earlier need the gradient passed on.
        if (stage.links.first > 0) pull_back(stage, k, seen);
      }
      for (Index n = 0; n < values_.cols() && stage.links.first > 0; ++n) {
        tape_.run_backward(stage.edges, values_.col(n).data(), adjoints_.col(n).data());
      }
    }
    return found;
  }

 private:
  [[nodiscard]] Slot scaled_slot(std::size_t link) const { return tape_.first_scaled + link; }
  [[nodiscard]] bool varies(Slot slot) const { return std::isnan(tape_.initial_values[slot]); }
  [[nodiscard]] VectorXd at(Slot slot) const { return values_.row(slot).transpose(); }
  [[nodiscard]] double mean(const VectorXd& values) const { return shares_.dot(values); }
  [[nodiscard]] VectorXd weighed(const VectorXd& values) const {
    return (values.array() - mean(values)) * roots_.array();
  }

  // By the variance of the effect at each point, which puts every residual in the units of z.
  void set_weights(const Effect& effect, const VectorXd& scaled) {
    const double spread = (scaled.array() - scaled.mean()).square().mean();
    const VectorXd weights =
        (at(effect.precision).array() / at(effect.slope).array().square() + 1 / spread).inverse();
    roots_ = weights.cwiseSqrt();
    shares_ = weights / weights.sum();
  }

  // Adds the partners that explain most of what is left.
  void add_terms(Regression& regression) {
    const auto count = static_cast<double>(candidates_.rows());
    if (candidates_.cols() == 0 || regression.residual().squaredNorm() < least_gain * count) return;
    weighed_ = roots_.asDiagonal() * (candidates_.rowwise() - shares_.transpose() * candidates_);
    VectorXd left = weighed_.colwise().squaredNorm().transpose();
    const VectorXd rounding = 1e-8 * left.array() + 1e-300;
    while (std::ssize(terms_) < std::min(most_terms, candidates_.rows() / fewest_points)) {
      left -= (weighed_.transpose() * regression.last_direction()).cwiseAbs2();
      const VectorXd overlaps = weighed_.transpose() * regression.residual();
      Index best = 0;
      const double gain =
          overlaps.cwiseAbs2().cwiseQuotient(left.cwiseMax(rounding)).maxCoeff(&best);
      const double noise = (regression.residual().squaredNorm() - gain) / count;
      if (!(gain > least_evidence * noise && gain > least_gain * count)) return;
      regression.add(weighed_.col(best));
      terms_.push_back({Tape::first_sibling + static_cast<std::size_t>(best)});
    }
  }

  // Sets the terms, and gives how fast the pull falls with the effect itself.
  double regress(Regression& regression, double mean_pull) {
    terms_.clear();
    add_terms(regression);
    const VectorXd slopes = regression.coefficients(regression.size());
    const double least =
        std::min(std::pow(mean_pull / farthest_observation, 2), 3 * regression.first_error());
    if (!(slopes[0] > least)) {
      terms_.clear();
      return std::max(regression.coefficients(1)[0], least);
    }
    for (Index k = 0; k < std::ssize(terms_); ++k) terms_[k].weight = slopes[k + 1];
    return slopes[0];
  }

  Observation observe(const Tape::Stage& stage, std::size_t k) {
    if (values_.cols() < fewest_points) return {};
    const auto& [coordinate, effect] = tape_.links[k];
    const VectorXd pull =
        (adjoints_.row(coordinate).transpose() - at(effect.score)).cwiseQuotient(at(effect.slope));
    const VectorXd scaled = at(scaled_slot(k));
    set_weights(effect, scaled);

    // The offset is only a guess from the program's text, so the gradient must bear it out.
    const VectorXd response = -weighed(pull);
    const VectorXd shifted = scaled + at(effect.offset);
    const auto fit_of = [&](const VectorXd& x) { return weighed(x).normalized().dot(response); };
    const bool has_offset = varies(effect.offset) && fit_of(shifted) > fit_of(scaled);
    Regression regression(response);
    regression.add(weighed(has_offset ? shifted : scaled));
    const double information = regress(regression, mean(pull));
    if (has_offset) terms_.push_back({Tape::own_offset, information});

    // The variance left over is curvature shared with other coordinates. A metric can remove that
    // from a centred effect but not from a scaled one, so it counts as information too: of the
    // distance from the location, which may wander.
    const double coupling = regression.residual().squaredNorm() / roots_.squaredNorm();
    if (!varies(effect.slope) && varies(effect.location)) {
      terms_.push_back({Tape::own_location, -coupling});
    }

    Observation seen{information + coupling, mean(pull), terms_};
    seen.pull += seen.information * mean(scaled);
    for (const auto& [partner, weight] : terms_) {
      seen.pull += weight * mean(at(tape_.partner(stage, k, partner)));
    }
    return std::isfinite(seen.information + seen.pull) ? seen : Observation{};
  }

  // Passes on what later links have left in the adjoint of a link's slope times its coordinate.
  void gather_scaled(std::size_t k) {
    const auto& [coordinate, effect] = tape_.links[k];
    const auto by_scaled = adjoints_.row(scaled_slot(k));
    adjoints_.row(coordinate) += by_scaled.cwiseProduct(values_.row(effect.slope));
    adjoints_.row(effect.slope) += by_scaled.cwiseProduct(values_.row(coordinate));
  }

  void pull_back(const Tape::Stage& stage, std::size_t k, const Observation& seen) {
    const Tape::Link& link = tape_.links[k];
    const Effect& effect = link.effect;
    for (Index n = 0; n < values_.cols(); ++n) {
      const auto values = values_.col(n);
      auto adjoints = adjoints_.col(n);
      Conditional<double> given{
          {values[effect.location], values[effect.precision], values[effect.slope], seen.pull},
          seen.information};
      for (const auto& [partner, weight] : seen.terms) {
        given.causes.pull -= weight * values[tape_.partner(stage, k, partner)];
      }
      double mean = 0, variance = 0, deviation = 0;
      given.describe(mean, variance, deviation);
      const Causes<double> by =
          given.pull_back(variance, values[link.coordinate], adjoints[link.coordinate]);
      adjoints[effect.location] += by.location;
      adjoints[effect.precision] += by.precision;
      adjoints[effect.slope] += by.slope;
      for (const auto& [partner, weight] : seen.terms) {
        adjoints[tape_.partner(stage, k, partner)] -= weight * by.pull;
      }
    }
  }

  const Tape& tape_;
  // A column for each point.
  MatrixXd values_, adjoints_;
  // A row for each point.
  MatrixXd candidates_, weighed_;
  VectorXd roots_, shares_;
  std::vector<Observation::Coupling> terms_;
};

}  // namespace

std::vector<double> fit(const Tape& tape, Values points, Values gradients) {
  return Fitter(tape, points, gradients).settings();
}

}  // namespace mixwell::recentre
