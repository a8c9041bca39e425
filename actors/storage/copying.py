"""Reading a store without holding it, for a run that will write nothing back."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from ambient_awareness.actors.storage import database
from ambient_awareness.actors.storage.rows import Rows
from ambient_awareness.state import State
from ambient_awareness.state.people.section import Section


def read_copy(
    folder: Path, extensions: Sequence[Section[Any]], most_users: int = -1
) -> tuple[State | None, str | None]:
    """The stored state, and for the briefing what of it could not be read."""
    path = folder / database.FILE
    if not path.exists():
        return None, None
    unfit: list[str] = []
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as connection:
            if not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
                return None, None  # Its first writer has only just made it.
            connection.execute("BEGIN")  # The shared rows and the users, as of one write.
            rows = Rows(connection, extensions, lambda name, _: unfit.append(name), most_users)
    except (sqlite3.Error, OSError, ValueError):
        return None, database.ALL_MISSING
    is_whole = not (rows.damaged or unfit)
    return rows.state, None if is_whole else "some of the store cannot be read, and is missing"


def last_write(folder: Path) -> list[tuple[int, int]]:
    """A value that changes when the store does. A reader may make an empty log, which does not."""
    found = []
    for name in (database.FILE, f"{database.FILE}-wal"):
        with suppress(OSError):
            if (stat := (folder / name).stat()).st_size:
                found.append((stat.st_mtime_ns, stat.st_size))
    return found
