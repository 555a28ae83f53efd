// Hypergeometric functions, by their series.

@private int is_gamma_pole(real x) { return x <= 0 && x == floor(x); }

// The index of the last term that is not zero, which is infinite unless the series is a polynomial.
@private real polynomial_degree(vector a) {
  real degree = positive_infinity();
  for (i in 1:size(a)) degree = is_gamma_pole(a[i]) ? fmin(degree, -a[i]) : degree;
  return degree;
}

@private int series_converges(vector a, vector b, real z) {
  int excess = size(a) - size(b);
  return excess < 1 || z == 0
         || (excess == 1 && (abs(z) < 1 || (abs(z) == 1 && sum(b) - sum(a) > fmin(z, 0))));
}

// At z = 1 the terms fall off as a power. This is the sum of those from the nth on, over the nth,
// to second order in 1 / n.
@private real power_law_tail(vector a, vector b, real n) {
  real s = sum(b) - sum(a);
  return (n + 0.5 * (s - 1 + (1 + dot_self(b) - dot_self(a)) / (s + 1))) / s;
}

// `bound` follows the terms but skips their zeros, past which the derivatives go on.
@private real hypergeometric_series(vector a, vector b, real z) {
  real degree = polynomial_degree(a);
  int has_pole = !is_inf(polynomial_degree(b));
  int converges = !has_pole && series_converges(a, b, z);
  require(converges || (!is_inf(degree) && degree <= polynomial_degree(b)), "the series diverges");
  int is_slow = abs(z) == 1 && size(a) == size(b) + 1;
  real last = converges ? (is_slow ? 2e4 : 1e6) : degree;
  real settled = fmax(0, -min(b));
  real total = 0;
  real term = 1;
  real bound = 1;
  real largest = 1;
  real n = 0;
  while (n < last && (n < 2 || n <= settled || bound > 1e-18 * largest)) {
    total += term;
    real factor = z / ((n + 1) * prod(b + n));
    term *= factor * prod(a + n);
    bound *= abs(factor) * prod(fmax(abs(a + n), 1));
    largest = fmax(largest, abs(term));
    n += 1;
  }
  require(n < last || is_slow || !converges, "the series converges too slowly at ", z);
  real rounding = 1e-16 * largest / fmax(abs(total + term), 1);
  require(rounding <= 1e-8, "the series cancels too far to be summed");
  return total + term * (n < last || !converges ? 1 : z < 0 ? 0.5 : power_law_tail(a, b, n));
}

// Where z is negative, Kummer's and Pfaff's transformations keep the terms from alternating, and
// the second also reaches beyond the unit circle.
real hypergeometric_pFq(Sequence a, Sequence b, real z) {
  auto above = to_vector(a);
  auto below = to_vector(b);
  require_finite("the argument", z);
  require_finite("the sum of the parameters", sum(above) + sum(below));
  real factor = 1;
  real point = z;
  if (z < 0 && size(b) == 1 && is_inf(polynomial_degree(below))) {
    if (size(a) == 1) {
      factor = exp(z);
      point = -z;
      above[1] = below[1] - above[1];
    } else if (size(a) == 2) {
      int kept = 1 + (above[2] < above[1]);
      factor = pow(1 - z, -above[kept]);
      point = z / (z - 1);
      above[3 - kept] = below[1] - above[3 - kept];
    }
  }
  return factor * hypergeometric_series(above, below, point);
}

real hypergeometric_1F0(real a, real z) {
  require(abs(z) < 1, "the argument is ", z, ", but must be strictly between -1 and 1");
  return exp(-a * log1p(-z));
}

real hypergeometric_2F1(real a1, real a2, real b, real z) {
  return hypergeometric_pFq([a1, a2], [b], z);
}

real hypergeometric_3F2(Sequence a, Sequence b, real z) {
  insist(size(a) == 3 && size(b) == 2, "there must be three upper and two lower parameters");
  return hypergeometric_pFq(a, b, z);
}
