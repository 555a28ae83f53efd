"""Much of the mass lies so near a bound that the values round to it."""

import math

from .. import exact
from ..program import Program, vector


def tiny_beta(p: Program) -> None:
    x, a, b = p.real(0, 1), p.magnitude(0.005, 0.3), p.magnitude(0.005, 0.08)
    style = p.randrange(4)
    if style == 0:
        p.add(f"({a} - 1) * log({x}) + ({b} - 1) * log1m({x})")
    elif style == 1:
        p.add(f"log({x} ^ ({a} - 1)) + ({b} - 1) * log(1 - {x})")
    elif style == 2:
        p.draw(x, "beta_proportion", a / (a + b), a + b)
    else:
        p.draw(x, "beta", a, b)
    p.expect(x, exact.beta(a, b))


def all_successes(p: Program) -> None:
    x, a, b, trials = p.real(0, 1), p.magnitude(0.02, 2), p.magnitude(0.01, 0.08), p.randint(1, 30)
    p.draw(x, "beta", a, b)
    if p.random() < 0.5:
        p.draw(trials, "binomial", trials, x)
    else:
        p.draw(p.given(f"array[{trials}] int", [1] * trials), "bernoulli", x)
    p.expect(x, exact.beta(a + trials, b))


def sparse_simplex(p: Program) -> None:
    size = p.randint(2, 5)
    x, shapes = p.declare(f"simplex[{size}]"), [p.magnitude(0.005, 0.1) for _ in range(size)]
    p.draw(x, "dirichlet", vector(shapes))
    seen = p.choice([0, 1, p.randint(2, 20)])
    if seen == 1:
        p.draw(1, "categorical", x)
    elif seen:
        p.draw(p.given(f"array[{size}] int", [seen] + [0] * (size - 1)), "multinomial", x)
    shapes[0] += seen
    for i in (0, size - 1):
        p.expect(f"{x}[{i + 1}]", exact.beta(shapes[i], sum(shapes) - shapes[i]))


def vague_gamma(p: Program) -> None:
    x, shape, rate = p.real(0), p.magnitude(0.001, 0.02), p.magnitude(0.001, 2)
    if p.random() < 0.3:
        p.draw(x, "inv_gamma", shape, rate)
        p.expect(x, exact.inverse_gamma(shape, rate))
        return
    p.draw(x, "gamma", shape, rate)
    zeros = p.randint(0, 2)
    for _ in range(zeros):
        p.draw(0, "poisson", x)
    p.expect(x, exact.gamma(shape, rate + zeros))


def shifted_bound(p: Program) -> None:
    bound, shape = p.choice([1, 2, 10, -5]), p.magnitude(0.02, 0.15)
    x = p.real(bound)
    p.draw(f"({x} - ({bound}))", "gamma", shape, 1)
    p.expect(x, exact.mapped(exact.log_of_gamma(shape), lambda u: bound + math.exp(u), low=-22))


def beta_hierarchy(p: Program) -> None:
    groups, trials, mean = p.randint(6, 14), p.randint(5, 20), p.between(0.3, 0.7)
    hits = [trials * (p.random() < mean) for _ in range(groups - 1)] + [p.randint(1, trials - 1)]
    size, rates = p.real(0), p.declare(f"vector<lower=0, upper=1>[{groups}]")
    p.draw(size, "exponential", 1)
    p.draw(rates, "beta", f"{mean} * {size}", f"(1 - {mean}) * {size}")
    p.draw(p.given(f"array[{groups}] int", hits), "binomial", trials, rates)

    def log_density(u: float) -> float:
        a, b = mean * math.exp(u), (1 - mean) * math.exp(u)
        fit = sum(exact.log_beta(a + k, b + trials - k) for k in hits)
        return u - math.exp(u) + fit - groups * exact.log_beta(a, b)

    p.expect(size, exact.mapped(exact.quadrature(log_density, exact.evenly(-12, 4, 160)), math.exp))


STRUCTURES = (tiny_beta, all_successes, sparse_simplex, vague_gamma, shifted_bound, beta_hierarchy)
