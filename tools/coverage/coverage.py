#!/usr/bin/env python3
"""Tries every signature that stanc lists, and prints README.md. Failures go to stderr."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from programs import Signature, compiling_program, typing_program

BATCH = 32
QUICK = "only the first and last signatures of a function go on from optimised IR to machine code"
# These take only data, so have no place in a gradient.
DATA_ONLY = {"to_int", "hmm_hidden_state_prob"}


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)


def error_of(*command: str | Path) -> str | None:
    result = run(*command)
    return f"status {result.returncode}: {result.stderr}" if result.returncode else None


def type_error(mixwell: Path, signatures: Sequence[Signature], folder: Path) -> str | None:
    model = folder / "model.stan"
    model.write_text(typing_program(signatures))
    return error_of(mixwell, "check", model)


def compile_error(
    mixwell: Path, signatures: Sequence[Signature], folder: Path, options: Sequence[str] = ()
) -> str | None:
    model, points = folder / "model.stan", folder / "points.json"
    in_density = signatures[0].suffix != "_rng" and signatures[0].name not in DATA_ONLY
    model.write_text(compiling_program(signatures, in_density=in_density))
    if in_density:
        points.write_text('{"points": []}')
        return error_of(mixwell, "eval", model, "--at", points, *options)
    one_draw = ["--method=metropolis", "--chains=1", "--warmup=0", "--draws=1", "--quiet"]
    return error_of(mixwell, "sample", model, *one_draw, "--output", folder / "draws")


Trial = Callable[[Path, Sequence[Signature], Path], str | None]


def count_passing(trial: Trial, mixwell: Path, signatures: Sequence[Signature]) -> int:
    """Tries a batch at a time, and halves one that fails."""
    if len(signatures) <= BATCH:
        with tempfile.TemporaryDirectory() as folder:
            error = trial(mixwell, signatures, Path(folder))
        if error is None:
            return len(signatures)
        if len(signatures) == 1:
            print(f"{signatures[0]}\n{error}", file=sys.stderr)
            return 0
    half = len(signatures) // 2
    return sum(
        count_passing(trial, mixwell, part) for part in (signatures[:half], signatures[half:])
    )


@dataclass
class Row:
    name: str
    signatures: int
    typed: int
    compiled: int

    def __str__(self) -> str:
        return f"| {self.name} | {self.signatures:,} | {self.typed:,} | {self.compiled:,} |"


def try_function(signatures: list[Signature], *, mixwell: Path, quick: bool) -> Row:
    typed = count_passing(type_error, mixwell, signatures)
    if quick and len(signatures) > 2:
        first, *others, last = signatures
        compiled = count_passing(compile_error, mixwell, [first, last])
        compiled += count_passing(partial(compile_error, options=["--interpret"]), mixwell, others)
    else:
        compiled = count_passing(compile_error, mixwell, signatures)
    return Row(f"`{signatures[0].name}`", len(signatures), typed, compiled)


def list_functions(stanc: Path, pattern: str) -> list[list[Signature]]:
    functions = defaultdict(list)
    for line in run(stanc, "--dump-stan-math-signatures").stdout.splitlines():
        signature = Signature.parse(line)
        if re.search(pattern, signature.name):
            functions[signature.name].append(signature)
    return list(functions.values())


def compare_verdicts(stanc: Path, mixwell: Path, program: Path) -> str | None:
    """What mixwell does with the program, if stanc does otherwise."""
    theirs = run(stanc, "--info", f"--include-paths={program.parent}", program).returncode
    ours = {0: "accepts", 2: "refuses"}.get(run(mixwell, "check", program).returncode, "crashes")
    return None if ours == ("refuses" if theirs else "accepts") else ours


def print_agreement(stanc: Path, mixwell: Path, folder: Path, pool: ThreadPoolExecutor) -> None:
    programs = sorted(folder.rglob("*.stan"))
    verdicts = pool.map(lambda program: compare_verdicts(stanc, mixwell, program), programs)
    others = {path: ours for path, ours in zip(programs, verdicts, strict=True) if ours}
    agreed = len(programs) - len(others)
    print("\n## Accepting and refusing programs\n")
    print(f"`mixwell check` agrees with stanc on {agreed:,} of the {len(programs):,} programs")
    print(f"({agreed / len(programs):.2%}) in stanc3's `test/integration`. The others follow, and")
    print(
        "[the language page](../../docs/language.md#programs-that-only-mixwell-accepts) "
        "gives the reasons.\n"
    )
    print("| Program | mixwell |\n|---|---|")
    for path, ours in others.items():
        print(f"| `{path.relative_to(folder)}` | {ours} |")


def print_functions(rows: list[Row]) -> None:
    total = Row(
        f"All {len(rows)}",
        sum(row.signatures for row in rows),
        sum(row.typed for row in rows),
        sum(row.compiled for row in rows),
    )
    print(
        """
## Functions

A signature *checks* if a call with its argument types has exactly stanc's result type. It
*compiles* if the call becomes machine code, with its gradient unless it draws or takes only data.
Values are tested apart, in `tests/library`. stanc lists none of the functions that take any number
of arguments, such as `ode_rk45` and `reduce_sum`. The factorials of two ints
[give a real on purpose](../../docs/language.md#features).

| Function | Signatures | Check | Compile |
|---|--:|--:|--:|"""
    )
    is_whole = {row.name: row.typed == row.compiled == row.signatures for row in rows}
    print(total, *sorted(rows, key=lambda row: is_whole[row.name]), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stanc", type=Path)
    parser.add_argument("--mixwell", type=Path, default=Path("build/mixwell"))
    parser.add_argument("--programs", type=Path, help="stanc3's test/integration folder")
    parser.add_argument("--only", default="", metavar="REGEX", help="which functions to try")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--quick", action="store_true", help=QUICK)
    options = parser.parse_args()
    version = run(options.stanc, "--version").stdout.split(" (")[0]
    print(f"# Coverage of Stan\n\nMeasured against {version}. This page is the output of:\n")
    command = "tools/coverage/coverage.py PATH/TO/stanc --programs stanc3/test/integration"
    print(
        f"    {command} --quick\n\nWith `--quick`, {QUICK}." if options.quick else f"    {command}"
    )
    with ThreadPoolExecutor(options.jobs) as pool:
        if options.programs:
            print_agreement(options.stanc, options.mixwell, options.programs, pool)
        functions = list_functions(options.stanc, options.only)
        trial = partial(try_function, mixwell=options.mixwell, quick=options.quick)
        print_functions(list(pool.map(trial, functions)))


if __name__ == "__main__":
    main()
