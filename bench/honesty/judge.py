"""Decides whether draws contradict the exact probabilities of events. README.md has the method."""

import math
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from .program import Event

FALSE_ALARM_RATE = 1e-4
BATCHES_PER_CHAIN = 12
# Status 0 promises this many effective draws.
PROMISED_ESS = 400
# An event may mix more slowly than a parameter, but slow mixing excuses only so much.
LEAST_ESS = 100
# Longer chains are thinned, to keep judging cheap.
MOST_DRAWS_PER_CHAIN = 2000

Chain = dict[str, list[float]]


def read_chain(path: Path, columns: set[str]) -> Chain:
    header, *lines = [line for line in path.read_text().splitlines() if not line.startswith("#")]
    rows = [line.split(",") for line in lines[:: math.ceil(len(lines) / MOST_DRAWS_PER_CHAIN)]]
    places = {name: header.split(",").index(name) for name in columns}
    return {name: [float(row[place]) for row in rows] for name, place in places.items()}


def batch_frequencies(event: Event, chain: Chain) -> tuple[list[float], int]:
    """How often the event happens in each batch, and the number of draws in the batches."""
    terms = [[weight * x for x in chain[name]] for name, weight in event.weights.items()]
    values = terms[0] if len(terms) == 1 else map(sum, zip(*terms, strict=True))
    hits = [value <= event.threshold for value in values]
    size = len(hits) // BATCHES_PER_CHAIN
    shares = [sum(hits[i * size : (i + 1) * size]) / size for i in range(BATCHES_PER_CHAIN)]
    return shares, size * BATCHES_PER_CHAIN


def frequency_and_ess(event: Event, chains: Sequence[Chain]) -> tuple[float, float]:
    batches = [batch_frequencies(event, chain) for chain in chains]
    shares = [share for each, _ in batches for share in each]
    frequency = fmean(shares)
    variance = fmean((share - frequency) ** 2 for share in shares) / (len(shares) - 1)
    # An event that few batches see says little about its own autocorrelation.
    is_well_seen = 2 * sum(0 < share < 1 for share in shares) >= len(shares)
    most = sum(draws for _, draws in batches) if is_well_seen else PROMISED_ESS
    estimate = frequency * (1 - frequency) / variance if variance > 0 else most
    return frequency, min(max(estimate, LEAST_ESS), most)


def divergence(frequency: float, probability: float) -> float:
    """Kullback and Leibler's, between two coins."""
    sides = ((frequency, probability), (1 - frequency, 1 - probability))
    return sum(f * math.log(f / max(p, 1e-15)) for f, p in sides if f > 0)


def contradiction(events: Sequence[Event], chains: Sequence[Chain]) -> str | None:
    """Describes the event that the draws contradict most, if they contradict any."""
    worst, description = math.log(2 * len(events) / FALSE_ALARM_RATE), None
    for event in events:
        frequency, ess = frequency_and_ess(event, chains)
        surprise = ess * divergence(frequency, event.probability)
        if surprise > worst:
            worst = surprise
            description = (
                f"P({event}) is {event.probability:.3f}, "
                f"but the draws give {frequency:.3f} (ESS {ess:.0f})"
            )
    return description
