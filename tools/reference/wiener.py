"""First passage times, by the eigenfunction series and plain integration."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import pairwise

import mpmath as mp
from cases import Case, Function, Number, Point


def passage(side: int, y: Number, a: Number, t0: Number, w: Number, v: Number) -> Number:
    """The density (side 0), or the mass before (-1) or after (1) the time y."""
    t = y - t0
    total = 0
    for k in range(1, 3 + int(a * mp.sqrt(mp.mp.dps / t))):
        rate = (v * v + (k * mp.pi / a) ** 2) / 2
        total += k * mp.sinpi(k * (1 - w)) * mp.exp(-rate * t) / (rate if side else 1)
    total *= mp.pi / a**2 * mp.exp(v * a * (1 - w))
    return mp.expm1(-2 * v * a * w) / mp.expm1(-2 * v * a) - total if side < 0 else total


@cache
def gauss_rule(nodes: int, rule: str, digits: int) -> Number:
    with mp.workdps(digits):
        return mp.mp.gauss_quadrature(nodes, rule)


def averaged(f: Function, centre: Number, spread: Number, rule: str, nodes: int) -> Number:
    """The mean of f over a uniform of width `spread`, or a normal of that deviation."""
    if spread == 0:
        return f(centre)
    points, weights = gauss_rule(nodes, rule, mp.mp.dps)
    scale = spread * (mp.sqrt(2) if rule == "hermite" else 0.5)
    terms = (weight * f(centre + scale * x) for x, weight in zip(points, weights, strict=True))
    return mp.fsum(terms) / mp.fsum(weights)


def log_passage(side: int, *arguments: Number) -> Number:
    y, a, t0, w, v, sv, sw, st0 = (*arguments, 0, 0, 0)[:8]

    def over_drift(delay: Number, start: Number) -> Number:
        return averaged(partial(passage, side, y, a, delay, start), v, sv, "hermite", 10)

    def over_start(delay: Number) -> Number:
        return averaged(partial(over_drift, delay), w, sw, "legendre", 6)

    return mp.log(averaged(over_start, t0 + st0 / 2, st0, "legendre", 7))


def log_early_passage(side: int, *arguments: Number) -> Number:
    """By the method of images, for when the density is steep in the starting point."""
    y, a, t0, w, v, sv, sw, st0 = (*arguments, 0)[:8]
    nearest = a * (1 - w - sw / 2)

    def density(t: Number) -> Number:
        # Each image is a line times a normal curve in the distance, and integrates exactly.
        spread = 1 + sv**2 * t
        curve, total = 1 / (2 * t * spread), 0
        for image in (2 * a * k for k in range(-1, 2)):
            centre = (v / spread - image / t) / (2 * curve)
            height = curve * centre**2 - image**2 / (2 * t) - v**2 * t / (2 * spread)
            low, high = (mp.sqrt(curve) * (d - centre) for d in (nearest, nearest + a * sw))
            area = mp.erfc(low) - mp.erfc(high) if low > 0 else mp.erfc(-high) - mp.erfc(-low)
            moment = (mp.exp(-(low**2)) - mp.exp(-(high**2))) / (2 * curve)
            total += mp.exp(height) * (
                moment + (centre + image) * mp.sqrt(mp.pi / curve) / 2 * area
            )
        return total / mp.sqrt(2 * mp.pi * t**3 * spread) / (a * sw)

    t = y - t0
    if side == 0 and st0 == 0:
        return mp.log(density(t))

    def weighted(s: Number) -> Number:
        if side == 0:
            return density(s) / st0
        return density(s) * (min((t - s) / st0, 1) if st0 else 1)

    # The panels halve towards zero, and towards t, where the density may be all but a wall.
    start = max(t - st0, 0) if side == 0 else 0
    cuts = {start, t, max(t - st0, 0)} | {t / 2**k for k in range(1, 14)}
    ends = sorted(s for s in cuts | {t - t / 2**k for k in range(2, 12)} if s >= start)
    mass = mp.fsum(
        (high - low) * averaged(weighted, (low + high) / 2, high - low, "legendre", 16)
        for low, high in pairwise(ends)
    )
    if side <= 0:
        return mp.log(mass)

    def ever(start: Number) -> Number:
        return mp.expm1(-2 * v * a * start) / mp.expm1(-2 * v * a)

    # That holds for a fixed drift, so sv must be zero.
    return mp.log(averaged(ever, w, sw, "legendre", 20) - mass)


def early_cases() -> Iterator[Case]:
    steep = (0.301, 3, 0.3, 0.5, 1, 0.5, 0.8)
    densities = [
        steep,
        (0.30001, 1, 0.3, 0.5, 1, 0, 0.9),
        (0.3001, 2, 0.3, 0.5, 1, 0.5, 0.6),
        (0.30001, 1, 0.3, 0.5, -2, 1, 0.998),
        (0.31, 4, 0.3, 0.5, 380, 0.5, 0.9),
    ]
    calls: list[tuple[int, str, Sequence[Point]]] = [
        (0, "lpdf(a |", densities),
        (0, "lpdf(a |", [(*steep, 0.2), (0.31, 2, 0.3, 0.5, 1, 0.5, 0.995, 0.00999)]),
        (-1, "lcdf_unnorm(a,", [steep]),
        (-1, "lcdf_unnorm(a,", [(0.3001, 1, 0.3, 0.5, -1, 1, 0.99, 0.1)]),
        (1, "lccdf_unnorm(a,", [(0.30001, 1, 0.3, 0.5, 1, 0, 0.998)]),
    ]
    for side, call, points in calls:
        st0 = "i" if len(points[0]) == 8 else "0"
        function = partial(log_early_passage, side)
        yield Case(f"wiener_{call} b, c, d, f, g, h, {st0})", function, points, digits=30)


def all_cases() -> Iterator[Case]:
    plain = [(y, 1.6, 0.2, 0.4, 0.7) for y in [0.21, 0.9, 1.1, 40]] + [(1.5, 2, 0.3, 0.8, -9)]
    spread = [(1.1, 1.6, 0.2, 0.4, 0.7, 0.3, 0.15, 0.1)]
    for side, name in [(0, "lpdf"), (-1, "lcdf_unnorm"), (1, "lccdf_unnorm")]:
        function = partial(log_passage, side)
        bar = "," if side else " |"
        yield Case(f"wiener_{name}(a{bar} b, c, d, f)", function, plain, digits=120)
        yield Case(f"wiener_{name}(a{bar} b, c, d, f, g, h, i)", function, spread, digits=30)
    yield Case("wiener_lpdf(a | b, c, d, f, g)", partial(log_passage, 0), [spread[0][:6]])
    yield from early_cases()
