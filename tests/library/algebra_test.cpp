#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <sstream>

#include "base/text.hpp"
#include "library/gradient_check.hpp"
#include "library/harness.hpp"

namespace mixwell::testing {
namespace {

using ::testing::IsSubstring;

const std::vector<double> point{0.3, -0.2};

std::string reference_file(const std::string& name) {
  return base::read_file(MIXWELL_SOURCE_DIR "/tests/library/reference/" + name);
}

std::unique_ptr<StanModel> compile_digest(const std::string& expression, Backend backend) {
  static const std::string inputs = reference_file("algebra_inputs.stan");
  return compile_text(
      fmt::format(
          "functions {{ {} }} parameters {{ vector[2] x; }} model {{ target += digest({}); }}",
          inputs, expression),
      backend);
}

// Checks every `stride`-th line of the table.
void check_table(Backend backend, int stride) {
  std::istringstream table(reference_file("algebra.txt"));
  int cases = 0;
  for (std::string line; std::getline(table, line);) {
    if (line.starts_with('#') || cases++ % stride != 0) continue;
    const double expected = std::stod(line);
    const std::string expression = line.substr(line.find(' ') + 1);
    SCOPED_TRACE(expression);
    try {
      const auto model = compile_digest(expression, backend);
      EXPECT_NEAR(evaluate(*model, point).value, expected, 1e-11 * (1 + std::abs(expected)));
      expect_gradient_matches_differences(*model, point, 1e-7);
    } catch (const std::exception& error) {
      ADD_FAILURE() << error.what();
    }
  }
  EXPECT_GT(cases, 300);
}

TEST(Algebra, AgreesWithNumPyAndFiniteDifferences) { check_table(Backend::interpreter, 1); }

TEST(Algebra, AgreesInMachineCodeToo) { check_table(Backend::machine_code, 11); }

// Signs, phases and orders that mathematics leaves open, as CmdStan 2.39 prints them.
TEST(Algebra, FollowsTheConventionsOfCmdStan) {
  const std::pair<const char*, double> cases[] = {
      {"qr_Q(A(x,4,2))", 2.56732},
      {"svd_U(A(x,3,2))", 4.05041},
      {"svd_V(Z(x,3,2))", 3.70808},
      {"eigenvectors(A(x,4,4))", 4.47318},
      {"eigenvectors(Z(x,3,3))", 5.21563},
      {"eigenvalues(A(x,4,4))", 4.25832},
      {"eigenvectors_sym(S(x,5))", 6.28212},
      {"complex_schur_decompose_u(A(x,3,3))", 5.27193},
      {"linspaced_int_array(7, 1, 3)", 5.39238},
      {"linspaced_int_array(4, 1, 3)", 6.07203},
      {"dims(rep_array(1, 0, 3))", 1.1},
      {"sort_indices_desc({1, 2, 1, 2})", 4.42896},
      {"symmetrize_from_lower_tri(Z(x,3,3))", 5.13884},
      {"sum_to_zero_constrain(A(x,2,3))", 3.81583},
  };
  for (const auto& [expression, expected] : cases) {
    EXPECT_NEAR(evaluate(*compile_digest(expression, Backend::interpreter), point).value, expected,
                1e-5)
        << expression;
  }
}

TEST(Algebra, TuplesHoldTheFactorsThatTheSingleFunctionsGive) {
  for (const char* difference : {
           "qr(A(x,3,2)).2 - qr_R(A(x,3,2))",
           "qr_thin(A(x,3,2)).1 - qr_thin_Q(A(x,3,2))",
           "svd(A(x,3,2)).3 - svd_V(A(x,3,2))",
           "eigendecompose_sym(S(x,3)).2 - eigenvalues_sym(S(x,3))",
           "abs(eigendecompose(A(x,3,3)).2 - eigenvalues(A(x,3,3)))",
           "abs(complex_schur_decompose(A(x,3,3)).2 - complex_schur_decompose_t(A(x,3,3)))",
           "csr_extract(A(x,3,2)).1 - to_vector(A(x,3,2)')",
       }) {
    const auto model =
        compile_digest(fmt::format("sum(abs({}))", difference), Backend::interpreter);
    EXPECT_NEAR(evaluate(*model, point).value, 0, 1e-13) << difference;
  }
}

TEST(Algebra, NamedOperatorsAgreeWithTheirSymbols) {
  EXPECT_EQ(evaluate("logical_and(2, 0) + 10 * logical_or(0, 3) + 100 * logical_and(1, 5)").value,
            110);
  EXPECT_EQ(evaluate("elt_multiply(2, 3) + elt_divide(7, 2) + plus(10)").value, 19);
  EXPECT_DOUBLE_EQ(
      evaluate("mdivide_left([[4]], [2]')[1] + mdivide_right([6], transpose([[4]]))[1]").value, 2);
}

TEST(Algebra, BadArgumentsAreNamed) {
  const std::pair<const char*, const char*> cases[] = {
      {"dot_product([1, 2], [1, 2, 3])", "(2) must equal that of the second (3)"},
      {"sum([[1, 2]] * [[1, 2]])", "the columns on the left (2)"},
      {"sum(head([1, 2], 3))", "3"},
      {"sum(rep_vector(1, -2))", "the size is -2"},
      {"mean(zeros_vector(0))", "must not be empty"},
      {"sum(to_matrix([1, 2, 3], 2, 2))", "the number of elements (3)"},
      {"sum(append_col([1, 2]', [1]'))", "the rows of the first argument (2)"},
      {"determinant([[1, 2]])", "must be square"},
      {"sum(cholesky_decompose([[1, 2], [2, 1]]))", "not positive definite"},
      {"sum(cholesky_decompose([[1, 1], [1, 1]]))", "not positive definite"},
      {"sum(cholesky_decompose([[0, 0], [0, 1]]))", "not positive definite"},
      {"sum(cholesky_decompose([[2, 1], [0, 2]]))", "not symmetric"},
      {"sum(cholesky_decompose(diag_matrix([1, 1, -1, 1, 1]')))", "not positive definite"},
      {"sum(cholesky_decompose(diag_matrix([1, 0, 1, 1, 1, 1]')))", "not positive definite"},
      {"sum(cholesky_decompose(diag_matrix(append_row(-1, ones_vector(20)))))",
       "not positive definite"},
      {"sum(cholesky_decompose(rep_matrix(linspaced_vector(6, 1, 2), 6)))", "not symmetric"},
      {"sum(sort_asc([1, not_a_number()]))", "element 2 is not a number"},
      {"quantile([1, 2], 1.5)", "between 0 and 1"},
      {"sum(gp_exp_quad_cov({1, 2}, 1, -1))", "the length scale is -1"},
      {"sum(csr_matrix_times_vector(1, 2, [1]', {3}, {1, 2}, [1, 2]'))", "3"},
  };
  for (const auto& [expression, message] : cases) {
    EXPECT_PRED_FORMAT2(IsSubstring, message, failure_of(expression)) << expression;
  }
}

}  // namespace
}  // namespace mixwell::testing
