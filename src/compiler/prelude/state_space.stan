// Hidden Markov models and the Kalman filter.

@private void require_markov_model(matrix log_omega, matrix Gamma, vector rho) {
  insist_square(Gamma);
  insist_equal("the rows of log densities", rows(log_omega), "the number of states", rows(Gamma));
  insist_equal("the size of the initial state", size(rho), "the number of states", rows(Gamma));
  check_simplex("the initial state", rho);
  check_stochastic_row("the transition matrix", Gamma);
}

// The joint probabilities of one time's states and its observation, and the log of their scale.
// The scale is that of the best state that can be reached, so that they cannot all underflow.
@private tuple(vector, real) weigh_reachable_states(vector predicted, vector log_likelihoods) {
  int K = size(predicted);
  auto reachable = build vector[K](k: predicted[k] > 0 ? log_likelihoods[k] : negative_infinity());
  real shift = exponent_shift(reachable);
  return (predicted .* exp(reachable - shift), shift);
}

// Whether the forward algorithm may work with probabilities. One that underflows is harmless if
// every state can follow every other, and in a short series none does.
@private int keeps_every_state(matrix logs, matrix Gamma, vector rho) {
  real rarest_start = 1;
  for (p in rho) rarest_start = fmin(rarest_start, p > 0 ? p : 1);
  int keeps = rarest_start > 1e-100;
  if (min(Gamma) < 1e-100) {
    real rarest_move = 1;
    for (p in Gamma) rarest_move = fmin(rarest_move, p > 0 ? p : 1);
    real deepest = log(rarest_start) + cols(logs) * log(rarest_move);
    for (n in 1:cols(logs)) {
      real best = exponent_shift(col(logs, n));
      real worst = best;
      for (x in col(logs, n)) worst = fmin(worst, is_inf(x) ? best : x);
      deepest += worst - best;
    }
    keeps = deepest > -600;
  }
  return keeps;
}

// The forward algorithm. Exponentials and logs stay outside the recurrence, where they can run in
// vector lanes.
@private real marginal_by_products(matrix logs, matrix Gamma, vector rho) {
  int K = rows(logs);
  int N = cols(logs);
  auto shifts = build vector[N](n: exponent_shift(col(logs, n)));
  auto omega = build matrix[K, N](k, n: exp(logs[k, n] - shifts[n]));
  vector[N] evidence;
  vector[K] predicted = rho;
  real total = sum(shifts);
  for (n in 1:N) {
    vector[K] joint = predicted .* col(omega, n);
    if (sum(joint) < 1e-100) {
      auto rescaled = weigh_reachable_states(predicted, col(logs, n));
      joint = rescaled.1;
      total += rescaled.2 - shifts[n];
    }
    real mass = sum(joint);
    evidence[n] = mass;
    auto current = joint * (1 / choose_real(mass == 0, 1, mass));
    predicted = (current' * Gamma)';
  }
  return total + sum(log(evidence));
}

// log(weights' * exp(x)), in which no term underflows and an impossible one has no derivative.
@private real log_weighted_sum(vector weights, vector x) {
  int K = size(x);
  real shift = exponent_shift(build vector[K](k: weights[k] > 0 ? x[k] : negative_infinity()));
  real total = 0;
  for (k in 1:K) {
    if (weights[k] > 0) total += weights[k] * exp(x[k] - shift);
  }
  return total == 0 ? negative_infinity() : shift + log(total);
}

// log(Gamma' * exp(x)), less the largest x. States share their exponentials unless they are remote.
@private vector log_transition(matrix Gamma, vector x) {
  auto relative = x - exponent_shift(x);
  auto shares = exp(relative);
  vector[size(x)] result;
  for (k in 1:size(x)) {
    real mass = dot_product(col(Gamma, k), shares);
    if (mass < 1e-200) {
      result[k] = log_weighted_sum(col(Gamma, k), relative);
    } else {
      result[k] = log(mass);
    }
  }
  return result;
}

// The forward algorithm in logs: the log marginal, and for each time, the log probabilities of the
// states given the observations so far, up to a constant.
@private tuple(real, matrix) filter_in_logs(matrix logs, matrix Gamma, vector rho) {
  int K = rows(logs);
  matrix[K, cols(logs)] filtered;
  vector[K] joint = build vector[K](k: rho[k] > 0 ? log(rho[k]) : negative_infinity());
  real total = 0;
  for (n in 1:cols(logs)) {
    if (n > 1) {
      total += exponent_shift(joint);
      joint = log_transition(Gamma, joint);
    }
    joint += col(logs, n);
    filtered[:, n] = joint;
  }
  return (total + log_weighted_sum(ones_vector(K), joint), filtered);
}

@marginal real hmm_marginal(matrix log_omega, matrix Gamma, vector rho) {
  auto logs = log_omega;
  auto transitions = Gamma;
  auto start = rho;
  require_markov_model(logs, transitions, start);
  real result;
  if (keeps_every_state(logs, transitions, start)) {
    result = marginal_by_products(logs, transitions, start);
  } else {
    auto filtered = filter_in_logs(logs, transitions, start);
    result = filtered.1;
  }
  return result;
}

@private matrix log_filtered_states(matrix logs, matrix Gamma, vector rho) {
  require_markov_model(logs, Gamma, rho);
  auto filtered = filter_in_logs(logs, Gamma, rho);
  require_finite("the log probability of the observations", filtered.1);
  return filtered.2;
}

matrix hmm_hidden_state_prob(data matrix log_omega, data matrix Gamma, data vector rho) {
  auto logs = log_omega;
  auto reversed = Gamma';
  auto states = log_filtered_states(logs, reversed', rho);
  vector[size(rho)] future = zeros_vector(size(rho));
  for (back in 1:cols(states)) {
    int n = cols(states) + 1 - back;
    auto smoothed = softmax(col(states, n) + future);
    states[:, n] = smoothed;
    future = log_transition(reversed, future + col(logs, n));
  }
  return states;
}

array[] int hmm_latent_rng(matrix log_omega, matrix Gamma, vector rho) {
  auto logs = log_omega;
  auto transitions = Gamma;
  auto states = log_filtered_states(logs, transitions, rho);
  int N = cols(states);
  array[N] int path;
  if (N > 0) path[N] = weighted_index_rng(softmax(col(states, N)));
  for (back in 2:N) {
    int n = N + 1 - back;
    path[n] = weighted_index_rng(softmax(col(states, n) + log(col(transitions, path[n + 1]))));
  }
  return path;
}

@private void require_covariance_parameter(string name, matrix S, int K) {
  insist(rows(S) == K && cols(S) == K, name, " must be ", K, " x ", K);
  for (j in 1:K) {
    require(S[j, j] >= 0, name, " has ", S[j, j], " on its diagonal, which must not be negative");
    for (i in 1:(j - 1)) require(abs(S[i, j] - S[j, i]) <= 1e-8, name, " must be symmetric");
  }
}

real gaussian_dlm_obs_lpdf(matrix y, matrix F, matrix G, matrix V, matrix W, vector m0, matrix C0) {
  auto loadings = F';
  auto dynamics = G;
  auto noise = V;
  auto drift = W;
  vector[size(m0)] m = m0;
  auto C = C0;
  insist_equal("the columns of F", cols(F), "the rows of y", rows(y));
  insist_equal("the rows of F", rows(F), "the size of m0", size(m));
  insist_square(G);
  insist_equal("the size of G", rows(G), "that of m0", size(m));
  require_covariance_parameter("V", noise, rows(y));
  require_covariance_parameter("W", drift, size(m));
  require_covariance_parameter("C0", C, size(m));
  real total = 0;
  for (t in 1:cols(y)) {
    auto a = dynamics * m;
    auto R = symmetrize_from_lower_tri(dynamics * C * dynamics' + drift);
    auto cross = loadings * R;
    auto L = cholesky_decompose(symmetrize_from_lower_tri(cross * loadings' + noise));
    auto score = mdivide_left_tri_low(L, col(y, t) - loadings * a);
    auto gain = mdivide_left_tri_low(L, cross);
    total += std_normal_lpdf(score) - log_diagonal_product(L);
    m = a + gain' * score;
    C = R - crossprod(gain);
  }
  return total;
}
real gaussian_dlm_obs_lpdf(matrix y, matrix F, matrix G, vector V, matrix W, vector m0, matrix C0) {
  return gaussian_dlm_obs_lpdf(y | F, G, diag_matrix(V), W, m0, C0);
}
