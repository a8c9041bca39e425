"""Whole processes against a bare interpreter, from an installed wheel as users have it.

An editable install would add its import hook to the baseline too, and flatter the ratios.
"""

import os
import resource
import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import Row, make_repository, timed

_ROUNDS = 41
_PYPROJECT = """\
[project]
name = "shop"
version = "1"
requires-python = ">=3.11"
dependencies = ["click>=8", "requests"]
"""


def install(scratch: Path, extras: str = "") -> Path:
    """A new environment with the package in it. Returns its `bin`."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", scratch / "venv"], check=True)
    programs = scratch / "venv" / "bin"
    source = scratch / "source"
    root = Path(__file__).parent.parent
    subprocess.run([sys.executable, ".ci/sources.py", "copy", source], cwd=root, check=True)
    # As the manual does. The script that an old pip writes imports `re`, which adds half a Python.
    uv = [sys.executable, "-m", "uv", "pip", "install", "--compile-bytecode", f"{source}{extras}"]
    subprocess.run([*uv, "--python", programs / "python"], check=True, capture_output=True)
    return programs


def run(scratch: Path) -> Iterator[Row]:
    programs, repository = install(scratch), make_repository(scratch / "repository", files=100)
    (repository / "pyproject.toml").write_text(_PYPROJECT)
    (repository / "Makefile").write_text("test:\n\tpytest\nlint:\n\truff check\n")
    env = {"HOME": str(scratch), "PATH": os.environ["PATH"]}
    commands = [
        [programs / "python", "-c", "pass"],
        [programs / "python", "-c", "import ambient_awareness"],
        [programs / "ambient", "brief"],
        [programs / "ambient", "brief", "--profile", "coding", "--store", scratch / "store"],
    ]

    def once(command: list[object]) -> tuple[float, float]:
        """The time that passed, and the CPU time."""
        words, before = list(map(str, command)), _cpu_of_children()
        passed = timed(
            lambda: subprocess.run(words, cwd=repository, env=env, check=True, capture_output=True)
        )
        return passed, _cpu_of_children() - before

    rounds = [[once(command) for command in commands] for _ in range(_ROUNDS)]
    (bare, bare_cpu), (imported, _), (brief, _), (_, coding_cpu) = (
        map(statistics.median, zip(*runs, strict=True)) for runs in zip(*rounds, strict=True)
    )
    yield Row("import ambient_awareness, as a process", imported, "python -c pass", bare, 3)
    yield Row("ambient brief, 100 files, as a process", brief, "python -c pass", bare, 50)
    yield Row(
        "CPU for a cold ambient brief --profile coding", coding_cpu, "python -c pass", bare_cpu, 50
    )


def _cpu_of_children() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime
