"""Timing, and the rows of the table."""

import statistics
import subprocess
import time
import timeit
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Row:
    """`ours / baseline` should be at most `target`, and at least `least`."""

    what: str
    ours: float
    against: str
    baseline: float
    target: float | None = None
    unit: str = "s"
    least: float = 0

    @property
    def ratio(self) -> float:
        return self.ours / self.baseline

    @property
    def met(self) -> bool:
        return self.least <= self.ratio and (self.target is None or self.ratio <= self.target)


def per_call(statement: str, **names: object) -> float:
    """Seconds for one run of a very short statement: the best of seven batches."""
    return min(timeit.repeat(statement, globals=names, number=200_000, repeat=7)) / 200_000


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def median_time(work: Callable[[], object], runs: int) -> float:
    return statistics.median(timed(work) for _ in range(runs))


def percentile(values: list[float], rank: int) -> float:
    return statistics.quantiles(values, n=100, method="inclusive")[rank - 1]


def git(folder: Path, *arguments: str) -> None:
    identity = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid"]
    command = ["git", *identity, "-c", "gc.auto=0", *arguments]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


def make_repository(folder: Path, files: int) -> Path:
    """A committed tree of small files, 20 to a folder, with a refreshed index."""
    for number in range(files):
        path = folder / f"package{number // 1000}" / f"module{number // 20}" / f"file{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"VALUE = {number}\n")
    git(folder, "init")
    git(folder, "add", ".")
    git(folder, "commit", "-m", "Add the files")
    time.sleep(1.1)  # Git distrusts files that are as new as its index.
    git(folder, "update-index", "--really-refresh", "--force-write-index")
    return folder
