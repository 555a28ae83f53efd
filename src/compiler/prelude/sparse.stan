// Matrices in compressed sparse row form: values w, their columns v, and where each row starts, u.

@private void insist_csr(int m, int n, vector w, array[] int v, array[] int u) {
  require(m > 0 && n > 0, "the matrix is ", m, " x ", n, ", but must not be empty");
  insist_equal("the number of row starts", size(u), "the rows plus one", m + 1);
  insist_equal("the number of values", size(w), "the number of column indices", size(v));
  insist_equal("the last row start", u[m + 1], "the number of values plus one", size(w) + 1);
}

@private real csr_row_times(vector w, array[] int v, int first, int last, vector b) {
  real total = 0;
  for (k in first:last) total += w[k] * b[v[k]];
  return total;
}

vector csr_matrix_times_vector(int m, int n, vector w, array[] int v, array[] int u, vector b) {
  insist_csr(m, n, w, v, u);
  insist_conformable(n, size(b));
  auto x = b;
  return build vector[m](i: csr_row_times(w, v, u[i], u[i + 1] - 1, x));
}

matrix csr_to_dense_matrix(int m, int n, vector w, array[] int v, array[] int u) {
  insist_csr(m, n, w, v, u);
  matrix[m, n] A = rep_matrix(0.0, m, n);
  for (i in 1:m) {
    for (k in u[i]:u[i + 1] - 1) A[i, v[k]] = w[k];
  }
  return A;
}

array[] int csr_extract_u(matrix A) {
  array[rows(A) + 1] int u;
  u[1] = 1;
  for (i in 1:rows(A)) u[i + 1] = u[i] + sum(build array[cols(A)](j: A[i, j] != 0));
  return u;
}

tuple(vector, array[] int, array[] int) csr_extract(matrix A) {
  auto M = A;
  auto u = csr_extract_u(M);
  int count = u[rows(M) + 1] - 1;
  vector[count] w;
  array[count] int v;
  int k = 0;
  for (i in 1:rows(M)) {
    for (j in 1:cols(M)) {
      if (M[i, j] != 0) {
        k += 1;
        w[k] = M[i, j];
        v[k] = j;
      }
    }
  }
  return (w, v, u);
}
vector csr_extract_w(matrix A) { return csr_extract(A).1; }
array[] int csr_extract_v(matrix A) { return csr_extract(A).2; }
