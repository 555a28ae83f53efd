// Constraints on a whole vector, or on the rows and columns of a matrix.

vector positive_ordered_constrain(vector y) { return cumulative_sum(exp(y)); }
vector positive_ordered_jacobian(vector y) {
  jacobian += sum(y);
  return positive_ordered_constrain(y);
}
vector positive_ordered_unconstrain(vector x) {
  check_positive_ordered("the vector", x);
  return build vector[size(x)](i: log(i == 1 ? x[1] : x[i] - x[i - 1]));
}
@private void check_positive_ordered(string name, vector x) {
  if (size(x) > 0) require(x[1] >= 0, name, " must be positive, but element 1 is ", x[1]);
  check_ordered(name, x);
}

vector ordered_constrain(vector y) {
  vector[size(y)] x;
  if (size(y) > 0) x[1] = y[1];
  for (i in 2:size(y)) x[i] = x[i - 1] + exp(y[i]);
  return x;
}
vector ordered_jacobian(vector y) {
  jacobian += sum(y[2:size(y)]);
  return ordered_constrain(y);
}
vector ordered_unconstrain(vector x) {
  check_ordered("the vector", x);
  return build vector[size(x)](i: i == 1 ? x[1] : log(x[i] - x[i - 1]));
}
@private void check_ordered(string name, vector x) {
  for (i in 2:size(x)) {
    require(x[i] > x[i - 1], name, " must increase, but element ", i, " is ", x[i], " after ",
        x[i - 1]);
  }
}

vector unit_vector_constrain(vector y) {
  insist_not_empty(size(y));
  real length = sqrt(dot_self(y));
  require(length > 0 && length < positive_infinity(), "the length of the unconstrained vector is ",
          length, ", but must be positive and finite");
  return y / length;
}
// No Jacobian exists; this term makes the unused length proper.
vector unit_vector_jacobian(vector y) {
  jacobian += -0.5 * dot_self(y);
  return unit_vector_constrain(y);
}
vector unit_vector_unconstrain(vector x) {
  check_unit_vector("the vector", x);
  return x;
}
@private void check_unit_vector(string name, vector x) {
  real total = dot_self(x);
  require(abs(total - 1) <= constraint_tolerance(), name,
          " must be a unit vector, but its squares sum to ", total);
}

// Coordinates in Helmert's orthonormal basis, whose i-th vector is i ones and then -i, scaled.
@private real helmert_scale(real i) { return 1 / sqrt(i * (i + 1)); }

vector sum_to_zero_constrain(vector y) {
  int n = size(y);
  auto scales = build vector[n](i: helmert_scale(i));
  vector[n + 1] x;
  real later = 0;
  for (k in 1:n) {
    int i = n + 1 - k;
    real weight = y[i] * scales[i];
    x[i + 1] = later - i * weight;
    later += weight;
  }
  x[1] = later;
  return x;
}
@private vector helmert_coordinates(vector x) {
  insist_not_empty(size(x));
  auto v = x;
  auto sums = cumulative_sum(v);
  return build vector[size(v) - 1](i: (sums[i] - i * v[i + 1]) * helmert_scale(i));
}
vector sum_to_zero_unconstrain(vector x) {
  check_sum_to_zero("the vector", x);
  return helmert_coordinates(x);
}
@private void check_sum_to_zero(string name, vector x) {
  real total = sum(x);
  require(abs(total) <= constraint_tolerance(), name, " must sum to zero, but sums to ", total);
}

@private matrix centre_columns(matrix Y) {
  matrix[rows(Y) + 1, cols(Y)] X;
  for (j in 1:cols(Y)) X[:, j] = sum_to_zero_constrain(Y[:, j]);
  return X;
}
@private matrix helmert_columns(matrix X) {
  insist_not_empty(rows(X));
  matrix[rows(X) - 1, cols(X)] Y;
  for (j in 1:cols(X)) Y[:, j] = helmert_coordinates(X[:, j]);
  return Y;
}
// X with its rows and columns moved round, so that [1, 1] is what was [i + 1, j + 1].
@private matrix rotated(matrix X, int i, int j) {
  return build matrix[rows(X), cols(X)](r, c:
      X[(r + i - 1) % rows(X) + 1, (c + j - 1) % cols(X) + 1]);
}
// Stan's basis for a matrix puts last the element that its basis for a vector puts first.
matrix sum_to_zero_constrain(matrix Y) {
  return evaluated(rotated(centre_columns(centre_columns(Y')'), 1, 1));
}
matrix sum_to_zero_unconstrain(matrix X) {
  check_sum_to_zero("the matrix", X);
  return helmert_columns(helmert_columns(rotated(X, rows(X) - 1, cols(X) - 1)')');
}
@private void check_sum_to_zero(string name, matrix X) {
  for (i in 1:rows(X)) {
    real total = sum(X[i]);
    require(abs(total) <= constraint_tolerance(), "row ", i, " of ", name,
        " must sum to zero, but sums to ", total);
  }
  for (j in 1:cols(X)) {
    real total = sum(X[:, j]);
    require(abs(total) <= constraint_tolerance(), "column ", j, " of ", name,
        " must sum to zero, but sums to ", total);
  }
}
@rotates <M: Columns> M sum_to_zero_jacobian(M y) { return sum_to_zero_constrain(y); }

// The inverse of the isometric log-ratio transform (Egozcue et al. 2003).
vector simplex_constrain(vector y) { return softmax(sum_to_zero_constrain(y)); }
vector simplex_jacobian(vector y) {
  auto z = sum_to_zero_constrain(y);
  real shift = exponent_shift(z);
  auto weights = exp(z - shift);
  real total = sum(weights);
  // The sum of the logs of the elements, given that z sums to zero.
  jacobian += 0.5 * log(size(z)) - size(z) * (shift + log(total));
  return weights * (1 / total);
}
vector simplex_unconstrain(vector x) {
  check_simplex("the vector", x);
  return helmert_coordinates(log(x));
}
@private void check_simplex(string name, vector x) {
  real total = sum(x);
  require(abs(total - 1) <= constraint_tolerance(), name, " must be a simplex, but sums to ",
      total);
  for (i in 1:size(x)) {
    require(x[i] >= 0, name, " must be a simplex, but element ", i, " is ", x[i]);
  }
}

matrix stochastic_column_constrain(matrix Y) {
  matrix[rows(Y) + 1, cols(Y)] X;
  for (j in 1:cols(Y)) X[:, j] = simplex_constrain(Y[:, j]);
  return X;
}
matrix stochastic_column_jacobian(matrix Y) {
  matrix[rows(Y) + 1, cols(Y)] X;
  for (j in 1:cols(Y)) X[:, j] = simplex_jacobian(Y[:, j]);
  return X;
}
matrix stochastic_column_unconstrain(matrix X) {
  check_stochastic_column("the matrix", X);
  return helmert_columns(log(X));
}
@private void check_simplex_columns(string name, string line, matrix X) {
  for (j in 1:cols(X)) {
    real total = sum(X[:, j]);
    require(abs(total - 1) <= constraint_tolerance(), line, j, " of ", name,
        " must be a simplex, but sums to ", total);
    for (i in 1:rows(X)) {
      require(X[i, j] >= 0, line, j, " of ", name, " must be a simplex, but element ", i, " is ",
          X[i, j]);
    }
  }
}
@private void check_stochastic_column(string name, matrix X) {
  check_simplex_columns(name, "column ", X);
}

matrix stochastic_row_constrain(matrix Y) { return stochastic_column_constrain(Y')'; }
matrix stochastic_row_jacobian(matrix Y) { return stochastic_column_jacobian(Y')'; }
matrix stochastic_row_unconstrain(matrix X) {
  check_stochastic_row("the matrix", X);
  return helmert_columns(log(X'))';
}
@private void check_stochastic_row(string name, matrix X) {
  check_simplex_columns(name, "row ", X');
}
