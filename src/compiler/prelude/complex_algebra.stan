// Products, linear systems and Fourier transforms of complex vectors and matrices.

type ComplexVec = complex_vector | complex_row_vector;

<M: ComplexDense> M multiply(complex a, M b) { return a .* b; }
<M: ComplexDense> M multiply(M a, complex b) { return a .* b; }
<M: ComplexDense> M divide(complex a, M b) { return a ./ b; }
<M: ComplexDense> M divide(M a, complex b) { return a ./ b; }

// As in Stan, only `dot_product` and the `dot_self` functions conjugate their first argument.
@private complex sum_of_products(ComplexSequence a, ComplexSequence b) {
  insist_same_size(size(a), size(b));
  return sum(to_vector(a) .* to_vector(b));
}
complex dot_product(ComplexVec a, ComplexVec b) { return sum_of_products(conj(a), b); }
complex dot_product(array[] complex a, array[] complex b) { return sum_of_products(conj(a), b); }
complex dot_self(ComplexVec v) { return dot_product(v, v); }

@private auto product_by_parts(ComplexDense A, ComplexDense B) {
  auto a = get_real(A);
  auto b = get_imag(A);
  auto c = get_real(B);
  auto d = get_imag(B);
  return to_complex(a * c - b * d, a * d + b * c);
}
complex_vector multiply(complex_matrix A, complex_vector b) { return product_by_parts(A, b); }
complex_row_vector multiply(complex_row_vector a, complex_matrix B) {
  return product_by_parts(a, B);
}
complex_matrix multiply(complex_matrix A, complex_matrix B) { return product_by_parts(A, B); }

// Solved as a real system of twice the size.
complex_matrix mdivide_right(complex_matrix B, complex_matrix A) {
  insist_square(A);
  int n = rows(A);
  auto re = get_real(A);
  auto im = get_imag(A);
  auto X = mdivide_right(append_col(get_real(B), get_imag(B)),
                         append_row(append_col(re, im), append_col(-im, re)));
  return to_complex(X[:, 1:n], X[:, n + 1:2 * n]);
}
complex_row_vector mdivide_right(complex_row_vector b, complex_matrix A) {
  return mdivide_right(to_matrix(b), A)[1];
}

// The discrete Fourier transform of each column.
@private void fourier_kernel(matrix re, matrix im, matrix transformed_re, matrix transformed_im);

@private complex_matrix fft_columns(complex_matrix Z) {
  matrix[rows(Z), cols(Z)] re;
  matrix[rows(Z), cols(Z)] im;
  fourier_kernel(get_real(Z), get_imag(Z), re, im);
  return to_complex(re, im);
}

complex_vector fft(complex_vector z) { return fft_columns(to_matrix(z))[:, 1]; }
complex_matrix fft2(complex_matrix Z) { return fft_columns(fft_columns(Z')'); }
complex_vector inv_fft(complex_vector z) { return conj(fft(conj(z))) / size(z); }
complex_matrix inv_fft2(complex_matrix Z) { return conj(fft2(conj(Z))) / size(Z); }
