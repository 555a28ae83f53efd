// Generalised linear models: each is its plain distribution on the linear predictor.

type Design = matrix | row_vector;
type RealOrVector = real | vector;

// How many observations an argument stands for, or -1 if it serves any number.
@private int observations(int y) { return -1; }
@private int observations(real y) { return -1; }
@private int observations(row_vector x) { return -1; }
@private int observations(array[] int y) { return size(y); }
@private int observations(vector y) { return size(y); }
@private int observations(matrix x) { return rows(x); }

@private int outcome_at(int y, int n) { return y; }
@private int outcome_at(array[] int y, int n) { return y[n]; }

@private int regression_size(Ints y, Design x) {
  insist(observations(y) < 0 || observations(x) < 0 || observations(y) == observations(x),
         "there are ", observations(y), " outcomes, but ", observations(x), " rows of predictors");
  return observations(x) >= 0 ? observations(x) : observations(y) >= 0 ? observations(y) : 1;
}

@ranks("01010") real normal_id_glm_lpdf(RealOrVector y, Design x, RealOrVector alpha, vector beta,
                        RealOrVector sigma) {
  return normal_lpdf(y | alpha + x * beta, sigma);
}

@droppable("1234")
@ranks("0101") real bernoulli_logit_glm_lpmf(Ints y, Design x, RealOrVector alpha, vector beta) {
  return bernoulli_logit_lpmf(y | alpha + x * beta);
}
array[] int bernoulli_logit_glm_rng(Design x, vector alpha, vector beta) {
  return bernoulli_logit_rng(alpha + x * beta);
}

@ranks("00101")
real binomial_logit_glm_lpmf(Ints n, Ints N, Design x, RealOrVector alpha, vector beta) {
  return binomial_logit_lpmf(n | N, alpha + x * beta);
}

@ranks("0101") real poisson_log_glm_lpmf(Ints y, Design x, RealOrVector alpha, vector beta) {
  return poisson_log_lpmf(y | alpha + x * beta);
}

@ranks("01010")
real neg_binomial_2_log_glm_lpmf(Ints y, Design x, RealOrVector alpha, vector beta, real phi) {
  return neg_binomial_2_log_lpmf(y | alpha + x * beta, phi);
}

@ranks("0111") @ordinal real ordered_logistic_glm_lpmf(Ints y, matrix x, vector beta, vector c) {
  int N = regression_size(y, x);
  return ordered_logistic_lpmf(build array[N](n: outcome_at(y, n)) | x * beta, c);
}
real ordered_logistic_glm_lpmf(Ints y, row_vector x, vector beta, vector c) {
  int N = regression_size(y, x);
  return ordered_logistic_lpmf(build array[N](n: outcome_at(y, n)) | rep_vector(x * beta, N), c);
}

@ranks("0112") real categorical_logit_glm_lpmf(Ints y, row_vector x, vector alpha, matrix beta) {
  return categorical_logit_lpmf(y | alpha + (x * beta)');
}
real categorical_logit_glm_lpmf(Ints y, matrix x, vector alpha, matrix beta) {
  auto intercepts = alpha;
  auto effects = x * beta;
  real total = 0;
  for (n in 1:regression_size(y, x)) {
    total += categorical_logit_lpmf(outcome_at(y, n) | intercepts + effects[n]');
  }
  return total;
}
