"""Bringing a replica's state up to what the others have written."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import orjson

from ambient_awareness.actors.runtime.faults import Faults
from ambient_awareness.actors.runtime.subscriptions import CAPACITY
from ambient_awareness.actors.storage.erasures import MAX_KEPT
from ambient_awareness.actors.storage.postgres.database import Rows, Session
from ambient_awareness.events import Event, InvalidEvent
from ambient_awareness.events.entry import Entry
from ambient_awareness.events.frozen import FrozenDict, evolve
from ambient_awareness.state import State
from ambient_awareness.state.people.commitments import without_leftovers
from ambient_awareness.state.people.section import Section
from ambient_awareness.state.snapshot import load_state
from ambient_awareness.state.stored_users import FIELDS, load_user, part_of, with_parts

# Each replica has its own. Another's settings could show a customer the wrong profile.
_LOCAL = ("settings", "has_store", "has_users_away")
_STATE_FIELDS = vars(State()).keys() - set(_LOCAL)
# A stored value that does not fit its section is kept. The replicas must still agree on the new
# one, so that goes into a row whose key begins with this.
_SPARE = "\t"

_SINCE = """SELECT position, trimmed FROM {}head;
    SELECT field, key, value FROM {}state WHERE position > %(shared)s;
    SELECT digest, extract(epoch FROM clock_timestamp() - at)::float8 FROM {}erasures
        WHERE position > %(erased)s ORDER BY position DESC LIMIT %(most_erased)s;
    SELECT event FROM {}log WHERE writer <> %(id)s
        AND position > greatest(%(heard)s, (SELECT position FROM {}head) - %(most_events)s)
        ORDER BY position"""
_CHANGED_USERS = """SELECT name, value FROM {}users WHERE position > %(position)s
    ORDER BY position LIMIT %(most)s"""
_HELD_USERS = "SELECT name, value FROM {}users WHERE due_at = '-Infinity'"


class Changes(NamedTuple):
    """`erased` has the seconds since each erasure, by the digest of the user, the oldest first."""

    position: int
    is_whole: bool  # It replaces all that the replica had.
    shared: Rows
    users: Rows
    erased: dict[str, float]
    events: Rows
    missed: int  # Events that are no longer in the log.


def fetch(
    session: Session, id: str, position: int | None, most_users: int, *, whole: bool, locked: bool
) -> Changes:
    """All as of one instant. One that is too far behind to follow each user starts afresh."""
    if not locked:
        session.queue("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
    session.queue(
        _SINCE,
        id=id,
        shared=-1 if whole else position,
        erased=position or -1,
        heard=2**62 if position is None else position,
        most_erased=MAX_KEPT + 1,
        most_events=CAPACITY,
    )
    if whole:
        session.queue(_HELD_USERS)
    else:
        session.queue(_CHANGED_USERS, position=position, most=most_users + 1)
    [(last, trimmed)], shared, erased, events, users = session.run("" if locked else "COMMIT")
    if not whole and (len(users) > most_users or last < (position or 0)):
        return fetch(session, id, position, most_users, whole=True, locked=locked)
    missed = 0 if position is None else max(0, max(trimmed, last - CAPACITY) - position)
    return Changes(last, whole, shared, users, dict(reversed(erased)), events, missed)


class Decoder:
    def __init__(self, extensions: Sequence[Section[Any]], entry: Entry, faults: Faults) -> None:
        self._extensions, self._entry, self._faults = extensions, entry, faults
        self._unfit: set[str] = set()  # The sections whose values are in spare rows.

    def state(self, state: State, changes: Changes, erased: Sequence[str]) -> State:
        """With the changes, and without these users. One who has come back since is in them."""
        if changes.is_whole:
            state = evolve(State(), settings=state.settings, has_store=True, has_users_away=True)
        calendars = state.calendars
        state = self._with_shared(state, changes.shared)
        parts: dict[str | None, Any] = {name: {} for name in erased}
        for name, stored in changes.users:
            parts[name] = {}  # One who cannot be read is dealt with when they are needed.
            with suppress(ValueError):
                parts[name] = load_user(state, stored).part
        state = with_parts(state, parts) if parts else state
        # The leader has done that only for the users whom it has in memory.
        return state if state.calendars == calendars else without_leftovers(state)

    def _with_shared(self, state: State, rows: Rows) -> State:
        data: dict[str, Any] = {}
        custom: dict[str, Any] = {}
        for field, key, value in rows:
            if field == "custom":
                custom[key] = orjson.loads(value)
            elif field in _STATE_FIELDS:
                data[field] = orjson.loads(value)
        loaded = load_state(data, on_damage=self._report)
        fields = {name: getattr(loaded, name) for name in data.keys() - FIELDS}
        if custom:
            fields["custom"] = FrozenDict(state.custom | self._values(custom))
        if mixed := data.keys() & FIELDS:
            kept = {name: each for name, each in part_of(state, None).items() if name not in mixed}
            state = with_parts(state, {None: kept | part_of(loaded, None)})
        return evolve(state, **fields)

    def _values(self, rows: dict[str, Any]) -> dict[str, Any]:
        values = load_state({"custom": rows}, self._extensions, self._note_unfit).custom
        self._unfit -= values.keys()
        spare = {key[1:]: each for key, each in rows.items() if key.startswith(_SPARE)}
        unfit = [each for each in self._extensions if each.key in self._unfit]
        return {**values, **load_state({"custom": spare}, unfit, self._note_unfit).custom}

    def _note_unfit(self, section: str, error: Exception) -> None:
        self._unfit.add(section.lower())
        self._faults.report(f"section {section} (store)", f"{error}; it is kept, and not used")

    def placed(self, rows: Iterable[tuple[str, str, Any]]) -> Iterator[tuple[str, str, Any]]:
        """The sections' rows, under the keys that this reads them from."""
        for field, key, value in rows:
            yield field, _SPARE + key if key.partition("\t")[0] in self._unfit else key, value

    def _report(self, field: str, key: str, cause: str) -> None:
        self._faults.report("store rows", f"an entry of {field} cannot be read, and is left out")

    def events(self, changes: Changes) -> list[Event]:
        """Without those of kinds that this replica lacks."""
        events = []
        for (line,) in changes.events:
            with suppress(InvalidEvent):
                events.append(self._entry.validate(orjson.loads(line), is_stored=True))
        return events
