// Covariance matrices of Gaussian processes (Rasmussen and Williams 2006, chapter 4).

type Point = real | vector;

@private void require_gp_scale(string name, real x) {
  require(x > 0, name, " is ", x, ", but must be positive");
}

@private <P: Point> matrix squared_distances(array[] P x1, array[] P x2) {
  auto a = x1;
  auto b = x2;
  return build matrix[size(a), size(b)](i, j: squared_distance(a[i], b[j]));
}

@private matrix distances(array[] real x1, array[] real x2) {
  return build matrix[size(x1), size(x2)](i, j: abs(x1[i] - x2[j]));
}
@private matrix distances(array[] vector x1, array[] vector x2) {
  auto a = x1;
  auto b = x2;
  return build matrix[size(a), size(b)](i, j: distance(a[i], b[j]));
}

@private real gp_variance(real sigma, real length_scale) {
  require_gp_scale("the magnitude", sigma);
  require_gp_scale("the length scale", length_scale);
  return square(sigma);
}

// The points in units of a length scale for each dimension.
@private array[] vector in_length_scales(array[] vector x, array[] real length_scales) {
  for (k in 1:size(length_scales)) require_gp_scale("a length scale", length_scales[k]);
  return build array[size(x)](i: x[i] ./ to_vector(length_scales));
}

@private @elementwise real matern32_decay(real r) { return (1 + r) * exp(-r); }
@private @elementwise real matern52_decay(real r) { return (1 + r * (1 + r / 3)) * exp(-r); }

<P: Point> matrix gp_exp_quad_cov(array[] P x1, array[] P x2, real sigma, real l) {
  return gp_variance(sigma, l) * exp((-0.5 / square(l)) * squared_distances(x1, x2));
}
<P: Point> matrix gp_exponential_cov(array[] P x1, array[] P x2, real sigma, real l) {
  return gp_variance(sigma, l) * exp((-1 / l) * distances(x1, x2));
}
<P: Point> matrix gp_matern32_cov(array[] P x1, array[] P x2, real sigma, real l) {
  return gp_variance(sigma, l) * matern32_decay((sqrt(3) / l) * distances(x1, x2));
}
<P: Point> matrix gp_matern52_cov(array[] P x1, array[] P x2, real sigma, real l) {
  return gp_variance(sigma, l) * matern52_decay((sqrt(5) / l) * distances(x1, x2));
}

<P: Point> matrix gp_periodic_cov(array[] P x1, array[] P x2, real sigma, real l, real period) {
  require_gp_scale("the period", period);
  return gp_variance(sigma, l)
         * exp((-2 / square(l)) * square(sin((pi() / period) * distances(x1, x2))));
}
<P: Point> matrix gp_periodic_cov(array[] P x, real sigma, real l, real period) {
  return gp_periodic_cov(x, x, sigma, l, period);
}

@private real point_product(real a, real b) { return a * b; }
@private real point_product(vector a, vector b) { return dot_product(a, b); }

<P: Point> matrix gp_dot_prod_cov(array[] P x1, array[] P x2, real sigma) {
  require(sigma >= 0, "sigma is ", sigma, ", but must not be negative");
  auto a = x1;
  auto b = x2;
  return build matrix[size(a), size(b)](i, j: square(sigma) + point_product(a[i], b[j]));
}
<P: Point> matrix gp_dot_prod_cov(array[] P x, real sigma) { return gp_dot_prod_cov(x, x, sigma); }

<P: Point> matrix gp_exp_quad_cov(array[] P x, real sigma, real l) {
  return gp_exp_quad_cov(x, x, sigma, l);
}
matrix gp_exp_quad_cov(array[] vector x, real sigma, array[] real l) {
  return gp_exp_quad_cov(x, x, sigma, l);
}
matrix gp_exp_quad_cov(array[] vector x1, array[] vector x2, real sigma, array[] real l) {
  return gp_exp_quad_cov(in_length_scales(x1, l), in_length_scales(x2, l), sigma, 1.0);
}

<P: Point> matrix gp_exponential_cov(array[] P x, real sigma, real l) {
  return gp_exponential_cov(x, x, sigma, l);
}
matrix gp_exponential_cov(array[] vector x, real sigma, array[] real l) {
  return gp_exponential_cov(x, x, sigma, l);
}
matrix gp_exponential_cov(array[] vector x1, array[] vector x2, real sigma, array[] real l) {
  return gp_exponential_cov(in_length_scales(x1, l), in_length_scales(x2, l), sigma, 1.0);
}

<P: Point> matrix gp_matern32_cov(array[] P x, real sigma, real l) {
  return gp_matern32_cov(x, x, sigma, l);
}
matrix gp_matern32_cov(array[] vector x, real sigma, array[] real l) {
  return gp_matern32_cov(x, x, sigma, l);
}
matrix gp_matern32_cov(array[] vector x1, array[] vector x2, real sigma, array[] real l) {
  return gp_matern32_cov(in_length_scales(x1, l), in_length_scales(x2, l), sigma, 1.0);
}

<P: Point> matrix gp_matern52_cov(array[] P x, real sigma, real l) {
  return gp_matern52_cov(x, x, sigma, l);
}
matrix gp_matern52_cov(array[] vector x, real sigma, array[] real l) {
  return gp_matern52_cov(x, x, sigma, l);
}
matrix gp_matern52_cov(array[] vector x1, array[] vector x2, real sigma, array[] real l) {
  return gp_matern52_cov(in_length_scales(x1, l), in_length_scales(x2, l), sigma, 1.0);
}
