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

// The forward algorithm: the log marginal, and each time's state given the observations so far.
// Exponentials and logs stay outside the recurrence, where they can run in vector lanes.
@private tuple(real, matrix) filter_states(matrix log_omega, matrix Gamma, vector rho) {
  require_markov_model(log_omega, Gamma, rho);
  auto logs = log_omega;
  int K = rows(logs);
  int N = cols(logs);
  auto shifts = build vector[N](n: exponent_shift(col(logs, n)));
  auto omega = build matrix[K, N](k, n: exp(logs[k, n] - shifts[n]));
  matrix[K, N] filtered;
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
    filtered[:, n] = current;
    predicted = (current' * Gamma)';
  }
  return (total + sum(log(evidence)), filtered);
}

@marginal real hmm_marginal(matrix log_omega, matrix Gamma, vector rho) {
  auto transitions = Gamma;
  auto filtered = filter_states(log_omega, transitions, rho);
  return filtered.1;
}

@private matrix filtered_states(matrix log_omega, matrix Gamma, vector rho) {
  auto filtered = filter_states(log_omega, Gamma, rho);
  require_finite("the log probability of the observations", filtered.1);
  return filtered.2;
}

matrix hmm_hidden_state_prob(data matrix log_omega, data matrix Gamma, data vector rho) {
  auto transitions = Gamma;
  auto states = filtered_states(log_omega, transitions, rho);
  for (back in 2:cols(states)) {
    int n = cols(states) + 1 - back;
    auto predicted = col(states, n)' * transitions;
    auto gain = build vector[size(rho)](k: predicted[k] > 0 ? states[k, n + 1] / predicted[k] : 0);
    auto smoothed = col(states, n) .* (transitions * gain);
    states[:, n] = smoothed;
  }
  return states;
}

array[] int hmm_latent_rng(matrix log_omega, matrix Gamma, vector rho) {
  auto transitions = Gamma;
  auto states = filtered_states(log_omega, transitions, rho);
  int N = cols(states);
  array[N] int path;
  if (N > 0) path[N] = weighted_index_rng(col(states, N));
  for (back in 2:N) {
    int n = N + 1 - back;
    path[n] = weighted_index_rng(col(states, n) .* col(transitions, path[n + 1]));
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
