// Complex arithmetic and elementary functions, on their principal branches.

complex to_complex() { return to_complex(0.0, 0.0); }
@elementwise complex to_complex(real re) { return to_complex(re, 0.0); }

@elementwise(algebra) complex add(complex a, complex b) {
  return to_complex(get_real(a) + get_real(b), get_imag(a) + get_imag(b));
}
@elementwise(algebra) complex subtract(complex a, complex b) {
  return to_complex(get_real(a) - get_real(b), get_imag(a) - get_imag(b));
}
@elementwise(algebra) complex minus(complex z) { return to_complex(-get_real(z), -get_imag(z)); }

complex multiply(complex a, complex b) {
  return to_complex(get_real(a) * get_real(b) - get_imag(a) * get_imag(b),
                    get_real(a) * get_imag(b) + get_imag(a) * get_real(b));
}

@private complex over_real(complex z, real x) {
  return to_complex(get_real(z) / x, get_imag(z) / x);
}
@private complex times_i(complex z) { return to_complex(-get_imag(z), get_real(z)); }
@private complex over_i(complex z) { return to_complex(get_imag(z), -get_real(z)); }

// Scaled, so that the squares neither overflow nor vanish.
complex divide(complex a, complex b) {
  real scale = held_constant(fmax(abs(get_real(b)), abs(get_imag(b))));
  complex unit = over_real(b, scale);
  return over_real(over_real(a, scale) * conj(unit), norm(unit));
}

@elementwise(algebra) complex elt_multiply(complex a, complex b) { return a * b; }
@elementwise(algebra) complex elt_divide(complex a, complex b) { return a / b; }

int logical_eq(complex a, complex b) {
  return get_real(a) == get_real(b) && get_imag(a) == get_imag(b);
}
int logical_neq(complex a, complex b) { return !(a == b); }

@elementwise complex conj(complex z) { return to_complex(get_real(z), -get_imag(z)); }
@elementwise real abs(complex z) { return hypot(get_real(z), get_imag(z)); }
real arg(complex z) { return atan2(get_imag(z), get_real(z)); }
real norm(complex z) { return square(get_real(z)) + square(get_imag(z)); }
complex polar(real r, real angle) { return to_complex(r * cos(angle), r * sin(angle)); }

// Tells -0 from 0, which decides the side of a branch cut.
@private int has_minus_sign(real x) { return x < 0 || 1 / x < 0; }

complex proj(complex z) {
  if (!is_inf(get_real(z)) && !is_inf(get_imag(z))) return z;
  return to_complex(positive_infinity(), has_minus_sign(get_imag(z)) ? -0.0 : 0.0);
}

complex exp(complex z) { return polar(exp(get_real(z)), get_imag(z)); }
complex log(complex z) { return to_complex(log(abs(z)), arg(z)); }
complex log10(complex z) { return over_real(log(z), log(10)); }

@elementwise complex pow(complex base, complex exponent) {
  return base == 0 ? to_complex(exponent == 0, 0) : exp(exponent * log(base));
}

complex sqrt(complex z) {
  real x = get_real(z);
  real y = get_imag(z);
  if (z == 0) return to_complex(0, y);
  real larger = sqrt(0.5 * (abs(z) + (x >= 0 ? x : -x)));
  if (x >= 0) return to_complex(larger, y / (2 * larger));
  real signed = has_minus_sign(y) ? -larger : larger;
  return to_complex(y / (2 * signed), signed);
}

complex sinh(complex z) {
  return to_complex(sinh(get_real(z)) * cos(get_imag(z)), cosh(get_real(z)) * sin(get_imag(z)));
}
complex cosh(complex z) {
  return to_complex(cosh(get_real(z)) * cos(get_imag(z)), sinh(get_real(z)) * sin(get_imag(z)));
}
complex tanh(complex z) {
  real a = tanh(get_real(z));
  real b = tan(get_imag(z));
  return over_real(to_complex(a * (1 + square(b)), b * square(sech(get_real(z)))),
      1 + square(a * b));
}
complex sin(complex z) { return over_i(sinh(times_i(z))); }
complex cos(complex z) { return cosh(times_i(z)); }
complex tan(complex z) { return over_i(tanh(times_i(z))); }

// The inverses follow Kahan (1987), "Branch cuts for complex elementary functions".
@private complex one_minus(complex z) { return to_complex(1 - get_real(z), -get_imag(z)); }
@private complex one_plus(complex z) { return to_complex(1 + get_real(z), get_imag(z)); }

complex asin(complex z) {
  complex a = sqrt(one_minus(z));
  complex b = sqrt(one_plus(z));
  return to_complex(atan2(get_real(z), get_real(a * b)), asinh(get_imag(conj(a) * b)));
}
complex acos(complex z) {
  complex a = sqrt(one_minus(z));
  complex b = sqrt(one_plus(z));
  return to_complex(2 * atan2(get_real(a), get_real(b)), asinh(get_imag(conj(b) * a)));
}
complex acosh(complex z) {
  complex angle = acos(z);
  return has_minus_sign(get_imag(z)) ? over_i(angle) : times_i(angle);
}
complex atanh(complex z) {
  return to_complex(0.25 * log1p(4 * get_real(z) / norm(one_minus(z))),
                    0.5 * (arg(one_plus(z)) - arg(one_minus(z))));
}
complex asinh(complex z) { return over_i(asin(times_i(z))); }
complex atan(complex z) { return over_i(atanh(times_i(z))); }
