"""Exact marginal distributions: closed forms, quadrature and enumeration."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, pairwise

# Points (x, P(X <= x)) of a distribution function, in order.
Cdf = list[tuple[float, float]]
Function = Callable[[float], float]

CELLS = 600


def evenly(low: float, high: float, cells: int = CELLS) -> list[float]:
    return [low + (high - low) * i / cells for i in range(cells + 1)]


def stretched(reach: float, centre: float = 0, scale: float = 1) -> list[float]:
    """Edges that are fine within `scale` of the centre, and go out to `reach` scales."""
    end = math.asinh(reach)
    return [centre + scale * math.sinh(t) for t in evenly(-end, end)]


def normalised(logs: Sequence[float]) -> list[float]:
    top = max(logs)
    weights = [math.exp(each - top) for each in logs]
    total = sum(weights)
    return [weight / total for weight in weights]


def log_sum_exp(logs: Sequence[float]) -> float:
    top = max(logs)
    return top + math.log(sum(math.exp(each - top) for each in logs))


def quadrature(log_density: Function, edges: Iterable[float]) -> Cdf:
    """By the two-point Gauss rule in each cell. Every jump of the density must be an edge."""
    points = sorted(set(edges))
    logs = [
        log_density((a + b) / 2 + side * (b - a) / math.sqrt(12)) + math.log(b - a)
        for a, b in pairwise(points)
        for side in (-1, 1)
    ]
    return list(zip(points[1:], list(accumulate(normalised(logs)))[1::2], strict=True))


def mapped(cdf: Cdf, increasing: Function, low: float = -600, high: float = 600) -> Cdf:
    """The distribution of a function of X, at the points where it is far from rounding off."""
    return [(increasing(x), chance) for x, chance in cdf if low < x < high]


def enumerated(states: Iterable[tuple[int, float]]) -> Cdf:
    """From pairs of a value and a log weight. A value may come many times."""
    values, logs = zip(*states, strict=True)
    mass: dict[int, float] = defaultdict(float)
    for value, weight in zip(values, normalised(logs), strict=True):
        mass[value] += weight
    order = sorted(mass)
    return list(zip(order, accumulate(mass[value] for value in order), strict=True))


def normal(mean: float, sd: float) -> Cdf:
    return normal_mixture([(1, mean, sd)])


def normal_mixture(parts: Sequence[tuple[float, float, float]]) -> Cdf:
    """Each part is a weight, a mean and a standard deviation."""
    points = sorted(mean + sd * z for _, mean, sd in parts for z in evenly(-4, 4, 32))
    return [(x, sum(w * phi((x - mean) / sd) for w, mean, sd in parts)) for x in points]


def beta(a: float, b: float) -> Cdf:
    centre, scale = math.log(a / b), min(1, math.sqrt(1 / a + 1 / b))
    logit = quadrature(
        lambda u: -a * softplus(-u) - b * softplus(u), stretched(40 / min(a, b, 1), centre, scale)
    )
    return mapped(logit, lambda u: math.exp(-softplus(-u)), high=25)


def log_of_gamma(shape: float) -> Cdf:
    """The logarithm of a gamma variable of rate 1."""
    edges = stretched(40 / min(shape, 1), math.log(max(shape, 1)), min(1, shape**-0.5))
    return quadrature(lambda u: shape * u - math.exp(min(u, 700)), edges)


def gamma(shape: float, rate: float) -> Cdf:
    return mapped(log_of_gamma(shape), lambda u: math.exp(u) / rate)


def inverse_gamma(shape: float, scale: float) -> Cdf:
    logs = [(-u, 1 - chance) for u, chance in reversed(log_of_gamma(shape))]
    return mapped(logs, lambda u: scale * math.exp(u))


def student(freedom: float, centre: float = 0, scale: float = 1) -> Cdf:
    def log_density(t: float) -> float:
        return math.log(math.cosh(t)) - (freedom + 1) / 2 * math.log1p(math.sinh(t) ** 2 / freedom)

    return mapped(quadrature(log_density, stretched(300)), lambda t: centre + scale * math.sinh(t))


def phi(z: float) -> float:
    return math.erfc(-z / math.sqrt(2)) / 2


def log_upper_tail(z: float) -> float:
    if z < 30:
        return math.log(phi(-z))
    return log_normal(z) - math.log(z) + math.log1p(-(z**-2) + 3 * z**-4)


def softplus(x: float) -> float:
    return max(x, 0) + math.log1p(math.exp(-abs(x)))


def log_normal(x: float, mean: float = 0, sd: float = 1) -> float:
    return -(((x - mean) / sd) ** 2) / 2 - math.log(sd * math.sqrt(math.tau))


def log_poisson(count: int, rate: float) -> float:
    return count * math.log(rate) - rate - math.lgamma(count + 1)


def log_beta(a: float, b: float) -> float:
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)


def log_choose(n: int, k: int) -> float:
    return -math.log(n + 1) - log_beta(k + 1, n - k + 1)


def log_regression_evidence(
    y: Sequence[float], design: Sequence[Sequence[float]], prior_sds: Sequence[float], noise: float
) -> float:
    """The density of y ~ normal(design * b, noise), averaged over b ~ normal(0, prior_sds)."""
    rows = [[x * sd for x, sd in zip(row, prior_sds, strict=True)] for row in design]
    covariance = [[dot(a, b) + noise**2 * (a is b) for b in rows] for a in rows]
    residuals, total = list(y), 0.0
    for i, pivot in enumerate(covariance):
        total += log_normal(residuals[i], 0, math.sqrt(pivot[i]))
        for j in range(i + 1, len(y)):
            slope = pivot[j] / pivot[i]
            residuals[j] -= slope * residuals[i]
            covariance[j] = [a - slope * b for a, b in zip(covariance[j], pivot, strict=True)]
    return total


def dot(a: Iterable[float], b: Iterable[float]) -> float:
    return sum(x * y for x, y in zip(a, b, strict=True))
