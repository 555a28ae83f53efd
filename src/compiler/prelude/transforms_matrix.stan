// Covariance and correlation matrices, and their Cholesky factors.

@private int triangle_size(int n) { return (n * (n + 1)) %/% 2; }

@private void insist_free_size(vector y, int n) {
  insist_equal("the number of unconstrained values", size(y), "the number that the matrix needs",
      n);
}

@private void require_lower_triangular(string name, matrix L) {
  for (j in 2:cols(L)) {
    for (i in 1:min(j - 1, rows(L))) {
      require(L[i, j] == 0, name, " must be lower triangular, but [", i, ", ", j, "] is ", L[i, j]);
    }
  }
}

// Where [i, j] comes in the lower triangle of a matrix of n columns, read row by row.
@private int place_by_rows(int i, int j, int n) {
  return triangle_size(min(i - 1, n)) + max(i - 1 - n, 0) * n + j;
}

matrix cholesky_factor_cov_constrain(vector y, int m, int n) {
  insist(m >= n, "a Cholesky factor of ", m, " rows cannot have ", n, " columns");
  insist_free_size(y, triangle_size(n) + (m - n) * n);
  matrix[m, n] L = rep_matrix(0.0, m, n);
  for (i in 1:m) {
    for (j in 1:min(i - 1, n)) L[i, j] = y[place_by_rows(i, j, n)];
  }
  for (i in 1:n) L[i, i] = exp(y[triangle_size(i)]);
  return L;
}
matrix cholesky_factor_cov_jacobian(vector y, int m, int n) {
  auto L = cholesky_factor_cov_constrain(y, m, n);
  jacobian += sum(build vector[n](i: y[triangle_size(i)]));
  return L;
}
vector cholesky_factor_cov_unconstrain(matrix L) {
  check_cholesky_factor_cov("the matrix", L);
  int n = cols(L);
  vector[triangle_size(n) + (rows(L) - n) * n] y;
  for (i in 1:rows(L)) {
    for (j in 1:min(i, n)) y[place_by_rows(i, j, n)] = i == j ? log(L[i, j]) : L[i, j];
  }
  return y;
}
@private void check_cholesky_factor_cov(string name, matrix L) {
  require(rows(L) >= cols(L), name, " is ", rows(L), " x ", cols(L),
      ", but must not be wider than tall");
  require_lower_triangular(name, L);
  for (i in 1:cols(L)) {
    require(L[i, i] > 0, name, " must have a positive diagonal, but [", i, ", ", i, "] is ",
        L[i, i]);
  }
}

matrix cov_matrix_constrain(vector y, int n) {
  return tcrossprod(cholesky_factor_cov_constrain(y, n, n));
}
matrix cov_matrix_jacobian(vector y, int n) {
  auto S = cov_matrix_constrain(y, n);
  jacobian += n * log(2) + sum(build vector[n](i: (n - i + 2) * y[triangle_size(i)]));
  return S;
}
vector cov_matrix_unconstrain(matrix S) {
  return cholesky_factor_cov_unconstrain(cholesky_decompose(S));
}
@private void check_cov_matrix(string name, matrix S) { auto L = cholesky_of(name, S); }

// Correlations come from partial correlations tanh(y) (Lewandowski, Kurowicka and Joe 2009). Each
// leaves sqrt(1 - tanh(y)^2) of its row's length, which is computed without that cancellation.
@private @elementwise real sech(real y) {
  real small = exp(-abs(y));
  real value = 2 * small / (1 + square(small));
  return with_partials(value, y, -value * tanh(y));
}

// Where [i, j] comes among the elements below the diagonal.
@private int place_below_diagonal(int i, int j, int n, int by_rows) {
  return by_rows ? triangle_size(i - 2) + j : (j - 1) * n - triangle_size(j) + i;
}

@private matrix correlation_factor(vector y, int n, int by_rows) {
  insist_free_size(y, triangle_size(n - 1));
  auto partial = tanh(y);
  auto shrink = sech(y);
  matrix[n, n] L = rep_matrix(0.0, n, n);
  for (i in 1:n) {
    real length = 1;
    for (j in 1:i - 1) {
      int k = place_below_diagonal(i, j, n, by_rows);
      L[i, j] = partial[k] * length;
      length *= shrink[k];
    }
    L[i, i] = length;
  }
  return L;
}

@private vector correlation_coordinates(matrix L, int by_rows) {
  int n = rows(L);
  vector[triangle_size(n - 1)] y;
  for (i in 2:n) {
    for (j in 1:i - 1) {
      y[place_below_diagonal(i, j, n, by_rows)] = asinh(L[i, j] / norm2(L[i, j + 1:i]));
    }
  }
  return y;
}

// The log Jacobian is a weighted sum of log(sech(y)), with weights that depend on n alone.
@private real correlation_log_jacobian(vector y, int n, int of_factor) {
  vector[size(y)] weights;
  for (i in 2:n) {
    for (j in 1:i - 1) {
      weights[place_below_diagonal(i, j, n, of_factor)] = (of_factor ? i : n) - j + 1;
    }
  }
  return dot_product(weights, log(sech(y)));
}

matrix cholesky_factor_corr_constrain(vector y, int n) { return correlation_factor(y, n, 1); }
matrix cholesky_factor_corr_jacobian(vector y, int n) {
  auto L = cholesky_factor_corr_constrain(y, n);
  jacobian += correlation_log_jacobian(y, n, 1);
  return L;
}
vector cholesky_factor_corr_unconstrain(matrix L) {
  check_cholesky_factor_corr("the matrix", L);
  return correlation_coordinates(L, 1);
}
@private void check_cholesky_factor_corr(string name, matrix L) {
  insist_square(L);
  check_cholesky_factor_cov(name, L);
  for (i in 1:rows(L)) {
    real total = dot_self(L[i]);
    require(abs(total - 1) <= constraint_tolerance(), "row ", i, " of ", name,
            " must be a unit vector, but its squares sum to ", total);
  }
}

matrix corr_matrix_constrain(vector y, int n) { return tcrossprod(correlation_factor(y, n, 0)); }
matrix corr_matrix_jacobian(vector y, int n) {
  auto R = corr_matrix_constrain(y, n);
  jacobian += correlation_log_jacobian(y, n, 0);
  return R;
}
vector corr_matrix_unconstrain(matrix R) {
  check_corr_matrix("the matrix", R);
  auto L = cholesky_decompose(R);
  return correlation_coordinates(L, 0);
}
@private void check_corr_matrix(string name, matrix R) {
  insist_square(R);
  for (i in 1:rows(R)) {
    require(abs(R[i, i] - 1) <= constraint_tolerance(), name,
            " must have a unit diagonal, but [", i, ", ", i, "] is ", R[i, i]);
  }
  check_cov_matrix(name, R);
}
