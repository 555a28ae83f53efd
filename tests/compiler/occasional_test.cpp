// Brief maps are interpreted at first, and compiled once they prove busy.

#include "compiler/evaluation.hpp"

namespace mixwell::testing {
namespace {

// Threads and resumed runs would otherwise change the draws.
TEST(BriefMaps, RoundAlikeHoweverOftenTheyHaveRun) {
  for (const char* parameters :
       {"real<lower=0.3, upper=7.1> a;", "real<lower=0.1> a; real<upper=a / 3> b; real<lower=2> c;",
        "real a; real<offset=0.7 * a, multiplier=1.3> b;", "vector<lower=0>[4] a;",
        "positive_ordered[3] a;"}) {
    const auto model = compile({.text = std::string("parameters {") + parameters + "}"}, {});
    const auto workspace = model->workspace();
    const auto round_trip = [&](int seed) {
      std::vector<double> point = random_point(*model, seed);
      std::vector<double> values(point.size());
      const double log_jacobian = workspace->declared_scale().to_declared(point, values);
      EXPECT_TRUE(workspace->declared_scale().to_unconstrained(values, point));
      values.insert(values.end(), point.begin(), point.end());
      values.push_back(log_jacobian);
      return values;
    };
    constexpr int points = 2000;
    std::vector<std::vector<double>> first(points);
    for (int seed = 0; seed < points; ++seed) first[seed] = round_trip(seed);
    for (int k = 0; k < 11 * points; ++k)
      ASSERT_EQ(round_trip(k % points), first[k % points]) << parameters;
  }
}

}  // namespace
}  // namespace mixwell::testing
