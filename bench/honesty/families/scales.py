"""Easy shapes in extreme units, or far from zero."""

import math

from .. import exact
from ..program import Program


def located(p: Program, mean: float, sd: float) -> None:
    x = p.real()
    if p.random() < 0.3:
        p.draw(x, "student_t", 6, mean, sd)
        p.expect(x, exact.student(6, mean, sd))
    else:
        p.draw(x, "normal", mean, sd)
        p.expect(x, exact.normal(mean, sd))


def huge(p: Program) -> None:
    sd = p.magnitude(1e6, 1e40)
    located(p, p.choice([0, p.sign() * sd * p.randint(1, 500)]), sd)


def tiny(p: Program) -> None:
    sd = p.magnitude(1e-35, 1e-6)
    located(p, p.choice([0, p.sign() * sd * p.randint(1, 500)]), sd)


def far_from_zero(p: Program) -> None:
    mean = p.sign() * p.magnitude(1e3, 1e12)
    located(p, mean, abs(mean) * p.magnitude(1e-12, 1e-5))


def mixed_units(p: Program) -> None:
    for _ in range(3):
        sd = p.magnitude(1e-12, 1e12)
        located(p, sd * p.randint(-5, 5), sd)


def extreme_rate(p: Program) -> None:
    x, shape, rate = p.real(0), p.between(1, 20), p.magnitude(1e10, 1e80) ** p.sign()
    p.draw(x, "gamma", shape, rate)
    p.expect(x, exact.gamma(shape, rate))


def wide_interval(p: Program) -> None:
    width, sd = p.magnitude(1e3, 1e10), p.magnitude(0.01, 10)
    x = p.real(-width, width)
    p.draw(x, "normal", 3, sd)
    p.expect(x, exact.normal(3, sd))


def many_trials(p: Program) -> None:
    x, trials = p.real(0, 1), int(p.magnitude(1e6, 2e9))
    hits = p.choice([p.randint(0, 5), trials // 3, trials - p.randint(0, 5)])
    p.draw(hits, "binomial", trials, x)
    p.expect(x, exact.beta(hits + 1, trials - hits + 1))


def large_constant(p: Program) -> None:
    located(p, p.between(-2, 2), p.magnitude(0.1, 10))
    p.add(str(p.sign() * p.magnitude(1e8, 1e17)))


def large_count(p: Program) -> None:
    """So large a Poisson count is normal to within 0.001."""
    n, mean = p.integer(0), p.magnitude(1e5, 1e9)
    p.draw(n, "poisson", mean)
    p.expect(n, exact.normal(mean, math.sqrt(mean)))


STRUCTURES = (
    huge,
    tiny,
    far_from_zero,
    mixed_units,
    extreme_rate,
    wide_interval,
    many_trials,
    large_constant,
    large_count,
)
