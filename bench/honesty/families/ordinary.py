"""Easy conjugate models. They show that neither the sampler nor the judge cries wolf."""

import math

from .. import exact
from ..program import Program, vector


def normal_mean(p: Program) -> None:
    x, prior, noise, y = p.real(), p.magnitude(1, 10), p.magnitude(0.2, 3), p.between(-3, 3)
    p.draw(x, "normal", 0, prior)
    p.draw(y, "normal", x, noise)
    variance = 1 / (prior**-2 + noise**-2)
    p.expect(x, exact.normal(variance * y / noise**2, math.sqrt(variance)))


def proportion(p: Program) -> None:
    x, a, b, trials = p.real(0, 1), p.between(1, 4), p.between(1, 4), p.randint(5, 60)
    hits = p.randint(0, trials)
    p.draw(x, "beta", a, b)
    p.draw(hits, "binomial", trials, x)
    p.expect(x, exact.beta(a + hits, b + trials - hits))


def rate(p: Program) -> None:
    x, shape, counts = p.real(0), p.between(1, 4), [p.randint(0, 9) for _ in range(5)]
    p.draw(x, "gamma", shape, 1)
    p.draw(p.given("array[5] int", counts), "poisson", x)
    p.expect(x, exact.gamma(shape + sum(counts), 6))


def independent_normals(p: Program) -> None:
    size = p.randint(2, 8)
    x, sds = p.declare(f"vector[{size}]"), [p.magnitude(0.3, 5) for _ in range(size)]
    p.draw(x, "normal", 1, vector(sds))
    p.expect(f"{x}[{size}]", exact.normal(1, sds[-1]))


def mean_and_variance(p: Program) -> None:
    y = [p.between(-2, 4) for _ in range(p.randint(8, 20))]
    n, mean = len(y), sum(y) / len(y)
    squares = sum((each - mean) ** 2 for each in y)
    centre, variance = p.real(), p.real(0)
    p.add(f"-log({variance})")
    p.draw(p.given(f"vector[{n}]", y), "normal", centre, f"sqrt({variance})")
    p.expect(centre, exact.student(n - 1, mean, math.sqrt(squares / n / (n - 1))))
    p.expect(variance, exact.inverse_gamma((n - 1) / 2, squares / 2))


STRUCTURES = (normal_mean, proportion, rate, independent_normals, mean_and_variance)
