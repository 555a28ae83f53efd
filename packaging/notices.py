"""Usage: notices.py ENVIRONMENT FOLDER PACKAGE...

Copies the licences of some packages of a conda environment into a folder, with those of whatever
minizip links to.
"""

import json
import shutil
import sys
from pathlib import Path


def main(environment: str, folder: str, *specifications: str) -> None:
    records = [json.loads(path.read_text()) for path in Path(environment).glob("conda-meta/*.json")]
    packages = {record["name"]: record for record in records}
    names = {specification.partition("=")[0] for specification in specifications}
    names |= {need.split()[0] for need in packages["minizip"]["depends"]}
    # Those of the system and the compiler are not shipped, or ask for no notice.
    for name in sorted(
        name for name in names if not name.startswith(("__", "libgcc", "libstdcxx"))
    ):
        licences = Path(packages[name]["link"]["source"]) / "info" / "licenses"
        shutil.copytree(licences, Path(folder) / name)


if __name__ == "__main__":
    main(*sys.argv[1:])
