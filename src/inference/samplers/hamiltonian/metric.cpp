#include "inference/samplers/hamiltonian/metric.hpp"

#include <algorithm>

#include "numerics/simd.hpp"

namespace mixwell::samplers {
namespace {

using numerics::simd::at;
using numerics::simd::lanes;
using numerics::simd::padded;

bool is_cheaper_in_full(std::size_t dimension, std::size_t rank) {
  return rank > 0 && dimension <= 2 * padded(rank) + lanes;
}

}  // namespace

Metric::Metric(Values scales, Values directions, Values stretches)
    : dimension_(scales.size()),
      scales_(padded(dimension_)),
      directions_(directions.begin(),
                  directions.begin() + std::ssize(stretches) * std::ssize(scales)),
      stretches_(stretches.begin(), stretches.end()),
      coefficients_(padded(rank())),
      stretched_(width()) {
  std::ranges::copy(scales, scales_.begin());
  projection_.resize(dimension_ * padded(rank()));
  weighted_.resize(rank() * width());
  for (std::size_t k = 0; k < rank(); ++k) {
    for (std::size_t i = 0; i < dimension_; ++i) {
      projection_[i * padded(rank()) + k] = directions[k * dimension_ + i];
      weighted_[k * width() + i] = (stretches[k] - 1) * directions[k * dimension_ + i];
    }
  }
  if (!is_cheaper_in_full(dimension_, rank())) return;
  full_.resize(dimension_ * width());
  for (std::size_t i = 0; i < dimension_; ++i) {
    double* row = &full_[i * width()];
    numerics::simd::combine_rows(weighted_.data(), rank(), width(),
                                 &projection_[i * padded(rank())], row);
    row[i] += 1;
  }
}

double Metric::operations(std::size_t dimension, std::size_t rank) {
  const std::size_t rows = is_cheaper_in_full(dimension, rank) ? dimension : 2 * padded(rank);
  return 4 * static_cast<double>(rows * padded(dimension));
}

inline const double* Metric::stretch(const double* in) {
  if (rank() == 0) return in;
  double* out = stretched_.data();
  if (!full_.empty()) {
    numerics::simd::combine_rows(full_.data(), dimension_, width(), in, out);
    return out;
  }
  numerics::simd::combine_rows(projection_.data(), dimension_, padded(rank()), in,
                               coefficients_.data());
  numerics::simd::combine_rows(weighted_.data(), rank(), width(), coefficients_.data(), out);
  for (std::size_t i = 0; i < width(); i += lanes) at(out + i) += at(in + i);
  return out;
}

MIXWELL_VECTORISED void Metric::kick_and_drift(double kick, double drift, const Phase& from,
                                               Phase& to) {
  const std::size_t count = width();
  const double *scales = scales_.data(), *force = from.force();
  const double *old_momentum = from.momentum(), *old_position = from.position();
  double *momentum = to.momentum(), *position = to.position();
  for (std::size_t i = 0; i < count; i += lanes)
    at(momentum + i) = at(old_momentum + i) + kick * at(force + i);
  const double* velocity = stretch(momentum);
  for (std::size_t i = 0; i < count; i += lanes) {
    at(position + i) = at(old_position + i) + drift * at(scales + i) * at(velocity + i);
  }
}

MIXWELL_VECTORISED void Metric::kick(double kick, Phase& phase) {
  const std::size_t count = width();
  const double *scales = scales_.data(), *gradient = phase.gradient();
  double *force = phase.force(), *momentum = phase.momentum();
  for (std::size_t i = 0; i < count; i += lanes) at(force + i) = at(scales + i) * at(gradient + i);
  const double* stretched = stretch(force);
  numerics::simd::Pack squares{};
  for (std::size_t i = 0; i < count; i += lanes) {
    const numerics::simd::Pack push = at(stretched + i);
    const numerics::simd::Pack moved = at(momentum + i) + kick * push;
    at(force + i) = push;
    at(momentum + i) = moved;
    squares += moved * moved;
  }
  phase.kinetic_energy = numerics::simd::sum(squares) / 2;
}

void Metric::persist(base::Archive& archive) {
  std::vector<double> own_scales(scales().begin(), scales().end());
  archive(own_scales, directions_, stretches_);
  if (!archive.is_restoring()) return;
  if (own_scales.size() != dimension_ || directions_.size() != rank() * dimension_)
    throw base::Archive::Mismatch{};
  *this = Metric(own_scales, directions_, stretches_);
}

std::vector<double> Metric::inverse_mass() {
  std::vector<double> matrix;
  std::vector<double> column(width());
  for (std::size_t i = 0; i < dimension_; ++i) {
    std::ranges::fill(column, 0.0);
    column[i] = scales_[i];
    for (int twice = 0; twice < 2 && rank() > 0; ++twice) {
      std::copy_n(stretch(column.data()), width(), column.begin());
    }
    for (std::size_t j = 0; j < dimension_; ++j) matrix.push_back(scales_[j] * column[j]);
  }
  return matrix;
}

}  // namespace mixwell::samplers
