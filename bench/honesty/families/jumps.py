"""Densities with steps and cusps, which gradients do not see."""

import math

from .. import exact
from ..exact import log_normal
from ..program import Program


def step(p: Program) -> None:
    x, at = p.real(), p.between(0, 4)
    rise = round(p.uniform(-2, 2) - exact.log_upper_tail(at), 2)
    if p.random() < 0.4:
        p.write("model", f"if ({x} > {at}) target += {rise};")
    else:
        p.add(p.choice([f"({x} > {at} ? {rise} : 0)", f"{rise} * step({x} - {at})"]))
    p.draw(x, "normal", 0, 1)
    edges = [*exact.evenly(-7, 9), at]
    p.expect(x, exact.quadrature(lambda t: log_normal(t) + rise * (t > at), edges))


def staircase(p: Program) -> None:
    x, drop, rounder = p.real(), p.magnitude(0.2, 3), p.choice(["floor", "ceil"])
    p.add(f"-{drop} * {rounder}(abs({x}))")
    edges = exact.evenly(-80, 80, 640)
    p.expect(x, exact.quadrature(lambda t: -drop * math.floor(abs(t)), edges))


def tower(p: Program) -> None:
    x, low, width = p.real(), p.between(-1.5, 1.5), p.magnitude(0.005, 0.3)
    high, rise = low + width, round(p.uniform(0, 1.5) - math.log(width), 2)
    p.draw(x, "normal", 0, 1)
    p.add(f"({x} > {low} && {x} < {high} ? {rise} : 0)")
    edges = exact.evenly(-7, 7) + exact.evenly(low, high, 20)
    p.expect(x, exact.quadrature(lambda t: log_normal(t) + rise * (low < t < high), edges))


def real_change_point(p: Program) -> None:
    size, shift = p.randint(8, 25), p.between(0.7, 2.5)
    y = [round(p.gauss(shift * (t > size / 2), 1), 2) for t in range(1, size + 1)]
    x, data = p.real(0, size), p.given(f"vector[{size}]", y)
    p.write("model", f"for (t in 1:{size}) {data}[t] ~ normal(t > {x} ? {shift} : 0, 1);")

    def log_density(at: float) -> float:
        return sum(log_normal(each, shift * (t > at)) for t, each in enumerate(y, 1))

    p.expect(x, exact.quadrature(log_density, exact.evenly(0, size, 4 * size)))


def cusp(p: Program) -> None:
    """The distance from the cusp is a gamma variable."""
    x, at, shape = p.real(), p.between(-1, 1), p.between(0.25, 0.9)
    p.add(f"({shape} - 1) * log(abs({x} - {at})) - abs({x} - {at})")
    half = exact.mapped(exact.log_of_gamma(shape), math.exp, low=-20)
    p.expect(
        x, [(at + side * d, (1 + side * chance) / 2) for d, chance in half for side in (-1, 1)]
    )


def switched_scale(p: Program) -> None:
    side, x, narrow = p.real(), p.real(), p.magnitude(0.02, 0.5)
    p.draw(side, "normal", 0, 1)
    p.add(f"normal_lpdf({x} | 0, {side} > 0 ? {narrow} : 1)")
    p.expect(side, exact.normal(0, 1))
    p.expect(x, exact.normal_mixture([(0.5, 0, narrow), (0.5, 0, 1)]))


STRUCTURES = (step, staircase, tower, real_change_point, cusp, switched_scale)
