// The same elements in another kind of container.

type Flat = vector | row_vector | complex_vector | complex_row_vector | array[] real
    | array[] complex;
type Table = array[,] real | array[,] complex | array[] row_vector | array[] complex_row_vector;

@rearranges @keeps_rows("v r a") auto to_vector(Flat x) { return build vector[size(x)](i: x[i]); }

// A copy, since a view would divide at each element.
vector to_vector(matrix A) {
  vector[size(A)] v;
  for (j in 1:cols(A)) {
    for (i in 1:rows(A)) v[(j - 1) * rows(A) + i] = A[i, j];
  }
  return v;
}
complex_vector to_vector(complex_matrix A) {
  return to_complex(to_vector(get_real(A)), to_vector(get_imag(A)));
}

@rearranges @keeps_rows("v r a") auto to_row_vector(Flat x) { return to_vector(x)'; }
auto to_row_vector(AnyMatrix A) { return to_vector(A)'; }

@rearranges @keeps_rows("v m") auto to_matrix(AnyMatrix A) { return A; }
auto to_matrix(Column v) { return build matrix[size(v), 1](i, j: v[i]); }
auto to_matrix(Row v) { return build matrix[1, size(v)](i, j: v[j]); }
auto to_matrix(Table x) {
  return build matrix[size(x), size(x) == 0 ? 0 : extent(x, 2)](i, j: x[i, j]);
}

auto to_matrix(Flat x, int m, int n) {
  insist_size(m);
  insist_size(n);
  insist_equal("the rows times the columns", m * n, "the number of elements", size(x));
  return build matrix[m, n](i, j: x[(j - 1) * m + i]);
}
auto to_matrix(AnyMatrix A, int m, int n) { return to_matrix(to_vector(A), m, n); }
auto to_matrix(Flat x, int m, int n, int column_major) {
  return column_major ? to_matrix(x, m, n) : to_matrix(x, n, m)';
}
auto to_matrix(AnyMatrix A, int m, int n, int column_major) {
  return to_matrix(to_vector(A), m, n, column_major);
}

auto to_array_2d(AnyMatrix A) { return build array[rows(A)](i: to_array_1d(A[i])); }

@rearranges @keeps_rows("v r a")
auto to_array_1d(AnyVec v) { return build array[size(v)](i: v[i]); }
auto to_array_1d(AnyMatrix A) { return to_array_1d(to_vector(A)); }
<T: Number> array[] T to_array_1d(array[] T x) { return x; }
<T> auto to_array_1d(array[,] T x) { return to_array_1d(merge_outer_indices(x)); }

@private <T> array[] T merge_outer_indices(array[,] T x) {
  int n = extent(x, 2);
  return build array[size(x) * n](k: x[(k - 1) %/% n + 1, (k - 1) % n + 1]);
}
