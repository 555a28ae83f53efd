#include "inference/samplers/reference.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <stdexcept>
#include <utility>

#include "mixwell/target_parts.hpp"

namespace mixwell::samplers {
namespace {

constexpr double minus_infinity = -std::numeric_limits<double>::infinity();

// Student's t with two degrees of freedom, whose quantile function is elementary.
double draw_t2(Rng& rng) {
  const double u = rng.uniform();
  return (2 * u - 1) / std::sqrt(2 * u * (1 - u));
}

double t2_density(double x, double scale) {
  const double base = 2 + (x / scale) * (x / scale);
  return 1 / (scale * base * std::sqrt(base));
}

class Broad final : public Reference {
 public:
  explicit Broad(const Target& target) : scales_(target.dimension(), 5) {
    for (std::size_t i = 0; const Variable& variable : target.box().variables) {
      const bool has_lower = std::isfinite(variable.lower);
      const bool has_upper = std::isfinite(variable.upper);
      scales_[i++] = has_lower && has_upper ? logistic : has_lower || has_upper ? 2 : 10;
    }
  }

  double draw(Rng& rng, MutableValues point) override {
    for (std::size_t i = 0; i < point.size(); ++i) {
      const double u = rng.uniform();
      point[i] = scales_[i] == logistic ? std::log(u / (1 - u)) : scales_[i] * draw_t2(rng);
    }
    return log_density(point);
  }

  double log_density(Values point) override {
    // One logarithm serves for as many factors as cannot underflow together.
    double total = 0;
    double product = 1;
    for (std::size_t i = 0; i < point.size(); ++i) {
      if (scales_[i] == logistic) {
        total -= std::abs(point[i]);
        product /= std::pow(1 + std::exp(-std::abs(point[i])), 2);
      } else {
        product *= t2_density(point[i], scales_[i]);
      }
      if (product < 1e-100) total += std::log(std::exchange(product, 1));
    }
    return total + std::log(product);
  }

 private:
  // In place of a scale: the image of a uniform distribution between two bounds.
  static constexpr double logistic = 0;

  std::vector<double> scales_;
};

class Mixture final : public Reference {
 public:
  void add(double weight, std::unique_ptr<Reference> part) {
    parts_.push_back({weight, std::log(weight), std::move(part)});
  }

  double draw(Rng& rng, MutableValues point) override {
    auto part = parts_.begin();
    for (double u = rng.uniform(); u > part->weight && part + 1 != parts_.end(); ++part) {
      u -= part->weight;
    }
    part->reference->draw(rng, point);
    return log_density(point);
  }

  double log_density(Values point) override {
    double highest = minus_infinity;
    for (Part& part : parts_) {
      part.term = part.log_weight + part.reference->log_density(point);
      highest = std::max(highest, part.term);
    }
    double total = 0;
    for (const Part& part : parts_) total += std::exp(part.term - highest);
    return std::isinf(highest) ? highest : highest + std::log(total);
  }

 private:
  struct Part {
    double weight, log_weight;
    std::unique_ptr<Reference> reference;
    double term = 0;
  };

  std::vector<Part> parts_;
};

double safe_difference(double target, double reference) {
  return std::isfinite(target) && std::isfinite(reference) ? target - reference : minus_infinity;
}

}  // namespace

std::unique_ptr<Reference> broad_reference(const Target& target) {
  return std::make_unique<Broad>(target);
}

std::unique_ptr<Reference> mode_reference(const Target& target, const std::vector<Mode>& modes) {
  auto mixture = std::make_unique<Mixture>();
  for (const Mode& mode : modes) {
    // Light modes get more than their due, since the masses are rough.
    mixture->add(0.6 * mode.mass + 0.3 / static_cast<double>(modes.size()),
                 std::make_unique<Student>(mode.centre, mode.spread, 2));
  }
  mixture->add(0.1, broad_reference(target));
  return mixture;
}

Student::Student(Values centre, numerics::Spread spread, int degrees)
    : centre_(centre.begin(), centre.end()),
      offset_(centre.size()),
      whitened_(centre.size()),
      spread_(std::move(spread)),
      whitener_(spread_.inverse()),
      degrees_(degrees) {
  const auto dimension = static_cast<double>(centre.size());
  int sign = 0;
  log_constant_ = lgamma_r((degrees + dimension) / 2, &sign) - lgamma_r(degrees / 2.0, &sign) -
                  dimension / 2 * std::log(degrees * std::numbers::pi) - spread_.log_volume();
}

double Student::draw(Rng& rng, MutableValues point) {
  rng.fill_normal(whitened_);
  double chi_square = 0;
  for (int pair = 0; pair < degrees_; pair += 2) chi_square += 2 * rng.exponential();
  const double radius = std::sqrt(degrees_ / chi_square);
  spread_.colour(whitened_, point);
  for (std::size_t i = 0; i < point.size(); ++i) point[i] = centre_[i] + radius * point[i];
  return log_density_at(radius);
}

double Student::log_density(Values point) {
  for (std::size_t i = 0; i < point.size(); ++i) offset_[i] = point[i] - centre_[i];
  whitener_.colour(offset_, whitened_);
  return log_density_at(1);
}

double Student::log_density_at(double radius) const {
  double squares = 0;
  for (const double z : whitened_) squares += z * z;
  const double exponent = (degrees_ + static_cast<double>(whitened_.size())) / 2;
  return log_constant_ - exponent * std::log(1 + radius * radius * squares / degrees_);
}

double Bridge::log_ratio(Values point) {
  return safe_difference(target_.log_density(point), reference_.log_density(point));
}

void Bridge::log_ratios(Values points, MutableValues results) {
  target_.log_densities(points, results);
  const std::size_t dimension = points.size() / results.size();
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Values point = points.subspan(i * dimension, dimension);
    results[i] = safe_difference(results[i], reference_.log_density(point));
  }
}

double Bridge::log_density(Values point) {
  const double reference = reference_.log_density(point);
  return reference + power * safe_difference(target_.log_density(point), reference);
}

void Bridge::log_densities(Values points, MutableValues results) {
  target_.log_densities(points, results);
  const std::size_t dimension = points.size() / results.size();
  for (std::size_t i = 0; i < results.size(); ++i) {
    const double reference = reference_.log_density(points.subspan(i * dimension, dimension));
    results[i] = reference + power * safe_difference(results[i], reference);
  }
}

double Bridge::log_density_gradient(Values /*point*/, MutableValues /*gradient*/) {
  throw std::logic_error("a bridge has no gradient");
}

}  // namespace mixwell::samplers
