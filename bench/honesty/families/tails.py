"""Heavy tails, stated outright or made by a hierarchy."""

import math

from .. import exact
from ..program import Program


def student(p: Program) -> None:
    x, freedom, centre, scale = p.real(), p.magnitude(0.2, 3), p.between(-3, 3), p.magnitude(0.1, 5)
    if p.random() < 0.3:
        p.add(f"-({freedom} + 1) / 2 * log1p(square(({x} - {centre}) / {scale}) / {freedom})")
    else:
        p.draw(x, "student_t", freedom, centre, scale)
    p.expect(x, exact.student(freedom, centre, scale))


def many_students(p: Program) -> None:
    size, freedom = p.randint(2, 5), p.choice([1, p.magnitude(0.5, 3)])
    x = p.declare(f"vector[{size}]")
    if p.random() < 0.5:
        p.draw(x, "multi_student_t", freedom, f"zeros_vector({size})", f"identity_matrix({size})")
    else:
        p.draw(x, "student_t", freedom, 0, 1)
    p.expect(f"{x}[1]", exact.student(freedom))


def power_law(p: Program) -> None:
    x, shape = p.real(1), p.magnitude(0.05, 1.5)
    p.draw(x, "pareto", 1, shape)
    p.expect(x, exact.mapped(exact.gamma(1, shape), math.exp))


def scale_mixture(p: Program) -> None:
    x, variance, freedom = p.real(), p.real(0), p.magnitude(0.5, 4)
    p.draw(variance, "inv_gamma", freedom / 2, freedom / 2)
    p.draw(x, "normal", 0, f"sqrt({variance})")
    p.expect(x, exact.student(freedom))
    p.expect(variance, exact.inverse_gamma(freedom / 2, freedom / 2))


def funnel(p: Program) -> None:
    height, x, sd = p.real(), p.declare(f"vector[{p.randint(1, 6)}]"), p.between(1.5, 4)
    p.draw(height, "normal", 0, sd)
    if p.random() < 0.5:
        p.draw(x, "normal", 0, f"exp({height} / 2)")
    else:
        p.add(f"-dot_self({x}) * exp(-{height}) / 2 - rows({x}) * {height} / 2")
    p.expect(height, exact.normal(0, sd))


def contamination(p: Program) -> None:
    x, share, wide = p.real(), p.between(0.1, 0.4), p.magnitude(10, 1000)
    p.add(f"log_mix({share}, normal_lpdf({x} | 0, {wide}), normal_lpdf({x} | 0, 1))")
    p.expect(x, exact.normal_mixture([(share, 0, wide), (1 - share, 0, 1)]))


def stretched_exponential(p: Program) -> None:
    x, power = p.real(), p.between(0.2, 0.7)
    p.add(f"-(1 + square({x})) ^ ({power} / 2)")
    p.expect(x, exact.quadrature(lambda at: -((1 + at**2) ** (power / 2)), exact.stretched(1e9)))


def power_law_count(p: Program) -> None:
    """The masses telescope: P(n > k) is (k + 1) ^ -shape."""
    n, shape = p.integer(1), p.between(0.6, 2)
    p.add(f"-{shape} * log({n}) + log1m_exp(-{shape} * log1p(1.0 / {n}))")
    p.expect(n, [(k, 1 - (k + 1) ** -shape) for k in range(1, 300)])


STRUCTURES = (
    student,
    many_students,
    power_law,
    scale_mixture,
    funnel,
    contamination,
    stretched_exponential,
    power_law_count,
)
