"""Visits on disk: a file for each user, which only the store's owner can read.

No error repeats what a file holds. A damaged one counts as empty, and habits are learned again.
"""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import astuple
from hashlib import sha256
from pathlib import Path
from typing import Any

from ambient_awareness.actors.location.geometry import Point
from ambient_awareness.actors.location.visits import MAX_VISITS, Visit
from ambient_awareness.actors.storage.private_files import replace_privately

FOLDER = "visits"
_OF_ALL = "visits.json"  # As 0.1.0 kept them.
_DAMAGE = (ValueError, TypeError, AttributeError, KeyError)


def path_of(store: Path, user: str) -> Path:
    return store / FOLDER / f"{sha256(user.encode()).hexdigest()[:32]}.json"


def read_visits(store: Path, user: str) -> tuple[Visit, ...]:
    try:
        return tuple(
            Visit(Point(*map(float, at)), str(name), bool(named), *map(float, times), int(n))  # type: ignore[call-arg, arg-type]
            for at, name, named, *times, n in _read(path_of(store, user))[user][-MAX_VISITS:]
        )
    except _DAMAGE:
        return ()


def write_visits(store: Path, user: str, visits: Sequence[Visit]) -> None:
    _write(store, user, [astuple(each) for each in visits])


def users_with_visits(store: Path, most: int) -> Iterator[str]:
    """Beyond `most`, the files that were written longest ago are removed."""
    paths = list((store / FOLDER).glob("*.json"))
    if len(paths) > most:
        paths.sort(key=os.path.getmtime)
        for path in paths[:-most]:
            path.unlink(missing_ok=True)
    for path in paths[-most:]:
        yield from _read(path)


def split_old_file(store: Path) -> None:
    """It goes last, so a crash on the way loses nothing."""
    if (store / _OF_ALL).exists():
        for user, rows in _read(store / _OF_ALL).items():
            if not path_of(store, user).exists():
                _write(store, user, rows)
        replace_privately(store / _OF_ALL, None)


def _read(path: Path) -> dict[str, Any]:
    with suppress(FileNotFoundError, *_DAMAGE):
        return dict(json.loads(path.read_bytes()).items())
    return {}


def _write(store: Path, user: str, rows: object) -> None:
    if rows:
        (store / FOLDER).mkdir(mode=0o700, exist_ok=True)
    replace_privately(path_of(store, user), json.dumps({user: rows}).encode() if rows else None)
