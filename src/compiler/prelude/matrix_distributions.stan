// Distributions over correlation and covariance matrices.

// The log of the integral of det(R)^(eta - 1) over K by K correlation matrices
// (Lewandowski, Kurowicka and Joe, 2009).
@private real lkj_log_volume(int K, real eta) {
  require_positive("the shape", eta);
  real total = 0;
  for (k in 1:(K - 1)) total += 0.5 * k * log_pi() - lgamma_step(eta + 0.5 * (K - 1 - k), 0.5 * k);
  return total;
}

@private void require_square_factor(string name, matrix L) {
  insist_square(L);
  require_lower_triangular(name, L);
}

@support(cholesky_factor_corr) @draw_takes_size real lkj_corr_cholesky_lpdf(matrix L, real eta) {
  auto factor = L;
  require_square_factor("the variate", factor);
  int K = rows(factor);
  real total = -lkj_log_volume(K, eta);
  for (k in 2:K) total += (K - k + 2 * (eta - 1)) * log(factor[k, k]);
  return total;
}

@support(corr_matrix) @draw_takes_size real lkj_corr_lpdf(matrix R, real eta) {
  auto correlation = R;
  auto factor = cholesky_decompose(correlation);
  for (k in 1:rows(factor)) {
    require(abs(correlation[k, k] - 1) <= 1e-8, "the variate has ", correlation[k, k],
            " on its diagonal, where a correlation matrix has 1");
  }
  return 2 * (eta - 1) * log_diagonal_product(factor) - lkj_log_volume(rows(factor), eta);
}

// Each column holds independent partial correlations, which are stretched beta draws.
matrix lkj_corr_cholesky_rng(int K, real eta) {
  require(K > 0, "the size is ", K, ", but must be positive");
  require_positive("the shape", eta);
  matrix[K, K] L = rep_matrix(0, K, K);
  for (i in 1:K) {
    real remaining = 1;
    for (j in 1:(i - 1)) {
      real shape = eta + 0.5 * (K - 1 - j);
      real angle = 0.5 * logit_beta_rng(shape, shape);
      L[i, j] = remaining * tanh(angle);
      remaining /= cosh(angle);
    }
    L[i, i] = remaining;
  }
  return L;
}
matrix lkj_corr_rng(int K, real eta) {
  auto R = multiply_lower_tri_self_transpose(lkj_corr_cholesky_rng(K, eta));
  for (k in 1:K) R[k, k] = 1;
  return R;
}

real lkj_cov_lpdf(matrix Sigma, vector mu, vector sigma, real eta) {
  auto covariance = Sigma;
  auto scales = sqrt(diagonal(covariance));
  return lognormal_lpdf(scales | mu, sigma)
         + lkj_corr_lpdf(quad_form_diag(covariance, inv(scales)) | eta);
}

@private void require_wishart_freedom(real nu, int K) {
  require(nu > K - 1 && !is_inf(nu), "the degrees of freedom are ", nu,
          ", but must be finite and above ", K - 1);
}

// What the Wishart and its inverse share: they swap the factors of the variate and the scale.
@private real wishart_kernel(matrix top, matrix bottom, real nu) {
  int K = rows(top);
  insist(K == rows(bottom), "the variate and the scale must have the same size");
  require_wishart_freedom(nu, K);
  return nu * (log_diagonal_product(top) - log_diagonal_product(bottom) - 0.5 * K * log2())
         - 0.5 * sum_of_squared_entries(mdivide_left_tri_low(bottom, top)) - lmgamma(K, 0.5 * nu);
}

@support(cov_matrix) real wishart_lpdf(matrix W, real nu, matrix Sigma) {
  auto L_W = cholesky_decompose(W);
  auto L_S = cholesky_decompose(Sigma);
  return wishart_kernel(L_W, L_S, nu) - (rows(W) + 1) * log_diagonal_product(L_W);
}
@support(cov_matrix) real inv_wishart_lpdf(matrix W, real nu, matrix Sigma) {
  auto L_W = cholesky_decompose(W);
  auto L_S = cholesky_decompose(Sigma);
  return wishart_kernel(L_S, L_W, nu) - (rows(W) + 1) * log_diagonal_product(L_W);
}

// The Jacobian of L * L', less (K + 1) / 2 times that product's log determinant.
@private real wishart_factor_terms(matrix L_W, matrix L_S) {
  require_square_factor("the variate", L_W);
  require_square_factor("the scale", L_S);
  return sum(build vector[rows(L_W)](k: log2() - k * log(L_W[k, k])));
}

@support(cholesky_factor_cov) real wishart_cholesky_lpdf(matrix L_W, real nu, matrix L_S) {
  auto variate = L_W;
  auto scale = L_S;
  return wishart_factor_terms(variate, scale) + wishart_kernel(variate, scale, nu);
}
@support(cholesky_factor_cov) real inv_wishart_cholesky_lpdf(matrix L_W, real nu, matrix L_S) {
  auto variate = L_W;
  auto scale = L_S;
  return wishart_factor_terms(variate, scale) + wishart_kernel(scale, variate, nu);
}

// Bartlett's lower triangle A. A * A' is a standard Wishart draw or, if `reversed`, A' * A is.
@private matrix bartlett_rng(real nu, matrix L_S, int reversed) {
  int K = rows(L_S);
  require_square_factor("the scale", L_S);
  require_wishart_freedom(nu, K);
  matrix[K, K] A = rep_matrix(0, K, K);
  for (j in 1:K) {
    require_positive("a diagonal element of the scale", L_S[j, j]);
    A[j, j] = sqrt2() * exp(0.5 * log_gamma_rng(0.5 * (nu - (reversed ? K - j : j - 1))));
    for (i in (j + 1):K) A[i, j] = unit_normal_rng();
  }
  return A;
}

matrix wishart_cholesky_rng(real nu, matrix L_S) {
  auto scale = L_S;
  auto A = bartlett_rng(nu, scale, 0);
  return scale * A;
}
matrix inv_wishart_cholesky_rng(real nu, matrix L_S) {
  auto scale = L_S;
  auto A = bartlett_rng(nu, scale, 1);
  return mdivide_right_tri_low(scale, A);
}
matrix wishart_rng(real nu, matrix Sigma) {
  return multiply_lower_tri_self_transpose(wishart_cholesky_rng(nu, cholesky_decompose(Sigma)));
}
matrix inv_wishart_rng(real nu, matrix Sigma) {
  return multiply_lower_tri_self_transpose(inv_wishart_cholesky_rng(nu, cholesky_decompose(Sigma)));
}
