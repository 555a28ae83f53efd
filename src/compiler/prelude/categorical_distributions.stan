// Distributions over categories, ordered or not, and over their counts.

@private void require_category(int y, int K) { require_between("the category", y, 1, K); }

@droppable("12")
@ranks("01") real categorical_lpmf(int y, vector theta) {
  auto chances = theta;
  require_category(y, size(chances));
  check_simplex("the vector of probabilities", chances);
  return log(chances[y]);
}
real categorical_lpmf(array[] int y, vector theta) {
  auto chances = theta;
  check_simplex("the vector of probabilities", chances);
  return sum_over_categories(y, log(chances));
}
int categorical_rng(vector theta) {
  auto chances = theta;
  check_simplex("the vector of probabilities", chances);
  return weighted_index_rng(chances);
}

@droppable("12")
@ranks("01") real categorical_logit_lpmf(int y, vector beta) {
  auto scores = beta;
  require_category(y, size(scores));
  return scores[y] - log_sum_exp(scores);
}
real categorical_logit_lpmf(array[] int y, vector beta) {
  return sum_over_categories(y, log_softmax(beta));
}
int categorical_logit_rng(vector beta) { return categorical_rng(softmax(beta)); }

@private real sum_over_categories(array[] int y, vector log_chances) {
  auto table = log_chances;
  real total = 0;
  for (n in 1:size(y)) {
    require_category(y[n], size(table));
    total += table[y[n]];
  }
  return total;
}

// Never picks a weight of zero, whatever the rounding.
@private int weighted_index_rng(vector weights) {
  auto w = weights;
  real rest = unit_uniform_rng() * sum(w);
  int picked = 1;
  for (k in 1:size(w)) {
    if (rest > 0 && w[k] > 0) picked = k;
    rest -= w[k];
  }
  return picked;
}

@private void require_cut_points(vector c) {
  require(size(c) > 0, "there must be at least one cut point");
  require_finite("the first cut point", c[1]);
  require_finite("the last cut point", c[size(c)]);
  for (k in 2:size(c)) {
    require(c[k] > c[k - 1], "the cut points must increase, but ", c[k], " follows ", c[k - 1]);
  }
}

// Category k lies between elements k and k + 1 of the result.
@private vector category_edges(vector c) {
  auto cuts = c;
  require_cut_points(cuts);
  int K = size(cuts) + 1;
  return build vector[K + 1](k: k == 1 ? negative_infinity()
                                : k > K ? positive_infinity() : cuts[k - 1]);
}

// The part of each category's log probability that does not depend on the location.
@private vector log_category_widths(vector edges) {
  return build vector[size(edges) - 1](k: log1m_exp(edges[k] - edges[k + 1]));
}

@private real ordered_logistic_term(int y, real eta, vector edges, vector log_widths) {
  require_category(y, size(log_widths));
  explain_finite("the location", eta);
  return log_widths[y] - log1p_exp(edges[y] - eta) - log1p_exp(eta - edges[y + 1]);
}

@private real ordered_probit_term(int y, real eta, vector edges) {
  require_category(y, size(edges) - 1);
  require_finite("the location", eta);
  return log_Phi_diff(edges[y + 1] - eta, edges[y] - eta);
}

@private void insist_one_per_outcome(string what, int count, array[] int y) {
  insist_equal("the number of outcomes", size(y), what, count);
}

@droppable("123")
@ranks("001") @ordinal real ordered_logistic_lpmf(int y, real eta, vector c) {
  auto edges = category_edges(c);
  return ordered_logistic_term(y, eta, edges, log_category_widths(edges));
}
real ordered_logistic_lpmf(array[] int y, vector eta, vector c) {
  insist_one_per_outcome("the number of locations", size(eta), y);
  auto edges = category_edges(c);
  auto log_widths = log_category_widths(edges);
  return sum(build vector[size(y)](n: ordered_logistic_term(y[n], eta[n], edges, log_widths)));
}
real ordered_logistic_lpmf(array[] int y, vector eta, array[] vector c) {
  insist_one_per_outcome("the number of locations", size(eta), y);
  insist_one_per_outcome("the number of vectors of cut points", size(c), y);
  return sum(build vector[size(y)](n: ordered_logistic_lpmf(y[n] | eta[n], c[n])));
}
int ordered_logistic_rng(real eta, vector c) { return category_of(logistic_rng(eta, 1), c); }

@droppable("123")
@ranks("001") @ordinal real ordered_probit_lpmf(int y, real eta, vector c) {
  auto edges = category_edges(c);
  return ordered_probit_term(y, eta, edges);
}
real ordered_probit_lpmf(array[] int y, vector eta, vector c) {
  insist_one_per_outcome("the number of locations", size(eta), y);
  auto edges = category_edges(c);
  return sum(build vector[size(y)](n: ordered_probit_term(y[n], eta[n], edges)));
}
real ordered_probit_lpmf(array[] int y, vector eta, array[] vector c) {
  insist_one_per_outcome("the number of locations", size(eta), y);
  insist_one_per_outcome("the number of vectors of cut points", size(c), y);
  return sum(build vector[size(y)](n: ordered_probit_lpmf(y[n] | eta[n], c[n])));
}
real ordered_probit_lpmf(array[] int y, real eta, vector c) {
  return ordered_probit_lpmf(y | rep_vector(eta, size(y)), c);
}
real ordered_probit_lpmf(array[] int y, real eta, array[] vector c) {
  return ordered_probit_lpmf(y | rep_vector(eta, size(y)), c);
}
int ordered_probit_rng(real eta, vector c) { return category_of(normal_rng(eta, 1), c); }

@private int category_of(real latent, vector c) {
  auto cuts = c;
  require_cut_points(cuts);
  int category = 1;
  for (k in 1:size(cuts)) category += latent > cuts[k];
  return category;
}

@private real total_count(array[] int y) { return sum(build vector[size(y)](k: 1.0 * y[k])); }

@private real log_multinomial_coefficient(array[] int y, int categories) {
  insist_equal("the number of counts", size(y), "the number of categories", categories);
  return lgamma(total_count(y) + 1) - sum(build vector[size(y)](k: log_count_factorial(y[k])));
}

@droppable("1")
@draw_takes_total real multinomial_lpmf(array[] int y, vector theta) {
  auto chances = theta;
  check_simplex("the vector of probabilities", chances);
  real total = log_multinomial_coefficient(y, size(chances));
  for (k in 1:size(y)) total += times_log(y[k], chances[k]);
  return total;
}

// The mass that remains is summed from the end, since subtracting would cancel.
array[] int multinomial_rng(vector theta, int N) {
  auto chances = theta;
  check_simplex("the vector of probabilities", chances);
  int K = size(chances);
  vector[K] remaining = reverse(cumulative_sum(reverse(chances)));
  array[K] int counts;
  int left = N;
  for (k in 1:K) {
    counts[k] = binomial_rng(left, chances[k] > 0 ? fmin(chances[k] / remaining[k], 1) : 0);
    left -= counts[k];
  }
  return counts;
}

@draw_takes_total real multinomial_logit_lpmf(array[] int y, vector beta) {
  auto log_chances = log_softmax(beta);
  real total = log_multinomial_coefficient(y, size(log_chances));
  for (k in 1:size(y)) total += choose_real(y[k] == 0, 0, y[k] * log_chances[k]);
  return total;
}
array[] int multinomial_logit_rng(vector beta, int N) { return multinomial_rng(softmax(beta), N); }

@draw_takes_total real dirichlet_multinomial_lpmf(array[] int y, vector alpha) {
  auto shapes = alpha;
  real total = log_multinomial_coefficient(y, size(shapes));
  for (k in 1:size(y)) {
    require_positive("a concentration", shapes[k]);
    total += lgamma_step(shapes[k], y[k]);
  }
  return total - lgamma_step(sum(shapes), total_count(y));
}
array[] int dirichlet_multinomial_rng(vector alpha, int N) {
  return multinomial_rng(dirichlet_rng(alpha), N);
}
