// Transforms of an array apply to each of its elements.

<T> auto ordered_constrain(array[] T y) {
  return evaluated(build array[size(y)](i: ordered_constrain(y[i])));
}
<T> auto ordered_jacobian(array[] T y) {
  return evaluated(build array[size(y)](i: ordered_jacobian(y[i])));
}
<T> auto ordered_unconstrain(array[] T x) {
  return evaluated(build array[size(x)](i: ordered_unconstrain(x[i])));
}

<T> auto positive_ordered_constrain(array[] T y) {
  return evaluated(build array[size(y)](i: positive_ordered_constrain(y[i])));
}
<T> auto positive_ordered_jacobian(array[] T y) {
  return evaluated(build array[size(y)](i: positive_ordered_jacobian(y[i])));
}
<T> auto positive_ordered_unconstrain(array[] T x) {
  return evaluated(build array[size(x)](i: positive_ordered_unconstrain(x[i])));
}

<T> auto unit_vector_constrain(array[] T y) {
  return evaluated(build array[size(y)](i: unit_vector_constrain(y[i])));
}
<T> auto unit_vector_jacobian(array[] T y) {
  return evaluated(build array[size(y)](i: unit_vector_jacobian(y[i])));
}
<T> auto unit_vector_unconstrain(array[] T x) {
  return evaluated(build array[size(x)](i: unit_vector_unconstrain(x[i])));
}

<T> auto sum_to_zero_constrain(array[] T y) {
  return evaluated(build array[size(y)](i: sum_to_zero_constrain(y[i])));
}
<T> auto sum_to_zero_jacobian(array[] T y) {
  return evaluated(build array[size(y)](i: sum_to_zero_jacobian(y[i])));
}
<T> auto sum_to_zero_unconstrain(array[] T x) {
  return evaluated(build array[size(x)](i: sum_to_zero_unconstrain(x[i])));
}

<T> auto simplex_constrain(array[] T y) {
  return evaluated(build array[size(y)](i: simplex_constrain(y[i])));
}
<T> auto simplex_jacobian(array[] T y) {
  return evaluated(build array[size(y)](i: simplex_jacobian(y[i])));
}
<T> auto simplex_unconstrain(array[] T x) {
  return evaluated(build array[size(x)](i: simplex_unconstrain(x[i])));
}

<T> auto stochastic_column_constrain(array[] T y) {
  return evaluated(build array[size(y)](i: stochastic_column_constrain(y[i])));
}
<T> auto stochastic_column_jacobian(array[] T y) {
  return evaluated(build array[size(y)](i: stochastic_column_jacobian(y[i])));
}
<T> auto stochastic_column_unconstrain(array[] T x) {
  return evaluated(build array[size(x)](i: stochastic_column_unconstrain(x[i])));
}

<T> auto stochastic_row_constrain(array[] T y) {
  return evaluated(build array[size(y)](i: stochastic_row_constrain(y[i])));
}
<T> auto stochastic_row_jacobian(array[] T y) {
  return evaluated(build array[size(y)](i: stochastic_row_jacobian(y[i])));
}
<T> auto stochastic_row_unconstrain(array[] T x) {
  return evaluated(build array[size(x)](i: stochastic_row_unconstrain(x[i])));
}

<T> auto cov_matrix_constrain(array[] T y, int n) {
  return evaluated(build array[size(y)](i: cov_matrix_constrain(y[i], n)));
}
<T> auto cov_matrix_jacobian(array[] T y, int n) {
  return evaluated(build array[size(y)](i: cov_matrix_jacobian(y[i], n)));
}
<T> auto cov_matrix_unconstrain(array[] T x) {
  return evaluated(build array[size(x)](i: cov_matrix_unconstrain(x[i])));
}

<T> auto corr_matrix_constrain(array[] T y, int n) {
  return evaluated(build array[size(y)](i: corr_matrix_constrain(y[i], n)));
}
<T> auto corr_matrix_jacobian(array[] T y, int n) {
  return evaluated(build array[size(y)](i: corr_matrix_jacobian(y[i], n)));
}
<T> auto corr_matrix_unconstrain(array[] T x) {
  return evaluated(build array[size(x)](i: corr_matrix_unconstrain(x[i])));
}

<T> auto cholesky_factor_corr_constrain(array[] T y, int n) {
  return evaluated(build array[size(y)](i: cholesky_factor_corr_constrain(y[i], n)));
}
<T> auto cholesky_factor_corr_jacobian(array[] T y, int n) {
  return evaluated(build array[size(y)](i: cholesky_factor_corr_jacobian(y[i], n)));
}
<T> auto cholesky_factor_corr_unconstrain(array[] T x) {
  return evaluated(build array[size(x)](i: cholesky_factor_corr_unconstrain(x[i])));
}

<T> auto cholesky_factor_cov_constrain(array[] T y, int m, int n) {
  return evaluated(build array[size(y)](i: cholesky_factor_cov_constrain(y[i], m, n)));
}
<T> auto cholesky_factor_cov_jacobian(array[] T y, int m, int n) {
  return evaluated(build array[size(y)](i: cholesky_factor_cov_jacobian(y[i], m, n)));
}
<T> auto cholesky_factor_cov_unconstrain(array[] T x) {
  return evaluated(build array[size(x)](i: cholesky_factor_cov_unconstrain(x[i])));
}

// x, with each element computed exactly once.
@private <T> T evaluated(T x) {
  auto copy = x;
  return copy;
}
