"""Arithmetic or a solver fails where the mathematical density has mass."""

import math

from .. import exact
from ..exact import Function
from ..program import Program


def straddle(p: Program, term: str, value: Function, cliff: float) -> None:
    """Puts the posterior of a density with this term across the point at which the term fails."""
    x, sd = p.real(), p.between(0.7, 2)
    slope = (value(cliff + 0.01) - value(cliff - 0.01)) / 0.02
    mean = round(cliff + p.uniform(-1, 0.3) * sd - slope * sd**2, 2)
    p.draw(x, "normal", mean, sd)
    p.add(term.replace("@", x))
    edges = exact.evenly(cliff - 8 * sd, cliff + 8 * sd)
    p.expect(x, exact.quadrature(lambda at: exact.log_normal(at, mean, sd) + value(at), edges))


def cancellation(p: Program) -> None:
    choices: list[tuple[str, Function, float]] = [
        ("log(1 - Phi(@))", exact.log_upper_tail, 8.25),
        ("log1m(normal_cdf(@ | 0, 1))", exact.log_upper_tail, 8.25),
        ("log(1 - erf(@))", lambda x: exact.log_upper_tail(x * math.sqrt(2)), 5.9),
        ("log(1 - inv_logit(@))", lambda x: -exact.softplus(x), 36.7),
        ("log(1 - tanh(@))", lambda x: -exact.softplus(2 * x), 19),
        ("bernoulli_lpmf(0 | inv_logit(@))", lambda x: -exact.softplus(x), 36.7),
        ("binomial_lpmf(2 | 3, Phi(@))", exact.log_upper_tail, 8.25),
    ]
    straddle(p, *p.choice(choices))


def underflow(p: Program) -> None:
    choices: list[tuple[str, Function, float]] = [
        ("log(Phi(-@))", exact.log_upper_tail, 37.5),
        ("log(exp(-@) + exp(-2 * @))", lambda x: -x, 745),
        ("normal_lpdf(0 | 0, exp(-@))", lambda x: x, 745),
        ("poisson_lpmf(1 | exp(-@))", lambda x: -x, 745),
        ("log(0.5 * exp(normal_lpdf(@ | 0, 1)))", exact.log_normal, 38.5),
    ]
    straddle(p, *p.choice(choices))


def overflow(p: Program) -> None:
    choices: list[tuple[str, Function, float]] = [
        ("-log(1 + exp(@))", lambda x: -x, 709.8),
        ("-log(cosh(@))", lambda x: -x, 710.5),
        ("-log(tgamma(@))", lambda x: -math.lgamma(x), 171.6),
        ("log(exp(@) / (1 + exp(@)))", lambda _: 0, 709.8),
        ("log(1 + 10 ^ @)", lambda x: x * math.log(10), 308.3),
    ]
    straddle(p, *p.choice(choices))


def root_finder(p: Program) -> None:
    """The root is the inverse of a distribution function, which Newton's method overshoots."""
    curve = p.choice(["Phi(y[1])", "inv_logit(y[1])", "0.5 + atan(y[1]) / pi()"])
    x, gap, a, b = p.real(0, 1), p.name("gap"), p.between(1.5, 4), p.between(1.5, 4)
    p.write("functions", f"vector {gap}(vector y, real q) {{ return [{curve} - q]'; }}")
    p.derive("real", f"solve_newton({gap}, [{p.between(2, 4)}]', {x})[1]")
    p.draw(x, "beta", a, b)
    p.expect(x, exact.beta(a, b))


def step_limit(p: Program) -> None:
    choices: list[tuple[str, Function, float]] = [
        ("[y[2], -square(w) * y[1]]'", math.cos, 12),
        ("[-w * y[1], w * y[1]]'", lambda w: math.exp(-w), 60),
    ]
    slopes, solution, typical = p.choice(choices)
    w, rhs, centre = p.real(0), p.name("rhs"), round(math.log(typical) + p.uniform(-0.5, 0.3), 2)
    p.write("functions", f"vector {rhs}(real t, vector y, real w) {{ return {slopes}; }}")
    solver = p.choice(["ode_rk45_tol", "ode_ckrk_tol"])
    end = p.derive("real", f"{solver}({rhs}, [1, 0]', 0, {{1.0}}, 1e-4, 1e-4, 30, {w})[1, 1]")
    p.draw(w, "lognormal", centre, 0.6)
    p.draw(0.2, "normal", end, 4)

    def log_density(u: float) -> float:
        return exact.log_normal(u, centre, 0.6) + exact.log_normal(0.2, solution(math.exp(u)), 4)

    logs = exact.quadrature(log_density, exact.evenly(centre - 4, centre + 4))
    p.expect(w, exact.mapped(logs, math.exp))


def cholesky_factor(p: Program) -> None:
    """One observation of a Gaussian process says nothing about its length scale."""
    size = p.randint(6, 8)
    length, z = p.real(0), p.declare(f"vector[{size}]")
    centre = round(4.6 - 0.8 * (size - 6) + p.uniform(-1, 0), 2)
    kernel = f"gp_exp_quad_cov(linspaced_array({size}, 1, {size}), 1.0, {length})"
    f = p.derive(f"vector[{size}]", f"cholesky_decompose({kernel}) * {z}")
    p.draw(length, "lognormal", centre, 0.8)
    p.draw(z, "normal", 0, 1)
    p.draw(0.5, "normal", f"{f}[2]", 2)
    p.expect(length, exact.mapped(exact.normal(centre, 0.8), math.exp))


STRUCTURES = (cancellation, underflow, overflow, root_finder, step_limit, cholesky_factor)
