// Distributions on a half line whose survival functions are elementary.

// log((y / sigma)^alpha). The log of y stands alone, since y is usually data.
@private real log_scaled_power(real y, real alpha, real sigma) {
  require_shape_scale(alpha, sigma);
  real log_y = log_of_variate(y);
  return unless_infinite(log_y, alpha * (log_y - log(sigma)));
}

@support(positive) @droppable("2 12 23")
@vectorised real weibull_lpdf(real y, real alpha, real sigma) {
  return log(alpha) + times_log(alpha - 1, abs(y)) - alpha * log(sigma)
         - exp(log_scaled_power(abs(y), alpha, sigma)) - choose_real(y < 0, positive_infinity(), 0);
}
@vectorised real weibull_cdf(real y, real alpha, real sigma) {
  return exp(weibull_lcdf(y | alpha, sigma));
}
@vectorised real weibull_lcdf(real y, real alpha, real sigma) {
  return log_inv_cloglog(log_scaled_power(y, alpha, sigma));
}
@vectorised real weibull_lccdf(real y, real alpha, real sigma) {
  return -exp(log_scaled_power(y, alpha, sigma));
}
@vectorised real weibull_rng(real alpha, real sigma) {
  require_shape_scale(alpha, sigma);
  return sigma * pow(unit_exponential_rng(), 1 / alpha);
}

@support(positive)
@vectorised real frechet_lpdf(real y, real alpha, real sigma) {
  explain_positive("the variate", y);
  real t = log_scaled_power(y, alpha, sigma);
  return log(alpha) - log(y) - t - exp(-t);
}
@vectorised real frechet_cdf(real y, real alpha, real sigma) {
  return exp(frechet_lcdf(y | alpha, sigma));
}
@vectorised real frechet_lcdf(real y, real alpha, real sigma) {
  return -exp(-log_scaled_power(y, alpha, sigma));
}
@vectorised real frechet_lccdf(real y, real alpha, real sigma) {
  return log_inv_cloglog(-log_scaled_power(y, alpha, sigma));
}
@vectorised real frechet_rng(real alpha, real sigma) {
  require_shape_scale(alpha, sigma);
  return sigma * pow(unit_exponential_rng(), -1 / alpha);
}

@support(positive)
@vectorised real rayleigh_lpdf(real y, real sigma) {
  explain_positive("the scale", sigma);
  return log_of_variate(y) - 2 * log(sigma) - 0.5 * square(y / sigma);
}
@vectorised real rayleigh_cdf(real y, real sigma) { return exp(rayleigh_lcdf(y | sigma)); }
@vectorised real rayleigh_lcdf(real y, real sigma) {
  return log_inv_cloglog(log_scaled_power(y, 2, sigma) - log2());
}
@vectorised real rayleigh_lccdf(real y, real sigma) {
  require_nonnegative("the variate", y);
  return -0.5 * square(cdf_score(y, 0, sigma));
}
@vectorised real rayleigh_rng(real sigma) {
  require_positive("the scale", sigma);
  return sigma * sqrt(2 * unit_exponential_rng());
}

@support(positive)
@vectorised real loglogistic_lpdf(real y, real alpha, real beta) {
  return log(beta) + times_log(beta - 1, y) - beta * log(alpha)
         - 2 * log1p_exp(log_scaled_power(y, beta, alpha));
}
@vectorised real loglogistic_cdf(real y, real alpha, real beta) {
  return inv_logit(log_scaled_power(y, beta, alpha));
}
@vectorised real loglogistic_rng(real alpha, real beta) {
  require_shape_scale(beta, alpha);
  return alpha * exp(logit(unit_uniform_rng()) / beta);
}

@support(above)
@vectorised real pareto_lpdf(real y, real y_min, real alpha) {
  explain_number("the variate", y);
  explain_positive("the minimum", y_min);
  explain_positive("the shape", alpha);
  return log(alpha) + alpha * log(y_min)
         - choose_real(y < y_min, positive_infinity(), (alpha + 1) * log(y));
}
@vectorised real pareto_cdf(real y, real y_min, real alpha) {
  return exp(pareto_lcdf(y | y_min, alpha));
}
@vectorised real pareto_lcdf(real y, real y_min, real alpha) {
  return log1m_exp(pareto_lccdf(y | y_min, alpha));
}
@vectorised real pareto_lccdf(real y, real y_min, real alpha) {
  require_nonnegative("the variate", y);
  require_positive("the minimum", y_min);
  return pareto_type_2_lccdf(choose_real(y < y_min, y_min, y) | y_min, y_min, alpha);
}
@vectorised real pareto_rng(real y_min, real alpha) {
  require_positive("the minimum", y_min);
  return pareto_type_2_rng(y_min, y_min, alpha);
}

@private real log_pareto_excess(real y, real mu, real lambda, real alpha) {
  require(y >= mu, "the variate is ", y, ", but must be at least the location, ", mu);
  require_shape_scale(alpha, lambda);
  return log1p((y - mu) / lambda);
}

@support(above)
@vectorised real pareto_type_2_lpdf(real y, real mu, real lambda, real alpha) {
  return log(alpha) - log(lambda) - (alpha + 1) * log_pareto_excess(y, mu, lambda, alpha);
}
@vectorised real pareto_type_2_cdf(real y, real mu, real lambda, real alpha) {
  return exp(pareto_type_2_lcdf(y | mu, lambda, alpha));
}
@vectorised real pareto_type_2_lcdf(real y, real mu, real lambda, real alpha) {
  return log1m_exp(pareto_type_2_lccdf(y | mu, lambda, alpha));
}
@vectorised real pareto_type_2_lccdf(real y, real mu, real lambda, real alpha) {
  return -alpha * log_pareto_excess(y, mu, lambda, alpha);
}
@vectorised real pareto_type_2_rng(real mu, real lambda, real alpha) {
  require_finite("the location", mu);
  require_shape_scale(alpha, lambda);
  return mu + lambda * expm1(unit_exponential_rng() / alpha);
}
