"""Real time at ten times a busy host's rate, with a repository being edited and faults."""

import random
import time
from collections.abc import Iterator
from pathlib import Path

from ambient_awareness import Awareness
from benchmarks.measuring import git, make_repository
from benchmarks.soak import host
from benchmarks.soak.checks import Check, at_least, at_most, levelled, sample
from benchmarks.soak.faults import KINDS, Saboteur

_EVENTS_A_SECOND = 100
_DRAFTS_A_SECOND = 8  # So that the history of files reaches its limit in the first quarter.
_CRASH_EVERY = 15  # Seconds. Each actor then runs long enough for its back-off to be reset.


def _edit(repository: Path, second: int) -> None:
    (repository / f"edited{second % 30}.py").write_text(f"VALUE = {second}\n")
    for number in range(_DRAFTS_A_SECOND):
        (repository / f"draft{second}-{number}.txt").write_text("draft\n")
        (repository / f"draft{second - 5}-{number}.txt").unlink(missing_ok=True)
    if second % 20 == 19:
        git(repository, "add", ".")
        git(repository, "commit", "-m", f"Edit {second}")


def run(scratch: Path, seconds: int) -> Iterator[Check]:
    store, recordings = host.folders(scratch)
    repository, chance = make_repository(scratch / "repository", 200), random.Random(1)
    config = host.LIMITS | {"tick_seconds": 3, "max_files": 1000}
    aware = Awareness(repository, config=config, store=store, record=recordings / "run.jsonl")
    saboteur, samples, oldest = Saboteur(aware), [], 0.0
    with aware:
        start = time.monotonic()
        for second in range(seconds):
            for tenth in range(1, 11):
                host.emit(aware, chance, _EVENTS_A_SECOND // 10)
                time.sleep(max(0.0, start + second + tenth / 10 - time.monotonic()))
            host.converse(aware, second)
            _edit(repository, second)
            if second % _CRASH_EVERY == 1:
                saboteur.crash_an_actor()
            samples.append(sample(store, recordings))
            oldest = max(oldest, aware.status()["age_s"] or 0.0)
        yield from levelled(samples)
        yield at_most("oldest briefing, s", oldest, 10)
        yield at_most("events dropped", aware.status()["dropped"], 0)
        for kind in KINDS:
            yield at_least(f"{kind} faults", saboteur.injected[kind], 1)
        yield Check("stored and recorded at the end", "", host.written(aware))
