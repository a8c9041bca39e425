"""The users of a store of 0.1.0 or 0.2.0, one at a time. Those kept them among the shared rows."""

import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from operator import itemgetter
from typing import Any

import orjson

from ambient_awareness.events.frozen import FrozenDict
from ambient_awareness.state import State
from ambient_awareness.state.by_user import Owned, owner_in
from ambient_awareness.state.core.users import NOBODY, with_read
from ambient_awareness.state.snapshot import load_part
from ambient_awareness.state.stored_users import FIELDS, StoredUser, dump_user, with_parts

_BLANK = State()


def _owner(field: object, key: bytes | None, value: bytes | None) -> str | None:
    """`None` for a row that is shared, or damaged."""
    if isinstance(field, str) and field in FIELDS and key and value:
        with suppress(ValueError):
            name, entry = key.decode(), load_part(field, orjson.loads(value))
            return owner_in(name, entry) if isinstance(getattr(_BLANK, field), Owned) else name
    return None


class OldUsers:
    """It takes their rows out of the table `state`, so the file must be a scratch copy.

    Set `shared` to the rest before iterating. It then learns how far these users have read.
    """

    def __init__(self, file: sqlite3.Connection) -> None:
        self._file, self.shared = file, _BLANK
        file.create_function("owner", 3, _owner)
        file.execute(
            """CREATE TABLE owners AS SELECT rowid AS row, field, CAST(key AS TEXT) AS key, value,
            owner(field, CAST(key AS BLOB), CAST(value AS BLOB)) AS name FROM state ORDER BY 1"""
        )
        file.execute("DELETE FROM state WHERE rowid IN (SELECT row FROM owners WHERE name NOTNULL)")
        file.execute("CREATE INDEX owners_by_name ON owners (name, row)")

    def __iter__(self) -> Iterator[StoredUser]:
        query = "SELECT name, field, key, value FROM owners WHERE name NOTNULL ORDER BY name, row"
        for name, rows in groupby(self._file.execute(query), itemgetter(0)):
            entries: dict[str, dict[str, Any]] = {}
            for _, field, key, value in rows:
                entries.setdefault(field, {})[key] = load_part(field, orjson.loads(value))
            part = {field: FrozenDict(each) for field, each in entries.items()}
            state = with_parts(self.shared, {name: {"users": FrozenDict({name: NOBODY})} | part})
            self.shared = with_read(self.shared, [state.users[name].furthest])
            user = dump_user(state, name)
            if "user_sections" in part:  # Only the host knows if they fold ticks, so it must look.
                now = state.now - state.stepped
                user = user._replace(due_at=now if user.due_at is None else min(user.due_at, now))
            yield user
