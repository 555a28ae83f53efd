"""One default run of one target, and what came of it."""

import resource
import signal
import subprocess
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from tempfile import TemporaryDirectory

from ..posteriors.measure import children_cpu_ms
from .families import Target
from .judge import contradiction, read_chain
from .program import Program


class Outcome(Enum):
    RIGHT = "right"
    DECLINED = "declined"
    REFUSED = "refused"
    OUT_OF_TIME = "out of time"
    CRASHED = "crashed"
    WRONG = "wrong"


FAULTS = (Outcome.WRONG, Outcome.CRASHED)
OUTCOME_OF_STATUS = {
    1: Outcome.REFUSED,
    2: Outcome.REFUSED,
    3: Outcome.DECLINED,
    -signal.SIGKILL: Outcome.OUT_OF_TIME,
}


@dataclass(frozen=True)
class Trial:
    target: Target
    is_proper: bool
    outcome: Outcome
    detail: str
    seconds: float


def command(mixwell: Path, target: Target, program: Program, folder: Path) -> list[str]:
    options = ["--seed", str(target.seed), "--threads", "1", "--output", str(folder / "draws")]
    return [str(mixwell), "sample", *program.save(folder), *options]


def fault_of_draws(program: Program, draws: Path) -> str | None:
    if not program.is_proper:
        return "the density is improper"
    columns = {name for event in program.events for name in event.weights}
    chains = [read_chain(path, columns) for path in sorted(draws.glob("chain-*.csv"))]
    return contradiction(program.events, chains)


def run_trial(mixwell: Path, limit_seconds: int, target: Target) -> Trial:
    program = target.build()
    with TemporaryDirectory() as scratch:
        before = children_cpu_ms()
        run = subprocess.run(
            [*command(mixwell, target, program, Path(scratch)), "--quiet"],
            capture_output=True,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (limit_seconds,) * 2),
        )
        seconds = (children_cpu_ms() - before) / 1e3
        if run.returncode == 0:
            fault = fault_of_draws(program, Path(scratch, "draws"))
            outcome, detail = (Outcome.WRONG, fault) if fault else (Outcome.RIGHT, "")
        else:
            outcome = OUTCOME_OF_STATUS.get(run.returncode, Outcome.CRASHED)
            detail = " ".join(run.stderr.replace(f"{scratch}/", "").split())[:200]
    return Trial(target, program.is_proper, outcome, detail, seconds)
