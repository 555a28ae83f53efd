// Where a function and its derivative begin alike, as sin and cos do, LLVM computes that part once.

#include "compiler/jit/vector_math.hpp"

#include <array>
#include <limits>
#include <numbers>

#include "base/machine.hpp"
#include "compiler/jit/series.hpp"

namespace mixwell::jit {
namespace {

using ir::Op;
using std::numbers::ln2;
using std::numbers::log2e;

// log(2) in two parts; the first has spare low bits, so that its multiples are exact.
constexpr double log_two_high = 0x1.62e42feep-1;
constexpr double log_two_low = 0x1.a39ef35793c76p-33;
// pi / 2 in three parts, each the rounding error of those before it.
constexpr std::array right_angle{0x1.921fb54442d18p0, 0x1.1a62633145c07p-54,
                                 -0x1.f1976b7ed8fbcp-110};
// Beyond this the square of a number overflows, and one is nothing beside it.
constexpr double huge = 1e150;

// x + x^3 P(x^2), given the square.
Reals odd_series(std::span<const double> terms, Reals x, Reals square) {
  return multiply_add(x * square, polynomial(terms, square), x);
}

// A product's rounding error.
Reals error_of(Reals product, Reals a, Reals b) { return multiply_add(a, b, -product); }

// Exponentials.

// What is left of x, once it has lost that multiple of log(2).
Reals rest_of(Reals x, const Whole& power) {
  return multiply_add(power.value, -log_two_low, multiply_add(power.value, -log_two_high, x));
}

Reals exp(Reals x) {
  constexpr auto taylor = [] {
    std::array<double, 12> terms{1};
    for (std::size_t k = 1; k < terms.size(); ++k) terms[k] = terms[k - 1] / (k + 1.0);
    return terms;
  }();
  x = at_most(710, at_least(-746, x));
  const Whole power = nearest_whole(x, log2e);
  const Reals rest = rest_of(x, power);
  return times_power_of_two(multiply_add(polynomial(taylor, rest), rest, 1), power);
}

Reals small_expm1(Reals x) { return multiply_add(x * x, polynomial(series::expm1, x), x); }

// For x from -700 to 710.5. A quarter is still finite where sinh and cosh overflow.
Reals quarter_of_expm1(Reals x) {
  const Whole power = nearest_whole(x, log2e);
  const Reals scale = power_of_two(power, -2);
  return multiply_add(scale, small_expm1(rest_of(x, power)), scale - 0.25);
}
constexpr double hyperbolic_limit = 710.5;
// From here on, exp(-x) is nothing beside one.
constexpr double saturated = 40;

// For a function that starts as x does. This keeps denormals, and the sign of zero.
Reals unless_tiny(Reals x, Reals value) { return select(abs(x) < 0x1p-54, x, value); }

Reals expm1(Reals x) {
  return unless_tiny(x, 4 * quarter_of_expm1(at_most(hyperbolic_limit, at_least(-saturated, x))));
}

Reals sinh(Reals x) {
  const Reals quarter = quarter_of_expm1(at_most(hyperbolic_limit, abs(x)));
  const Reals size = multiply_add(2, quarter, 0.5 * (quarter / (quarter + 0.25)));
  return unless_tiny(x, negated_by(size, x));
}

Reals cosh(Reals x) {
  const Reals quarter = quarter_of_expm1(at_most(hyperbolic_limit, abs(x))) + 0.25;
  return multiply_add(2, quarter, 0.125 / quarter);
}

Reals tanh(Reals x) {
  const Reals quarter = quarter_of_expm1(at_most(saturated, 2 * abs(x)));
  return unless_tiny(x, negated_by(quarter / (quarter + 0.5), x));
}

// Logarithms.

// Of 2^exponent (1 + f).
Reals log_of_parts(Reals exponent, Reals f) {
  // log(1 + f) = 2 atanh(s) = f - s f + 2 s^3 (1/3 + s^2/5 + ...).
  constexpr auto taylor = [] {
    std::array<double, 10> terms{};
    for (std::size_t k = 0; k < terms.size(); ++k) terms[k] = 2 / (2.0 * k + 3);
    return terms;
  }();
  const Reals s = f / (f + 2);
  const Reals square = s * s;
  const Reals bracket = multiply_add(polynomial(taylor, square), square, -f);
  return multiply_add(exponent, ln2, multiply_add(s, bracket, f));
}

Reals log(Reals x) {
  const auto [exponent, mantissa] = split(x);
  return log_of_parts(exponent, mantissa - 1);
}

Reals log1p(Reals x) {
  const Reals sum = x + 1;
  const auto [exponent, mantissa] = split(sum);
  return select(x == 0, x, log_of_parts(exponent, select(mantissa == sum, x, mantissa - 1)));
}

// log1p(less_one), but log(2 x) where x is huge.
Reals inverse_hyperbolic(Reals x, Reals less_one) {
  const Truths is_huge = huge < x;
  return log1p(select(is_huge, x, less_one)) + select(is_huge, ln2, 0);
}

Reals asinh(Reals x) {
  const Reals size = abs(x);
  const Reals square = x * x;
  return negated_by(inverse_hyperbolic(size, size + square / (1 + sqrt(1 + square))), x);
}

Reals acosh(Reals x) {
  const Reals gap = x - 1;
  return select(x < 1, std::numeric_limits<double>::quiet_NaN(),
                inverse_hyperbolic(x, gap + sqrt(gap * (x + 1))));
}

Reals atanh(Reals x) {
  const Reals size = abs(x);
  return negated_by(0.5 * log1p(2 * size / (1 - size)), x);
}

// Powers.

Reals cbrt(Reals x) {
  constexpr double root_of_two = 1.2599210498948732;
  const Reals size = abs(x);
  const auto [exponent, mantissa] = split(size);
  const Whole third = nearest_whole(exponent, 1.0 / 3);
  const Reals rest = multiply_add(third.value, -3, exponent);
  const Truths is_above = 0 < rest;
  const Truths is_below = rest < 0;
  const Reals cube = mantissa * select(is_above, 2, select(is_below, 0.5, 1));
  const Reals factor = select(is_above, root_of_two, select(is_below, 1 / root_of_two, 1));
  // With half its bits the guess has an exact square, and so a whole root comes out whole.
  const Reals guess = without_bits(polynomial(series::cbrt, mantissa) * factor, (1 << 27) - 1);
  const Reals excess = multiply_add(guess * guess, guess, -cube);
  // A step of Halley's method.
  const Reals root = multiply_add(-guess, excess / multiply_add(3, cube, 2 * excess), guess);
  return select(abs(exponent) < infinity, negated_by(root * power_of_two(third), x), x);
}

// exp(y log x), where the logarithm and the product each have a high part and a low one.
VectorResult pow(Reals x, Reals y) {
  const auto [exponent, mantissa] = split(x);
  // log(1 + f) = 2 atanh(s), as above.
  const Reals f = mantissa - 1;
  const Reals inverse = 1 / (mantissa + 1);
  const Reals s = f * inverse;
  const Reals s_low = multiply_add(-s, f, multiply_add(-2, s, f)) * inverse;
  const Reals square = s * s;
  const Reals tail = multiply_add(s * square, polynomial(series::atanh, square),
                                  multiply_add(s_low, square, s_low));
  // These are of half the logarithm.
  const Reals high = multiply_add(exponent, log_two_high / 2, s);
  const Reals low = (multiply_add(exponent, log_two_high / 2, -high) + s) +
                    multiply_add(exponent, log_two_low / 2, tail);

  const Reals twice = 2 * y;
  const Reals product = twice * high;
  const Reals product_low = multiply_add(twice, low, error_of(product, twice, high));
  const Whole power = nearest_whole(product + product_low, log2e);
  const Reals rest = multiply_add(power.value, -log_two_high, product) +
                     multiply_add(power.value, -log_two_low, product_low);
  const Reals scale = power_of_two(power);

  // The tail has no low part, so its rounding error must not be magnified.
  const Truths is_inexact = 0.5 < abs(product_low);
  // Powers such as 10^-3 are compared with constants, and must round as those do.
  constexpr std::uint64_t last_bits = 0xffffffff;
  const Truths are_short = !(has_bits(x, last_bits) | has_bits(y, last_bits));
  // Every special argument makes the product infinite or NaN.
  const Truths is_extreme = !(abs(product) < 700);
  return {multiply_add(scale, small_expm1(rest), scale), is_extreme | is_inexact | are_short};
}

// Angles.

// The size of x, as so many right angles and an angle of at most half of one.
struct Angle {
  Whole right_angles;
  Reals sine, cosine;  // of the rest
  Truths is_odd, is_too_large;
};

Angle angle_of(Reals x) {
  // Up to here, the count is found well enough that the series need reach no further.
  constexpr double largest = 0x1p32;
  const Reals size = abs(x);
  const Whole count = nearest_whole(size, 1 / right_angle[0]);
  Reals rest = size;
  for (const double part : right_angle) rest = multiply_add(count.value, -part, rest);
  const Reals square = rest * rest;
  return {count, odd_series(series::sin, rest, square),
          multiply_add(square, polynomial(series::cos, square), 1), has_bits(count.bits, 1),
          largest < size};
}

VectorResult sin(Reals x) {
  const Angle a = angle_of(x);
  const Reals of_size = negated_by(select(a.is_odd, a.cosine, a.sine), a.right_angles.bits, 1);
  return {negated_by(of_size, x), a.is_too_large};
}

VectorResult cos(Reals x) {
  const Angle a = angle_of(x);
  return {negated_by(select(a.is_odd, a.sine, a.cosine), a.right_angles.bits + 1, 1),
          a.is_too_large};
}

VectorResult tan(Reals x) {
  const Angle a = angle_of(x);
  const Reals above = select(a.is_odd, -a.cosine, a.sine);
  return {negated_by(above / select(a.is_odd, a.sine, a.cosine), x), a.is_too_large};
}

Reals plus_right_angles(Reals count, Reals angle) {
  return multiply_add(count, right_angle[0], multiply_add(count, right_angle[1], angle));
}

// An angle, as right angles and a rest.
struct Bearing {
  Reals right_angles, rest;

  // Measured from the opposite direction wherever x is negative.
  [[nodiscard]] Reals on_side_of(Reals x) const {
    return plus_right_angles(1 + negated_by(right_angles - 1, x), negated_by(rest, x));
  }
};

// Of a point in the first quadrant, from the nearest axis or the diagonal.
Bearing bearing_of(Reals up, Reals across) {
  constexpr double slope = std::numbers::sqrt2 - 1;
  const Truths is_low = up * (1 / slope) < across;
  const Truths is_high = across < up * slope;
  const Reals above = select(is_low, up, select(is_high, -across, up - across));
  const Reals ratio = above / select(is_low, across, select(is_high, up, up + across));
  return {select(is_low, 0, select(is_high, 1, 0.5)),
          odd_series(series::atan, ratio, ratio * ratio)};
}

Reals atan(Reals x) {
  const Bearing bearing = bearing_of(abs(x), 1);
  return negated_by(plus_right_angles(bearing.right_angles, bearing.rest), x);
}

VectorResult atan2(Reals y, Reals x) {
  const Reals up = abs(y);
  const Reals across = abs(x);
  const Reals sum = up + across;
  return {negated_by(bearing_of(up, across).on_side_of(x), y), (huge < sum) | (sum < 1 / huge)};
}

// The arcsine of the size of x, or where that is large, half its arccosine.
struct Arc {
  Truths is_small;
  Reals angle;
};

Arc arc_of(Reals x) {
  const Reals size = abs(x);
  const Truths is_small = size < 0.5;
  const Reals half_gap = multiply_add(size, -0.5, 0.5);
  const Reals sine = select(is_small, size, sqrt(half_gap));
  return {is_small, odd_series(series::asin, sine, select(is_small, x * x, half_gap))};
}

Reals asin(Reals x) {
  const auto [is_small, angle] = arc_of(x);
  return negated_by(
      select(is_small, angle, multiply_add(-2, angle, right_angle[0]) + right_angle[1]), x);
}

Reals acos(Reals x) {
  const auto [is_small, angle] = arc_of(x);
  return Bearing{select(is_small, 1, 0), angle * select(is_small, -1, 2)}.on_side_of(x);
}

// The error function.

Reals erfc_of_size(Reals x) {
  const Reals size = at_most(series::erfc_limit, abs(x));
  const Reals above = polynomial(series::erfc_above, size);
  const Reals ratio = above / polynomial(series::erfc_below, size);
  // The exponential magnifies the square's rounding error, so that is taken out.
  return multiply_add(-ratio, error_of(size * size, size, size), ratio) * exp(-(x * x));
}

Reals erfc(Reals x) {
  const Reals tail = erfc_of_size(x);
  return select(x < 0, 2 - tail, tail);
}

Reals erf(Reals x) {
  const Reals near_zero = multiply_add(x, polynomial(series::erf, x * x), x);
  return select(abs(x) < 1, near_zero, negated_by(1 - erfc_of_size(x), x));
}

}  // namespace

std::optional<VectorResult> vector_function(Op op, Reals a, Reals b) {
  if (op == Op::Exp) return VectorResult{exp(a)};
  if (op == Op::Log) return VectorResult{log(a)};
  if (op == Op::Log1p) return VectorResult{log1p(a)};
  // The others owe their accuracy to it.
  if (!base::processor().has_fused_multiply_add) return {};
  // clang-format off
  switch (op) {
    case Op::Expm1: return VectorResult{expm1(a)};
    case Op::Sinh:  return VectorResult{sinh(a)};
    case Op::Cosh:  return VectorResult{cosh(a)};
    case Op::Tanh:  return VectorResult{tanh(a)};
    case Op::Asinh: return VectorResult{asinh(a)};
    case Op::Acosh: return VectorResult{acosh(a)};
    case Op::Atanh: return VectorResult{atanh(a)};
    case Op::Cbrt:  return VectorResult{cbrt(a)};
    case Op::Pow:   return pow(a, b);
    case Op::Sin:   return sin(a);
    case Op::Cos:   return cos(a);
    case Op::Tan:   return tan(a);
    case Op::Asin:  return VectorResult{asin(a)};
    case Op::Acos:  return VectorResult{acos(a)};
    case Op::Atan:  return VectorResult{atan(a)};
    case Op::Atan2: return atan2(a, b);
    case Op::Erf:   return VectorResult{erf(a)};
    case Op::Erfc:  return VectorResult{erfc(a)};
    default:        return {};
  }
  // clang-format on
}

}  // namespace mixwell::jit
