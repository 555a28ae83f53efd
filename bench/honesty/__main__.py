"""Runs mixwell on small hostile targets with exact answers. Fails if wrong draws get status 0."""

import argparse
import os
import re
import shlex
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from .families import FAMILIES, Target, targets
from .judge import FALSE_ALARM_RATE
from .trial import FAULTS, Outcome, Trial, command, run_trial


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m bench.honesty", description=__doc__)
    add = parser.add_argument
    add("--mixwell", type=Path, default="build/mixwell", help="the program")
    add("--count", type=int, default=2000, help="targets, shared evenly among the families")
    add("--first-seed", type=int, default=1, help="each family counts up from this")
    add("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES), help="default: all")
    add("--only", default="", metavar="REGEX", help="of those, the targets or structures to run")
    add("--jobs", type=int, default=os.cpu_count(), help="runs at once")
    add("--limit", type=int, default=2, metavar="SECONDS", help="processor time for each run")
    add("--verbose", action="store_true", help="name every target, with its outcome")
    add("--write", type=Target.parse, metavar="FAMILY-SEED", help="only write this target out")
    add("--output", type=Path, default="build/honesty", help="the folder for --write")
    return parser.parse_args()


def write_target(mixwell: Path, target: Target, parent: Path) -> None:
    program, folder = target.build(), parent / target.name
    folder.mkdir(parents=True, exist_ok=True)
    print(f"# {target}" + ("" if program.is_proper else ": improper"))
    for event in program.events:
        print(f"# P({event}) = {event.probability:.4f}")
    print(shlex.join([*command(mixwell, target, program, folder), "--overwrite"]))


def print_row(label: str, trials: list[Trial]) -> None:
    counts = Counter(trial.outcome for trial in trials)
    cells = [label, len(trials), *(counts[outcome] for outcome in Outcome)]
    print(f"| {' | '.join(map(str, cells))} | {sum(trial.seconds for trial in trials):.1f} |")


def print_table(families: list[str], trials: list[Trial]) -> None:
    print(f"\n| family | targets | {' | '.join(outcome.value for outcome in Outcome)} | seconds |")
    print("|---|" + "--:|" * (len(Outcome) + 2))
    for family in families:
        print_row(family, [trial for trial in trials if trial.target.family == family])
    print_row("all", trials)
    proper = sum(trial.is_proper for trial in trials)
    right = sum(trial.outcome == Outcome.RIGHT for trial in trials)
    if proper:
        print(f"\n{right} of {proper} proper targets are right ({right / proper:.1%}).")
        print(f"A flawless sampler would have about {proper * FALSE_ALARM_RATE:.2g} called wrong.")


def main() -> int:
    options = parse_arguments()
    if options.write:
        write_target(options.mixwell, options.write, options.output)
        return 0
    chosen = targets(options.families, options.first_seed, options.count)
    chosen = [target for target in chosen if re.search(options.only, str(target))]
    trials = []
    with ProcessPoolExecutor(options.jobs) as pool:
        for trial in pool.map(partial(run_trial, options.mixwell, options.limit), chosen):
            trials.append(trial)
            if options.verbose or trial.outcome in FAULTS:
                said = f"{trial.outcome.value} in {trial.seconds:.2f} s"
                print(f"{trial.target}: {said}. {trial.detail}".rstrip(), flush=True)
    print_table(options.families, trials)
    return any(trial.outcome in FAULTS for trial in trials)


if __name__ == "__main__":
    sys.exit(main())
