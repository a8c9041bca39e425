"""How many made-up secrets masking misses, how many real commit subjects it changes, and its time.

`BENCHMARK_HISTORIES` lists repositories as `PATH` lists folders. The default is this one.
"""

import os
import subprocess
import time
import timeit
from collections.abc import Iterator
from pathlib import Path

from ambient_awareness.events.masking import mask, safe_text
from benchmarks.masking.adversarial import PIECES, hostile
from benchmarks.masking.generating import cases
from benchmarks.measuring import Row

_SHORT, _LONG = 10_000, 80_000


def _subjects() -> list[str]:
    folders = os.environ.get("BENCHMARK_HISTORIES") or str(Path(__file__).parents[2])
    command = ["git", "log", "--format=%s"]
    logs = [subprocess.check_output(command, cwd=each) for each in folders.split(os.pathsep)]
    return [line.decode(errors="replace") for log in logs for line in log.splitlines()]


def _seconds(text: str) -> float:
    runs = timeit.repeat(lambda: safe_text(text, 2 * _LONG), timer=time.process_time, number=1)
    return min(runs)


def run(scratch: Path) -> Iterator[Row]:
    made = list(cases(100))
    missed = sum(case.shows_in(mask(case.text)) for case in made)
    yield Row("Secrets missed", missed, "generated", len(made), 0.05, "texts")
    subjects = _subjects()
    changed = sum(mask(each) != each for each in subjects)
    yield Row("Commit subjects changed", changed, "read", len(subjects), 0.001, "texts")
    times = [(_seconds(hostile(each, _LONG)), _seconds(hostile(each, _SHORT))) for each in PIECES]
    long, short = max(times, key=lambda pair: pair[0] / pair[1])
    what = f"Masking {_LONG:,} hostile characters, the worst growth of {len(PIECES)} kinds"
    yield Row(what, long, "an eighth of them", short, 16)
