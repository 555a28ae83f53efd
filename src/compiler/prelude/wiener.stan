// The time at which a diffusion first meets its upper boundary. The boundaries are a apart, the
// start is the share w of the way up, and the drift is normal with mean v and deviation sv. The
// start and the delay t0 may be spread uniformly, over widths sw and st0. A last argument that sets
// the precision is accepted and ignored.

// The log density at time u, with no drift and the boundaries 1 apart, from a distance `gap`. Each
// series (Navarro and Fuss, 2009) is exact to rounding on its side of the switch.
@private real log_driftless_passage(real u, real gap) {
  real total = 0;
  if (u < 0.3) {
    for (k in -2:2) total += (gap + 2 * k) * exp(-2 * k * (gap + k) / u);
  } else {
    for (k in 1:5) total += k * sin(k * pi() * gap) * exp(-0.5 * (k * k - 1) * square(pi()) * u);
  }
  return log(total) + (u < 0.3 ? -0.5 * square(gap) / u - 1.5 * log(u) - log_sqrt_two_pi()
                               : log_pi() - 0.5 * square(pi()) * u);
}

// What the drift adds to the exponent (Blurton, Kesselmeier and Gondan, 2017).
@private real drift_exponent(real t, real distance, real v, real sv) {
  return (square(sv * distance) + 2 * distance * v - square(v) * t) / (2 * (1 + square(sv) * t));
}

@private real log_passage_density(real t, real a, real w, real v, real sv) {
  return log_driftless_passage(t / square(a), 1 - w) - 2 * log(a)
         + drift_exponent(t, a * (1 - w), v, sv) - 0.5 * log1p(square(sv) * t);
}

// The log density to within a few units, which is enough to find where its mass lies.
@private real rough_log_passage(real t, real a, real w, real v, real sv) {
  return drift_exponent(t, a * (1 - w), v, sv) - 0.5 * square(a * (1 - w)) / t
         - 0.5 * square(pi() / a) * t;
}

// The logs of the ends of the part of [from, to] that holds all but a negligible share of its mass.
@private tuple(real, real) passage_window(real from, real to, real a, real w, real v, real sv) {
  real high = log(fmin(to, 100 * fmax(from, square(a))));
  real low = from > 0 ? log(from) : high - 40;
  for (zoom in 1:8) {
    real stride = (high - low) / 16;
    auto heights = build vector[17](i: rough_log_passage(exp(low + (i - 1) * stride), a, w, v, sv));
    real least = max(heights) - 40;
    int first = 17;
    int last = 1;
    for (i in 1:17) {
      first = min(first, heights[i] >= least ? i : 17);
      last = max(last, heights[i] >= least ? i : 1);
    }
    high -= max(16 - last, 0) * stride;
    low += max(first - 2, 0) * stride;
  }
  return (low, high);
}

// The log of the integral from `from` to `to` of the density times (level + slope * time).
@private real log_passage_mass(real from, real to, real level, real slope, real a, real w, real v,
                               real sv) {
  auto window = passage_window(from, to, a, w, v, sv);
  real width = (window.2 - window.1) / 3;
  matrix[legendre_size(), 3] terms;
  for (panel in 1:3) {
    for (i in 1:legendre_size()) {
      real t = exp(window.1 + width * (panel - 1 + legendre_node(i)));
      terms[i, panel] = log(legendre_weight(i) * width * t * (level + slope * t))
                        + log_passage_density(t, a, w, v, sv);
    }
  }
  return log_sum_exp(terms);
}

// With the delay spread: the log density if `side` is 0, the log mass before t if it is -1, and
// that after t if it is 1.
@private real delayed_passage(real t, real a, real w, real v, real sv, real st0, int side) {
  real earliest = t - st0;
  real result = negative_infinity();
  if (side == 0) {
    result = st0 == 0 ? log_passage_density(t, a, w, v, sv)
                      : log_passage_mass(earliest, t, 1 / st0, 0, a, w, v, sv);
  } else {
    if (side > 0 || earliest > 0) {
      result = log_passage_mass(side > 0 ? t : 0, side > 0 ? positive_infinity() : earliest, 1, 0,
                                a, w, v, sv);
    }
    if (st0 > 0) {
      real level = (side > 0 ? -earliest : t) / st0;
      result = log_sum_exp(result, log_passage_mass(earliest, t, level, side / st0, a, w, v, sv));
    }
  }
  return result;
}

// As a function of the distance to the boundary, the density at time t is roughly normal. This is
// where it becomes negligible, on the far side (1) or the near side (-1) of its highest point
// between two distances, as a share of the way between them.
@private real start_cutoff(real t, real nearest, real farthest, real v, real sv, int side) {
  real negligible = 36;
  real centre = v * t;
  real offset = fmin(fmax(centre, nearest), farthest) - centre;
  real reach = sqrt(square(offset) + 2 * negligible * t * (1 + square(sv) * t));
  return held_constant(fmin(fmax((centre + side * reach - nearest) / (farthest - nearest), 0), 1));
}

// With the start spread too. Soon after a delay ends, only the starts nearest to the boundary can
// have reached it, so the rule is applied in panels that end where the first and last delays' do.
@private real spread_passage(real t, real a, real w, real v, real sv, real sw, real st0, int side) {
  real nearest = a * (1 - w - 0.5 * sw);
  real farthest = nearest + a * sw;
  real late = start_cutoff(t, nearest, farthest, v, sv, 1);
  real early = t > st0 ? fmin(start_cutoff(t - st0, nearest, farthest, v, sv, 1), late) : late;
  real first = side == 0 && st0 == 0 ? start_cutoff(t, nearest, farthest, v, sv, -1) : 0;
  vector[4] ends = [first, early, late, side > 0 ? 1 : late]';
  matrix[legendre_size(), 3] terms = rep_matrix(negative_infinity(), legendre_size(), 3);
  for (panel in 1:3) {
    real width = ends[panel + 1] - ends[panel];
    if (width != 0) {
      for (i in 1:legendre_size()) {
        real start = w + sw * (0.5 - ends[panel] - width * legendre_node(i));
        terms[i, panel] = log(width * legendre_weight(i))
                          + delayed_passage(t, a, start, v, sv, st0, side);
      }
    }
  }
  return log_sum_exp(terms);
}

@private real passage(real y, real a, real t0, real w, real v, real sv, real sw, real st0,
                      int side) {
  require_positive("the boundary separation", a);
  require_nonnegative("the non-decision time", t0);
  require(y > t0 && !is_inf(y), "the variate is ", y,
          ", but must be finite and above the non-decision time, ", t0);
  require_finite("the drift rate", v);
  require(sv >= 0 && sw >= 0 && st0 >= 0 && !is_inf(sv + st0), "the variabilities are ", sv, ", ",
          sw, " and ", st0, ", but must be finite and not negative");
  require(w - 0.5 * sw > 0 && w + 0.5 * sw < 1, "the starting point runs from ", w - 0.5 * sw,
          " to ", w + 0.5 * sw, ", but must stay strictly between 0 and 1");
  return sw == 0 ? delayed_passage(y - t0, a, w, v, sv, st0, side)
                 : spread_passage(y - t0, a, w, v, sv, sw, st0, side);
}

@vectorised real wiener_lpdf(real y, real a, real t0, real w, real v) {
  return passage(y, a, t0, w, v, 0, 0, 0, 0);
}
@vectorised real wiener_lpdf(real y, real a, real t0, real w, real v, real sv) {
  return passage(y, a, t0, w, v, sv, 0, 0, 0);
}
@vectorised real wiener_lpdf(real y, real a, real t0, real w, real v, real sv, real precision) {
  return passage(y, a, t0, w, v, sv, 0, 0, 0);
}
@vectorised real wiener_lpdf(real y, real a, real t0, real w, real v, real sv, real sw, real st0) {
  return passage(y, a, t0, w, v, sv, sw, st0, 0);
}
@vectorised real wiener_lpdf(real y, real a, real t0, real w, real v, real sv, real sw, real st0,
                             real precision) {
  return passage(y, a, t0, w, v, sv, sw, st0, 0);
}

@vectorised real wiener_lcdf_unnorm(real y, real a, real t0, real w, real v) {
  return passage(y, a, t0, w, v, 0, 0, 0, -1);
}
@vectorised real wiener_lcdf_unnorm(real y, real a, real t0, real w, real v, real precision) {
  return passage(y, a, t0, w, v, 0, 0, 0, -1);
}
@vectorised real wiener_lcdf_unnorm(real y, real a, real t0, real w, real v, real sv, real sw,
                                    real st0) {
  return passage(y, a, t0, w, v, sv, sw, st0, -1);
}
@vectorised real wiener_lcdf_unnorm(real y, real a, real t0, real w, real v, real sv, real sw,
                                    real st0, real precision) {
  return passage(y, a, t0, w, v, sv, sw, st0, -1);
}

@vectorised real wiener_lccdf_unnorm(real y, real a, real t0, real w, real v) {
  return passage(y, a, t0, w, v, 0, 0, 0, 1);
}
@vectorised real wiener_lccdf_unnorm(real y, real a, real t0, real w, real v, real precision) {
  return passage(y, a, t0, w, v, 0, 0, 0, 1);
}
@vectorised real wiener_lccdf_unnorm(real y, real a, real t0, real w, real v, real sv, real sw,
                                     real st0) {
  return passage(y, a, t0, w, v, sv, sw, st0, 1);
}
@vectorised real wiener_lccdf_unnorm(real y, real a, real t0, real w, real v, real sv, real sw,
                                     real st0, real precision) {
  return passage(y, a, t0, w, v, sv, sw, st0, 1);
}
