"""The folders that the command line writes, read by cmdstanpy."""

import subprocess
from pathlib import Path

import cmdstanpy
import numpy as np
import pytest

SCHOOLS = Path(__file__).parents[2] / "examples/eight_schools"
MODEL = [SCHOOLS / "model.stan", SCHOOLS / "data.json"]
SHORT = ["--chains=2", "--draws=30"]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    "command",
    [
        ["sample", *MODEL],
        ["sample", *MODEL, *SHORT, "--save-warmup", "--thin=3", "--metric=dense"],
        ["sample", "--density=exp(-x^4)", *SHORT],
        *(
            ["sample", *MODEL, *SHORT, f"--method={method}"]
            for method in ["hmc", "metropolis", "gibbs", "ensemble", "tempering", "smc"]
        ),
        *(["variational", *MODEL, f"--method={way}"] for way in ["pathfinder", "advi", "laplace"]),
        ["generate", *MODEL, "--from=earlier"],
    ],
    ids=lambda command: f"{command[0]} {Path(command[-1]).name}",
)
def test_cmdstanpy_reads_the_right_draws(mixwell, tmp_path, command):
    def call(*words):
        done = subprocess.run(
            [mixwell, *words, "--seed=1", "--threads=1"], cwd=tmp_path, capture_output=True
        )
        assert done.returncode in (0, 3), done.stderr

    if "--from=earlier" in command:
        call("sample", *MODEL, *SHORT, "--output=earlier")
    call(*command, "--output=fit")
    files = sorted((tmp_path / "fit").glob("chain-*.csv"))
    draws = cmdstanpy.from_csv(
        [str(file) for file in files] if cmdstanpy.__version__ < "2" else tmp_path / "fit"
    ).draws(inc_warmup="--save-warmup" in command)
    for chain, file in enumerate(files):
        rows = [line for line in file.read_text().splitlines() if not line.startswith("#")]
        assert np.array_equal(draws[:, chain], np.loadtxt(rows[1:], delimiter=",", ndmin=2))
