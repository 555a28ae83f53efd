"""Several modes of real mass: far from the starts, of unequal widths, or on integers."""

import math
from collections.abc import Sequence

from .. import exact
from ..exact import log_normal
from ..program import Program, vector


def mix(p: Program, weights: Sequence[float], parts: Sequence[str]) -> None:
    terms = [f"log({w}) + {part}" for w, part in zip(weights, parts, strict=True)]
    if len(parts) > 2:
        p.add(f"log_sum_exp({{{', '.join(terms)}}})")
    elif p.random() < 0.6:
        p.add(f"log_mix({weights[0]}, {parts[0]}, {parts[1]})")
    else:
        p.add(f"log_sum_exp({terms[0]}, {terms[1]})")


def normal_modes(p: Program, size: int, centres: Sequence[float], sds: Sequence[float]) -> None:
    weights = exact.normalised([p.uniform(0, 1.5) for _ in centres])
    x = p.real() if size == 1 else p.declare(f"vector[{size}]")
    parts = list(zip(weights, centres, sds, strict=True))
    mix(p, weights, [f"normal_lpdf({x} | {centre}, {sd})" for _, centre, sd in parts])
    p.expect(x if size == 1 else f"{x}[1]", exact.normal_mixture(parts))


def far_mode(p: Program) -> None:
    centres = [p.between(-1, 1), p.sign() * p.magnitude(7, 60)]
    normal_modes(p, p.choice([1, 2, 3, 6]), centres, [1, p.magnitude(0.5, 2)])


def unequal_widths(p: Program) -> None:
    centres = [p.between(-4, -1), p.between(1, 4)]
    normal_modes(p, p.randint(1, 4), centres, [p.magnitude(0.03, 0.3), p.magnitude(0.3, 1)])


def several_modes(p: Program) -> None:
    centres = [p.between(-20, 20) for _ in range(p.randint(3, 5))]
    normal_modes(p, p.randint(1, 3), centres, [p.magnitude(0.4, 1.2) for _ in centres])


def wide_mode(p: Program) -> None:
    """The modes have like masses, but the wider is far lower."""
    size, wide, share = p.randint(10, 40), p.between(1.5, 4), p.between(0.3, 0.7)
    side, x = p.real(), p.declare(f"vector[{size}]")
    ends = ((-1, 1), (1, wide))
    parts = [f"normal_lpdf({side} | {at}, 0.1) + normal_lpdf({x} | 0, {sd})" for at, sd in ends]
    mix(p, [share, 1 - share], parts)
    p.expect(side, exact.normal_mixture([(share, -1, 0.1), (1 - share, 1, 0.1)]))


def unknown_sign(p: Program) -> None:
    x, root, lean = p.real(), p.between(1.5, 8), p.between(-2, 2)
    p.draw(x, "normal", lean, 5)
    p.draw(root**2, "normal", p.choice([f"square({x})", f"{x} * {x}"]), 0.5)

    def log_density(at: float) -> float:
        return log_normal(at, lean, 5) + log_normal(root**2, at**2, 0.5)

    p.expect(x, exact.quadrature(log_density, exact.evenly(-root - 2, root + 2, 2000)))


def aliased_phase(p: Program) -> None:
    x, sd, sharpness = p.real(), p.between(3, 8), p.magnitude(4, 60)
    p.draw(x, "normal", 0, sd)
    p.add(f"{sharpness} * cos({x} - 1)")
    edges = exact.evenly(-5 * sd, 5 * sd, 2000)
    p.expect(
        x, exact.quadrature(lambda t: log_normal(t, 0, sd) + sharpness * math.cos(t - 1), edges)
    )


def conflicting_data(p: Program) -> None:
    x, y, freedom = p.real(), [p.between(-2, 2), p.sign() * p.magnitude(10, 80)], p.randint(2, 8)
    for each in y:
        p.draw(each, "student_t", freedom, x, 0.5)

    def log_density(at: float) -> float:
        return -(freedom + 1) / 2 * sum(math.log1p(4 * (at - each) ** 2 / freedom) for each in y)

    edges = [edge for each in y for edge in exact.stretched(1e3, each)]
    p.expect(x, exact.quadrature(log_density, edges))


def two_magnitudes(p: Program) -> None:
    x, share, far = p.real(0), p.between(0.25, 0.75), p.sign() * p.between(4, 14)
    mix(p, [share, 1 - share], [f"lognormal_lpdf({x} | {at}, 0.4)" for at in (0, far)])
    logs = exact.normal_mixture([(share, 0, 0.4), (1 - share, far, 0.4)])
    p.expect(x, exact.mapped(logs, math.exp))


def two_counts(p: Program) -> None:
    n, share = p.integer(0, p.choice([None, 1000])), p.between(0.25, 0.75)
    rates = [p.between(2, 20), p.magnitude(70, 500)]
    mix(p, [share, 1 - share], [f"poisson_lpmf({n} | {rate})" for rate in rates])
    parts = zip((share, 1 - share), rates, strict=True)
    states = ((k, math.log(w) + exact.log_poisson(k, r)) for w, r in parts for k in range(800))
    p.expect(n, exact.enumerated(states))


def valley_of_labels(p: Program) -> None:
    size, extra = p.randint(4, 9), p.randint(5, 10)
    logs = [p.uniform(-0.3, 0.3) - 3 * (0 < k < size - 1) for k in range(size)]
    k, z = p.integer(1, size), p.declare(f"array[{extra}] int<lower=0, upper=1>")
    p.draw(k, "categorical", vector(exact.normalised(logs)))
    p.draw(z, "bernoulli", 0.5)
    p.expect(k, exact.enumerated(enumerate(logs, 1)))


STRUCTURES = (
    far_mode,
    unequal_widths,
    several_modes,
    wide_mode,
    unknown_sign,
    aliased_phase,
    conflicting_data,
    two_magnitudes,
    two_counts,
    valley_of_labels,
)
