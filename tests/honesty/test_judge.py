"""The judge passes right draws and fails wrong ones, and the exact answers are exact."""

import math
from random import Random

import pytest

from bench.honesty import exact
from bench.honesty.families import FAMILIES, targets
from bench.honesty.judge import contradiction
from bench.honesty.program import Event, Program


def standard_normal_events():
    program = Program("")
    program.expect("x", exact.normal(0, 1))
    return program.events


def autoregressions(seed, correlation, distort=lambda x: x):
    """Four chains whose draws, before the distortion, are standard normal."""
    rng, chains = Random(seed), []
    for _ in range(4):
        x, draws = rng.gauss(0, 1), []
        for _ in range(1000):
            x = correlation * x + math.sqrt(1 - correlation**2) * rng.gauss(0, 1)
            draws.append(distort(x))
        chains.append({"x": draws})
    return chains


# At 0.82 the chains have the 400 effective draws that status 0 promises.
@pytest.mark.parametrize("correlation", [-0.5, 0, 0.82])
def test_right_draws_pass(correlation):
    events = standard_normal_events()
    for seed in range(100):
        assert contradiction(events, autoregressions(seed, correlation)) is None


@pytest.mark.parametrize(
    ("correlation", "distort"),
    [
        pytest.param(0, lambda x: x + 0.2, id="shifted"),
        pytest.param(0, lambda x: 0.8 * x, id="narrow"),
        pytest.param(0.82, lambda x: x + 0.5, id="slow and shifted"),
        pytest.param(0.82, lambda x: min(x, 1.4), id="without a tail"),
        pytest.param(0, lambda _: 0, id="frozen"),
    ],
)
def test_wrong_draws_fail(correlation, distort):
    events = standard_normal_events()
    for seed in range(10):
        assert contradiction(events, autoregressions(seed, correlation, distort))


def test_chains_that_are_stuck_apart_do_not_excuse_wrong_weights():
    chains = [{"x": [side] * 1000} for side in (0, 0, 1, 1)]
    assert contradiction([Event({"x": 1}, 0.5, 0.9)], chains)


@pytest.mark.parametrize(
    ("points", "closed_form"),
    [
        (exact.beta(0.01, 1), lambda x: x**0.01),
        (exact.beta(1, 0.02), lambda x: 1 - (1 - x) ** 0.02),
        (exact.beta(1, 1e9), lambda x: -math.expm1(1e9 * math.log1p(-x))),
        (exact.gamma(0.5, 2), lambda x: math.erf(math.sqrt(2 * x))),
        (exact.inverse_gamma(1, 3), lambda x: math.exp(-3 / x)),
        (exact.student(1, 2, 3), lambda x: 0.5 + math.atan((x - 2) / 3) / math.pi),
    ],
)
def test_quadrature_agrees_with_closed_forms(points, closed_form):
    assert max(abs(chance - closed_form(x)) for x, chance in points) < 1e-5


def test_regression_evidence_agrees_with_the_bivariate_normal():
    # The covariance is [[5, 4], [4, 5]].
    expected = -math.log(math.tau * 3) - (5 * 1 - 8 * 2 + 5 * 4) / 9 / 2
    assert exact.log_regression_evidence([1, 2], [[1], [1]], [2], 1) == pytest.approx(expected)


def test_a_seed_fixes_its_target():
    for target in targets(FAMILIES, 1, 5 * len(FAMILIES)):
        first, second = target.build(), target.build()
        assert (first.blocks, first.events) == (second.blocks, second.events)
        assert first.events or not first.is_proper
