"""Whole runs on a device, through PoCL, which faulty_opencl.cpp passes off as a GPU."""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

PROGRAM = os.environ["MIXWELL_PROGRAM"]
HERE = Path(__file__).parent
# The branch is never taken. It makes a loop that PoCL runs quickly look large enough for a device.
MODEL = """
data { int N, J; vector[N] x; array[N] int site, y; }
parameters { real slope; real<lower=0> spread; vector[J] level; }
model {
  spread ~ gamma(4, 4);
  level ~ normal(0, spread);
  for (n in 1:N) {
    y[n] ~ student_t(5, level[site[n]] + slope * x[n], 1);
    real z = slope * x[n];
    if (z > 1e4) {
      for (k in 1:100) z = sin(z);
      target += z;
    }
  }
}
"""
ROWS = 600
SHORT = ["--seed=1", "--warmup=60", "--draws=40", "--chains=2", "--method=nuts"]


def listed():
    return json.loads(subprocess.check_output([PROGRAM, "devices", "--json"]))


pytestmark = pytest.mark.skipif(
    not any("Portable" in device["platform"] for device in listed()), reason="PoCL is missing"
)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gpu")
    compiler = ["c++", "-std=c++20", "-shared", "-fPIC", "-I", HERE.parents[1] / "src"]
    linked = ["-Wl,--no-as-needed", "-l:libOpenCL.so.1", "-o", folder / "faulty.so"]
    subprocess.run([*compiler, HERE / "faulty_opencl.cpp", *linked], check=True)
    rng = random.Random(1)
    x = [round(rng.gauss(0, 1), 3) for _ in range(ROWS)]
    site = [rng.randint(1, 12) for _ in x]
    y = [round(0.5 * a + j / 4 - 1.5 + rng.gauss(0, 1)) for a, j in zip(x, site, strict=True)]
    data = {"N": ROWS, "J": 12, "x": x, "site": site, "y": y}
    (folder / "model.stan").write_text(MODEL)
    (folder / "data.json").write_text(json.dumps(data))
    return folder


@pytest.fixture
def start(home, tmp_path):
    for name in ("model.stan", "data.json"):
        shutil.copy(home / name, tmp_path)
    usual = {"MIXWELL_OPENCL": home / "faulty.so", "POCL_WORK_GROUP_SPECIALIZATION": 0}
    usual |= {"POCL_MAX_PTHREAD_COUNT": 1, "OCL_ICD_VENDORS": "pocl.icd"}

    def start(*words, program=PROGRAM, **variables):
        return subprocess.Popen(
            [program, *map(str, words)],
            env=os.environ | {name: str(value) for name, value in (usual | variables).items()},
            cwd=tmp_path,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )

    return start


@pytest.fixture
def run(start):
    def run(*words, status=(0,), **variables):
        job = start(*words, **variables)
        printed = job.communicate(timeout=300)[0]
        assert job.returncode in status, printed
        return printed

    return run


def sampling(folder, *words):
    return ["sample", "model.stan", "data.json", "--output", folder, *words]


def draws_in(folder):
    files = sorted(folder.glob("chain-*.csv"))
    return [[row for row in file.read_text().splitlines() if row[0] != "#"][1:] for file in files]


def events(log, kind):
    return [int(line.split()[1]) for line in log.read_text().splitlines() if line.startswith(kind)]


def wait_for(holds):
    deadline = time.monotonic() + 40
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_the_posterior_is_the_processors(run, tmp_path):
    counts = ["--seed=1", "--warmup=150", "--draws=150"]
    printed = run(*sampling("gpu", *counts, "--device=gpu"), FAULTY_LOG="log")
    assert "Large loops ran on" in printed
    chains = events(tmp_path / "log", "chains")
    assert max(chains) == 4 and sum(chains) > 2 * len(chains)
    run(*sampling("cpu", "--seed=2"))
    # Looking at a finished run needs no device.
    got, wanted = (
        json.loads(run("summary", f, "--json", MIXWELL_OPENCL="none")) for f in ("gpu", "cpu")
    )
    for name, column in wanted.items():
        error = (column["mcse_mean"] ** 2 + got[name]["mcse_mean"] ** 2) ** 0.5
        assert abs(got[name]["mean"] - column["mean"]) < 4.5 * error < 0.6 * column["sd"], name
    assert "OpenCL" not in run("report", "gpu", MIXWELL_OPENCL="none")


def test_a_killed_run_resumes_to_the_same_draws_or_on_the_processor(run, start, tmp_path):
    options = [*SHORT, "--device=gpu", "--checkpoint-seconds=0.02"]
    run(*sampling("whole", *options, "--threads=1"), FAULTY_LOG="whole.log")
    launches = len(events(tmp_path / "whole.log", "chains"))
    job = start(*sampling("killed", *options), FAULTY_LOG="log")
    log = tmp_path / "log"
    wait_for(lambda: log.exists() and log.read_text().count("\n") > launches / 3)
    job.kill()
    assert job.wait() == -signal.SIGKILL
    shutil.copytree(tmp_path / "killed", tmp_path / "moved")
    run("resume", "killed")
    assert draws_in(tmp_path / "killed") == draws_in(tmp_path / "whole")
    assert "--device cpu" in run("resume", "moved", status=[2], MIXWELL_OPENCL="none")
    run("resume", "moved", "--device=cpu", MIXWELL_OPENCL="none")
    assert list(map(len, draws_in(tmp_path / "moved"))) == [40, 40]


@pytest.mark.parametrize(
    ("device", "fault", "status", "message"),
    [
        ("gpu", {"MIXWELL_OPENCL": "none"}, 2, "no OpenCL library"),
        ("gpu", {"FAULTY_NO_GPU": 1}, 2, "no GPU"),
        ("99", {}, 2, "there is no device 99"),
        ("cuda", {}, 2, "must be cpu, gpu or a number"),
        ("gpu", {"FAULTY_NO_DOUBLES": 1}, 2, "no double precision"),
        ("gpu", {"FAULTY_MEMORY": 5_000}, 1, "too little memory"),
        ("gpu", {"FAULTY_LOST_AFTER": 0}, 1, "has stopped working"),
        ("gpu", {"FAULTY_ROUNDING": 1}, 1, "disagrees with the processor"),
    ],
)
def test_a_device_that_cannot_start_says_why(run, device, fault, status, message):
    assert message in run(*sampling("fit", *SHORT, "--device", device), status=[status], **fault)


@pytest.mark.parametrize(
    ("fault", "message"),
    [("FAULTY_LOST_AFTER", "has stopped working"), ("FAULTY_FULL_AFTER", "too little free memory")],
)
def test_the_processor_takes_over_from_a_lost_device(run, tmp_path, fault, message):
    printed = run(*sampling("fit", *SHORT, "--device=gpu"), **{fault: 200})
    assert printed.count(message) == 2 and "the processor took over" in printed
    slope = json.loads(run("summary", "fit", "--json"))["slope"]
    assert slope["mean"] == pytest.approx(0.5, abs=0.15)
    assert list(map(len, draws_in(tmp_path / "fit"))) == [40, 40]


def test_chains_take_turns_in_a_small_memory(run, tmp_path):
    brief = ["--seed=1", "--warmup=5", "--draws=5", "--max-depth=2", "--device=gpu"]
    run(*sampling("roomy", *brief))
    run(*sampling("tight", *brief), FAULTY_MEMORY=1_700_000, FAULTY_LOG="log")
    assert max(events(tmp_path / "log", "chains")) == 2
    assert draws_in(tmp_path / "tight") == draws_in(tmp_path / "roomy")


@pytest.mark.parametrize("fault", [{}, {"FAULTY_HUNG_AFTER": 40}])
def test_ctrl_c_ends_a_run_even_if_the_device_hangs(run, start, tmp_path, fault):
    job = start(*sampling("fit", *SHORT, "--device=gpu"), FAULTY_LOG="log", **fault)
    log = tmp_path / "log"
    wait_for(lambda: log.exists() and log.read_text().count("\n") > 2 * 41)
    job.send_signal(signal.SIGINT)
    assert "resume" in job.communicate(timeout=60)[0]
    run("resume", "fit", "--device=cpu")


def test_optimize_variational_and_fit(run, tmp_path):
    def both(*words):
        log = tmp_path / f"{words[0]}.log"
        results = run(*words), run(*words, "--device=gpu", FAULTY_LOG=log)
        assert events(log, "chains")
        return results

    (tmp_path / "model.stan").write_text(MODEL.replace("normal(0, spread)", "normal(0, 2)"))
    inputs = ["model.stan", "data.json", "--json", "--seed=1"]
    wanted, got = map(json.loads, both("optimize", *inputs, "--starts=1"))
    assert got["estimate"] == pytest.approx(wanted["estimate"], abs=1e-5)
    wanted, got = map(json.loads, both("variational", *inputs, "--paths=1", "--draws=50"))
    assert got["elbo"] == pytest.approx(wanted["elbo"], abs=1)
    rng = random.Random(1)
    rows = (f"{rng.random():.6f},{rng.randint(0, 1)}\n" for _ in range(15_000))
    (tmp_path / "table.csv").write_text("x,y\n" + "".join(rows))
    brief = ["--warmup=5", "--draws=5", "--max-depth=2", "--chains=1"]
    both("fit", "y ~ x", "table.csv", "--family=bernoulli", *brief)


def test_a_small_program_says_that_it_stays_on_the_processor(run, tmp_path):
    (tmp_path / "small.stan").write_text("parameters { vector[9] z; }\nmodel { z ~ cauchy(0, 1); }")
    (tmp_path / "at.json").write_text(json.dumps({"points": [{"unconstrained": [1] * 9}]}))
    warning, _, result = run("eval", "small.stan", "--at=at.json", "--device=gpu").partition("\n")
    assert warning.startswith("No loop suits the device") and "line 2" in warning
    loop = {"line": 2, "rows": 9, "reads_data": False, "on": "processor"}
    assert json.loads(result)["loops"] == [loop | {"why": "it is too small to gain"}]
    assert "for a Stan program" in run("sample", "--density=exp(-x^2)", "--device=1", status=[2])


def test_python(run):
    code = """
import mixwell, numpy, pickle
assert mixwell.devices()[0]["has_doubles"]
inputs = "model.stan", "data.json"
point = numpy.linspace(-1, 1, 14)
placed = pickle.loads(pickle.dumps(mixwell.Model(*inputs, device=1)))
got, wanted = (m.log_density_gradient(point)[1] for m in (placed, mixwell.Model(*inputs)))
assert numpy.allclose(got, wanted, 1e-11) and (got != wanted).any()
brief = {"warmup": 5, "draws": 5, "max_depth": 2, "chains": 1, "output": "fit"}
assert "Large loops ran on" in str(mixwell.sample(*inputs, device="gpu", **brief))
assert "Large loops ran on" in str(mixwell.resume("fit", draws=6))
assert "Large loops ran on" not in str(mixwell.resume("fit", draws=7, device="cpu"))
"""
    run("-c", code, program=sys.executable)


def test_the_stand_in(run, tmp_path):
    run("cmdstan", "home")
    flags = ["STAN_OPENCL=TRUE", "STANCFLAGS=--use-opencl"]
    run("-C", "home", *flags, tmp_path / "model", program="make")
    assert "STAN_OPENCL=true" in run("info", program="./model")
    words = ["optimize", "iter=3", "data", "file=data.json"]
    two = {"program": "./model", "POCL_DEVICES": "pthread pthread", "FAULTY_LOG": "log"}
    assert "opencl" not in run(*words, status=[0, 1, 3], **two)
    run(*words, "opencl", "platform=0", "device=1", status=[0, 1, 3], **two)
    assert events(tmp_path / "log", "device") == [0, 1]
    assert "it has platform=0 device=0" in run(*words, "opencl", "device=2", status=[1, 2], **two)


@pytest.mark.skipif(not shutil.which("mpirun"), reason="MPI is missing")
def test_each_rank_takes_a_device_of_its_own(run, tmp_path):
    brief = ["--seed=1", "--warmup=5", "--draws=5", "--max-depth=2", "--chains=2", "--device=gpu"]
    run(*sampling("alone", *brief))
    launcher = ["--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader"]
    launcher += ["--mca", "plm", "isolated", "--mca", "oob_tcp_if_include", "lo", "-n", 2]
    two = {"POCL_DEVICES": "pthread pthread", "FAULTY_LOG": "log"}
    run(*launcher, PROGRAM, *sampling("ranks", *brief), program="mpirun", **two)
    assert sorted(events(tmp_path / "log", "device")) == [0, 1]
    assert draws_in(tmp_path / "ranks") == draws_in(tmp_path / "alone")


def test_the_benchmark(run):
    words = ["--program", PROGRAM, "--share=0.03", "--only=counts", "--no-sampling"]
    printed = run("-m", "bench.gpu", *words, "--python=none", program=sys.executable)
    assert "NumPyro is left out" in printed and printed.endswith("The values agree.\n")
    row = next(line for line in printed.splitlines() if line.startswith("| counts"))
    assert row.split(" | ")[2] == "1"
