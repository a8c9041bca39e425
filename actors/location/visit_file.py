"""Trails on disk: a file for each user, which only the store's owner can read."""

import os
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from ambient_awareness.actors.location.trail import Trail, dump_trail, load_trails
from ambient_awareness.actors.storage.private_files import replace_privately

FOLDER = "visits"
_OF_ALL = "visits.json"  # As 0.1.0 kept them.


def path_of(store: Path, user: str) -> Path:
    return store / FOLDER / f"{sha256(user.encode()).hexdigest()[:32]}.json"


def read_trail(store: Path, user: str) -> Trail:
    return trails_in(path_of(store, user)).get(user, Trail())


def write_trail(store: Path, user: str, trail: Trail) -> None:
    if trail:
        (store / FOLDER).mkdir(mode=0o700, exist_ok=True)
    replace_privately(path_of(store, user), dump_trail(user, trail).encode() if trail else None)


def all_trails(store: Path) -> Iterator[tuple[str, Trail]]:
    """One file at a time, in either layout. It changes nothing."""
    yield from _not_yet_split(store)
    with suppress(FileNotFoundError), os.scandir(store / FOLDER) as entries:
        for path in map(Path, entries):
            for user, trail in trails_in(path).items() if path.suffix == ".json" else ():
                if path == path_of(store, user):
                    yield user, trail


def split_old_file(store: Path) -> None:
    """It goes last, so a crash on the way loses nothing."""
    if (store / _OF_ALL).exists():
        for user, trail in _not_yet_split(store):
            write_trail(store, user, trail)
        replace_privately(store / _OF_ALL, None)


def _not_yet_split(store: Path) -> Iterator[tuple[str, Trail]]:
    old = trails_in(store / _OF_ALL)
    return ((user, trail) for user, trail in old.items() if not path_of(store, user).exists())


def trails_in(path: Path) -> dict[str, Trail]:
    with suppress(FileNotFoundError):
        return load_trails(path.read_bytes())
    return {}
