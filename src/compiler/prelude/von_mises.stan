// The von Mises distribution. Its CDF runs from -pi to pi, wherever the location is.

@private void require_von_mises(real mu, real kappa) {
  require_finite("the location", mu);
  require(kappa >= 0 && !is_inf(kappa), "the concentration is ", kappa,
          ", but must be finite and not negative");
}

@private real within_a_turn(real angle) { return angle - 2 * pi() * floor(angle / (2 * pi())); }

// The log of the integral of exp(kappa (cos(x) - 1)) over an arc that starts at `near` and leads
// away from zero, within half a turn of it. The rule covers only the part that matters.
@private real log_falling_arc(real near, real length, real kappa) {
  real end_sine = square(sin(0.5 * near)) + 19 / kappa;
  real reach = end_sine < 1 ? held_constant(2 * asin(sqrt(end_sine)) - near) : length;
  real span = choose_real(reach < length, reach, length);
  real total = 0;
  for (i in 1:legendre_size()) {
    real half_past = 0.5 * span * legendre_node(i);
    total += legendre_weight(i) * exp(-2 * kappa * sin(near + half_past) * sin(half_past));
  }
  return log(span * total) - 2 * kappa * square(sin(0.5 * near));
}

// The same over any arc, which is cut at each peak and trough.
@private real log_arc(real start, real length, real kappa) {
  real from = within_a_turn(start + pi()) - pi();
  real to = from + length;
  real total = negative_infinity();
  for (half_turn in -1:2) {
    real edge = half_turn * pi();
    real low = choose_real(from >= edge, from - edge, 0);
    real high = choose_real(to <= edge + pi(), to - edge, pi());
    real near = half_turn % 2 == 0 ? low : pi() - high;
    if (high > low) total = log_sum_exp(total, log_falling_arc(near, high - low, kappa));
  }
  return total;
}

@private real von_mises_logit_cdf(real y, real mu, real kappa) {
  require(abs(y) <= pi(), "the variate is ", y, ", but must be between -pi and pi");
  require_von_mises(mu, kappa);
  return log_arc(-pi() - mu, pi() + y, kappa) - log_arc(y - mu, pi() - y, kappa);
}

@support(circle) @vectorised real von_mises_lpdf(real y, real mu, real kappa) {
  explain_finite("the variate", y);
  require_von_mises(mu, kappa);
  return -2 * kappa * square(sin(0.5 * (y - mu))) - log_scaled_i0(kappa)
         - 2 * log_sqrt_two_pi();
}
@vectorised real von_mises_cdf(real y, real mu, real kappa) {
  return inv_logit(von_mises_logit_cdf(y, mu, kappa));
}
@vectorised real von_mises_lcdf(real y, real mu, real kappa) {
  return log_inv_logit(von_mises_logit_cdf(y, mu, kappa));
}
@vectorised real von_mises_lccdf(real y, real mu, real kappa) {
  return log1m_inv_logit(von_mises_logit_cdf(y, mu, kappa));
}
@vectorised real von_mises_rng(real mu, real kappa) {
  require_von_mises(mu, kappa);
  return within_a_turn(mu) + centred_von_mises_rng(kappa);
}
