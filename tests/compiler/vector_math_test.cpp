// The functions in vector loops, against the C library's in extended precision.
// MIXWELL_POINTS=N tries each at N points of every kind, in place of 500.

#include <limits>
#include <numbers>

#include "compiler/autodiff/reverse.hpp"
#include "compiler/evaluation.hpp"
#include "compiler/ir/builder.hpp"
#include "compiler/jit/jit.hpp"
#include "compiler/runtime/special.hpp"

namespace mixwell::testing {
namespace {

using namespace ir;
using Limits = std::numeric_limits<double>;

// Where long double is a double, the reference is no better than what it judges.
constexpr double reference_ulps = std::numeric_limits<long double>::digits > Limits::digits ? 0 : 2;

struct Points {
  std::vector<double> x, y;  // `y` is empty for a function of one real

  void add(double first, double second) {
    x.push_back(first);
    y.push_back(second);
  }
};

// The values of a function in a loop with lanes, or else its derivatives.
std::vector<double> in_lanes(Op op, int lanes, Points points, bool is_derivative = false) {
  const std::int64_t count = std::ssize(points.x);
  const bool is_binary = !points.y.empty();
  points.x.insert(points.x.end(), points.y.begin(), points.y.end());
  Builder out;
  const Id point = out.argument_of_size(0, std::ssize(points.x), true);
  const Id result = out.argument_of_size(1, is_derivative ? 1 : count, false);
  const Id index = out.open(
      {.op = Op::For, .lanes = static_cast<std::uint8_t>(lanes), .operands = {out.integer(count)}});
  Ids operands{out.load(point, index)};
  if (is_binary) operands.push_back(out.load(point, out.add(index, out.integer(count))));
  if (is_derivative) {
    out.accumulate(result, out.integer(0), out.apply(op, operands));
  } else {
    out.store(result, index, out.apply(op, operands));
  }
  out.close();
  Function function = passes::expand_math(out.finish(), {.lanes = lanes, .is_density = true});
  if (is_derivative) function = autodiff::differentiate(function);
  std::vector<double> values(count);
  std::vector<double> derivatives(count);
  runtime::Machine machine;
  jit::compile(function)->run(
      machine, std::array{points.x.data(), values.data(), derivatives.data()}.data());
  return is_derivative ? derivatives : values;
}

int points_of_each_kind() {
  const char* chosen = std::getenv("MIXWELL_POINTS");
  return chosen != nullptr ? std::stoi(chosen) : 500;
}

std::vector<double> with_negatives(std::vector<double> values) {
  for (std::size_t k = values.size(); k-- > 0;) values.push_back(-values[k]);
  return values;
}

std::vector<double> special_values() {
  return with_negatives({0, 0.5, 1, 2, 3, 0.3, 1e-200, 1e200, Limits::denorm_min(), Limits::min(),
                         Limits::max(), Limits::infinity(), Limits::quiet_NaN()});
}

double of_any_size(Rng& rng) { return std::exp(1454 * rng.uniform() - 744.4); }

Points awkward_points() {
  // Where a method changes, or a result overflows or underflows.
  std::vector<double> x;
  for (const double edge : {0x1p-54, 0.5, 1.0, 8.0, 20.0, 27.2, 28.0, 40.0, 709.78, 709.79, 710.47,
                            710.48, 745.1, 745.2, 0x1p32, 1e150}) {
    x.insert(x.end(), {std::nextafter(edge, 0), edge, std::nextafter(edge, INFINITY)});
  }
  Rng rng(3);
  for (int k = 0; k < points_of_each_kind(); ++k) {
    const double right_angles = std::floor(std::exp(25 * rng.uniform()));
    x.insert(x.end(),
             {of_any_size(rng), 750 * rng.uniform(), 30 * rng.uniform(), 4 * rng.uniform(),
              rng.uniform(), std::exp(80 * rng.uniform() - 40), 1 + std::exp(-36 * rng.uniform()),
              1 - std::exp(-36 * rng.uniform()), right_angles * (std::numbers::pi / 2)});
  }
  x = with_negatives(x);
  for (const double special : special_values()) x.push_back(special);
  return {x};
}

Points awkward_pairs() {
  Points points;
  for (const double x : special_values()) {
    for (const double y : special_values()) points.add(x, y);
  }
  Rng rng(4);
  for (int k = 0; k < points_of_each_kind(); ++k) {
    points.add(rng.normal(), rng.normal());
    points.add(3 * rng.uniform(), 5 * rng.normal());
    points.add(rng.normal(), std::round(20 * rng.normal()));
    points.add(of_any_size(rng), of_any_size(rng));
    // Powers of every size, and some beyond the range.
    for (const double x :
         {of_any_size(rng), 2 * rng.uniform(), 1 + rng.normal() * std::exp(-30 * rng.uniform())}) {
      points.add(x, (1520 * rng.uniform() - 760) / std::log(x));
      points.add(x, 30 * rng.normal() / std::log(x));
    }
  }
  return points;
}

struct Demand {
  double ulps;
  // Errors are in units of the last place of the answer, or of this if it is larger.
  double least = 0;
  bool is_derivative = false;
};

double error_in_ulps(double got, long double wanted, double least) {
  const auto rounded = static_cast<double>(wanted);
  if (std::isnan(got) || std::isnan(rounded))
    return std::isnan(got) && std::isnan(rounded) ? 0 : INFINITY;
  if (least == 0 && std::signbit(got) != std::signbit(rounded)) return INFINITY;
  if (std::isinf(rounded) || (wanted == 0 && least == 0)) return got == rounded ? 0 : INFINITY;
  const double size = std::max({std::abs(rounded), least, Limits::min()});
  return static_cast<double>(std::abs(got - wanted) /
                             std::ldexp(Limits::epsilon(), std::ilogb(size)));
}

void expect_accurate(Op op, const Points& points, const Demand& demand,
                     const std::function<long double(std::size_t)>& exact) {
  std::vector<long double> wanted(points.x.size());
  for (std::size_t k = 0; k < wanted.size(); ++k) wanted[k] = exact(k);
  double worst = 0;
  for (const int lanes : {2, 4, 8, 32}) {
    const std::vector<double> results = in_lanes(op, lanes, points, demand.is_derivative);
    for (std::size_t k = 0; k < wanted.size(); ++k) {
      const double error = error_in_ulps(results[k], wanted[k], demand.least);
      if (error <= worst) continue;
      worst = error;
      ASSERT_LE(error, demand.ulps + reference_ulps)
          << info(op).name << " of " << std::setprecision(17) << points.x[k] << ", "
          << (points.y.empty() ? 0 : points.y[k]) << " is " << results[k] << " in " << lanes;
    }
  }
  ::testing::Test::RecordProperty(
      std::string(info(op).name) + (demand.is_derivative ? "_slope" : ""), std::to_string(worst));
}

void expect_accurate(Op op, const Demand& demand, long double (*exact)(long double)) {
  static const Points points = awkward_points();
  expect_accurate(op, points, demand, [&](std::size_t k) { return exact(points.x[k]); });
}

TEST(VectorMath, ExponentialsAndLogarithmsAreWithinAFewUlps) {
  expect_accurate(Op::Exp, {3}, ::expl);
  expect_accurate(Op::Expm1, {3}, ::expm1l);
  expect_accurate(Op::Log, {2}, ::logl);
  expect_accurate(Op::Log1p, {3}, ::log1pl);
  expect_accurate(Op::Sinh, {3}, ::sinhl);
  expect_accurate(Op::Cosh, {2}, ::coshl);
  expect_accurate(Op::Tanh, {3}, ::tanhl);
  expect_accurate(Op::Asinh, {4}, ::asinhl);
  expect_accurate(Op::Acosh, {4}, ::acoshl);
  expect_accurate(Op::Atanh, {4}, ::atanhl);
}

TEST(VectorMath, AnglesAreWithinAFewUlps) {
  expect_accurate(Op::Sin, {2}, ::sinl);
  expect_accurate(Op::Cos, {2}, ::cosl);
  expect_accurate(Op::Tan, {4}, ::tanl);
  expect_accurate(Op::Asin, {3}, ::asinl);
  expect_accurate(Op::Acos, {2}, ::acosl);
  expect_accurate(Op::Atan, {3}, ::atanl);
  const Points pairs = awkward_pairs();
  expect_accurate(Op::Atan2, pairs, {3},
                  [&](std::size_t k) { return ::atan2l(pairs.x[k], pairs.y[k]); });
}

TEST(VectorMath, PowersAndErrorFunctionsAreWithinAFewUlps) {
  expect_accurate(Op::Cbrt, {1}, ::cbrtl);
  expect_accurate(Op::Erf, {2}, ::erfl);
  expect_accurate(Op::Erfc, {7}, ::erfcl);
  const Points pairs = awkward_pairs();
  expect_accurate(Op::Pow, pairs, {3},
                  [&](std::size_t k) { return ::powl(pairs.x[k], pairs.y[k]); });
}

// Near their zeros, only the absolute error is small. The reference for digamma is a double, with
// as much error of its own.
TEST(VectorMath, LogGammaAndDigammaAreWithinAFewUlps) {
  expect_accurate(Op::Lgamma, {8, 8}, ::lgammal);
  expect_accurate(Op::Lgamma, {16, 2, true}, [](long double x) -> long double {
    return runtime::digamma(static_cast<double>(x));
  });
}

// Programs round these, or compare them with constants.
TEST(VectorMath, WholeRootsAndPowersAreExact) {
  Points roots, cubes, powers;
  for (int k = 1; k <= 2000; ++k) {
    const double root = k;
    roots.add(root * root, 0.5);
    cubes.x.push_back(root * root * root);
  }
  std::vector<double> literals;
  for (int k = -22; k <= 22; ++k) {
    powers.add(10, k);
    literals.push_back(std::stod("1e" + std::to_string(k)));
  }
  for (const int lanes : {2, 8}) {
    const std::vector<double> square_roots = in_lanes(Op::Pow, lanes, roots);
    const std::vector<double> cube_roots = in_lanes(Op::Cbrt, lanes, cubes);
    for (std::size_t k = 0; k < cube_roots.size(); ++k) {
      ASSERT_EQ(square_roots[k], static_cast<double>(k + 1));
      ASSERT_EQ(cube_roots[k], static_cast<double>(k + 1));
    }
    EXPECT_EQ(in_lanes(Op::Pow, lanes, powers), literals);
  }
}

// One step beyond would make NaN of acos(cos(x)), or of log1m(tanh(x)).
TEST(VectorMath, BoundedFunctionsKeepTheirBounds) {
  const Points points = awkward_points();
  for (const Op op : {Op::Sin, Op::Cos, Op::Tanh, Op::Erf}) {
    for (const double value : in_lanes(op, 8, points)) ASSERT_FALSE(std::abs(value) > 1);
  }
  for (const double value : in_lanes(Op::Cosh, 8, points)) ASSERT_FALSE(value < 1);
  for (const double value : in_lanes(Op::Expm1, 8, points)) ASSERT_FALSE(value < -1);
  for (const Op op : {Op::Cos, Op::Cosh, Op::Erfc})
    EXPECT_EQ(in_lanes(op, 8, {{0, -0.0}}), std::vector<double>(2, 1));
}

}  // namespace
}  // namespace mixwell::testing
