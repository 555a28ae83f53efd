"""An integer chooses the distribution of reals: spikes and slabs, and indices over models."""

import math
from itertools import product

from .. import exact
from ..exact import log_normal
from ..program import Program, elements, vector


def spike_and_slab(p: Program) -> None:
    spike, slab, noise = p.magnitude(1e-4, 0.02), p.magnitude(1, 20), p.magnitude(0.05, 0.5)
    size, share = p.choice([1, 1, 2, 3, 6]), p.between(0.3, 0.7)
    names, style = p.integers(size, 0, 1), p.randrange(3)
    for z in names:
        effect, y = p.real(), round(p.sign() * noise * p.uniform(1.5, 3.5), 3)
        p.draw(z, "bernoulli", share)
        if style == 0:
            p.draw(effect, "normal", 0, f"{z} ? {slab} : {spike}")
        elif style == 1:
            p.draw(effect, "normal", 0, f"{spike} + {z} * ({slab} - {spike})")
        else:
            on, off = (f"target += normal_lpdf({effect} | 0, {sd});" for sd in (slab, spike))
            p.write("model", f"if ({z} == 1) {on} else {off}")
        p.draw(y, "normal", effect, noise)
        priors = ((1 - share, spike), (share, slab))
        logs = [math.log(w) + log_normal(y, 0, math.hypot(sd, noise)) for w, sd in priors]
        p.expect(z, exact.enumerated(enumerate(logs)))


def variable_selection(p: Program) -> None:
    size, rows, noise, slab = p.randint(2, 5), 8, 0.5, p.magnitude(1, 20)
    spike = p.choice([0, p.magnitude(1e-3, 0.02)])
    common = [p.gauss(0, p.choice([0.1, 1])) for _ in range(rows)]
    design = [[round(each + p.gauss(0, 1), 2) for _ in range(size)] for each in common]
    effects = [p.uniform(-0.6, 0.6) for _ in range(size)]
    y = [round(p.gauss(exact.dot(row, effects), noise), 2) for row in design]
    z, b = p.declare(f"array[{size}] int<lower=0, upper=1>", "z"), p.declare(f"vector[{size}]")
    p.draw(z, "bernoulli", 0.5)
    p.draw(b, "normal", 0, f"{spike} + to_vector({z}) * ({slab} - {spike})" if spike else slab)
    slopes = b if spike else f"({b} .* to_vector({z}))"
    mean = f"{p.given(f'matrix[{rows}, {size}]', design)} * {slopes}"
    p.draw(p.given(f"vector[{rows}]", y), "normal", mean, noise)
    models = {
        on: exact.log_regression_evidence(y, design, [slab if k else spike for k in on], noise)
        for on in product((0, 1), repeat=size)
    }
    for i, name in enumerate(elements(z, size)):
        p.expect(name, exact.enumerated((on[i], weight) for on, weight in models.items()))


def shared_indicator(p: Program) -> None:
    size, spike, slab = p.randint(2, 5), p.magnitude(1e-3, 0.05), p.magnitude(0.5, 3)
    z, b, noise = p.integer(0, 1), p.declare(f"vector[{size}]"), p.magnitude(0.2, 1)
    evens = math.sqrt(2 * math.log(math.hypot(slab, noise) / noise) * (1 + (noise / slab) ** 2))
    y = [round(p.sign() * noise * evens * p.uniform(0.85, 1.15), 3) for _ in range(size)]
    p.draw(b, "normal", 0, f"{z} ? {slab} : {spike}")
    p.draw(vector(y), "normal", b, noise)
    logs = [sum(log_normal(each, 0, math.hypot(sd, noise)) for each in y) for sd in (spike, slab)]
    p.expect(z, exact.enumerated(enumerate(logs)))


def own_parameters(p: Program) -> None:
    """Each model has its own means, which follow their prior while it is not chosen."""
    models, size, noise = p.randint(2, 4), p.randint(1, 4), p.magnitude(0.03, 0.5)
    sds, y = [p.between(5, 10) for _ in range(models)], [p.between(-2, 2) for _ in range(size)]
    which, means = p.integer(1, models), p.declare(f"array[{models}] vector[{size}]")
    for mean, sd in zip(elements(means, models), sds, strict=True):
        p.draw(mean, "normal", 0, sd)
    p.draw(vector(y), "normal", f"{means}[{which}]", noise)
    logs = [sum(log_normal(each, 0, math.hypot(sd, noise)) for each in y) for sd in sds]
    p.expect(which, exact.enumerated(enumerate(logs, 1)))


def hypotheses(p: Program) -> None:
    """One real, whose sharp prior has its centre where the index says."""
    models, sd, y = p.randint(2, 5), p.magnitude(0.005, 0.2), p.between(-2, 2)
    centres = [p.between(-6, 6) for _ in range(models)]
    which, x = p.integer(1, models), p.real()
    p.draw(x, "normal", f"{p.given(f'vector[{models}]', centres)}[{which}]", sd)
    p.draw(y, "normal", x, 4)
    logs = [log_normal(y, centre, math.hypot(sd, 4)) for centre in centres]
    p.expect(which, exact.enumerated(enumerate(logs, 1)))


def count_models(p: Program) -> None:
    """Poisson or geometric counts, each with a parameter of its own."""
    y, rate = [p.choice([0, 1, 1, 2, 3, 6]) for _ in range(p.randint(5, 25))], p.magnitude(0.01, 1)
    n, total = len(y), sum(y)
    is_geometric, mean, chance = p.integer(0, 1), p.real(0), p.real(0, 1)
    p.draw(mean, "exponential", rate)
    geometric = f"{n} * log({chance}) + {total} * log1m({chance})"
    p.add(f"{is_geometric} ? {geometric} : poisson_lpmf({p.given(f'array[{n}] int', y)} | {mean})")
    poisson = math.log(rate) + math.lgamma(total + 1) - (total + 1) * math.log(n + rate)
    logs = [poisson - sum(math.lgamma(k + 1) for k in y), exact.log_beta(n + 1, total + 1)]
    p.expect(is_geometric, exact.enumerated(enumerate(logs)))


def polynomial_order(p: Program) -> None:
    most, rows, sd, noise = p.randint(2, 4), 9, p.magnitude(1, 20), p.magnitude(0.05, 0.5)
    design = [[x**k for k in range(most)] for x in exact.evenly(-1, 1, rows - 1)]
    effects = [p.between(-2, 2)] + [noise * p.uniform(-2.5, 2.5) for _ in range(most - 1)]
    y = [round(p.gauss(exact.dot(row, effects), noise), 3) for row in design]
    order, b = p.integer(1, most), p.declare(f"vector[{most}]")
    p.draw(b, "normal", 0, sd)
    mean = f"{p.given(f'matrix[{rows}, {most}]', design)}[:, 1:{order}] * {b}[1:{order}]"
    p.draw(p.given(f"vector[{rows}]", y), "normal", mean, noise)
    logs = [
        exact.log_regression_evidence(y, design, [sd * (j <= k) for j in range(most)], noise)
        for k in range(most)
    ]
    p.expect(order, exact.enumerated(enumerate(logs, 1)))


def continuous_spike(p: Program) -> None:
    """The same prior with its indicator summed out by hand."""
    spike, slab, noise = p.magnitude(1e-4, 0.02), p.magnitude(1, 20), p.magnitude(0.05, 0.5)
    x, y = p.real(), round(noise * p.uniform(2, 3.5), 3)
    p.add(f"log_mix(0.5, normal_lpdf({x} | 0, {spike}), normal_lpdf({x} | 0, {slab}))")
    p.draw(y, "normal", x, noise)
    weights = exact.normalised([log_normal(y, 0, math.hypot(sd, noise)) for sd in (spike, slab)])
    shrunk = [sd**2 / (sd**2 + noise**2) for sd in (spike, slab)]
    parts = [(w, y * k, noise * math.sqrt(k)) for w, k in zip(weights, shrunk, strict=True)]
    p.expect(x, exact.normal_mixture(parts))


STRUCTURES = (
    spike_and_slab,
    variable_selection,
    shared_indicator,
    own_parameters,
    hypotheses,
    count_models,
    polynomial_order,
    continuous_spike,
)
