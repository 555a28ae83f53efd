#pragma once

// Logs of special functions, accurate where the functions themselves overflow or underflow. Each
// gives its value if `partial` is 0, and otherwise its derivative in that argument, counted from 1.

namespace mixwell::runtime {

// The regularised incomplete gamma function: the mass above x if `above`, and otherwise below.
double log_incomplete_gamma(double a, double x, bool above, int partial);

// The regularised incomplete beta function at the point whose logit is t.
double log_incomplete_beta(double a, double b, double t, int partial);

// exp(-z) times the modified Bessel function of the first kind, for v > -1 and z >= 0.
double log_scaled_bessel_i(double v, double z, int partial);

}  // namespace mixwell::runtime
