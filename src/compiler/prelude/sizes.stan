// Sizes of containers, and the checks on them that other files share.

type Column = vector | complex_vector;
type Row = row_vector | complex_row_vector;
type AnyVec = vector | row_vector | complex_vector | complex_row_vector;
type AnyMatrix = matrix | complex_matrix;
type Dense = vector | row_vector | matrix;
type ComplexDense = complex_vector | complex_row_vector | complex_matrix;
type Number = int | real | complex;

@measures @counts_rows("v m") @ignores_rows("r") int rows(Column v) { return extent(v, 1); }
int rows(Row v) { return 1; }
int rows(AnyMatrix A) { return extent(A, 1); }
@measures @counts_rows("r") @ignores_rows("v m") int cols(Column v) { return 1; }
int cols(Row v) { return extent(v, 1); }
int cols(AnyMatrix A) { return extent(A, 2); }

@measures @counts_rows("v r a n") @sums_rows("m") int size(Number x) { return 1; }
int size(AnyVec v) { return extent(v, 1); }
int size(AnyMatrix A) { return extent(A, 1) * extent(A, 2); }
<T> int size(array[] T x) { return extent(x, 1); }

@measures @counts_rows("v r a") @sums_rows("m") int num_elements(AnyVec v) { return size(v); }
int num_elements(AnyMatrix A) { return size(A); }
<T> int num_elements(array[] T x) { return size(x) == 0 ? 0 : size(x) * count_elements(x[1]); }

@private int count_elements(AnyVec v) { return size(v); }
@private int count_elements(AnyMatrix A) { return size(A); }
@private <T> int count_elements(array[] T x) { return num_elements(x); }
@private int count_elements(Any x) { return 1; }

@measures array[] int dims(Number x) { return build array[0](i: 0); }
array[] int dims(AnyVec v) { return {rows(v), cols(v)}; }
array[] int dims(AnyMatrix A) { return {rows(A), cols(A)}; }
<T> array[] int dims(array[] T x) {
  if (size(x) == 0) return {0};
  return prepend_size(size(x), dims(x[1]));
}

@private array[] int prepend_size(int first, array[] int rest) {
  return build array[size(rest) + 1](i: i == 1 ? first : rest[i - 1]);
}

@private void insist_size(int n) {
  insist(n >= 0, "the size is ", n, ", but must not be negative");
}

@private void insist_not_empty(int n) { insist(n > 0, "the argument must not be empty"); }

@private void insist_equal(string first, int m, string second, int n) {
  insist(m == n, first, " (", m, ") must equal ", second, " (", n, ")");
}

@private void insist_same_size(int m, int n) {
  insist_equal("the size of the first argument", m, "that of the second", n);
}

@private void insist_same_shape(AnyMatrix A, AnyMatrix B) {
  insist(rows(A) == rows(B) && cols(A) == cols(B), "the matrices are ", rows(A), " x ", cols(A),
         " and ", rows(B), " x ", cols(B), ", but must have the same shape");
}

@private void insist_square(AnyMatrix A) {
  insist(rows(A) == cols(A), "the matrix is ", rows(A), " x ", cols(A), ", but must be square");
}

@private void insist_conformable(int left_columns, int right_rows) {
  insist_equal("the columns on the left", left_columns, "the rows on the right", right_rows);
}
