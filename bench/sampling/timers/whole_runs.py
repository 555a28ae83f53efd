"""Prints the median processor milliseconds of default runs of one posterior, as JSON."""

import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable

import stanli

command, package, program, data = sys.argv[1:]
sys.path.insert(0, package)
import mixwell  # noqa: E402

SEEDS = range(1, 10)


def whole_process(seed: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        options = ("--seed", str(seed), "--threads", "1", "--quiet", "--output", folder)
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run(
            (command, "sample", program, data, *options), capture_output=True, check=True
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def seconds_of(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def in_python(seed: int) -> float:
    return seconds_of(lambda: mixwell.sample(program, data, seed=seed, threads=1, quiet=True))


def stanli_sampling(seed: int) -> float:
    model = stanli.Model(stan_file=program, data=data)
    return seconds_of(lambda: model.sample(seed=seed, parallel_chains=1, refresh=0))


rounds = [
    [engine(seed) for engine in (stanli_sampling, in_python, whole_process)] for seed in SEEDS
]
print(json.dumps([1e3 * statistics.median(times) for times in zip(*rounds, strict=True)]))
