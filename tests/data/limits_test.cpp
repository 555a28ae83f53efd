#include <fmt/format.h>

#include <regex>
#include <thread>

#include "core/support.hpp"
#include "mixwell/interrupt.hpp"
#include "mixwell/stan.hpp"

namespace mixwell::testing {
namespace {

std::string with_model(const std::string& body, const std::string& functions = "") {
  return fmt::format("functions {{ {} }} parameters {{ real x; }} model {{ x ~ std_normal(); {} }}",
                     functions, body);
}

// {0} in the pattern counts from 0, and {1} from 1.
std::string repeated(int count, std::string_view pattern) {
  std::string text;
  for (int i = 0; i < count; ++i) text += fmt::format(fmt::runtime(pattern), i, i + 1);
  return text;
}

double gradient_of(const std::string& program, const CompileOptions& options = {}) {
  const std::array point{0.5};
  std::array gradient{0.0};
  compile({.text = program}, {}, options)->workspace()->log_density_gradient(point, gradient);
  return gradient[0];
}

std::string refusal_of(const std::string& program, const CompileOptions& options = {}) {
  return message_of<std::exception>([&] { gradient_of(program, options); });
}

TEST(Limits, RefusesProgramsThatAreTooLarge) {
  const std::string first = "real f0(real y) { return y; }";
  const auto chain = [&](int count, const std::string& body) {
    return with_model(fmt::format("target += f{}(x);", count),
                      first + repeated(count, "real f{1}(real y) {{ return " + body + "; }}"));
  };
  EXPECT_EQ(gradient_of(chain(100, "f{0}(y) + y")), 100.5);
  EXPECT_TRUE(mentions(refusal_of(chain(600, "f{0}(y)")), "deep"));
  EXPECT_TRUE(mentions(refusal_of(chain(5001, "y")), "may have 5000 functions"));
  EXPECT_TRUE(mentions(refusal_of(chain(40, "f{0}(f{0}(y))")), "too large once"));
  EXPECT_TRUE(
      mentions(refusal_of(chain(40, "f{0}(y)" + repeated(900, " + y"))), "nests too deeply"));
  EXPECT_TRUE(mentions(
      refusal_of(with_model(
          "for (i in 1:3) {" +
          repeated(2000, "real y{0} = x; if (y{0} > {0}) {{ if (x < 9) continue; }}") + "}")),
      "loops and branches"));
  std::string huge;
  huge.resize(10'000'001, ' ');
  EXPECT_TRUE(mentions(refusal_of(huge), "10 MB"));
}

TEST(Limits, RunawayRecursionIsAnError) {
  const std::string endless = "real f(real y) { return f(y + 1); }";
  EXPECT_TRUE(mentions(refusal_of(with_model("target += f(x);", endless)), "called itself"));
  EXPECT_TRUE(
      mentions(refusal_of("functions {" + endless + "} transformed data { real z = f(1); }"),
               "called itself"));
}

TEST(Limits, RefusesWhatNoMemoryCouldHold) {
  const std::string vast = repeated(40, "vector[2000000000] v{0};");
  EXPECT_TRUE(mentions(refusal_of("parameters {" + vast + "}"), "GB of memory"));
  EXPECT_TRUE(mentions(refusal_of("parameters { matrix[65536, 65536] m; }"), "the limit is"));
  EXPECT_EQ(compile({.text = "parameters { array[2000000000, 2000000000, 2000000000, 0] real e; }"})
                ->dimension(),
            0);
}

// `n` is not known until the program runs.
TEST(Limits, NeverLeavesABuffer) {
  const std::string stored =
      "array[,,] real stored(array[,,] real a) { if (a[1, 1, 1] > 0) return a; return exp(a); }";
  const std::tuple<int, const char*, const char*> cases[] = {
      {4194304, "sum(stored(rep_array(x, n, n, n / 4))[5, 5])", "memory|bad_alloc"},
      {0, "sum(stored(rep_array(x, 4194304, 4194304, 1048576))[5, 5])", "memory|bad_alloc"},
      {2147483647, "determinant(rep_matrix(x, n, n))", "memory|bad_alloc|the limit is"},
      {-3, "sum(rep_vector(x, n))", "negative"},
      {-1, "sum(to_matrix([x, x], n, 2 * n))", "negative"},
      {-1, "sum(block([[x, x], [x, x]], 2, 2, n, n))", "negative"},
      {2147483647, "sum(segment([x, x], n, n))", "overflows"},
      {3, "sum(tail([x, x], n))", "out of range"},
      {-2147483647, "sum([x, x][n:2147483647])", "out of range"},
      {900000, "sum([x, x][{1, n}])", "out of range"},
      {1, "{rep_vector(x, 2), rep_vector(x, n)}[2, 2]", "has size 1"},
      {900000, "sum(csr_to_dense_matrix(2, 2, [x, x]', {1, n}, {1, 2, 3}))", "out of range"},
  };
  for (const auto& [n, term, messages] : cases) {
    for (const bool interpret : {false, true}) {
      const std::string body = fmt::format("int n = x > 9 ? 2 : {}; target += {};", n, term);
      const std::string refusal = refusal_of(with_model(body, stored), {.interpret = interpret});
      EXPECT_TRUE(std::regex_search(refusal, std::regex(messages))) << term << ": " << refusal;
    }
  }
}

const std::string endless_loop = "real a = 0; while (a < 2) a = sin(a + 1);";
const std::string nested_loops =
    "real a = 0; for (i in 1:2000000000) for (j in 1:2000000000) a = sin(a + 1);";

std::function<bool()> stop_after(int calls) {
  return [calls]() mutable { return --calls > 0; };
}

TEST(Interruption, StopsEndlessLoops) {
  const std::string branching =
      "real f(int n, real y) { return n == 0 ? y : f(n - 1, y) + f(n - 1, y + n); }";
  const std::string slope =
      "vector f(real t, vector y) { real a = t; while (a < 9) a = sin(a + 1); return a * y; }";
  for (const std::string& program :
       {"transformed data {" + endless_loop + "}", "transformed data {" + nested_loops + "}",
        with_model(endless_loop + "target += a * x;"),
        with_model("int k = x > 0; while (k < 7) k = (k + 1) % 5; target += k;"),
        with_model("target += f(200, x);", branching),
        with_model("target += ode_rk45(f, [x]', 0, {1.0})[1, 1];", slope)}) {
    EXPECT_THROW(watch([&] { gradient_of(program); }, stop_after(3)), Stopped) << program;
  }
}

TEST(Interruption, ProgressCallbackStopsEveryBlock) {
  const std::string from_x = "real a = x; while (a < 9) a = sin(a + 1);";
  for (const std::string& program :
       {with_model(endless_loop + "target += a * x;"), with_model(from_x + "target += a;"),
        with_model("") + "generated quantities {" + endless_loop + "}",
        with_model("") + "generated quantities {" + from_x + "}"}) {
    for (const Method method : {Method::nuts, Method::inverse_cdf}) {
      SampleOptions options{.method = method, .chains = 2, .threads = 2, .seed = 1};
      options.on_progress = [goes_on = stop_after(3)](const Progress&) { return goes_on(); };
      EXPECT_EQ(sample(*compile({.text = program}), options).ending, Ending::interrupted)
          << program;
    }
  }
}

TEST(Interruption, LeavesOtherThreadsAlone) {
  std::stop_source source;
  source.request_stop();
  const StopScope stopped(source.get_token());
  EXPECT_THROW(check_stop(), Stopped);
  double gradient = 0;
  std::jthread([&] {
    gradient = gradient_of(with_model("int k = x > 0; while (k < 7) k += 1; target += k * x;"));
  }).join();
  EXPECT_EQ(gradient, 6.5);
}

}  // namespace
}  // namespace mixwell::testing
