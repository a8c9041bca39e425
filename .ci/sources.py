"""`copy FOLDER` copies the checkout for a clean build; `check WHEEL` finds what a wheel lacks."""

import os
import shutil
import sys
import zipfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
NOT_SOURCE = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "dist")


def copy(folder: str) -> None:
    shutil.copytree(CHECKOUT, folder, symlinks=True, ignore=NOT_SOURCE)


def check(wheel: str) -> None:
    # The links in the package lead to the folders at the root that install inside it.
    sources = {
        Path(folder, name).relative_to(CHECKOUT).as_posix()
        for folder, _, names in os.walk(CHECKOUT / "ambient_awareness", followlinks=True)
        for name in names
        if name.endswith((".py", ".js", ".css", ".html", ".jsonl", ".typed"))
    }
    with zipfile.ZipFile(wheel) as archive:
        missing = sources - set(archive.namelist())
    if missing:
        sys.exit(f"Not in the wheel (see `packages` in setup.cfg): {', '.join(sorted(missing))}")
    print(f"The wheel holds all {len(sources)} source files")


if __name__ == "__main__":
    command, path = sys.argv[1:]
    {"copy": copy, "check": check}[command](path)
