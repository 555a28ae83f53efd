"""The Arm program under emulation, beside the host's. `make test-arm` builds both."""

import json
import math
import os
import random
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

HOST = os.environ["MIXWELL_PROGRAM"]
ARM = os.environ["MIXWELL_ARM_PROGRAM"]
EXAMPLES = Path(__file__).parents[2] / "examples"
SCHOOLS = [EXAMPLES / "eight_schools" / name for name in ("model.stan", "data.json")]

LOGISTIC = """
data { int N, K; matrix[N, K] x; array[N] int y; }
parameters { real a; vector[K] b; }
model { y ~ bernoulli_logit(a + x * b); }
"""


def run(*words, **environment):
    done = subprocess.run(
        list(map(str, words)), capture_output=True, text=True, env=os.environ | environment
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def loops_of(listing):
    """The instructions from the target of each backward branch to the branch."""
    code = [(int(at, 16), text) for at, text in re.findall(r"^ *(\w+):\t(.*)$", listing, re.M)]
    for end, text in code:
        if branch := re.match(r"(?:b\.\w+|cbn?z|tbn?z)\s.*?(\w+) <", text):
            yield [line for at, line in code if int(branch[1], 16) <= at <= end]


def test_a_logistic_regression_runs_in_neon_with_four_vectors_abreast(tmp_path):
    rng = random.Random(1)
    x = [[rng.gauss(0, 1) for _ in range(5)] for _ in range(4000)]
    y = [int(rng.random() < 0.5) for _ in x]
    model, data, at = (tmp_path / name for name in ("model.stan", "data.json", "at.json"))
    model.write_text(LOGISTIC)
    data.write_text(json.dumps({"N": len(x), "K": 5, "x": x, "y": y}))
    at.write_text(json.dumps({"points": [{"unconstrained": [0.3, -1, 2, 0.5, 0.1, -0.7]}]}))

    arguments = ("eval", model, data, "--at", at)
    (got,) = json.loads(run(ARM, *arguments, MIXWELL_OBJECTS=str(tmp_path)))["points"]
    (wanted,) = json.loads(run(HOST, *arguments, "--interpret"))["points"]
    assert got["log_density"] == pytest.approx(wanted["log_density"], rel=1e-12)
    assert got["gradient"] == pytest.approx(wanted["gradient"], rel=1e-11)

    disassemble = ("aarch64-linux-gnu-objdump", "--disassemble", "--no-show-raw-insn")
    loops = [loop for file in tmp_path.glob("*.o") for loop in loops_of(run(*disassemble, file))]

    def count(loop, pattern):
        return sum(bool(re.match(pattern, line)) for line in loop)

    # Each row has one division, which makes its probability.
    rows = min((loop for loop in loops if count(loop, r"fdiv\tv\d+\.2d") >= 4), key=len)
    assert count(rows, r"fml[as]\tv\d+\.2d") >= 4 * 2 * 5
    assert count(rows, r"f(add|sub|mul|div|madd|msub)\td\d") == 0
    assert count(rows, r"blr?\t") == 0


def rows_of(folder):
    file = folder / "chain-1.csv"
    lines = file.read_text().splitlines() if file.exists() else []
    return [line for line in lines if not line.startswith("#")][1:]


@pytest.mark.parametrize(("first", "second"), [(HOST, ARM), (ARM, HOST)])
def test_an_interrupted_run_goes_on_from_its_checkpoint_on_the_other(tmp_path, first, second):
    folder, unbroken = tmp_path / "moved", tmp_path / "unbroken"
    # Thinning keeps the draws few until the signal arrives.
    options = ("--seed", "1", "--chains", "2", "--quiet", "--checkpoint-seconds", "0.05")
    command = [first, "sample", *SCHOOLS, *options, "--thin", "20", "--draws", "1000000"]
    with subprocess.Popen([*command, "--output", folder]) as process:
        while len(rows_of(folder)) < 200:
            assert process.poll() is None
            time.sleep(0.005)
        process.send_signal(signal.SIGINT)
    status = json.loads((folder / "mixwell-status.json").read_text())
    assert status["ending"] == "interrupted"
    before = rows_of(folder)

    draws = max(chain["draws"] for chain in status["chains"]) + 2000
    run(second, "resume", folder, "--draws", draws, "--quiet")
    after = rows_of(folder)
    assert (len(after), after[: len(before)]) == (draws, before)
    notes = " ".join(json.loads((folder / "mixwell-status.json").read_text())["notes"])
    assert re.search("moved from .*AArch64", notes)
    assert "warmed up again" not in notes

    run(HOST, "sample", *SCHOOLS, "--seed", 2, "--draws", 10000, "--quiet", "--output", unbroken)
    got, wanted = (json.loads(run(HOST, "summary", f, "--json")) for f in (folder, unbroken))
    for name in ("mean_effect", "spread", "effect.1"):
        error = math.hypot(got[name]["mcse_mean"], wanted[name]["mcse_mean"])
        assert abs(got[name]["mean"] - wanted[name]["mean"]) < 5 * error
