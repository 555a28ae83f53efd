// Bounds, offsets and multipliers (Stan reference manual, "Constraint transforms"). An infinite
// bound is no bound.

@private int is_bound(real bound) { return abs(bound) != positive_infinity(); }

@elementwise real lower_bound_constrain(real y, real low) {
  return is_bound(low) ? low + exp(y) : y;
}
@elementwise real lower_bound_jacobian(real y, real low) {
  jacobian += is_bound(low) ? y : 0;
  return lower_bound_constrain(y, low);
}
@elementwise real lower_bound_unconstrain(real x, real low) {
  require(x >= low, "the value is ", x, ", but must be at least ", low);
  return is_bound(low) ? log(x - low) : x;
}

@elementwise real upper_bound_constrain(real y, real high) {
  return is_bound(high) ? high - exp(y) : y;
}
@elementwise real upper_bound_jacobian(real y, real high) {
  jacobian += is_bound(high) ? y : 0;
  return upper_bound_constrain(y, high);
}
@elementwise real upper_bound_unconstrain(real x, real high) {
  require(x <= high, "the value is ", x, ", but must be at most ", high);
  return is_bound(high) ? log(high - x) : x;
}

// The log of the derivative of inv_logit(y), written to share its exponential.
@private real log_logistic_slope(real y) { return y - 2 * log1p_exp(y); }

@elementwise real lower_upper_bound_constrain(real y, real low, real high) {
  require(low < high, "the lower bound is ", low, ", but must be below the upper bound, ", high);
  return !is_bound(high)  ? lower_bound_constrain(y, low)
         : !is_bound(low) ? upper_bound_constrain(y, high)
                          : low + (high - low) * inv_logit(y);
}
@elementwise real lower_upper_bound_jacobian(real y, real low, real high) {
  int bounds = is_bound(low) + is_bound(high);
  jacobian += bounds == 2 ? log(high - low) + log_logistic_slope(y) : bounds == 1 ? y : 0;
  return lower_upper_bound_constrain(y, low, high);
}
@elementwise real lower_upper_bound_unconstrain(real x, real low, real high) {
  require(x >= low && x <= high, "the value is ", x, ", but must be between ", low, " and ", high);
  return !is_bound(high)  ? lower_bound_unconstrain(x, low)
         : !is_bound(low) ? upper_bound_unconstrain(x, high)
                          : log((x - low) / (high - x));
}

@private void require_affine(real shift, real scale) {
  require(abs(shift) < positive_infinity(), "the offset is ", shift, ", but must be finite");
  require(scale > 0 && scale < positive_infinity(), "the multiplier is ", scale,
          ", but must be positive and finite");
}

@elementwise real offset_multiplier_constrain(real y, real shift, real scale) {
  require_affine(shift, scale);
  return shift + scale * y;
}
@elementwise real offset_multiplier_jacobian(real y, real shift, real scale) {
  jacobian += log(scale);
  return offset_multiplier_constrain(y, shift, scale);
}
@elementwise real offset_multiplier_unconstrain(real x, real shift, real scale) {
  require_affine(shift, scale);
  return (x - shift) / scale;
}

// For integer parameters.
@private @elementwise int whole_part(real y) { return truncate_to_int(y); }
@private @elementwise int at_least(int n, int low) { return max(n, low); }
@private @elementwise int at_most(int n, int high) { return min(n, high); }
