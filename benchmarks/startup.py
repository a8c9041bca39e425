"""Whole processes against a bare interpreter, from an installed wheel as users have it.

An editable install would add its import hook to the baseline too, and flatter the ratios.
"""

import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import Row, make_repository, timed

_ROUNDS = 15


def install(scratch: Path) -> Path:
    """A new environment with the package in it. Returns its `bin`."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", scratch / "venv"], check=True)
    programs = scratch / "venv" / "bin"
    source = scratch / "source"
    root = Path(__file__).parent.parent
    subprocess.run([sys.executable, ".ci/sources.py", "copy", source], cwd=root, check=True)
    pip = [sys.executable, "-m", "pip", "--python", programs / "python", "install", source]
    subprocess.run(pip, check=True, capture_output=True)
    return programs


def run(scratch: Path) -> Iterator[Row]:
    programs, repository = install(scratch), make_repository(scratch / "repository", files=100)
    commands = [
        [programs / "python", "-c", "pass"],
        [programs / "python", "-c", "import ambient_awareness"],
        [programs / "ambient", "brief"],
    ]

    def once(command: list[object]) -> float:
        words = list(map(str, command))
        return timed(lambda: subprocess.run(words, cwd=repository, check=True, capture_output=True))

    rounds = [[once(command) for command in commands] for _ in range(_ROUNDS)]
    bare, imported, brief = map(statistics.median, zip(*rounds, strict=True))
    yield Row("import ambient_awareness, as a process", imported, "python -c pass", bare, 3)
    yield Row("ambient brief, 100 files, as a process", brief, "python -c pass", bare, 40)
