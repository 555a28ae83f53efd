// Containers made by repeating, spacing or joining.

type Field = real | complex;

@keeps_rows(".#") auto rep_vector(Field x, int n) {
  insist_size(n);
  return build vector[n](i: x);
}
@keeps_rows(".#") auto rep_row_vector(Field x, int n) { return rep_vector(x, n)'; }

@keeps_rows("v. .#. -#")
auto rep_matrix(Field x, int m, int n) { return rep_matrix(rep_vector(x, m), n); }
auto rep_matrix(Column v, int n) {
  insist_size(n);
  return build matrix[size(v), n](i, j: v[i]);
}
auto rep_matrix(Row v, int m) { return rep_matrix(v', m)'; }

@keeps_rows(".# .#. .#..") <T> array[] T rep_array(T x, int n) {
  insist_size(n);
  return build array[n](i: x);
}
<T> auto rep_array(T x, int m, int n) { return rep_array(rep_array(x, n), m); }
<T> auto rep_array(T x, int k, int m, int n) { return rep_array(rep_array(x, m, n), k); }

@keeps_rows("#") array[] int zeros_int_array(int n) { return rep_array(0, n); }
@keeps_rows("#") array[] real zeros_array(int n) { return rep_array(0.0, n); }
@keeps_rows("#") vector zeros_vector(int n) { return rep_vector(0.0, n); }
@keeps_rows("#") row_vector zeros_row_vector(int n) { return rep_row_vector(0.0, n); }
@keeps_rows("#") array[] int ones_int_array(int n) { return rep_array(1, n); }
@keeps_rows("#") array[] real ones_array(int n) { return rep_array(1.0, n); }
@keeps_rows("#") vector ones_vector(int n) { return rep_vector(1.0, n); }
@keeps_rows("#") row_vector ones_row_vector(int n) { return rep_row_vector(1.0, n); }
matrix identity_matrix(int n) { return diag_matrix(ones_vector(n)); }

vector uniform_simplex(int n) {
  require(n > 0, "the size is ", n, ", but must be positive");
  return rep_vector(1.0 / n, n);
}

array[] int one_hot_int_array(int n, int k) {
  require(k >= 1 && k <= n, "the position is ", k, ", but must be between 1 and ", n);
  return build array[n](i: i == k);
}
array[] real one_hot_array(int n, int k) { return one_hot_int_array(n, k); }
vector one_hot_vector(int n, int k) { return to_vector(one_hot_array(n, k)); }
row_vector one_hot_row_vector(int n, int k) { return one_hot_vector(n, k)'; }

@private void require_range(real low, real high) {
  require(low <= high && high - low < positive_infinity(), "the range is ", low, " to ", high,
          ", but must be finite and must not decrease");
}

vector linspaced_vector(int n, real low, real high) {
  insist_size(n);
  require_range(low, high);
  return build vector[n](i: i == n ? high : low + (i - 1) * ((high - low) / (n - 1)));
}
row_vector linspaced_row_vector(int n, real low, real high) {
  return linspaced_vector(n, low, high)';
}
array[] real linspaced_array(int n, real low, real high) {
  return to_array_1d(linspaced_vector(n, low, high));
}

// The spacing, or the number of repeats, is a whole number, so the last value may fall short.
array[] int linspaced_int_array(int n, int low, int high) {
  insist_size(n);
  require_range(low, high);
  int span = high - low;
  int stride = n > span + 1 ? 1 : span %/% max(n - 1, 1);
  int repeats = n > span + 1 ? (n + span) %/% (span + 1) : 1;
  return build array[n](i: n == 1 ? high : low + ((i - 1) %/% repeats) * stride);
}

@private <V: AnyVec> V join(V a, V b) {
  V[size(a) + size(b)] joined;
  for (i in 1:size(a)) joined[i] = a[i];
  for (i in 1:size(b)) joined[size(a) + i] = b[i];
  return joined;
}

<V: Column> V append_row(V a, V b) { return join(a, b); }
auto append_row(Field a, Column b) { return join(rep_vector(a, 1), b); }
auto append_row(Column a, Field b) { return join(a, rep_vector(b, 1)); }
@keeps_rows("vv vm mv mm") <V: Row> V append_col(V a, V b) { return join(a, b); }
auto append_col(Field a, Row b) { return join(rep_row_vector(a, 1), b); }
auto append_col(Row a, Field b) { return join(a, rep_row_vector(b, 1)); }

auto append_row(AnyMatrix A, AnyMatrix B) {
  insist_equal("the columns of the first argument", cols(A), "those of the second", cols(B));
  int m = rows(A);
  auto joined = build matrix[m + rows(B), cols(A)](i, j: i <= m ? A[i, j] : B[i - m, j]);
  return joined;
}
auto append_row(AnyMatrix A, Row b) { return append_row(A, to_matrix(b)); }
auto append_row(Row a, AnyMatrix B) { return append_row(to_matrix(a), B); }
auto append_row(Row a, Row b) { return append_row(to_matrix(a), to_matrix(b)); }

auto append_col(AnyMatrix A, AnyMatrix B) {
  insist_equal("the rows of the first argument", rows(A), "those of the second", rows(B));
  int n = cols(A);
  auto joined = build matrix[rows(A), n + cols(B)](i, j: j <= n ? A[i, j] : B[i, j - n]);
  return joined;
}
auto append_col(AnyMatrix A, Column b) { return append_col(A, to_matrix(b)); }
auto append_col(Column a, AnyMatrix B) { return append_col(to_matrix(a), B); }
auto append_col(Column a, Column b) { return append_col(to_matrix(a), to_matrix(b)); }

<T> array[] T append_array(array[] T a, array[] T b) {
  if (size(a) == 0) return b;
  if (size(b) == 0) return a;
  auto joined = rep_array(a[1], size(a) + size(b));
  joined[1:size(a)] = a;
  joined[size(a) + 1:size(a) + size(b)] = b;
  return joined;
}
