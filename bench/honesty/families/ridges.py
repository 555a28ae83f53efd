"""The mass lies along a thin line or curve."""

import math

from .. import exact
from ..program import Program


def known_sum(p: Program) -> None:
    a, b, prior, noise = p.real(), p.real(), p.magnitude(1, 100), p.magnitude(1e-5, 0.1)
    p.draw(a, "normal", 0, prior)
    p.draw(b, "normal", 0, prior)
    p.draw(1.0, "normal", f"{a} + {b}", noise)
    shrunk = 2 * prior**2 / (2 * prior**2 + noise**2)
    p.expect({a: 1, b: 1}, exact.normal(shrunk, noise * math.sqrt(shrunk)))
    p.expect({a: 1, b: -1}, exact.normal(0, prior * math.sqrt(2)))


def curve(p: Program) -> None:
    a, b, sd = p.real(), p.real(), p.between(0.7, 2)
    bend = p.choice([f"square({a})", f"sin(3 * {a})", f"exp({a})", f"abs({a})"])
    p.draw(a, "normal", 0, sd)
    p.draw(b, "normal", f"{p.between(0.3, 2)} * {bend}", p.magnitude(0.03, 1))
    p.expect(a, exact.normal(0, sd))


def ring(p: Program) -> None:
    a, b, radius = p.real(), p.real(), p.between(1, 5)
    width = radius * p.magnitude(0.002, 0.03)
    p.draw(radius, "normal", f"hypot({a}, {b})", width)
    # The angle is uniform. The ring's width moves these probabilities by less than 0.002.
    p.expect(a, [(-radius * math.cos(math.pi * t), t) for t in exact.evenly(0.15, 0.85, 14)])


def known_product(p: Program) -> None:
    a, b, sd, noise = p.real(0), p.real(0), p.between(0.5, 3), p.magnitude(1e-3, 0.1)
    p.draw(a, "lognormal", 0, sd)
    p.draw(b, "lognormal", 0, sd)
    p.draw(1.0, "lognormal", f"log({a} * {b})", noise)
    spread = sd * math.sqrt(1 - sd**2 / (2 * sd**2 + noise**2))
    p.expect(a, exact.mapped(exact.normal(0, spread), math.exp))


def stiff_walk(p: Program) -> None:
    size, step, start = p.randint(4, 20), p.magnitude(1e-3, 0.1), p.magnitude(1, 10)
    x = p.declare(f"vector[{size}]")
    p.draw(f"{x}[1]", "normal", 0, start)
    p.draw(f"{x}[2:{size}]", "normal", f"{x}[1:{size - 1}]", step)
    p.expect(f"{x}[1]", exact.normal(0, start))
    p.expect({f"{x}[{size}]": 1, f"{x}[1]": -1}, exact.normal(0, step * math.sqrt(size - 1)))


def size_and_detection(p: Program) -> None:
    mean, visits = p.magnitude(30, 300), p.randint(2, 8)
    seen = [round(p.gauss(0.3 * mean, math.sqrt(0.2 * mean))) for _ in range(visits)]
    seen = [max(0, k) for k in seen]
    size, detection = p.integer(max(seen), 2000), p.real(0, 1)
    p.draw(size, "neg_binomial_2", mean, 4)
    p.draw(p.given(f"array[{visits}] int", seen), "binomial", size, detection)

    def weight(n: int) -> float:
        prior = exact.log_choose(n + 3, n) + n * math.log(mean / (mean + 4))
        detections = exact.log_beta(sum(seen) + 1, visits * n - sum(seen) + 1)
        return prior + detections + sum(exact.log_choose(n, k) for k in seen)

    p.expect(size, exact.enumerated((n, weight(n)) for n in range(max(seen), 2001)))


STRUCTURES = (known_sum, curve, ring, known_product, stiff_walk, size_and_detection)
