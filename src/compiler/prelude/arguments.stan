// Checks on the scalar arguments of distributions. The `explain_` forms are for arguments whose
// failure makes the result NaN or infinite anyway.

@private void explain_number(string name, real x) {
  explain(x == x, name, " is not a number");
}
@private void explain_finite(string name, real x) {
  explain(abs(x) < positive_infinity(), name, " is ", x, ", but must be finite");
}
@needs_positive @private void explain_positive(string name, real x) {
  explain(x > 0 && x < positive_infinity(), name, " is ", x, ", but must be positive and finite");
}
@needs_positive @private void explain_nonnegative(string name, real x) {
  explain(x >= 0, name, " is ", x, ", but must not be negative");
}

@private void require_finite(string name, real x) {
  require(abs(x) < positive_infinity(), name, " is ", x, ", but must be finite");
}
@needs_positive @private void require_positive(string name, real x) {
  require(x > 0 && x < positive_infinity(), name, " is ", x, ", but must be positive and finite");
}
@needs_positive @private void require_nonnegative(string name, real x) {
  require(x >= 0, name, " is ", x, ", but must not be negative");
}
@private void require_probability(string name, real x) {
  require(x >= 0 && x <= 1, name, " is ", x, ", but must be between 0 and 1");
}
@private void require_between(string name, int n, int least, int most) {
  require(n >= least && n <= most, name, " is ", n, ", but must be between ", least, " and ", most);
}
@private void require_location_scale(real mu, real sigma) {
  require_finite("the location", mu);
  require_positive("the scale", sigma);
}

// The standardised variate, for a density that also takes the log of the scale.
@private real density_score(real y, real mu, real sigma) {
  explain_number("the variate", y);
  explain_finite("the location", mu);
  explain_positive("the scale", sigma);
  return (y - mu) / sigma;
}

// The standardised variate, for a CDF.
@private real cdf_score(real y, real mu, real sigma) {
  explain_number("the variate", y);
  require_location_scale(mu, sigma);
  return unless_infinite(y, (y - mu) / sigma);
}

// `end` if that is infinite. No parameter moves an end of the support, though the derivative of
// `scaled` there would be zero times infinity.
@private real unless_infinite(real end, real scaled) {
  return choose_real(is_inf(end), end, scaled);
}

@private real logit_with_ends(real p) { return unless_infinite(held_constant(logit(p)), logit(p)); }
