// Distributions on a bounded range of integers.

@droppable("12")
@vectorised real bernoulli_lpmf(int y, real theta) {
  require_between("the outcome", y, 0, 1);
  require_probability("the probability", theta);
  return log(choose_real(y, theta, 1 - theta));
}
@vectorised real bernoulli_cdf(int y, real theta) {
  require_probability("the probability", theta);
  return y < 0 ? 0 : y > 0 ? 1 : 1 - theta;
}
@vectorised real bernoulli_lcdf(int y, real theta) {
  require_probability("the probability", theta);
  return y < 0 ? negative_infinity() : y > 0 ? 0 : log1p(-theta);
}
@vectorised real bernoulli_lccdf(int y, real theta) {
  require_probability("the probability", theta);
  return y < 0 ? 0 : y > 0 ? negative_infinity() : log(theta);
}
@vectorised int bernoulli_rng(real theta) {
  require_probability("the probability", theta);
  return unit_uniform_rng() < theta;
}

@droppable("12")
@vectorised real bernoulli_logit_lpmf(int y, real eta) {
  require_between("the outcome", y, 0, 1);
  explain_number("the log odds", eta);
  return -log1p_exp((1 - 2 * y) * eta);
}
@vectorised int bernoulli_logit_rng(real eta) { return bernoulli_rng(inv_logit(eta)); }

@private void require_successes(int n, int N) {
  require_nonnegative("the number of trials", N);
  require_between("the number of successes", n, 0, N);
}
@private void require_binomial(int N, real theta) {
  require_nonnegative("the number of trials", N);
  require_probability("the probability", theta);
}

@droppable("12")
@vectorised real binomial_lpmf(int n, int N, real theta) {
  require_successes(n, N);
  require_probability("the probability", theta);
  return log_choose(N, n) + times_log(n, theta) + times_log1m(N - n, theta);
}
@vectorised real binomial_cdf(int n, int N, real theta) { return exp(binomial_lcdf(n | N, theta)); }
@vectorised real binomial_lcdf(int n, int N, real theta) {
  require_binomial(N, theta);
  return n < 0 ? negative_infinity() : n >= N ? 0
         : log_beta_tail(N - n, n + 1.0, -logit_with_ends(theta));
}
@vectorised real binomial_lccdf(int n, int N, real theta) {
  require_binomial(N, theta);
  return n < 0 ? 0 : n >= N ? negative_infinity()
         : log_beta_tail(n + 1.0, N - n, logit_with_ends(theta));
}
@vectorised int binomial_rng(int N, real theta) {
  require_binomial(N, theta);
  return truncate_to_int(binomial_count_rng(N, theta));
}

@droppable("12")
@vectorised real binomial_logit_lpmf(int n, int N, real eta) {
  require_successes(n, N);
  explain_finite("the log odds", eta);
  return log_choose(N, n) + n * eta - N * log1p_exp(eta);
}

// The log of the sum of a first mass and those that follow it by the given ratios.
@private real log_sum_by_ratios(real log_first, vector ratios) {
  return log_first + log_sum_exp(append_row(0, cumulative_sum(log(ratios))));
}

@private real beta_binomial_sum(int n, int N, real alpha, real beta) {
  return log_sum_by_ratios(
      beta_binomial_lpmf(0 | N, alpha, beta),
      build vector[n](k: (N - k + 1.0) / k * (alpha + (k - 1)) / (beta + (N - k))));
}

@vectorised real beta_binomial_lpmf(int n, int N, real alpha, real beta) {
  require_nonnegative("the number of trials", N);
  require_beta_shapes(alpha, beta);
  return choose_real(n < 0 || n > N, negative_infinity(), log_choose(N, n))
         + lgamma_step(alpha, max(n, 0)) + lgamma_step(beta, max(N - n, 0))
         - lgamma_step(alpha + beta, N);
}
@vectorised real beta_binomial_cdf(int n, int N, real alpha, real beta) {
  return exp(beta_binomial_lcdf(n | N, alpha, beta));
}
@vectorised real beta_binomial_lcdf(int n, int N, real alpha, real beta) {
  require_nonnegative("the number of trials", N);
  require_beta_shapes(alpha, beta);
  real below = n < 0 ? negative_infinity() : n >= N ? 0 : beta_binomial_sum(n, N, alpha, beta);
  return below < -0.01 || n >= N ? below : log1m_exp(beta_binomial_sum(N - 1 - n, N, beta, alpha));
}
@vectorised real beta_binomial_lccdf(int n, int N, real alpha, real beta) {
  require_beta_shapes(alpha, beta);
  return beta_binomial_lcdf(N - 1 - max(n, -1) | N, beta, alpha);
}
@vectorised int beta_binomial_rng(int N, real alpha, real beta) {
  return binomial_rng(N, beta_rng(alpha, beta));
}

@private void require_urn(int N, int a, int b) {
  require_nonnegative("the number of successes in the population", a);
  require_nonnegative("the number of failures in the population", b);
  require(N >= 0 && N - a <= b, "cannot draw ", N, " from a population of ", a, " and ", b);
}

real hypergeometric_lpmf(int n, int N, int a, int b) {
  require_urn(N, a, b);
  require_between("the number of successes", n, max(0, N - b), min(N, a));
  return log_choose(a, n) + log_choose(b, N - n) - log_choose(1.0 * a + b, N);
}
int hypergeometric_rng(int N, int a, int b) {
  require_urn(N, a, b);
  return truncate_to_int(hypergeometric_count_rng(N, a, b));
}

// A real, since the count can exceed the largest integer.
@private real integers_between(int least, int most) {
  require(least <= most, "the lower bound, ", least, ", must not be above the upper bound, ", most);
  return 1.0 + most - least;
}

@vectorised real discrete_range_lpmf(int y, int least, int most) {
  real count = integers_between(least, most);
  return y < least || y > most ? negative_infinity() : -log(count);
}
@vectorised real discrete_range_cdf(int y, int least, int most) {
  return uniform_cdf(1.0 + y - least | 0, integers_between(least, most));
}
@vectorised real discrete_range_lcdf(int y, int least, int most) {
  return log(discrete_range_cdf(y | least, most));
}
@vectorised real discrete_range_lccdf(int y, int least, int most) {
  return uniform_lccdf(1.0 + y - least | 0, integers_between(least, most));
}
@vectorised int discrete_range_rng(int least, int most) {
  return truncate_to_int(least + floor(unit_uniform_rng() * integers_between(least, most)));
}
