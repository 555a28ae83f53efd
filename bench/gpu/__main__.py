"""Checks five large programs on a device against the processor, and times them beside their peers.

It needs no network, and nothing installed but the device's driver. NumPyro's columns appear if
--python has it, and the hand-fused kernels' if nvcc is on the path and can run them.
"""

import argparse
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .simulate import PROGRAMS, write_data

HERE = Path(__file__).resolve().parent
CHAINS = 4
WARMUP, DRAWS = 500, 1000
# Of the largest element. Sums of a million terms in two orders differ by about 1e-13.
TOLERANCE = 1e-10
GRADIENT_HEADS = ["Program", "Difference", "Trips", "Processor", "Device, one chain", "Device"]
GRADIENT_HEADS += ["Hand-fused", "Ours / theirs", "NumPyro", "Theirs / ours"]
SAMPLING_HEADS = ["Program", "mixwell", "NumPyro", "Ours / theirs"]


def output_of(*words: object, statuses: tuple[int, ...] = (0,)) -> str:
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, check=False)
    if done.returncode not in statuses:
        raise RuntimeError(done.stderr.strip() or f"{words[0]} ended with {done.returncode}")
    return done.stdout


def from_peer(name: str, *commands: list[object]) -> str:
    """What the last command prints; nothing if the peer cannot run here."""
    try:
        return [output_of(*command) for command in commands][-1]
    except (OSError, RuntimeError) as error:
        print(f"{name} is left out: {str(error).splitlines()[-1]}", file=sys.stderr)
        return ""


def hand_fused_ms(folder: Path) -> dict[str, float]:
    """Each program's better figure, with a trip to the host for each step, as ours makes."""
    built = folder / "hand_fused"
    build: list[object] = ["nvcc", "-O3", "-arch=native", "-o", built, HERE / "hand_fused.cu"]
    printed = from_peer("The hand-fused column", build, [built])
    found: dict[str, float] = {}
    for name, microseconds in re.findall(r"^(\w+) .*; +([\d.]+) us with a trip", printed, re.M):
        found[name] = min(float(microseconds) / 1e3, found.get(name, float("inf")))
    return found


def difference(got: dict[str, Any], wanted: dict[str, Any]) -> float:
    """NaN if anything is not finite."""
    gaps = []
    for a, b in zip(got["points"], wanted["points"], strict=True):
        for xs, ys in ([a["log_density"]], [b["log_density"]]), (a["gradient"], b["gradient"]):
            scale = max(1.0, *(abs(float(y)) for y in ys))
            gaps += [abs(float(x) - float(y)) / scale for x, y in zip(xs, ys, strict=True)]
    return max(gaps) if all(gap >= 0 for gap in gaps) else float("nan")


def ratio(a: float | None, b: float | None) -> float | None:
    return a / b if a and b else None


def print_table(heads: list[str], rows: list[list[object]]) -> None:
    def cell(value: object) -> str:
        return "" if value is None else f"{value:.3g}" if isinstance(value, float) else str(value)

    lines: list[Sequence[object]] = [heads, ["---", *["--:"] * (len(heads) - 1)], *rows]
    for row in lines:
        print("| " + " | ".join(map(cell, row)) + " |")
    print()


class Trial:
    """One program, with its data and three points in a folder."""

    def __init__(self, name: str, folder: Path, options: argparse.Namespace) -> None:
        self.folder, self.options = folder, options
        self.inputs = [HERE / "programs" / f"{name}.stan", folder / "data.json"]
        write_data(name, options.share, self.inputs[1])
        self.write_points([])
        dimension, rng = self.evaluate("cpu")["dim"], random.Random(1)
        self.write_points([[rng.uniform(-r, r) for _ in range(dimension)] for r in (0.1, 0.5, 1)])

    def write_points(self, points: list[list[float]]) -> None:
        entries = [{"unconstrained": point} for point in points]
        (self.folder / "points.json").write_text(json.dumps({"points": entries}))

    def mixwell(self, *words: object, statuses: tuple[int, ...] = (0,)) -> str:
        return output_of(self.options.program, *words, statuses=statuses)

    def evaluate(self, device: str, chains: int = 0) -> dict[str, Any]:
        timing = ["--time", "--chains", chains, "--threads", self.options.threads] if chains else []
        points = ["--at", self.folder / "points.json"]
        printed = self.mixwell("eval", *self.inputs, *points, "--device", device, *timing)
        return dict(json.loads(printed))

    def draws_a_second(self) -> float:
        """The least bulk ESS, over the time of the whole command."""
        run = self.folder / "run"
        words = ["--device", self.options.device, "--threads", self.options.threads, "--seed", 1]
        words += ["--warmup", WARMUP, "--draws", DRAWS, "--format", "zarr", "--output", run]
        begun = time.perf_counter()
        self.mixwell("sample", *self.inputs, *words, "--quiet", statuses=(0, 3))
        seconds = time.perf_counter() - begun
        summary = json.loads(self.mixwell("summary", run, "--json"))
        shutil.rmtree(run)
        sizes = (row["ess_bulk"] for name, row in summary.items() if not name.endswith("__"))
        return float(min(sizes) / seconds)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m bench.gpu", description=__doc__)
    parser.add_argument("--program", type=Path, default=HERE.parents[1] / "build" / "mixwell")
    parser.add_argument("--device", default="gpu", help="as mixwell takes it")
    parser.add_argument("--python", default=sys.executable, help="one that has NumPyro")
    parser.add_argument("--only", nargs="+", choices=list(PROGRAMS), default=list(PROGRAMS))
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--share", type=float, default=1, help="of the rows, for a quick trial")
    parser.add_argument("--no-sampling", action="store_true", help="time only the gradients")
    return parser.parse_args()


def compare(options: argparse.Namespace, folder: Path) -> bool:
    """Whether the device's values are the processor's."""
    has_device = options.device != "cpu"
    fused = hand_fused_ms(folder) if has_device and options.share == 1 else {}
    gradients: list[list[object]] = []
    sampling: list[list[object]] = []
    backends, is_right = set(), True
    for name in options.only:
        print(f"{name}...", file=sys.stderr)
        trial = Trial(name, folder, options)
        plain = trial.evaluate("cpu", CHAINS)
        one = trial.evaluate(options.device, 1)
        four = trial.evaluate(options.device, CHAINS) if has_device else plain
        gap = difference(one, plain)
        is_right &= gap <= TOLERANCE
        trips = max((loop.get("trip", 0) for loop in one.get("loops", [])), default=0)
        # On the processor, a program that gives the device nothing takes hours.
        samples = not options.no_sampling and (trips > 0 or not has_device)
        peer = [options.python, HERE / "time_numpyro.py", name, trial.inputs[1]]
        theirs = json.loads(from_peer("NumPyro", [*peer, *[WARMUP, DRAWS] * samples]) or "{}")
        backends |= {theirs["backend"]} if theirs else set()

        times = [result["gradient_ns"] / 1e6 for result in (plain, one, four)]
        by_hand, by_peer = fused.get(name), theirs.get("gradient_ms")
        ratios = [by_hand, ratio(times[2], by_hand), by_peer, ratio(by_peer, times[2])]
        gradients.append([name, gap, trips, *times, *ratios])
        if samples:
            rate, their_rate = trial.draws_a_second(), theirs.get("draws_a_second")
            sampling.append([name, rate, their_rate, ratio(rate, their_rate)])

    print(output_of(options.program, "devices"))
    print(f"Milliseconds a gradient on device {options.device}, with {CHAINS} chains unless said.")
    print("".join(f"NumPyro ran on its {backend} backend.\n" for backend in backends))
    print_table(GRADIENT_HEADS, gradients)
    if sampling:
        print(f"Effective draws a second, from {CHAINS} chains of {WARMUP} and {DRAWS} steps.\n")
        print_table(SAMPLING_HEADS, sampling)
    print("The values agree." if is_right else f"The values DIFFER by more than {TOLERANCE}.")
    return is_right


def main() -> int:
    options = parse_options()
    with tempfile.TemporaryDirectory() as folder:
        try:
            return 0 if compare(options, Path(folder)) else 1
        except RuntimeError as error:
            print(error, file=sys.stderr)
            return 2


if __name__ == "__main__":
    sys.exit(main())
