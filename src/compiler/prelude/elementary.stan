// Constants, and elementary functions of reals and integers.

real pi() { return 3.14159265358979323846; }
real e() { return 2.71828182845904523536; }
real sqrt2() { return 1.41421356237309504880; }
real log2() { return 0.69314718055994530942; }
real log10() { return 2.30258509299404568402; }
real machine_precision() { return 2.220446049250313e-16; }
real negative_infinity() { return -positive_infinity(); }
@private real log_pi() { return 1.14472988584940017414; }
@private real log_sqrt_two_pi() { return 0.91893853320467274178; }

int is_nan(real x) { return x != x; }
int is_inf(real x) { return abs(x) == positive_infinity(); }
int int_step(int x) { return x > 0; }
int int_step(real x) { return x > 0; }
real step(real x) { return choose_real(x < 0, 0, 1); }

@elementwise int abs(int n) { return max(n, -n); }
@elementwise int to_int(data real x) {
  require(x > -2147483649.0 && x < 2147483648.0, x, " does not fit in an integer");
  return truncate_to_int(x);
}

@keeps_sign @elementwise real inv(real x) { return 1 / x; }
@keeps_sign @elementwise real inv_sqrt(real x) { return 1 / sqrt(x); }
@elementwise real inv_square(real x) { return 1 / square(x); }
@elementwise real exp2(real x) { return pow(2.0, x); }
@elementwise real log10(real x) { return exact_at_powers(log(x) / log10(), 10, x); }
@elementwise real log2(real x) { return exact_at_powers(log(x) / log2(), 2, x); }
@elementwise real ldexp(real x, int n) {
  return with_partials(scale_by_power_of_two(x, n), x, exp2(n));
}
@elementwise real fdim(real x, real y) { return choose_real(x <= y, 0, x - y); }
@bilinear @elementwise(algebra) real fma(real x, real y, real z) { return x * y + z; }

@elementwise real fmod(real x, real y) {
  real rest = truncated_remainder(x, y);
  return with_partials(rest, x, 1, y, -trunc(x / y));
}

@elementwise real hypot(real x, real y) {
  real length = hypotenuse(x, y);
  return with_partials(length, x, x / length, y, y / length);
}

// Programs take the floor of log10(1000), so a whole logarithm must come out whole.
@private real exact_at_powers(real logarithm, real base, real x) {
  real whole = round(logarithm);
  int is_power = abs(logarithm - whole) < 1e-12 && pow(base, whole) == x;
  return with_partials(choose_real(is_power, whole, logarithm), logarithm, 1);
}

@private real scale_by_power_of_two(real x, real n);
@private real truncated_remainder(real x, real y);
@private real hypotenuse(real x, real y);
