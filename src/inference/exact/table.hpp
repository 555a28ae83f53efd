#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "inference/exact/survey.hpp"
#include "mixwell/error.hpp"

namespace mixwell::exact {

// A stretch of the line, and the density on it as a function of t, which runs from 0 to 1.
struct Piece {
  double lower;
  double upper;
  // The mass below t is t times this polynomial in t, lowest power first.
  std::array<double, 5> integral{};
  // For a sliver, the mass within t of the pole is instead mass() * t^|power|; negative if the pole
  // is the upper end.
  double power = 0;
  // The mass of a level density that is, as far as is known, nowhere below the true one.
  double ceiling = 0;

  [[nodiscard]] double mass() const { return mass_below(1); }
  [[nodiscard]] double mass_below(double t) const;
  // The point with this much of the piece's mass below it.
  [[nodiscard]] double invert(double mass) const;
};

// Pieces laid end to end on a scale of probability, which a guide table searches in constant time.
class Table {
 public:
  // The masses of `pieces` are multiples of exp(log_unit). Gaps between them have none.
  Table(std::vector<Piece> pieces, double log_unit, double error);

  [[nodiscard]] double cdf(double x) const;
  [[nodiscard]] double quantile(double probability) const;
  [[nodiscard]] double log_mass() const;
  // An estimate of the largest error in cdf, beyond the rounding of the density itself.
  [[nodiscard]] double error() const { return error_; }
  [[nodiscard]] std::span<const Piece> pieces() const { return pieces_; }

  // The table's own density, which integrates to one. Exact only for level pieces and slivers.
  [[nodiscard]] double log_step_density(double x) const;
  // Each piece levelled at its ceiling.
  [[nodiscard]] Table envelope() const;

 private:
  // The first piece that ends above `x`.
  [[nodiscard]] std::size_t index_of(double x) const;

  std::vector<Piece> pieces_;
  std::vector<double> below_;  // the mass before each piece, then the total
  std::vector<std::uint32_t> guide_;
  double log_unit_;
  double error_;
};

// The density is sound, but has more detail than a method can follow.
class TooIntricate : public InputError {
 public:
  using InputError::InputError;
};

// The error in probability that inversion promises.
inline constexpr double promised_error = 1e-10;

// Surveys the density, then halves each stretch until a quartic fits it. A density with too much
// detail gets a coarser table, with a larger error(). Throws InputError if no table can be made.
Table tabulate(const Line& line);

}  // namespace mixwell::exact
