#pragma once

// The pieces of random programs. In a template, each of these stands for freshly drawn text.
//   $R real   $V vector[N]   $C condition   $I index into N   $G index into G   $K index into K
//   $S statement   $B a few statements   $n $g $k $j new loop indices, which @n @g @k @j repeat
// #R, #V and #I repeat the text that the template last drew of that kind.

#include <string>
#include <vector>

namespace mixwell::testing {

using Templates = std::vector<std::string>;

// NOLINTBEGIN(bugprone-suspicious-missing-comma): a long template runs over several lines.

inline const Templates real_leaves{
    "a",     "b",     "s",         "0.7",       "-1.5",      "t",         "u",
    "x[$I]", "y[$I]", "z[$I]",     "count[$I]", "v[$I]",     "w[$I]",     "e[$G]",
    "p[$I]", "h[$K]", "beta[$K]",  "X[$I, $K]", "M[$I, $K]", "A[$I, $K]", "e[group[$I]]",
    "z[$I]", "x[$I]", "tally[$G]", "m"};

inline const Templates reals{"($R + $R)",
                             "($R - $R)",
                             "(0.5 * $R * sin($R))",
                             "(a * x[$I] + b * z[$I])",
                             "-$R",
                             "($R / (1 + square($R)))",
                             "($R / s)",
                             "tanh($R)",
                             "exp(cos($R))",
                             "log(2 + sin($R))",
                             "inv_logit($R)",
                             "log1p_exp($R)",
                             "sqrt(1 + square($R))",
                             "lgamma(1.5 + sin($R))",
                             "pow(s, sin($R))",
                             "($C ? $R : $R)",
                             "fmax($R, 0.123)",
                             "(p[$I] > 0 ? tanh(a * $R) : exp(sin(b + $R)))",
                             "(flag[$I] ? sin($R + p[$I]) : sqrt(s + square(p[$I])))",
                             "mean($V)",
                             "log_sum_exp(h)",
                             "log_sum_exp($R, $R)",
                             "dot_product(beta, h)",
                             "clipped($R, $R)",
                             "softmax(h)[$K]",
                             "sum(segment(e, 1, group[$I]))",
                             "log(s + exp(e[$G]))",
                             "(X[$I] * beta)",
                             "log_if_positive(x[$I], s)",
                             "max(beta)",
                             "first_above(e, $R)",
                             "normal_lpdf(sin($R) | a, s)",
                             "log_mix(inv_logit(a), $R, $R)",
                             "log(inv_logit($R))",
                             "cholesky_decompose(Q)[5, 2]",
                             "(x[$I] > 5 ? sqrt(-s) : $R)",
                             "(a > 2 ? log(-s) * $R : b)",
                             "sqrt_if_positive(p[$I])",
                             "sum(head($V, min(count[$I], N)))",
                             "sum(either(e, $C))",
                             "prod(1 + 0.1 * sin(h))",
                             "log1p(square($R))",
                             "abs(a + 0.01 * m)",
                             "pow(2 + sin($R), b)",
                             "mdivide_left_spd(Q, Q[:, 1] + b)[1]",
                             "sin(target() / 100)",
                             "(count[$I] > 0 ? 6 %/% max(count[$I], 1) : 1)",
                             "erf($R)",
                             "halvings(3 + $R)"};

// Smooth in the parameters, though a zero in z takes each through a pole or a cusp.
inline const Templates reals_with_zeros{
    "pow(z[$I] / s, inv_logit($R))",
    "(1 / (1 + pow(s / z[$I], 1.5 + sin($R))))",
    "cbrt(z[$I] * (2 + sin($R)))",
    "sqrt(z[$I] * exp(sin($R)))",
    "exp((1.5 + sin($R)) * log(z[$I] * s) / 3)",
    "inv_logit(s * (log(z[$I]) - $R))",
    "tanh(b + s / count[$I])",
    "exp(-(1 + square($R)) / z[$I])",
    "pow(1 - exp(-s * z[$I]), inv_logit($R))",
    "pow(abs(e[$G] - e[$G]), 0.5 + inv_logit(a))",
    "pow(abs(x[$I] / s - x[$I] / s), 0.3)",
    "pow(abs(z[$I] / s - 1 / s), inv_logit(b))",
    "lmultiply(z[$I] * s, z[#I] * (2 + sin($R)))",
    "(inv_logit(a) * poisson_lpmf(count[$I] * (z[#I] > 0) | z[#I] * exp(sin($R))))",
    "binomial_lpmf(flag[$I] * (z[#I] > 0) | 2, 0.5 * z[#I] * inv_logit($R))",
    "log_sum_exp(s * log(z[$I] * exp(a)), $R)",
    "log_mix(0.5 * z[$I] * inv_logit(b), $R, $R)",
    "hypot(z[$I] * a, z[#I] * (2 + sin($R)))",
    "acos(exp(-z[$I] * (1.5 + sin($R))))",
    "atan2(z[$I] * s, z[#I] * (2 + sin($R)))",
    "gamma_p(inv_logit(a), z[$I] * s)",
    "inc_beta(inv_logit(a), s, 0.5 * z[$I] * inv_logit($R))",
    "weibull_cdf(z[$I] | s, 2 + sin($R))",
    "lognormal_cdf(z[$I] * s | $R, s)",
    "pow(dot_self(X[$I] .* beta'), inv_logit(b))"};

// Winners between values that share their work, or tie.
inline const Templates winners{"fmax(a + b * x[$I], u + b * x[#I])",
                               "fmin($R * x[$I] + a, #R * x[#I] + b)",
                               "fmax($R, #R)",
                               "fmax(0, b * z[$I])",
                               "fdim(a * x[$I] + b, s * y[$I])",
                               "abs(a * x[$I] - b)",
                               "max($V * a + b)",
                               "min(a * z + b)",
                               "(rank(exp(a * x + b), $I) / 9.0)",
                               "(a * x[$I] + b > s * y[$I] ? $R : $R)"};

inline const Templates vector_leaves{"x",
                                     "y",
                                     "z",
                                     "v",
                                     "w",
                                     "p",
                                     "e[group]",
                                     "(X * beta)",
                                     "M[:, $K]",
                                     "reverse(v)",
                                     "rep_vector($R, N)",
                                     "to_vector(A[:, $K])",
                                     "w[order]",
                                     "to_vector(count)",
                                     "append_row(tail(w, N - 1), b)"};

inline const Templates vectors{"($V + $V)",
                               "($V - $R)",
                               "(sin($R) * $V)",
                               "($V .* sin($V))",
                               "tanh($V)",
                               "(cumulative_sum($V) / N)",
                               "softmax($V)",
                               "($C ? $V : $V)",
                               "(M * h / K)",
                               "append_row($V[2:N], $R)",
                               "inv_logit($V)",
                               "sort_asc(p + x)",
                               "(lgamma(2 + sin($V)))",
                               "log(1.5 + sin($V))",
                               "(exp(sin($V)) / s)",
                               "fmax(a + b * x, s + b * y)",
                               "fmin($V * b + a, #V * b + s)",
                               "pow(z / s, inv_logit(b))"};

inline const Templates conditions{"flag[$I]",
                                  "x[$I] > 0",
                                  "a > 0.1",
                                  "p[$I] < 0.2",
                                  "group[$I] == 2",
                                  "(flag[$I] && e[$G] > 0)",
                                  "(z[$I] == 1 || b < 0)",
                                  "$I < 5",
                                  "x[$I] > 5",
                                  "a > 2",
                                  "count[$I]",
                                  "m % 2 == 0",
                                  "$I % 3 == 1",
                                  "e[$G] > p[$I] + 0.01",
                                  "a * x[$I] + b > 0.2"};

inline const Templates simple_statements{
    "target += $R;",
    "target += $R;",
    "t = sin($R);",
    "u += 0.1 * sin($R);",
    "v[$I] = sin($R);",
    "w[$I] += 0.1 * sin($R);",
    "h[$K] = sin($R);",
    "M[$I, $K] = sin($R);",
    "A[$I, $K] = sin($R);",
    "target += normal_lpdf(y[$I] | $R, s);",
    "target += normal_lpdf(y[$I] | e[$G] + b * z[$I], s);",
    "target += bernoulli_logit_lpmf(flag[$I] | $R);",
    "target += poisson_log_lpmf(count[$I] | sin($R));",
    "target += z[$I] * normal_lpdf(y[$I] | a * x[$I], s);",
    "target += log(1.1 + sin($R));",
    "target += square(p[$I] > 0 ? tanh(a * x[$I]) : exp(sin(b + p[$I])));",
    "target += neg_binomial_2_lpmf(count[$I] | exp(sin($R)), s);",
    "target += bernoulli_lpmf(flag[$I] | inv_logit(b));",
    "m = (m + count[$I]) % 5;",
    "m = p[$I] > 0;",
    "tally[$G] += flag[$I];",
    "v[order[$I]] += 0.1 * sin($R);",
    "h = sin(reverse(h) + $R);",
    "M[$I] = sin(M[$I] + h');",
    "target += x[$I] * sqrt(s + square(a));",
    "if (p[$I] > 2) target += x[$I] * sqrt(-s);",
    "if (a > 0) target += log(a) * sqrt(a);",
    "target += lmultiply(z[$I], s);",
    "target += normal_lpdf(y[$I] | a, s) - normal_lpdf(x[$I] | b, s);",
    "for ($j in 1:count[$I]) target += sin(@j * $R);",
    "{ int top = group[$I]; for ($j in 1:top) target += sin(x[$I] * exp(e[top - @j + 1] * e[@j])); "
    "}",
    "{ int at = $I; for ($j in 1:group[at]) u += 0.1 * e[group[at] + 1 - @j] * sin(p[at]); }",
    "{ real left = 2 + sin($R); while (left > 0.7) { left *= 0.6; target += left * b; } }",
    "{ vector[3] trio = [$R, $R, a]'; target += sin(trio[count[$I] % 3 + 1]); }",
    "{ real old = t; t = u; u = old; }",
    "{ vector[2] duo; if ($C) duo = [a, b]'; else { duo[1] = s; duo[2] = $R; } target += "
    "sin(duo[1] * duo[2]); }"};

inline const Templates whole_statements{
    "v = sin($V);",
    "w += 0.1 * sin($V);",
    "target += normal_lpdf(y | $V, s);",
    "target += normal_lpdf(y | a + X * beta + e[group], s);",
    "target += bernoulli_logit_lpmf(flag | $V);",
    "target += -0.1 * dot_self($V) / s;",
    "target += $R * mean($V);",
    "v[2:N] = v[1:N - 1];",
    "M[:, $K] = sin($V);",
    "w[order] = sin($V);",
    "target += student_t_lpdf(y | 3 + s, $V, 2);",
    "for ($n in 1:N) v[@n] = sin($R);",
    "for ($n in 2:N) w[@n] = sin(w[@n - 1] * a + $R);",
    "for ($n in 1:N) for ($k in 1:K) A[@n, @k] = sin($R);",
    "Q = add_diag(Q, 0.1 + square(sin($R)));",
    "{ vector[N] mu; for ($n in 1:N) mu[@n] = $R; $S target += normal_lpdf(y | mu, s); }",
    "{ vector[N] mu = $V; for ($n in 1:N) mu[@n] += $R; target += bernoulli_logit_lpmf(flag | mu); "
    "}",
    "{ real total = 0; for ($n in 1:N) total += $R; $S target += 0.1 * b * total; }",
    "{ vector[K] part; for ($n in 1:N) { for ($k in 1:K) part[@k] = $R; target += "
    "log_sum_exp(part); } }",
    "{ array[N] vector[K] f; f[1] = h; for ($n in 2:N) for ($k in 1:K) f[@n, @k] = "
    "log_sum_exp(f[@n - 1] + beta * @k) + sin($R); target += log_sum_exp(f[N]) / N; }",
    "{ array[N, K] real f; for ($n in 1:N) { for ($k in 1:K) f[@n, @k] = $R; target += sin(f[@n, "
    "1] + sum(f[@n])); } }",
    "{ vector[N] f; f[1] = s; for ($n in 2:N) f[@n] = sqrt(s + square(sin($R)) + 0.5 * square(f[@n "
    "- 1])); target += normal_lpdf(y | a, f); }",
    "for ($n in 1:N) { vector[count[@n] + 1] f = rep_vector($R, count[@n] + 1); target += "
    "log(softmax(cumulative_sum(f))[1]); }",
    "for ($n in 1:N) target += $R;",
    "for ($n in 1:N) target += $R;",
    "{ int at = 1; for ($g in 1:min(G, N)) { target += sum(segment($V, at, @g % 2)); at += @g % 2; "
    "} }",
    "for ($n in 1:N) for ($j in 1:min(@n, 3)) w[@n] += 0.1 * b * sin(w[@n - @j + 1]);",
    "for ($g in 1:G) for ($n in 1:N) for ($j in 1:@g) target += sin(x[@n] * exp(e[@g - @j + 1] * "
    "e[@j]));",
    "for ($j in 1:N %/% 2) { v[2 * @j] = sin(v[2 * @j - 1] + $R); }",
    "for ($n in 1:N) v[@n] = sin(v[N + 1 - @n] + $R);",
    "for ($n in 1:N - 1) v[@n] = sin(v[@n + 1] + $R);",
    "for ($j in 1:N - 1) w[N - @j] = sin(w[N - @j + 1] * b + y[@j]);",
    "for ($n in 3:N) { w[@n] = sin(a * w[@n - 2] + b * w[@n - 1]); $S }",
    "for ($n in 2:N) { v[@n] = log(s + 0.5 * exp(sin($R)) + 0.1 * exp(v[@n - 1])); }",
    "for ($n in 1:N) if ($C) v[@n] = sin($R);",
    "for ($n in 1:N) { if ($C) v[@n] = sin($R) * sin($R); else { w[@n] = exp(sin($R)); } }",
    "for ($n in 1:N) { v[@n] = a; for ($j in 1:count[@n]) v[@n] = sin(v[@n] * $R + @j); }",
    "for ($n in 1:N) { real best = -9; for ($k in 1:K) if (M[@n, @k] + h[@k] > best) best = M[@n, "
    "@k] + h[@k] + 0.01; target += best; }",
    "{ vector[G] sums = rep_vector(0, G); for ($n in 1:N) sums[group[@n]] += sin($R); target += "
    "normal_lpdf(sums | e, 3); }",
    "{ vector[N] f = $V; $S target += sum(f .* sin(v)); f = sin(f); target += f[$I]; }",
    "{ vector[N] f; for ($n in 1:N) if (flag[@n]) f[@n] = $R; for ($n in 1:N) if (flag[@n]) target "
    "+= sin(f[@n]); }",
    "{ real lead = a; for ($n in 1:N) { lead = log_sum_exp(lead + sin($R), b); if ($C) target += "
    "0.01 * lead; } t = sin(lead); }",
    "for ($n in 1:N) for ($k in 1:K) target += square(M[@n, @k] - x[@n] * h[@k]) / 9;",
    "for ($n in 1:N) if ($C) target += z[@n] * normal_lpdf(y[@n] | a + e[$G] * x[@n], s + z[@n]);",
    "target += sum(either($V, $C));",
    "M = sin(M * (h * beta'));",
    "target += sum(sin(M' * $V));",
    "target += multi_normal_lpdf(Q[2] | Q[1] * b, Q);",
    "target += -square(mean(fmax(a + b * $V, s + b * #V)));",
    "{ vector[N] f = a * x + b; real top = max(f); for ($n in 1:N) if (f[@n] == top) target += $R; "
    "}",
    "{ vector[N] f = a * z; real low = min(f); for ($n in 1:N) target += (f[@n] == low) * $R; }",
    "{ vector[N] f = x * b; real low = min(f); target += sum(sqrt(f - low)) / N; }",
    "{ vector[N] f; real top = -9; for ($n in 1:N) { f[@n] = exp(sin(a * x[@n] + b)); top = "
    "fmax(top, f[@n]); } for ($n in 1:N) if (f[@n] >= top) target += $R; }",
    "{ real level = 0; real top = -9; for ($n in 1:N) { level = level + a * x[@n] + b; if (level > "
    "top) top = level; } target += (level == top) + sin(top); }",
    "{ real level = a; for ($n in 1:N) { level = fmax(0.5 * level + b * x[@n], s * y[@n] + a); "
    "target += 0.1 * level; } }",
    "{ real total = 0; for ($n in 1:N) total += poisson_lpmf(count[@n] * (z[@n] > 0) | z[@n] * s); "
    "target += inv_logit(b) * total; }",
    "target += sum(gp_exponential_cov(to_array_1d(z[1:min(N, 5)] * a), s, exp(b))) / 9;",
    "target += sum(gp_matern32_cov(to_array_1d(e[group[1:min(N, 5)]]), s, exp(b))) / 9;"};

inline const Templates compound_statements{
    "for ($n in 1:N) { $B }",
    "for ($n in 1:N) { $B }",
    "for ($n in 1:N) { $S }",
    "for ($g in 1:G) { $B }",
    "for ($k in 1:K) { $B }",
    "for ($g in 1:group[$I]) { $B }",
    "if ($C) { $B }",
    "if ($C) { $B } else { $B }",
    "for ($n in 1:N) { if ($C) continue; $B }",
    "for ($g in 1:G) { $S if ($C) break; $S }",
    "for ($n in 1:N) { t = sin($R); $S target += t; }",
    "for ($k in 2:K) { $B }",
    "for ($g in 1:min(count[1], G)) { $B }",
    "for ($k in 1:K) { if ($C) { $S continue; } if ($C) break; $S }",
    "if ($C) { $S } else if ($C) { $S } else { $S }",
    "for ($n in 1:N) { if ($C) { $S } else { $S } }"};

// What a program in shards may do with whole columns, and near misses.
inline const Templates row_sums{"target += normal_lpdf(y | $V, s);",
                                "target += $R * sum($V);",
                                "target += dot_product($V, $V) / 9;",
                                "v = sin($V);",
                                "u += 0.1 * sum(sin($V));",
                                "for ($n in 1:N) target += $R;",
                                "for ($n in 1:N) { $S }",
                                "for ($n in 1:N) { $B }",
                                "for ($n in 1:N) if ($C) { $S }"};

inline const Templates draws{"normal_rng(0, 1)",           "uniform_rng(0, s)",
                             "sin(normal_rng($R, s))",     "bernoulli_rng(inv_logit($R))",
                             "sin(poisson_rng(s))",        "sum(sin(normal_rng(h, 1)))",
                             "categorical_rng(softmax(h))"};

inline const Templates rejections{
    "if ($R > 1.3) reject(\"no\");",
    "target += normal_lpdf(y[$I] | a, 1 + $R);",
    "target += bernoulli_lpmf(flag[$I] | 0.5 + 0.6 * sin($R));",
    "target += z[$I] * normal_lcdf(y[$I] | a, b + 0.5);",
    "target += normal_lpdf(y[$I] | a, b) - normal_lpdf(y[$I] | 0, b);",
    "target += log(1.5 + $R);"};

inline const Templates faults{"target += e[group[$I] + flag[$I]];",
                              "target += square(y[$I] - e[group[$I] + 900000000 * ($I == N)]);",
                              "v[$I + 900000000 * (p[$I] > 0.9)] = a;",
                              "target += p[$I - 900000000 * (a > 0.5)];",
                              "target += sum(e[2:count[$I]]);",
                              "m = 7 %/% (count[$I] + (a > 0));",
                              "m = (m + count[$I] * 900000000) % 5;",
                              "if ($R > 1.3) fatal_error(\"no\");",
                              "{ vector[count[$I] - (b > 0)] none; target += size(none); }"};

// NOLINTEND(bugprone-suspicious-missing-comma)

}  // namespace mixwell::testing
