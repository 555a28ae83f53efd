"""Integers that a constraint ties together, so that none can change alone by one."""

import math
from collections.abc import Iterable, Sequence
from itertools import permutations, product

from .. import exact
from ..exact import log_poisson
from ..program import Program, elements, vector

State = tuple[Sequence[int], float]


def expect_states(p: Program, names: Sequence[str], states: Iterable[State]) -> None:
    """Each state is the values of the named integers, and its log weight."""
    listed = list(states)
    for i in {0, len(names) - 1}:
        p.expect(names[i], exact.enumerated((values[i], weight) for values, weight in listed))


def equate(p: Program, left: str, right: object) -> None:
    if p.random() < 0.15:
        p.draw(f"({left}) - ({right})", "normal", 0, 0.01)
    else:
        p.require(f"{left} == {right}")


def counts(p: Program, rates: Sequence[float], most: int) -> list[str]:
    names = p.integers(len(rates), 0, p.choice([None, most]))
    for name, rate in zip(names, rates, strict=True):
        p.draw(name, "poisson", rate)
    return names


def poisson_state(values: Sequence[int], rates: Sequence[float]) -> State:
    return values, sum(map(log_poisson, values, rates))


def difference(p: Program) -> None:
    rate, net = p.magnitude(4, 200), p.randint(0, 6)
    rates, most = [rate, round(rate * p.uniform(0.7, 1.3), 1)], int(3 * rate + 30)
    names = counts(p, rates, most)
    equate(p, f"{names[0]} - {names[1]}", net)
    expect_states(p, names, (poisson_state((k + net, k), rates) for k in range(most - net + 1)))


def weighted_total(p: Program) -> None:
    weights = p.sample([1, 2, 3, 5, 7, 10], p.randint(2, 3))
    rates = [p.between(4, 14) for _ in weights]
    total, most = sum(w * round(rate) for w, rate in zip(weights, rates, strict=True)), 40
    names = counts(p, rates, most)
    equate(p, " + ".join(f"{w} * {name}" for w, name in zip(weights, names, strict=True)), total)
    states = []
    for rest in product(range(most + 1), repeat=len(weights) - 1):
        first, remainder = divmod(total - int(exact.dot(weights[1:], rest)), weights[0])
        if remainder == 0 and 0 <= first <= most:
            states.append(poisson_state((first, *rest), rates))
    expect_states(p, names, states)


def count_with_parts(p: Program) -> None:
    size, rate = p.randint(2, 5), p.magnitude(8, 150)
    shares = exact.normalised([p.random() for _ in range(size)])
    total, parts = p.integer(0), p.declare(f"array[{size}] int<lower=0>")
    p.draw(total, "poisson", rate)
    equate(p, f"sum({parts})", total)
    p.draw(parts, "multinomial", vector(shares))
    for name, mean in ((total, rate), (f"{parts}[1]", rate * shares[0])):
        p.expect(name, exact.enumerated((k, log_poisson(k, mean)) for k in range(400)))


def lattice(p: Program) -> None:
    step = p.choice([2, 3, 5, 7, 10, 12, 25])
    rate, offset = round(step**2 * p.uniform(0.25, 2), 1) + 3, p.choice([0, p.randrange(step)])
    most = int(3 * rate + 30)
    names = counts(p, [rate], most)
    equate(p, f"{names[0]} % {step}", offset)
    expect_states(p, names, (poisson_state([k], [rate]) for k in range(offset, most + 1, step)))


def table_margins(p: Program) -> None:
    width = p.randint(2, 3)
    seen = [[p.randint(2, 12) for _ in range(width)] for _ in range(2)]
    totals, rates = [a + b for a, b in zip(*seen, strict=True)], []
    table = p.declare(f"array[2, {width}] int<lower=0{p.choice(['', ', upper=30'])}>")
    names = [f"{table}[{i + 1}, {j + 1}]" for i in range(2) for j in range(width)]
    for name in names:
        rates.append(p.between(3, 10))
        p.draw(name, "poisson", rates[-1])
    for i in range(2):
        equate(p, f"sum({table}[{i + 1}])", sum(seen[i]))
    for j in range(width):
        equate(p, f"sum({table}[:, {j + 1}])", totals[j])
    tops = [top for top in product(*(range(n + 1) for n in totals)) if sum(top) == sum(seen[0])]
    tables = ([*top, *(n - k for n, k in zip(totals, top, strict=True))] for top in tops)
    expect_states(p, names, (poisson_state(each, rates) for each in tables))


def fixed_subset(p: Program) -> None:
    size = p.randint(4, 9)
    chosen, logits = p.randint(1, size // 2), [p.between(-1, 1) for _ in range(size)]
    z = p.declare(f"array[{size}] int<lower=0, upper=1>")
    p.draw(z, "bernoulli_logit", vector(logits))
    equate(p, f"sum({z})", chosen)
    subsets = [each for each in product((0, 1), repeat=size) if sum(each) == chosen]
    expect_states(p, elements(z, size), ((each, exact.dot(each, logits)) for each in subsets))


def matching(p: Program) -> None:
    size = p.randint(3, 5)
    names, pulls = p.integers(size, 1, size), [p.between(-0.5, 0.5) for _ in range(size)]
    for i, name in enumerate(names):
        p.add(f"{pulls[i]} * {name}")
        for other in names[:i]:
            p.require(f"{name} != {other}")
    orders = permutations(range(1, size + 1))
    expect_states(p, names, ((order, exact.dot(order, pulls)) for order in orders))


def copies(p: Program) -> None:
    size, most = p.randint(2, 5), p.choice([1, 3, 20])
    names, pull = p.integers(size, 0, most), p.between(-1, 1) / most
    p.add(f"{pull} * {names[0]}")
    for name in names[1:]:
        equate(p, name, names[0])
    expect_states(p, names, (([k] * size, pull * k) for k in range(most + 1)))


def fixed_product(p: Program) -> None:
    area = p.choice([12, 24, 30, 36, 60])
    names = p.integers(2, 1, area)
    p.add(f"-{names[0]} / {area}.0")
    equate(p, f"{names[0]} * {names[1]}", area)
    sides = [k for k in range(1, area + 1) if area % k == 0]
    expect_states(p, names, (((k, area // k), -k / area) for k in sides))


def unknown_rate(p: Program) -> None:
    """Arrivals and departures share a rate, and only their difference was counted."""
    shape, net = p.randint(4, 30), p.randint(0, 5)
    rate, names = p.real(0), p.integers(2, 0)
    p.draw(rate, "gamma", shape, 1)
    for name in names:
        p.draw(name, "poisson", rate)
    equate(p, f"{names[0]} - {names[1]}", net)

    def weight(a: int, b: int) -> float:
        orders = math.lgamma(a + 1) + math.lgamma(b + 1)
        return math.lgamma(shape + a + b) - (a + b) * math.log(3) - orders

    expect_states(p, names, (((k + net, k), weight(k + net, k)) for k in range(200)))


STRUCTURES = (
    difference,
    weighted_total,
    count_with_parts,
    lattice,
    table_margins,
    fixed_subset,
    matching,
    copies,
    fixed_product,
    unknown_rate,
)
