#include <gtest/gtest.h>

#include <limits>
#include <string>
#include <vector>

#include "core/support.hpp"
#include "mixwell/stan.hpp"

namespace mixwell::testing {
namespace {

// Empty if the program is accepted.
std::string refusal_of(const std::string& model, const std::string& missing = "x") {
  const std::string program = R"(
    functions {
      real own_lpdf(vector y, vector m) { return -dot_self(y - m); }
      real both_lpdf(array[] real y, int i, int j, vector x) {
        return normal_lpdf(y | x[i:j], 1) + normal_lpdf(x[i:j] | 0, 1);
      }
      real one_lpdf(array[] real y, int i, int j, vector x) { return normal_lpdf(y | x[i:j], 1); }
    }
    data { vector[4] x, y; array[4] int<lower=0> n; array[4] int<lower=0, upper=1> z; }
    transformed data { vector[4] centred = x - 1; }
    parameters { real b; }
    model { b ~ normal(0, 1); )" +
                              model + "}";
  Data data = parse_json_data(
      R"({"x": [1, 2, 3, 4], "y": [1, 2, 3, 4], "n": [1, 2, 3, 4], "z": [0, 1, 1, 0]})");
  data[missing].values[0] = data[missing].values[2] = std::numeric_limits<double>::quiet_NaN();
  try {
    const auto compiled =
        compile({.text = program}, data, {.missing = {missing}, .interpret = true});
    compiled->workspace()->log_density(std::vector<double>(3, 1.0));
    return "";
  } catch (const InputError& error) {
    return error.what();
  }
}

TEST(Missing, EntriesWithNoDistributionAreRefused) {
  for (const char* model :
       {"y ~ normal(b * x, 1);", "y ~ own(b * centred);", "", "x[{2, 4}] ~ normal(0, 1);",
        "target += reduce_sum(one_lpdf, to_array_1d(y), 1, x);",
        "for (i in 1:4) target += log_mix(0.5, normal_lpdf(y[i] | x[i], 1), normal_lccdf(y[i] | "
        "x[i], 2));",
        "for (i in 1:4) if (x[i] > 0) target += normal_lpdf(y[i] | b, 1);"}) {
    EXPECT_TRUE(mentions(refusal_of(model), "2 missing entries of x, such as x.1")) << model;
  }
  EXPECT_TRUE(mentions(refusal_of("x[2:4] ~ normal(b * x[1:3], 1);"), "1 missing entry of x, x.1"));
  EXPECT_TRUE(mentions(refusal_of("for (i in 1:4) if (y[i] < 3) x[i] ~ normal(0, 1);"), "x, x.3"));
  EXPECT_TRUE(mentions(refusal_of("y ~ normal(n, 1);", "n"), "entries of n"));
}

TEST(Missing, AnyDistributionWillDo) {
  for (const char* model :
       {"x ~ normal(0, 1); y ~ normal(b * x, 1);", "centred ~ own(y);", "x ~ normal(0, 1) T[-5, ];",
        "x[{1, 3}] ~ multi_normal([0, 0]', identity_matrix(2));", "target += -dot_self(x);",
        "target += reduce_sum(both_lpdf, to_array_1d(y), 1, x);",
        "for (v in x) target += log_mix(0.5, normal_lpdf(v | b, 1), normal_lpdf(v | 0, 2));",
        "real lp = 0; int i = 1; while (i < 5 || b > i) { lp += normal_lpdf(x[i] | 0, 1); i += 1; "
        "} target += lp;"}) {
    EXPECT_EQ(refusal_of(model), "") << model;
  }
  EXPECT_EQ(refusal_of("n ~ poisson(2);", "n"), "");
  // Between two bounds, a flat one is proper.
  EXPECT_EQ(refusal_of("y ~ normal(z, 1);", "z"), "");
}

}  // namespace
}  // namespace mixwell::testing
