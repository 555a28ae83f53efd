#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>

#include "compiler/lang/lexer.hpp"
#include "compiler/lang/walk.hpp"
#include "lang/support.hpp"

namespace mixwell::lang {
namespace {

// Calls in prefix form, so that a test can see how an expression was read.
std::string shown(const Expr& value) {
  if (const auto* whole = std::get_if<expr::Int>(&value.node)) return std::to_string(whole->value);
  if (const auto* name = std::get_if<expr::Name>(&value.node)) return name->variable->name;
  std::string operands;
  for_each_operand(value, [&](const Expr& operand) {
    operands += (operands.empty() ? "" : " ") + shown(operand);
  });
  if (std::holds_alternative<expr::Promote>(value.node)) return operands;
  const Function* function = function_of(value);
  return "(" + (function != nullptr ? function->name : "?") + " " + operands + ")";
}

Program printing(const std::string& value, const std::string& functions = "") {
  return check_program("model.stan", "functions {" + functions + R"(}
      data {
        int i, j; real a, b, c; complex z; vector[2] v; row_vector[2] r; matrix[2, 2] M;
        array[2] int ns; array[2, 2] matrix[2, 2] Ms;
      }
      transformed data { print()" + value +
                                         "); }");
}

const Expr& printed(const Program& program) {
  return *std::get<stmt::Print>(program.transformed_data.body[0].node).parts[0];
}

std::map<std::string, const Function*> called_in(const Block& block) {
  std::map<std::string, const Function*> found;
  walk(
      block, [](const Stmt&) {},
      [&](const Expr& value) {
        if (const Function* function = function_of(value)) found[function->name] = function;
      });
  return found;
}

TEST(Checked, TheWholeGrammarIsAccepted) { EXPECT_EQ(error_of(fixture("tour.stan")), ""); }

TEST(Checked, OperatorsGroupAsInStan) {
  const std::map<std::string, std::string> cases{
      {"a - b - c", "(subtract (subtract a b) c)"},
      {"-a ^ b ^ -c", "(minus (pow a (pow b (minus c))))"},
      {"a + b * c", "(add a (multiply b c))"},
      {"v .* v / a", "(divide (elt_multiply v v) a)"},
      {"a * M \\ v", "(multiply a (mdivide_left M v))"},
      {"r / M'", "(mdivide_right r (transpose M))"},
      {"i * j %/% 2", "(multiply i (divide j 2))"},
      {"a < b == !i", "(logical_eq (logical_lt a b) (logical_negation i))"},
      {"i || j && a < b", "(? i 1 (? j (logical_lt a b) 0))"},
      {"a < b && j", "(? (logical_lt a b) (logical_neq j 0) 0)"},
      {"i ? a : j ? b : c", "(? i a (? j b c))"}};
  for (const auto& [text, expected] : cases) EXPECT_EQ(shown(printed(printing(text))), expected);
}

TEST(Checked, ExpressionsHaveStansTypes) {
  const std::map<std::string, std::string> cases{{"i / j", "int"},
                                                 {"i ^ j", "real"},
                                                 {"i ? j : z", "complex"},
                                                 {"r * v", "real"},
                                                 {"v * r", "matrix"},
                                                 {"z * v", "complex_vector"},
                                                 {"[]", "row_vector"},
                                                 {"[r, [z, i]]", "complex_matrix"},
                                                 {"{(i, a), (a, i)}", "array[] tuple(real, real)"},
                                                 {"M[1]", "row_vector"},
                                                 {"M[ns, 1]", "vector"},
                                                 {"Ms[:, 1, 1, 1]", "array[] real"},
                                                 {"Ms[ns, :, 1]", "array[,] row_vector"},
                                                 {"exp(ns)", "array[] real"},
                                                 {"abs(ns)", "array[] int"},
                                                 {"pow(Ms, i)", "array[,] matrix"},
                                                 {"ldexp(v, ns)", "vector"},
                                                 {"poisson_rng(v)", "array[] int"},
                                                 {"normal_lpdf(ns | v, r)", "real"},
                                                 {"append_array(ns, {a})", "array[] real"}};
  for (const auto& [text, expected] : cases) {
    EXPECT_EQ(to_string(printed(printing(text)).type), expected) << text;
  }
}

TEST(Checked, BroadcastArgumentsKeepTheirShape) {
  const std::map<std::string, Broadcast> cases{{"normal_lpdf(ns | v, 1)", Broadcast::Sum},
                                               {"normal_cdf(ns | 0, 1)", Broadcast::Product},
                                               {"normal_rng(ns, 1)", Broadcast::Map}};
  for (const auto& [text, expected] : cases) {
    const Program program = printing(text);
    const auto& call = std::get<expr::Call>(printed(program).node);
    EXPECT_EQ(call.broadcast, expected);
    EXPECT_EQ(to_string(call.arguments[0]->type), "array[] real");
    EXPECT_EQ(to_string(call.function->parameters[0]->type), "real");
  }
  EXPECT_EQ(std::get<expr::Call>(printed(printing("exp(i)")).node).broadcast, Broadcast::None);
}

TEST(Checked, TheFewestPromotionsWin) {
  const std::string overloads = "int f(real x) { return 1; } vector f(complex x) { return [1]'; }";
  EXPECT_EQ(to_string(printed(printing("f(i)", overloads)).type), "int");
  EXPECT_EQ(to_string(printed(printing("f(z)", overloads)).type), "vector");
}

TEST(Checked, UsersAndThePreludeKeepTheirNamesApart) {
  const Program program = check_program("model.stan", R"(
      functions {
        real sum_all(vector x) { return 0; }
        int multiply(vector a, vector b) { return 0; }
      }
      model { target += [sum_all([1]'), multiply([1]', [1]')]'; })");
  const auto& outer =
      std::get<expr::Call>(std::get<stmt::Increment>(program.model[0].node).value->node);
  EXPECT_EQ(outer.function->name, "sum_all");
  EXPECT_TRUE(outer.function->span.file->is_prelude);
  EXPECT_FALSE(called_in(program.model).at("sum_all")->span.file->is_prelude);
  EXPECT_THROW(printing("v * v", "int multiply(vector a, vector b) { return 0; }"), InputError);
}

TEST(Checked, EffectsAndRecursionFollowCalls) {
  const Program program = printing("loud(1) + even(2) + strict(3) + std_normal_rng()", R"(
      int loud(int n) { return say(n); }
      int say(int n) { print(n); return n; }
      int even(int n) { return n == 0 || odd(n - 1); }
      int odd(int n) { return n != 0 && even(n - 1); }
      int strict(int n) { if (!even(n)) reject("odd"); return n; })");
  const auto functions = called_in(program.transformed_data.body);
  for (const auto& [name, function] : functions) {
    EXPECT_EQ(function->has_effects, name == "loud" || name == "std_normal_rng") << name;
    EXPECT_EQ(function->is_recursive, name == "even") << name;
  }
}

TEST(Checked, AnIndexWithEffectsIsEvaluatedOnce) {
  const Program program = check_program(
      "model.stan",
      "transformed data { vector[2] v; v[1 + bernoulli_rng(0.5)] += 1; real w = 1; }");
  int draws = 0;
  walk(
      program.transformed_data.body, [](const Stmt&) {},
      [&](const Expr& value) {
        const Function* function = function_of(value);
        draws += static_cast<int>(function != nullptr && function->name == "bernoulli_rng");
      });
  EXPECT_EQ(draws, 1);
  EXPECT_TRUE(program.transformed_data.variables[0].variable->is_assigned);
  EXPECT_FALSE(program.transformed_data.variables[1].variable->is_assigned);
}

TEST(Checked, ALoopOverTheSizeOfWhatItFillsStaysCounted) {
  const Program program = check_program(
      "model.stan", "model { array[2] vector[2] v; for (i in 1:size(v[1])) v[1, i] = i; }");
  EXPECT_TRUE(std::holds_alternative<stmt::For>(program.model[1].node));
}

TEST(Checked, AConstrainedParameterIsOneDeclaration) {
  const Program program =
      check_program("model.stan", "parameters { array[5] cholesky_factor_cov[4, 3] L; }");
  const Parameter& parameter = program.parameters[0];
  ASSERT_EQ(parameter.constrain.size(), 1U);
  EXPECT_EQ(shown(*std::get<stmt::Declare>(parameter.constrain[0].node).initial),
            "(cholesky_factor_cov_jacobian L 4 3)");
  EXPECT_EQ(to_string(parameter.free.variable->type), "array[] vector");
  EXPECT_FALSE(parameter.declared.variable->is_assigned);
}

TEST(Checked, LikelyMistakesGetWarnings) {
  EXPECT_TRUE(has(printing("i / 2").warnings.at(0), "drops the remainder"));
  EXPECT_TRUE(has(printing("0 < a < 1").warnings.at(0), "'&&'"));
  EXPECT_TRUE(printing("i %/% 2 + a / 2 + ((0 < a) < 1)").warnings.empty());
}

std::vector<std::string> words_of(const std::string& text) {
  const SourceFile file{"", text};
  std::vector<std::string> words;
  for (const Token& token : tokenise({&file, file.text})) words.emplace_back(token.text);
  return words;
}

// Anything but an InputError, or a crash, fails the test.
TEST(Mutation, EveryProgramIsAcceptedOrGetsALocatedError) {
  const std::vector<std::string> original = words_of(fixture("tour.stan"));
  std::mt19937 random(1);
  const auto below = [&](std::size_t limit) { return random() % limit; };
  int accepted = 0;
  constexpr int kTrials = 1000;
  for (int trial = 0; trial < kTrials; ++trial) {
    std::vector<std::string> words = original;
    std::string& word = words[below(words.size())];
    const std::string old = word;
    const bool is_word = !old.empty() && std::isalnum(old[0]) != 0;
    // A word for a word mostly parses, and so reaches the checker.
    do {
      word = original[below(original.size() - 1)];
    } while (trial % 2 == 0 && is_word != (std::isalnum(word[0]) != 0));
    if (trial % 10 == 1) word = "";
    if (trial % 10 == 3) word += " " + old;
    if (trial % 10 == 5) word = old + static_cast<char>(below(256));
    if (trial % 50 == 7) words.resize(below(words.size()));
    std::string text;
    for (const std::string& part : words) text += part + (part == ";" ? "\n" : " ");
    const std::string error = error_of(text);
    accepted += static_cast<int>(error.empty());
    ASSERT_TRUE(error.empty() || (error.starts_with("model.stan:") && has(error, "^"))) << error;
  }
  EXPECT_GT(accepted, kTrials / 100);
}

}  // namespace
}  // namespace mixwell::lang
