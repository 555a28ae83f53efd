// Arithmetic on vectors and matrices. Small products are lazy, so that they join the loop that
// reads them; large ones go to kernels.

type Signed = int | real | complex | vector | row_vector | matrix;

@linear @keeps_rows("v r m a n") <T: Signed> T plus(T x) { return x; }
<T> array[] T minus(array[] T x) { return build array[size(x)](i: -x[i]); }

int logical_and(int a, int b) { return a && b; }
int logical_or(int a, int b) { return a || b; }

@bilinear int elt_multiply(int a, int b) { return a * b; }
@quotient int elt_divide(int a, int b) { return a %/% b; }
@elementwise(algebra) real elt_multiply(real a, real b) { return a * b; }
@elementwise(algebra) real elt_divide(real a, real b) { return a / b; }

<M: Dense> M multiply(real a, M b) { return a .* b; }
<M: Dense> M multiply(M a, real b) { return a .* b; }
<M: Dense> M divide(real a, M b) { return a ./ b; }
<M: Dense> M divide(M a, real b) { return a ./ b; }

@private real sum_of_products(Sequence a, Sequence b) {
  insist_same_size(size(a), size(b));
  real total = 0;
  for (i in 1:size(a)) total += a[i] * b[i];
  return total;
}
@bilinear @sums_rows("vv vr rv rr aa")
real dot_product(Vec a, Vec b) { return sum_of_products(a, b); }
real dot_product(array[] real a, array[] real b) { return sum_of_products(a, b); }
@sums_rows("v r") real dot_self(Vec v) { return sum(square(v)); }

// C = A B, C = A' B and C = A A'.
@bilinear @private void multiply_kernel(matrix A, Dense B, Dense C);
@bilinear @private void transposed_multiply_kernel(matrix A, Dense B, Dense C);
@private void self_multiply_kernel(matrix A, matrix C);

@private int is_short_product(int terms) { return terms <= 48; }
@private int is_small_product(int m, int terms, int n) {
  return terms <= 4 || 1.0 * m * terms * n <= 216;
}

auto multiply(Row a, Column b) { return sum_of_products(a, b); }

auto multiply(Column a, Row b) {
  auto u = a;
  auto v = b;
  return build matrix[size(u), size(v)](i, j: u[i] * v[j]);
}

// The loops that find the entries depend on data alone, so they run once.
@private vector sparse_product(matrix A, vector v) {
  int count = 0;
  for (j in 1:cols(A)) {
    for (i in 1:rows(A)) count += A[i, j] != 0;
  }
  array[count] int row_of, column_of;
  vector[count] entries;
  int found = 0;
  for (j in 1:cols(A)) {
    for (i in 1:rows(A)) {
      if (A[i, j] != 0) {
        found += 1;
        row_of[found] = i;
        column_of[found] = j;
        entries[found] = A[i, j];
      }
    }
  }
  vector[rows(A)] product = rep_vector(0, rows(A));
  for (k in 1:count) product[row_of[k]] += entries[k] * v[column_of[k]];
  return product;
}

vector multiply(matrix A, vector b) {
  insist_conformable(cols(A), size(b));
  auto v = b;
  if (is_short_product(size(v))) return build vector[rows(A)](i: dot_product(A[i], v));
  if (is_sparse_data(A)) return sparse_product(A, v);
  vector[rows(A)] product;
  multiply_kernel(A, v, product);
  return product;
}

row_vector multiply(row_vector a, matrix B) {
  insist_conformable(size(a), rows(B));
  auto v = a;
  if (is_short_product(size(v))) return build row_vector[cols(B)](j: dot_product(v, B[:, j]));
  row_vector[cols(B)] product;
  transposed_multiply_kernel(B, v, product);
  return product;
}

matrix multiply(matrix A, matrix B) {
  insist_conformable(cols(A), rows(B));
  if (is_small_product(rows(A), cols(A), cols(B))) {
    auto left = A;
    auto right = B;
    return build matrix[rows(A), cols(B)](i, j: dot_product(left[i], right[:, j]));
  }
  matrix[rows(A), cols(B)] product;
  multiply_kernel(A, B, product);
  return product;
}

matrix tcrossprod(matrix A) {
  int n = rows(A);
  if (is_small_product(n, cols(A), n)) {
    auto M = A;
    return build matrix[n, n](i, j: dot_product(M[i], M[j]));
  }
  matrix[n, n] product;
  self_multiply_kernel(A, product);
  return product;
}
matrix crossprod(matrix A) { return tcrossprod(A'); }
matrix multiply_lower_tri_self_transpose(matrix L) { return tcrossprod(lower_triangle(L)); }

auto columns_dot_product(AnyMatrix A, AnyMatrix B) {
  insist_same_shape(A, B);
  return build row_vector[cols(A)](j: sum_of_products(A[:, j], B[:, j]));
}
<V: AnyVec> auto columns_dot_product(V a, V b) {
  return columns_dot_product(to_matrix(a), to_matrix(b));
}
@keeps_rows("vv mm") auto rows_dot_product(AnyMatrix A, AnyMatrix B) {
  insist_same_shape(A, B);
  return build vector[rows(A)](i: sum_of_products(A[i], B[i]));
}
<V: AnyVec> auto rows_dot_product(V a, V b) { return rows_dot_product(to_matrix(a), to_matrix(b)); }

auto columns_dot_self(AnyMatrix A) { return build row_vector[cols(A)](j: dot_self(A[:, j])); }
auto columns_dot_self(AnyVec v) { return columns_dot_self(to_matrix(v)); }
@keeps_rows("v m")
auto rows_dot_self(AnyMatrix A) { return build vector[rows(A)](i: dot_self(A[i])); }
auto rows_dot_self(AnyVec v) { return rows_dot_self(to_matrix(v)); }

@bilinear @keeps_rows("vm rm") auto diag_pre_multiply(AnyVec d, AnyMatrix A) {
  insist_conformable(size(d), rows(A));
  auto v = d;
  return build matrix[rows(A), cols(A)](i, j: v[i] * A[i, j]);
}
@bilinear @keeps_rows("m.") auto diag_post_multiply(AnyMatrix A, AnyVec d) {
  insist_conformable(cols(A), size(d));
  auto v = d;
  return build matrix[rows(A), cols(A)](i, j: A[i, j] * v[j]);
}

auto add_diag(AnyMatrix A, AnyVec d) {
  insist_equal("the length of the diagonal", min(rows(A), cols(A)), "the size of the vector",
      size(d));
  return build matrix[rows(A), cols(A)](i, j: A[i, j] + (i == j ? d[j] : 0));
}
auto add_diag(AnyMatrix A, Field d) { return add_diag(A, rep_vector(d, min(rows(A), cols(A)))); }

matrix quad_form_diag(matrix A, Vec d) {
  insist_square(A);
  insist_conformable(cols(A), size(d));
  auto v = d;
  return build matrix[rows(A), rows(A)](i, j: A[i, j] * (v[i] * v[j]));
}

type Columns = vector | matrix;

auto quad_form(matrix A, Columns B) {
  insist_square(A);
  auto M = B;
  return M' * (A * M);
}

real quad_form_sym(matrix A, vector b) {
  auto S = A;
  require_symmetric("the matrix", S);
  return quad_form(S, b);
}
matrix quad_form_sym(matrix A, matrix B) {
  auto S = A;
  require_symmetric("the matrix", S);
  auto Q = quad_form(S, B);
  return 0.5 * (Q + Q');
}

real trace_dot(matrix A, matrix B) {
  insist_conformable(cols(A), rows(B));
  insist_conformable(cols(B), rows(A));
  return sum(A .* B');
}

real trace_quad_form(matrix A, Columns B) {
  insist_square(A);
  auto M = B;
  return sum(M .* (A * M));
}

real trace_gen_quad_form(matrix D, matrix A, matrix B) {
  insist_square(D);
  return trace_dot(D, quad_form(A, B));
}

matrix matrix_power(matrix A, int exponent) {
  insist_square(A);
  insist(exponent >= 0, "the exponent is ", exponent, ", but must not be negative");
  auto power = identity_matrix(rows(A));
  auto factor = A;
  int remaining = exponent;
  while (remaining > 0) {
    if (remaining % 2 == 1) power = power * factor;
    remaining = remaining %/% 2;
    if (remaining > 0) factor = factor * factor;
  }
  return power;
}

@private void matrix_exp_kernel(matrix A, matrix exponential);

matrix matrix_exp(matrix A) {
  insist_square(A);
  matrix[rows(A), rows(A)] exponential;
  matrix_exp_kernel(A, exponential);
  return exponential;
}
matrix matrix_exp_multiply(matrix A, matrix B) { return matrix_exp(A) * B; }
matrix scale_matrix_exp_multiply(real t, matrix A, matrix B) { return matrix_exp(t * A) * B; }
