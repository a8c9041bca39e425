"""Trails in PostgreSQL. Each is written in the transaction of the heartbeat that changed it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from ambient_awareness.actors.location.arrivals import Arrivals
from ambient_awareness.actors.location.trail import Trail, dump_trail, load_trail
from ambient_awareness.actors.location.trails import BATCH, Look, Topic
from ambient_awareness.actors.location.writer import TrailWriter
from ambient_awareness.actors.runtime.faults import Faults
from ambient_awareness.actors.storage.database import StoreError
from ambient_awareness.actors.storage.lookup import PATIENCE
from ambient_awareness.events import Configured, Event, Heartbeat, Tick
from ambient_awareness.state import State

if TYPE_CHECKING:
    from ambient_awareness.actors.storage.postgres.database import Session
    from ambient_awareness.actors.storage.postgres.store import SharedStore

_WITHIN = 10.0

_WRITE = """INSERT INTO {}visits (name, value, oldest)
    SELECT * FROM unnest(%(names)s::text[], %(values)s::text[], %(oldest)s::float8[])
    ON CONFLICT (name) DO UPDATE SET value = excluded.value, oldest = excluded.oldest"""
_MAKE_DUE = """UPDATE {}visits SET version = version + 1, departures = 0,
        weather = CASE WHEN name = ANY (%(moved)s::text[]) THEN 0 ELSE weather END
    WHERE name = ANY (%(names)s) AND oldest IS NOT NULL"""


def queue_trails(session: "Session", trails: Mapping[str, Trail]) -> None:
    values = [dump_trail(user, trail) for user, trail in trails.items()]
    oldest = [_oldest(trail) for trail in trails.values()]
    session.queue(_WRITE, names=list(trails), values=values, oldest=oldest)


def trails_from(run: Callable[..., Any]) -> Iterator[tuple[str, Trail]]:
    """All of them, a batch at a time. `run` is like `Session.run`."""
    query = "SELECT name, value FROM {}visits WHERE name > %(after)s ORDER BY name LIMIT %(most)s"
    after = ""
    while rows := run(query, after=after, most=BATCH)[0]:
        after = rows[-1][0]
        yield from ((user, load_trail(user, stored)) for user, stored in rows)


def _oldest(trail: Trail) -> float | None:
    return min((each.end for each in trail.visits), default=None)


class DatabaseTrails:
    def __init__(self) -> None:
        self.store: SharedStore | None = None  # That of the last run.

    def _run(self, sql: str, within: float = _WITHIN, **values: object) -> list[Any]:
        if not (store := self.store) or store.failure:
            raise StoreError("the database does not answer")
        with store.database.session(within) as session:
            return session.run(sql, **values)

    def read(self, user: str) -> Trail:
        [rows] = self._run("SELECT value FROM {}visits WHERE name = %(name)s", PATIENCE, name=user)
        return load_trail(user, rows[0][0]) if rows else Trail()

    def everyone(self) -> Iterator[tuple[str, Trail]]:
        return trails_from(self._run)

    def expire(self, limit: float) -> Iterator[str]:
        query = """SELECT name, value FROM {}visits WHERE oldest < %(limit)s
            ORDER BY oldest LIMIT %(most)s"""
        # One that has changed meanwhile is found again.
        same = " WHERE name = %(name)s AND value = %(stored)s RETURNING name"
        update = "UPDATE {}visits SET value = %(value)s, oldest = %(oldest)s"
        while rows := self._run(query, limit=limit, most=BATCH)[0]:
            for user, stored in rows:
                kept = load_trail(user, stored).since(limit)
                sql = (update if kept else "DELETE FROM {}visits") + same
                row = {"name": user, "value": dump_trail(user, kept), "oldest": _oldest(kept)}
                if self._run(sql, _WITHIN, stored=stored, **row)[0] and not kept.visits:
                    yield user

    def has_agenda(self) -> bool:
        query = "SELECT 1 FROM {}visits WHERE departures IS NOT NULL ORDER BY departures LIMIT 1"
        return bool(self._run(query)[0])

    def due(self, topic: Topic, by: float) -> Iterator[list[Look]]:
        query = f"""SELECT {topic}, name, value, version FROM {{}}visits
            WHERE ({topic}, name) > (%(at)s::float8, %(name)s) AND {topic} <= %(by)s
            ORDER BY {topic}, name LIMIT %(most)s"""
        at, name = -1.0, ""
        while rows := self._run(query, at=at, name=name, by=by, most=BATCH)[0]:
            at, name = rows[-1][:2]
            yield [Look(user, load_trail(user, each), version) for _, user, each, version in rows]

    def postpone(self, topic: Topic, looks: Sequence[Look]) -> None:
        """A row that a replica is writing stays due, so that neither waits for the other."""
        self._run(
            f"""UPDATE {{}}visits AS visits SET {topic} = free.at FROM (
                SELECT name, at FROM {{}}visits JOIN
                    unnest(%(names)s::text[], %(versions)s::bigint[], %(times)s::float8[])
                    AS looks (name, version, at) USING (name, version)
                FOR UPDATE SKIP LOCKED
            ) AS free WHERE visits.name = free.name""",
            names=[each.user for each in looks],
            versions=[each.version for each in looks],
            times=[each.next_at for each in looks],
        )


class DatabaseWriter(TrailWriter):
    """Its thread only finds out whether coordinates have come to some other replica."""

    def __init__(
        self,
        trails: DatabaseTrails,
        arrivals: Arrivals,
        emit: Callable[[Heartbeat, float], None],
        faults: Faults,
        should_ask: Callable[[], bool],
        on_found: Callable[[], None],
    ) -> None:
        super().__init__(arrivals, emit, faults)
        self._trails, self._should_ask, self._on_found = trails, should_ask, on_found

    def queue_statements(self, session: "Session", folded: Sequence[Event], state: State) -> None:
        """On the aggregator's thread. An erasure has taken the row with that of its user."""
        if not (changes := self.changes_in(folded, state)):
            return
        reported = [user for user, change in changes.items() if change.reports]
        query = "SELECT name, value FROM {}visits WHERE name = ANY (%(names)s) FOR UPDATE"
        stored: dict[str, str] = dict(session.run(query, names=reported)[-1]) if reported else {}
        changed = {}
        for user in reported:
            before = load_trail(user, stored.get(user, "{}"))
            if (trail := changes[user].applied_to(before)) != before:
                changed[user] = trail
            self.follow_up(user, changes[user])
        if changed:
            queue_trails(session, changed)
        moved = [user for user in reported if any(each for _, each in changes[user].reports)]
        session.queue(_MAKE_DUE, names=list(changes), moved=moved)

    def queue(self, folded: tuple[Event, ...], state: State) -> bool:
        return self._should_ask() and any(
            isinstance(each, Tick | Configured) or (isinstance(each, Heartbeat) and each.place)
            for each in folded
        )

    def write(self) -> None:
        with suppress(StoreError):  # The store reports it, and the next tick asks again.
            if self._trails.has_agenda():
                self._on_found()

    def unwritten(self) -> int:
        return 0
