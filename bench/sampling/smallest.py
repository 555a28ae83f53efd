"""Whole runs of posteriordb's smallest posteriors, beside stanli's sampling alone."""

import json
import sys
import tempfile
from pathlib import Path

from bench.posteriors import stanli
from bench.posteriors.__main__ import CACHE
from bench.posteriors.corpus import read_posteriors
from bench.posteriors.measure import environment_with, run
from bench.posteriors.report import markdown, number

from .engines import TIMERS

HEADINGS = ("Posterior", "stanli, ms", "mixwell.sample, over that", "The command, over that")


def main() -> None:
    python = environment_with(CACHE, {"stanli": stanli.VERSION})
    timer = (python, TIMERS / "whole_runs.py", "build/mixwell", "build/python")
    rows = []
    for posterior in read_posteriors(Path(sys.argv[1])):
        if not posterior.name.startswith("Rate_"):
            continue
        with tempfile.TemporaryDirectory() as scratch:
            output = run(*timer, posterior.program, posterior.unpacked_data(Path(scratch)))
        theirs, *ours = json.loads(output.splitlines()[-1])
        rows.append([posterior.program_name, number(theirs), *(number(ms / theirs) for ms in ours)])
    print(markdown(HEADINGS, rows))


if __name__ == "__main__":
    main()
