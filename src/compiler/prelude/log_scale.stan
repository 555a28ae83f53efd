// Link functions, and arithmetic on the log scale.

@elementwise real log1m(real x) {
  explain(!(x > 1), "the argument is ", x, ", but must be at most 1");
  return log1p(-x);
}
@elementwise real logit(real p) { return log(p / (1 - p)); }
@elementwise real inv_cloglog(real x) { return -expm1(-exp(x)); }
@elementwise real log_inv_logit(real x) { return -log1p_exp(-x); }
@elementwise real log1m_inv_logit(real x) { return -log1p_exp(x); }
@elementwise real lmultiply(real a, real b) { return times_log(a, b); }
@elementwise real binary_log_loss(int y, real p) { return y ? -log(p) : -log1p(-p); }

// The two forms are those of Maechler (2012), "Accurately computing log(1 - exp(-|a|))".
@elementwise real log1m_exp(real x) { return x > -log2() ? log(-expm1(x)) : log1p(-exp(x)); }

// a * log(1 - b), and zero where that is zero times infinity.
@private real times_log1m(real a, real b) {
  return choose_real(a == 0 && b == 1, 0, a * log1p(-b));
}

// log(1 - exp(-exp(x))), which outlasts the underflow of exp(x).
@private real log_inv_cloglog(real x) { return x < -40 ? x : log1m_exp(-exp(x)); }

// a - b, where an infinite a is negligible beside b, even if b is the same infinity.
@private real log_ratio(real a, real b) {
  return choose_real(a == b && is_inf(a), negative_infinity(), a - b);
}

@mixes
@elementwise real log_diff_exp(real a, real b) {
  return a + log1m_exp(choose_real(b == negative_infinity(), b, b - a));
}

@elementwise real log_inv_logit_diff(real a, real b) {
  return log1m_exp(b - a) - log1p_exp(-a) - log1p_exp(b);
}

// Factors out the larger component that has any weight, which leaves one exp and one log.
@weighs
real log_mix(real theta, real a, real b) {
  require_probability("the mixing proportion", theta);
  int first_leads = 1 - theta == 0 || (a > b && theta > 0);
  real leader = choose_real(first_leads, a, b);
  real gap = log_ratio(choose_real(first_leads, b, a), leader);
  real ratio = exp(choose_real(gap > 700, 700, gap));
  return leader + log(choose_real(first_leads, theta, 1 - theta)
                      + choose_real(first_leads, 1 - theta, theta) * ratio);
}

@passes_nan real log_mix(Sequence theta, Sequence components) {
  int K = size(theta);
  insist_equal("the number of proportions", K, "the number of components", size(components));
  auto weights = theta;
  for (k in 1:K) require_probability("a mixing proportion", weights[k]);
  return log_sum_exp(build vector[K](k: log(weights[k]) + components[k]));
}

type VectorArray = array[] vector | array[] row_vector;

real log_mix(Sequence theta, VectorArray components) {
  auto weights = theta;
  real total = 0;
  for (n in 1:size(components)) total += log_mix(weights, components[n]);
  return total;
}
