"""The support truly ends, at an edge that no declaration states."""

import math

from .. import exact
from ..program import Program


def cut_normal(p: Program) -> None:
    x, mean, sd, cut = p.real(), p.between(-2, 2), p.magnitude(0.3, 3), p.between(-1.5, 1.5)
    p.draw(x, "normal", mean, sd)
    if p.random() < 0.25:
        p.derive(f"real<lower={cut}>", x)
    else:
        p.require(f"{x} > {cut}")
    edges = exact.evenly(cut, max(cut, mean) + 7 * sd)
    p.expect(x, exact.quadrature(lambda at: exact.log_normal(at, mean, sd), edges))


def undeclared_support(p: Program) -> None:
    x, a, b = p.real(), p.between(1, 3), p.between(1, 3)
    distribution, arguments, cdf = p.choice(
        [
            ("exponential", [a], exact.gamma(1, a)),
            ("gamma", [a, b], exact.gamma(a, b)),
            ("beta", [a, b], exact.beta(a, b)),
            ("uniform", [-a, b], exact.quadrature(lambda _: 0, exact.evenly(-a, b))),
            ("lognormal", [0, a / 3], exact.mapped(exact.normal(0, a / 3), math.exp)),
        ]
    )
    p.draw(x, distribution, *arguments)
    p.expect(x, cdf)


def support_from_data(p: Program) -> None:
    y = [p.between(0.1, 4) for _ in range(p.randint(3, 10))]
    top = p.real(0)
    p.draw(top, "exponential", 0.2)
    p.draw(p.given(f"vector[{len(y)}]", y), "uniform", 0, top)
    edges = [max(y) * math.exp(u) for u in exact.evenly(0, 6)]
    p.expect(top, exact.quadrature(lambda at: -0.2 * at - len(y) * math.log(at), edges))


def ball(p: Program) -> None:
    size, radius = p.randint(2, 3), p.between(1.5, 4)
    x = [p.real() for _ in range(size)]
    p.require(f"{' + '.join(f'square({each})' for each in x)} < square({radius})")
    edges = exact.evenly(-radius, radius)
    p.expect(x[0], exact.quadrature(lambda at: (size - 1) / 2 * math.log(radius**2 - at**2), edges))


def ordering(p: Program) -> None:
    a, b, shift = p.real(), p.real(), p.between(-1, 2)
    p.draw(a, "normal", shift, 1)
    p.draw(b, "normal", 0, 1)
    p.require(f"{a} < {b}")
    edges = exact.evenly(-8, 8)
    p.expect(
        a, exact.quadrature(lambda x: exact.log_normal(x, shift) + exact.log_upper_tail(x), edges)
    )


def hole(p: Program) -> None:
    x, sd, low = p.real(), p.between(1, 4), p.between(-2, 1.5)
    high = round(low + sd * p.magnitude(0.1, 1.5), 2)
    p.draw(x, "normal", 0, sd)
    p.require(f"{x} < {low} || {x} > {high}")

    def log_density(at: float) -> float:
        return -math.inf if low < at < high else exact.log_normal(at, 0, sd)

    p.expect(x, exact.quadrature(log_density, [*exact.evenly(-7 * sd, 7 * sd), low, high]))


def truncation(p: Program) -> None:
    x, sd, low, high = p.real(), p.between(0.5, 3), p.between(-2, 0), p.between(0.5, 3)
    p.write("model", f"{x} ~ normal(1, {sd}) T[{low}, {high}];")
    p.expect(x, exact.quadrature(lambda at: exact.log_normal(at, 1, sd), exact.evenly(low, high)))


STRUCTURES = (cut_normal, undeclared_support, support_from_data, ball, ordering, hole, truncation)
