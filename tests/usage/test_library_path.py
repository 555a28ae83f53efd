"""Where the program looks for shared libraries."""

import os
import subprocess


def test_none_is_taken_from_the_current_folder(tmp_path):
    for name in ("libc.so.6", "libm.so.6", "libz.so.1"):
        (tmp_path / name).write_text("not a library")
    subprocess.run([os.environ["MIXWELL_PROGRAM"], "--version"], cwd=tmp_path, check=True)
