"""What a busy host does, with limits that are low enough to be reached within a run."""

import random
from pathlib import Path

from ambient_awareness import Awareness
from benchmarks.replaying import mixed_event

LIMITS = {"max_memories": 200, "retain_days": 2, "record_max_mb": 0.25, "record_parts": 4}


def folders(scratch: Path) -> tuple[Path, Path]:
    """For the store, and for the recording's parts."""
    store, recordings = scratch / "store", scratch / "recordings"
    recordings.mkdir(parents=True)
    return store, recordings


def emit(aware: Awareness, chance: random.Random, count: int) -> None:
    for _ in range(count):
        aware.emit(mixed_event(chance))


def converse(aware: Awareness, number: int) -> None:
    with aware.turn(f"How is export {number} doing?", user=f"user{number % 20}") as turn:
        turn.reply(f"Export {number} is done, going by {len(turn.context)} characters of context.")


def written(aware: Awareness) -> bool:
    flushed, status = aware.flush(60), aware.status()
    return flushed and status["store"]["state"] == status["recording"]["state"] == "ok"
