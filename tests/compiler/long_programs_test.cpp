// Generated programs of thousands of statements. Each value is held against a sum made here.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <string>

#include "compiler/evaluation.hpp"
#include "compiler/lower/repetition.hpp"

namespace mixwell::testing {
namespace {

using Line = std::function<std::string(int)>;

std::string lines(int count, const Line& line) {
  std::string text;
  for (int i = 0; i < count; ++i) text += line(i) + '\n';
  return text;
}

// Of either sign, and never the same twice.
double number(int i) { return std::sin(i + 1.0); }

std::unique_ptr<StanModel> model_of(const std::string& body, const std::string& functions = "",
                                    const CompileOptions& options = {}) {
  return compile({.text = fmt::format("functions {{ {} }} parameters {{ real a; real b; }} model "
                                      "{{\n{} }}",
                                      functions, body)},
                 {}, options);
}

const std::vector<double> point{0.3, -0.8};
constexpr double a = 0.3, b = -0.8;

lang::Program program_of(const std::string& body) {
  return lang::check_program("long.stan", "parameters { real a; real b; } model {" + body + "}");
}

TEST(LongPrograms, OnlyStatementsThatDifferInTheirNumbersRepeat) {
  const auto count_in = [](const Line& line) {
    const lang::Program program = program_of("real t = 0;" + lines(200, line));
    std::size_t most = 0;
    for (const auto& [first, repetition] : lower::find_repetitions(program.model))
      most = std::max(most, repetition.count);
    return most;
  };
  EXPECT_EQ(count_in([](int i) { return fmt::format("a ~ normal({}, 1);", number(i)); }), 200U);
  EXPECT_EQ(count_in([](int i) { return fmt::format("{{ real u = {}; t += u; }}", i); }), 200U);
  EXPECT_EQ(count_in([](int i) { return fmt::format("t += {} * {};", i, i % 2 ? "a" : "b"); }),
            100U);
  EXPECT_EQ(count_in([](int i) { return fmt::format("t += {};", number(i) > 0.3 ? "a" : "b"); }),
            0U);
  EXPECT_EQ(count_in([](int i) { return fmt::format("real u{} = 1;", i); }), 0U);
  EXPECT_EQ(count_in([](int i) { return fmt::format("print(\"line {}\");", i); }), 0U);
}

TEST(LongPrograms, TermsOfAKindAreGatheredButNeverAcrossAnAssignment) {
  const auto is_square = [](int i) { return number(i * i) > 0; };
  const auto model =
      model_of("real c = a;" + lines(1000, [&](int i) {
                 return fmt::format("{} target += {} * {};", i == 400 ? "c = b;" : "", number(i),
                                    is_square(i) ? "c * c" : "c");
               }));
  Evaluation wanted{0, {0, 0}};
  for (int i = 0; i < 1000; ++i) {
    const double c = i < 400 ? a : b;
    wanted.log_density += number(i) * (is_square(i) ? c * c : c);
    wanted.gradient[i < 400 ? 0 : 1] += number(i) * (is_square(i) ? 2 * c : 1);
  }
  EXPECT_TRUE(agree(evaluate(*model, point), wanted));
}

TEST(LongPrograms, ARepetitionMayHoldAnother) {
  const auto model = model_of(lines(64, [](int i) {
    return "{" + lines(64, [i](int j) { return fmt::format("target += {} * a;", i + j); }) + "}";
  }));
  EXPECT_TRUE(agree(evaluate(*model, point), {64 * 64 * 63 * a, {64 * 64 * 63, 0}}));
}

TEST(LongPrograms, BranchesThatUpdateOneTotal) {
  constexpr int count = 5000;
  const auto model = model_of("real t = 0;" +
                              lines(count,
                                    [](int i) {
                                      return fmt::format("if (a > {}) t += {} * b; else t *= 0.5;",
                                                         number(i), i % 7 - 3);
                                    }) +
                              "target += t;");
  double slope = 0;
  for (int i = 0; i < count; ++i) slope = a > number(i) ? slope + (i % 7 - 3) : slope / 2;
  EXPECT_TRUE(agree(evaluate(*model, point), {slope * b, {0, slope}}));
}

TEST(LongPrograms, EarlyReturnsTakeTheFirstThatHolds) {
  constexpr int count = 1600;
  // In the second form no run of statements repeats.
  for (const bool is_regular : {true, false}) {
    const auto factor = [&](int i) { return is_regular || number(i * i) > 0 ? "b" : "(b + 0)"; };
    const std::string body = lines(count, [&](int i) {
      return fmt::format("if (a < {:.4f}) return {} * {};", (i + 0.5) / count, i, factor(i));
    });
    const auto model =
        model_of("target += f(a, b);", "real f(real a, real b) {" + body + "return a; }");
    EXPECT_TRUE(agree(evaluate(*model, point), {480 * b, {0, 480}}));
    EXPECT_TRUE(agree(evaluate(*model, {0.9, b}), {1440 * b, {0, 1440}}));
    EXPECT_TRUE(agree(evaluate(*model, {2, b}), {2, {1, 0}}));
  }
}

TEST(LongPrograms, AFaultNamesItsOwnStatement) {
  const auto model = model_of(
      lines(300, [](int i) { return fmt::format("a ~ normal(0, b + {});", i == 250 ? 0 : 2); }));
  const auto workspace = model->workspace();
  EXPECT_FALSE(std::isfinite(workspace->log_density(point)));
  EXPECT_NE(workspace->faults().explain(point).find("model.stan:252:"), std::string::npos);
}

// Values, buffers, the tape and failed checks all cross the sections of a long function.
TEST(LongPrograms, SectionsAgreeWithTheInterpreter) {
  const std::string steps =
      "real t0 = a; vector[3] v = [a, b, 1]';" + lines(150, [](int i) {
        return fmt::format(
            "real t{1} = sin(t{0}) + {2} * b; if (t{1} > 0) v[{3}] = tanh(v[{4}] * t{1}); "
            "if (t{1} > 50) reject(\"far\"); {5} t{1} ~ normal(v[{4}], exp(b));",
            i, i + 1, number(i), i % 3 + 1, (i + 1) % 3 + 1,
            i % 30 == 0 ? "while (v[1] < 0.2) v[1] = exp(v[1]) - 0.5;" : "");
      });
  for (const std::string& body : {steps, "for (k in 1:3) if (a * k < 0.7) {" + steps + "}"}) {
    const auto model = model_of(body);
    EXPECT_TRUE(agree(evaluate(*model, point), evaluate(*model_of(body, "", reference), point)));
    EXPECT_FALSE(std::isfinite(model->workspace()->log_density(std::vector{0.0, 100.0})));
  }
}

}  // namespace
}  // namespace mixwell::testing
