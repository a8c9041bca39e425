"""Visits on disk, readable by their owner alone. No error repeats what the file holds."""

import json
from collections.abc import Mapping
from dataclasses import astuple
from pathlib import Path

from ambient_awareness.location.geometry import Point
from ambient_awareness.location.visits import MAX_VISITS, Visit
from ambient_awareness.private_files import replace_privately

NAME = "visits.json"


def read_visits(folder: Path) -> dict[str, tuple[Visit, ...]]:
    """A damaged file counts as an empty one: habits are learned again."""
    try:
        return {
            user: tuple(
                Visit(Point(*map(float, at)), str(name), bool(named), *map(float, times), int(n))  # type: ignore[call-arg, arg-type]
                for at, name, named, *times, n in rows[-MAX_VISITS:]
            )
            for user, rows in json.loads((folder / NAME).read_bytes()).items()
        }
    except (FileNotFoundError, ValueError, TypeError, AttributeError, KeyError):
        return {}


def write_visits(folder: Path, visits: Mapping[str, tuple[Visit, ...]]) -> None:
    rows = {user: [astuple(each) for each in theirs] for user, theirs in visits.items()}
    replace_privately(folder / NAME, json.dumps(rows).encode() if rows else None)
