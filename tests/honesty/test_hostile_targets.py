"""The quick form of `make honesty`."""

import os
from pathlib import Path

import pytest

from bench.honesty.families import FAMILIES, Target, targets
from bench.honesty.trial import FAULTS, Outcome, run_trial

MIXWELL = Path(os.environ["MIXWELL_PROGRAM"])


@pytest.mark.parametrize("target", targets(FAMILIES, 1, 11 * len(FAMILIES)), ids=str)
def test_wrong_draws_never_get_status_0(target):
    trial = run_trial(MIXWELL, 1, target)
    assert trial.outcome not in FAULTS, trial.detail


@pytest.mark.parametrize("seed", range(1, 6))
def test_ordinary_targets_are_not_declined(seed):
    trial = run_trial(MIXWELL, 60, Target("ordinary", seed))
    assert trial.outcome == Outcome.RIGHT, trial.detail
