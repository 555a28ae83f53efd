"""What a wheel installs, and how its program finds the engine."""

import os
import re
import shutil
import subprocess
from importlib import metadata
from pathlib import Path

import pytest

import mixwell

PROGRAM = Path(os.environ["MIXWELL_PROGRAM"])
PACKAGE = Path(mixwell.__file__).parent


def version_from(program):
    return subprocess.run([program, "--version"], capture_output=True, text=True, check=False)


def test_only_the_engine_is_large():
    files = {file.name: file.locate().stat().st_size for file in metadata.files("mixwell")}
    ours = {name: size for name, size in files.items() if "mixwell" in name or "_core" in name}
    (large,) = (name for name, size in ours.items() if size > 4e6)
    assert large.startswith("libmixwell-")


@pytest.mark.parametrize(
    "folder",
    [
        "lib/python3.12/site-packages",
        "lib64/python3.12/site-packages",
        "lib/python3.11/dist-packages",
        "lib/python/site-packages",
        ".",
    ],
)
def test_the_program_finds_the_engine(folder, tmp_path):
    prefix = tmp_path / "my [*] prefix é"
    for part in ("bin", folder):
        (prefix / part).mkdir(parents=True, exist_ok=True)
    for part in PACKAGE.parent.glob("mixwell*"):
        (prefix / folder / part.name).symlink_to(part)
    (tmp_path / "link").symlink_to(shutil.copy(PROGRAM, prefix / "bin"))
    assert version_from(tmp_path / "link").stdout == f"mixwell {metadata.version('mixwell')}\n"


def test_the_program_needs_no_cpp_library():
    assert not re.search(rb"lib(std)?c\+\+|__cxa_throw", PROGRAM.read_bytes())


def test_a_program_without_its_engine_says_so(tmp_path):
    done = version_from(shutil.copy(PROGRAM, tmp_path))
    assert done.returncode == 1
    assert "link to the program rather than copy it" in done.stderr
