// Draws for distributions that have none in Stan, so that observed data can be simulated. A
// regression's takes one row of predictors.

@private int binomial_logit_rng(int N, real eta) { return binomial_rng(N, inv_logit(eta)); }

@private real normal_id_glm_rng(row_vector x, real alpha, vector beta, real sigma) {
  return normal_rng(alpha + x * beta, sigma);
}
@private int bernoulli_logit_glm_rng(row_vector x, real alpha, vector beta) {
  return bernoulli_logit_rng(alpha + x * beta);
}
@private int binomial_logit_glm_rng(int N, row_vector x, real alpha, vector beta) {
  return binomial_logit_rng(N, alpha + x * beta);
}
@private int poisson_log_glm_rng(row_vector x, real alpha, vector beta) {
  return poisson_log_rng(alpha + x * beta);
}
@private int neg_binomial_2_log_glm_rng(row_vector x, real alpha, vector beta, real phi) {
  return neg_binomial_2_log_rng(alpha + x * beta, phi);
}
@private int ordered_logistic_glm_rng(row_vector x, vector beta, vector c) {
  return ordered_logistic_rng(x * beta, c);
}
@private int categorical_logit_glm_rng(row_vector x, vector alpha, matrix beta) {
  return categorical_logit_rng(alpha + (x * beta)');
}

@private <T: OrderedScalar> T retried_draw(T draw, int tries) {
  insist(tries < 1000000, "a million draws in a row fell outside the bounds");
  return draw;
}
