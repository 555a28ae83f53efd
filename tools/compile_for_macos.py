"""Usage: compile_for_macos.py BUILD_FOLDER JOBS

Runs each compiler command of a configured build again for arm64 macOS, unoptimised and with
warnings as errors, against the libc++ and the system headers that zig carries. Nothing is linked.
"""

import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ZIG = [sys.executable, "-m", "ziglang", "c++", "-target", "aarch64-macos.11.0"]
OPTIONS = ["-O0", "-g0", "-fno-sanitize=all", "-Werror"]
# Of the host's headers only these libraries' are seen, so that one of Linux's own is an error.
LIBRARIES = "CLI boost fmt gtest minizip rapidjson expat*.h utf8proc.h xxhash.h zconf.h zlib.h"
HOST_HEADERS = Path("/usr/include")


def link_headers(view: Path) -> None:
    view.mkdir(exist_ok=True)
    for pattern in LIBRARIES.split():
        for path in [*HOST_HEADERS.glob(pattern), *HOST_HEADERS.glob(f"*-linux-gnu/{pattern}")]:
            if not (view / path.name).exists():
                (view / path.name).symlink_to(path)


def compile_entry(entry: dict[str, str], build: Path) -> bool:
    words = shlex.split(entry["command"])[1:]
    command = [*ZIG, "-isystem", str(build / "headers"), *OPTIONS]
    command += [word for word in words if not word.startswith(("-O", "-idirafter"))]
    (build / words[words.index("-o") + 1]).parent.mkdir(parents=True, exist_ok=True)
    # zig keeps each object there, and compiles only what has changed.
    caches = {f"ZIG_{scope}_CACHE_DIR": str(build / "cache") for scope in ("LOCAL", "GLOBAL")}
    return subprocess.run(command, cwd=build, env=os.environ | caches, check=False).returncode == 0


def main(folder: str, jobs: str) -> int:
    build = Path(folder).resolve()
    entries = json.loads((build / "compile_commands.json").read_text())
    link_headers(build / "headers")
    targets = subprocess.check_output(["ninja", "-C", build, "-t", "targets", "all"], text=True)
    generated = [
        line.partition(":")[0]
        for line in targets.splitlines()
        if line.endswith(".cpp: CUSTOM_COMMAND") and not line.startswith("/")
    ]
    subprocess.run(["ninja", "-C", build, *generated], check=True)
    with ThreadPoolExecutor(int(jobs)) as pool:
        results = list(pool.map(lambda entry: compile_entry(entry, build), entries))
    print(f"{sum(results)} of {len(results)} units compile for arm64 macOS.")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
