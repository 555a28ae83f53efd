// The random numbers from which every other draw is made.

@private real unit_uniform_rng();
@private real unit_normal_rng();
@private real unit_exponential_rng();
@private real unit_gamma_rng(real shape);
@private real centred_von_mises_rng(real kappa);
@private real poisson_count_rng(real rate);
@private real binomial_count_rng(real trials, real chance);
@private real hypergeometric_count_rng(real draws, real successes, real failures);

// The log of a gamma draw. With a small shape the draw itself underflows.
@private real log_gamma_rng(real shape) {
  return shape < 1 ? log(unit_gamma_rng(shape + 1)) - unit_exponential_rng() / shape
                   : log(unit_gamma_rng(shape));
}

// The logit of a beta draw.
@private real logit_beta_rng(real a, real b) {
  require_beta_shapes(a, b);
  return log_gamma_rng(a) - log_gamma_rng(b);
}
