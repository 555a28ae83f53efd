// That each pass does its job, and the verifier refuses bad IR.

#include <fmt/core.h>

#include "compiler/evaluation.hpp"
#include "compiler/ir/builder.hpp"

namespace mixwell::testing {
namespace {

using namespace ir;

std::string gradient_ir(const std::string& body, std::vector<std::string> disabled = {},
                        int rows = 200) {
  constexpr const char* frame = R"(transformed data {{
    int N = {}; vector[N] x, y; array[N] int g;
    for (n in 1:N) {{ x[n] = sin(n); y[n] = cos(3 * n); g[n] = n * n % 7 % 4 + 1; }}
  }} parameters {{ real a, b; vector[4] e; vector[200] p; }} model {{ {} }})";
  const auto model = compile(
      {.text = fmt::format(fmt::runtime(frame), rows, body)}, {},
      {.disabled_passes = disabled, .print_after = {"finish"}, .interpret = true, .lanes = 8});
  ::testing::internal::CaptureStderr();
  model->prepare_gradient();
  return ::testing::internal::GetCapturedStderr();
}

int count_of(const std::string& text, const std::string& word) {
  int count = 0;
  for (auto at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) ++count;
  return count;
}

enum class Change : std::uint8_t { Fewer, More };
using enum Change;

struct Job {
  std::string pass;
  Change change;
  std::string word;  // of the printed IR
  std::string body;
};

void expect_done(const Job& job, std::vector<std::string> disabled) {
  const std::string with = gradient_ir(job.body, disabled);
  disabled.push_back(job.pass);
  const int gained = count_of(with, job.word) - count_of(gradient_ir(job.body, disabled), job.word);
  EXPECT_GT(job.change == More ? gained : -gained, 0) << job.pass << "\n" << with;
}

TEST(Passes, EachDoesItsJobAmongTheOthers) {
  const std::vector<Job> jobs{
      {"unroll", Fewer, "for", "real t = a; for (k in 1:3) t = sin(t); target += t;"},
      {"hoist_loops", Fewer, "for", "for (n in 1:N) target += sin(x[n] * sum(exp(p)));"},
      {"stage", Fewer, "tan", "for (n in 1:N) target += a * p[n] * tan(x[n]);"},
      {"fuse", Fewer, "alloc", "vector[N] mu = a + b * x; target += sum(sin(mu));"},
      {"split_sums", Fewer, "for", "for (n in 1:N) target += x[n] * exp(a);"},
      {"specialise_rows", Fewer, "if ",
       "for (n in 1:N) target += sin(g[n] > 1 ? exp(a * x[n]) : sin(b * y[n]));"},
      {"collapse_squares", Fewer, "for", "y ~ normal(a + b * x, 2);"},
      {"merge_rows", Fewer, " 200 {", "for (n in 1:N) target += sin(a * g[n] + b);"},
      {"merge_terms", Fewer, "table[200]",
       "for (n in 1:N) target += sin(a * x[n]) + lgamma(g[n] + b);"},
      {"tabulate_gathers", More, "store", "for (n in 1:N) target += sin(p[n] * exp(e[g[n]]));"},
      {"carry_lags", Fewer, "alloc.undefined 200",
       "vector[N] f; f[1] = a; for (n in 2:N) f[n] = b * f[n - 1] + x[n]; target += f[N];"},
      {"split_buffers", Fewer, " 400",
       "array[N, 2] real f; f[1] = {a, b}; "
       "for (n in 2:N) f[n] = {f[n - 1, 2] * b, f[n - 1, 1] + x[n]}; "
       "target += dot_product(f[:, 1], f[:, 2]);"},
      {"split_recurrences", More, "lanes",
       "real t = a; for (n in 1:N) { t = b * t + x[n]; target += exp(t); }"},
      {"defer_logs", Fewer, "log1p",
       "real t = a; for (n in 1:N) t = log_sum_exp(t + x[n], b); target += t;"},
      {"vectorise", More, "lanes", "g ~ poisson_log(a + b * x);"},
      {"expand_math", Fewer, "inv_logit", "for (n in 1:N) target += log1p_exp(a * x[n]);"},
      {"multiply_logs", More, "accumulate_log", "target += sum(log(2 + a * x));"},
  };
  for (const Job& job : jobs) expect_done(job, {});
}

// On so small a program, another pass would stand in for any of these.
TEST(Passes, EachDoesItsJobAlone) {
  const std::vector<Job> jobs{
      {"forward_stores", Fewer, "alloc", "real t = a; t *= b; target += t;"},
      {"privatise", Fewer, "push",
       "real t; for (n in 1:N) { t = sin(p[n]); target += square(t); }"},
      {"contract_buffers", Fewer, " 400",
       "array[N, 2] real f; "
       "for (n in 1:N) { f[n, 1] = sin(p[n]); f[n, 2] = a; target += f[n, 1] * f[n, 2]; }"},
      {"coalesce_loops", Fewer, "for",
       "for (i in 1:10) for (j in 1:20) target += sin(p[20 * (i - 1) + j]);"},
      {"drop_fills", Fewer, ".undefined",
       "vector[N] f; for (n in 1:N) f[n] = sin(p[n]); target += sum(f);"},
  };
  for (const Job& job : jobs) {
    std::vector<std::string> others = pass_names();
    std::erase(others, job.pass);
    expect_done(job, others);
  }
}

TEST(Passes, ANormalRegressionForgetsItsRows) {
  const std::string body = "y ~ normal(e[g] + b * x, exp(a));";
  const std::string large = gradient_ir(body, {}, 7007);
  EXPECT_EQ(count_of(large, "7007 {") + count_of(large, "[7007]"), 0) << large;
  EXPECT_EQ(count_of(large, "\n"), count_of(gradient_ir(body, {}, 707), "\n"));
}

std::string objection(const std::function<void(Builder&)>& write) {
  Builder out;
  write(out);
  try {
    verify(out.function(), "writing");
  } catch (const std::logic_error& error) {
    return error.what();
  }
  return "";
}

TEST(Verifier, RefusesEachKindOfBadUse) {
  EXPECT_EQ(objection([](Builder& out) { out.store(out.slot(Type::Real), out.real(1)); }), "");
  const auto mistyped = [](Builder& out) { out.store(out.slot(Type::Real), out.integer(1)); };
  EXPECT_EQ(count_of(objection(mistyped), "wrong type"), 1);
  const auto escaped = [](Builder& out) {
    const Id index = out.open(Op::For, out.integer(3));
    out.close();
    out.store(out.slot(Type::Int), index);
  };
  EXPECT_EQ(count_of(objection(escaped), "out of scope"), 1);
  const auto overwritten = [](Builder& out) {
    out.store(out.argument_of_size(0, 1, true), out.real(1));
  };
  EXPECT_EQ(count_of(objection(overwritten), "after writing: store"), 1);
}

}  // namespace
}  // namespace mixwell::testing
