// Parts and rearrangements of containers. None copies its argument.

@rearranges @keeps_rows("v r")
auto transpose(Column v) { return build row_vector[size(v)](i: v[i]); }
auto transpose(Row v) { return build vector[size(v)](i: v[i]); }
auto transpose(AnyMatrix A) { return build matrix[cols(A), rows(A)](i, j: A[j, i]); }

<V: AnyVec> V reverse(V v) { return build V[size(v)](i: v[size(v) + 1 - i]); }
<T> array[] T reverse(array[] T x) { return x[build array[size(x)](i: size(x) + 1 - i)]; }

@selects <V: AnyVec> V segment(V v, int first, int n) {
  insist_size(n);
  return v[first:first + n - 1];
}
<T> array[] T segment(array[] T x, int first, int n) {
  insist_size(n);
  return x[first:first + n - 1];
}

<V: AnyVec> V head(V v, int n) { return segment(v, 1, n); }
<T> array[] T head(array[] T x, int n) { return segment(x, 1, n); }
<V: AnyVec> V tail(V v, int n) { return segment(v, size(v) - n + 1, n); }
<T> array[] T tail(array[] T x, int n) { return segment(x, size(x) - n + 1, n); }

@selects auto row(AnyMatrix A, int i) { return A[i]; }
@selects @keeps_rows("m.") auto col(AnyMatrix A, int j) { return A[:, j]; }
auto sub_row(AnyMatrix A, int i, int j, int n) { return segment(A[i], j, n); }
auto sub_col(AnyMatrix A, int i, int j, int n) { return segment(A[:, j], i, n); }

auto block(AnyMatrix A, int i, int j, int n_rows, int n_cols) {
  insist_size(n_rows);
  insist_size(n_cols);
  return A[i:i + n_rows - 1, j:j + n_cols - 1];
}

auto diagonal(AnyMatrix A) { return build vector[min(rows(A), cols(A))](i: A[i, i]); }

auto diag_matrix(Column v) { return build matrix[size(v), size(v)](i, j: i == j ? v[j] : 0); }

matrix symmetrize_from_lower_tri(matrix A) {
  insist_square(A);
  return build matrix[rows(A), rows(A)](i, j: A[max(i, j), min(i, j)]);
}
complex_matrix symmetrize_from_lower_tri(complex_matrix A) {
  insist_square(A);
  return build matrix[rows(A), rows(A)](i, j: i >= j ? A[i, j] : conj(A[j, i]));
}

@private matrix lower_triangle(matrix A) {
  return build matrix[rows(A), cols(A)](i, j: i >= j ? A[i, j] : 0);
}
