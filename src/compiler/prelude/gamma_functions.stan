// The gamma function and its relatives.

@elementwise real tgamma(real x) {
  real value = gamma_function(x);
  return with_partials(value, x, value * digamma(x));
}

// What Stirling's formula leaves out of lgamma(x), for x of a thousand or more.
@private real stirling_remainder(real x) { return (1.0 / 12 - 1 / (360 * square(x))) / x; }

// lgamma(x + n) - lgamma(x), without the cancellation at large x.
@private real lgamma_step(real x, real n) {
  real start = lgamma(x);
  return x < 1000 || n < -0.5 * x
         ? lgamma(x + n) - start
         : (x - 0.5) * log1p(n / x) + n * (log(x + n) - 1)
           + (stirling_remainder(x + n) - stirling_remainder(x));
}

@private real log_beta(real a, real b) {
  real smaller = choose_real(a < b, a, b);
  return lgamma(smaller) - lgamma_step(choose_real(a < b, b, a), smaller);
}

@private real log_choose(real n, real k) {
  real fewer = choose_real(k < n - k, k, n - k);
  return lgamma_step(n - fewer + 1, fewer) - lgamma(fewer + 1);
}

@elementwise real lbeta(real a, real b) {
  require(!(a < 0 || b < 0), "the arguments are ", a, " and ", b, ", but must not be negative");
  return log_beta(a, b);
}

@elementwise real beta(real a, real b) { return exp(lbeta(a, b)); }

@elementwise real lchoose(real n, real k) {
  require(!(n < -1 || k < -1 || k > n + 1), "cannot choose ", k, " from ", n);
  return log_choose(n, k);
}

@elementwise int choose(int n, int k) {
  require_nonnegative("the first argument", n);
  require_nonnegative("the second argument", k);
  real ways = k <= n;
  int i = 0;
  while (i < min(k, n - k) && ways < 1e10) {
    ways = round(ways * (n - i) / (i + 1));
    i += 1;
  }
  return to_int(ways);
}

@elementwise real lmgamma(int k, real x) {
  real total = 0.25 * k * (k - 1) * log_pi();
  for (j in 1:k) total += lgamma(x + 0.5 * (1 - j));
  return total;
}

@elementwise real log_rising_factorial(real x, real n) {
  require(!(x <= 0), "the first argument is ", x, ", but must be positive");
  return lgamma_step(x, n);
}

@elementwise real log_falling_factorial(real x, real n) {
  require(!(x <= 0), "the first argument is ", x, ", but must be positive");
  return lgamma_step(x - n + 1, n);
}

@private real stepped_product(real x, int n, real stride) {
  require_nonnegative("the number of factors", n);
  real product = 1;
  for (i in 1:n) product *= x + stride * (i - 1);
  return product;
}

@elementwise real rising_factorial(real x, int n) { return stepped_product(x, n, 1); }
@elementwise real falling_factorial(real x, int n) { return stepped_product(x, n, -1); }

// The slope of a log CDF is the density over the mass, which saves a second pass over the series.
// The two logs cancel, so that serves only while they are small.
@private int is_moderate(real log_mass, real shapes, real log_point) {
  return log_mass > -1e4 && shapes < 1e3 && abs(log_point) < 100;
}

// The log of the regularised incomplete gamma function: below x if `side` is -1, above if it is 1.
@private real log_gamma_tail(real a, real x, real side) {
  real value = incomplete_gamma(a, x, side, 0);
  real by_x = is_moderate(value, a, log(x)) ? -side * exp((a - 1) * log(x) - x - lgamma(a) - value)
                                            : incomplete_gamma(a, x, side, 2);
  return with_partials(value, a, incomplete_gamma(a, x, side, 1), x, by_x);
}

// The log of the regularised incomplete beta function at inv_logit(t). On this scale both ends
// keep their precision, and the complement is log_beta_tail(b, a, -t).
@private real log_beta_tail(real a, real b, real t) {
  real value = incomplete_beta(a, b, t, 0);
  real log_density = a * t - (a + b) * log1p_exp(t) - lgamma(a) - lgamma(b) + lgamma(a + b);
  real by_t = is_moderate(value, a + b, t) ? exp(log_density - value) : incomplete_beta(a, b, t, 3);
  return with_partials(value, a, incomplete_beta(a, b, t, 1), b, incomplete_beta(a, b, t, 2),
                       t, by_t);
}

@elementwise real gamma_p(real a, real x) { return gamma_cdf(x | a, 1); }
@elementwise real gamma_q(real a, real x) { return exp(gamma_lccdf(x | a, 1)); }
real inc_beta(real a, real b, real x) { return beta_cdf(x | a, b); }

real inv_inc_beta(real a, real b, real p) {
  require_beta_shapes(a, b);
  require_probability("the probability", p);
  real t = logit_beta_quantile(a, b, p);
  real slope = incomplete_beta(a, b, t, 3);
  return inv_logit(with_partials(t, a, -incomplete_beta(a, b, t, 1) / slope,
                                 b, -incomplete_beta(a, b, t, 2) / slope, p, 1 / (p * slope)));
}

@private real gamma_function(real x);
@private real logit_beta_quantile(real a, real b, real p);
// These give the value if `partial` is 0, and otherwise the derivative in that argument.
@private real incomplete_gamma(real a, real x, real side, real partial);
@private real incomplete_beta(real a, real b, real t, real partial);
