// Cholesky factors, linear systems, inverses and determinants.

// Below this size, unrolled loops beat the call of a kernel.
@private int is_tiny_system(int n) { return n <= 4; }

// `asymmetry` is the largest |A[i, j] - A[j, i]|. If A is not positive definite, L ends in NaN.
@private void cholesky_kernel(matrix A, matrix L, real asymmetry);
// L X = B and L' X = B, reading the lower triangle alone.
@private void lower_solve_kernel(matrix L, matrix B, matrix X);
@private void transposed_lower_solve_kernel(matrix L, matrix B, matrix X);
// The factors are outputs so that the derivative can use them.
@private void solve_kernel(matrix A, matrix B, matrix X, matrix factors, vector pivots);
@private void determinant_kernel(matrix A, real value, real log_magnitude, matrix factors,
    vector pivots);

@private real constraint_tolerance() { return 1e-8; }

@private void require_symmetric(string name, matrix A) {
  insist_square(A);
  for (j in 1:cols(A)) {
    for (i in j + 1:rows(A)) {
      require(abs(A[i, j] - A[j, i]) <= constraint_tolerance(), name, " is not symmetric: [", i,
      ", ",
              j, "] is ", A[i, j], ", but [", j, ", ", i, "] is ", A[j, i]);
    }
  }
}

// The Cholesky factor of A, which is called `name` in messages.
@private matrix cholesky_of(string name, matrix A) {
  insist_square(A);
  int n = rows(A);
  matrix[n, n] L;
  if (is_tiny_system(n)) {
    auto S = A;
    require_symmetric(name, S);
    for (j in 1:n) {
      for (i in 1:j - 1) L[i, j] = 0;
      for (i in j:n) {
        real rest = S[i, j];
        for (k in 1:j - 1) rest -= L[i, k] * L[j, k];
        L[i, j] = i == j ? sqrt(rest) : rest / L[j, j];
      }
    }
  } else {
    real asymmetry;
    cholesky_kernel(A, L, asymmetry);
    require(asymmetry <= constraint_tolerance(), name,
            " is not symmetric: it differs from its transpose by ", asymmetry);
  }
  if (n > 0) require(L[n, n] > 0, name, " is not positive definite");
  return L;
}

matrix cholesky_decompose(matrix A) { return cholesky_of("the matrix", A); }

@private void insist_system(matrix A, matrix B) {
  insist_square(A);
  insist_equal("the size of the system", rows(A), "that of its right-hand side", rows(B));
}

matrix mdivide_left_tri_low(matrix L, matrix B) {
  insist_system(L, B);
  matrix[rows(B), cols(B)] X;
  if (is_tiny_system(rows(L))) {
    auto T = L;
    for (j in 1:cols(B)) {
      for (i in 1:rows(B)) {
        real rest = B[i, j];
        for (k in 1:i - 1) rest -= T[i, k] * X[k, j];
        X[i, j] = rest * (1 / T[i, i]);
      }
    }
  } else {
    lower_solve_kernel(L, B, X);
  }
  return X;
}

// inverse(L') * B.
@private matrix transposed_lower_solve(matrix L, matrix B) {
  insist_system(L, B);
  matrix[rows(B), cols(B)] X;
  transposed_lower_solve_kernel(L, B, X);
  return X;
}

matrix mdivide_left_spd(matrix A, matrix B) {
  auto L = cholesky_decompose(A);
  return transposed_lower_solve(L, mdivide_left_tri_low(L, B));
}

matrix mdivide_left(matrix A, matrix B) {
  insist_system(A, B);
  matrix[rows(B), cols(B)] X;
  matrix[rows(A), rows(A)] factors;
  vector[rows(A)] pivots;
  solve_kernel(A, B, X, factors, pivots);
  return X;
}

vector mdivide_left_tri_low(matrix L, vector b) {
  return mdivide_left_tri_low(L, to_matrix(b))[:, 1];
}
vector mdivide_left_spd(matrix A, vector b) { return mdivide_left_spd(A, to_matrix(b))[:, 1]; }
vector mdivide_left(matrix A, vector b) { return mdivide_left(A, to_matrix(b))[:, 1]; }

matrix mdivide_right_tri_low(matrix B, matrix L) { return transposed_lower_solve(L, B')'; }
row_vector mdivide_right_tri_low(row_vector b, matrix L) {
  return mdivide_right_tri_low(to_matrix(b), L)[1];
}
matrix mdivide_right_spd(matrix B, matrix A) { return mdivide_left_spd(A, B')'; }
row_vector mdivide_right_spd(row_vector b, matrix A) { return mdivide_left_spd(A, b')'; }
matrix mdivide_right(matrix B, matrix A) { return mdivide_left(A', B')'; }
row_vector mdivide_right(row_vector b, matrix A) { return mdivide_left(A', b')'; }

matrix inverse(matrix A) { return mdivide_left(A, identity_matrix(rows(A))); }
matrix chol2inv(matrix L) {
  auto T = L;
  require_lower_triangular("the matrix", T);
  return crossprod(mdivide_left_tri_low(T, identity_matrix(rows(T))));
}
matrix inverse_spd(matrix A) {
  return crossprod(mdivide_left_tri_low(cholesky_decompose(A), identity_matrix(rows(A))));
}

// The determinant, and the log of its magnitude.
@private tuple(real, real) determinants(matrix A) {
  insist_square(A);
  real value;
  real log_magnitude;
  matrix[rows(A), rows(A)] factors;
  vector[rows(A)] pivots;
  determinant_kernel(A, value, log_magnitude, factors, pivots);
  return (value, log_magnitude);
}
real determinant(matrix A) { return determinants(A).1; }
real log_determinant(matrix A) { return determinants(A).2; }
real log_determinant_spd(matrix A) { return 2 * sum(log(diagonal(cholesky_decompose(A)))); }
