"""Events that a command leaves for the leader, which has the host's sections to fold them with."""

import time
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from typing import Any

import orjson

from ambient_awareness.actors.storage.database import StoreError
from ambient_awareness.actors.storage.postgres.address import Address
from ambient_awareness.actors.storage.postgres.database import Database, Session
from ambient_awareness.actors.storage.postgres.lease import LEASE, RENEW_EVERY
from ambient_awareness.actors.storage.postgres.migrating import migrate
from ambient_awareness.actors.storage.spool import MAX_FILES
from ambient_awareness.events import Event
from ambient_awareness.events.base import owner_of
from ambient_awareness.events.codec import to_fields
from ambient_awareness.events.entry import Entry
from ambient_awareness.events.fields import UNNAMED
from ambient_awareness.state.upcast import format_of, stamp, upcast

_PATIENCE = 10.0
_LOOK_EVERY = 0.05
_PROGRESS = """SELECT 1 FROM {}spool WHERE id = %(id)s;
    SELECT 1 FROM {}head JOIN {}replicas ON id = leader
    WHERE seen_at > clock_timestamp() - %(lease)s * interval '1s'"""


def hand_in(url: str, given: Sequence[Mapping[str, Any]]) -> bool:
    """Once this returns they are durable. Says whether a leader has taken them in."""
    entry = Entry()
    events = [entry.admit(each, time.time()) for each in given]
    with closing(Database(Address.of(url))) as database:
        database.connect()
        migrate(database)
        if not events:
            return True
        with database.session(_PATIENCE) as session:
            id = leave(session, events)
        # They are stored, so a failure now must not ask for a retry.
        with suppress(StoreError), database.session(_PATIENCE) as session:
            return _wait_taken(session, id)
    return False


def _wait_taken(session: Session, id: int) -> bool:
    deadline = time.monotonic() + 3 * RENEW_EVERY
    while time.monotonic() < deadline:
        is_waiting, has_leader = session.run(_PROGRESS, id=id, lease=LEASE)
        if not (is_waiting and has_leader):
            return not is_waiting
        time.sleep(_LOOK_EVERY)
    return False


def leave(session: Session, events: Sequence[Event]) -> int:
    """They have passed the entry step. A full spool refuses them all. Gives the id of one."""
    [[(count,)]] = session.run("SELECT count(*) FROM {}spool")
    if count + len(events) > MAX_FILES:
        raise StoreError(f"the spool holds at most {MAX_FILES} events, until a replica runs")
    [ids] = session.run(
        """INSERT INTO {}spool (name, event)
        SELECT * FROM unnest(%(names)s::text[], %(lines)s::text[]) RETURNING id""",
        names=[owner_of(each) for each in events],
        lines=[orjson.dumps(to_fields(each) | stamp()).decode() for each in events],
    )
    return int(ids[0][0])


def waiting(session: Session, user: str) -> dict[int, dict[str, Any]]:
    """By id and in order, those that are shared or may be this user's."""
    [rows] = session.run(
        "SELECT id, event FROM {}spool WHERE name IS NULL OR name IN (%(user)s, %(unnamed)s)",
        user=user,
        unnamed=UNNAMED,
    )
    return {id: fields_in(line) for id, line in sorted(rows)}


def take(session: Session) -> list[dict[str, Any]]:
    """They are gone only when the transaction is committed."""
    [rows] = session.run("DELETE FROM {}spool RETURNING id, event")
    return [fields_in(line) for _, line in sorted(rows)]


def fields_in(line: str) -> dict[str, Any]:
    stored = orjson.loads(line)
    fields: dict[str, Any] = upcast("event", stored, format_of(stored))
    fields.pop("format", None)
    return fields
