"""Events that a command leaves for the leader, which has the host's sections to fold them with."""

from collections.abc import Sequence
from typing import Any

import orjson

from ambient_awareness.actors.storage.database import StoreError
from ambient_awareness.actors.storage.postgres.database import Session
from ambient_awareness.actors.storage.spool import MAX_FILES
from ambient_awareness.events import Event
from ambient_awareness.events.base import owner_of
from ambient_awareness.events.codec import to_fields
from ambient_awareness.state.upcast import format_of, stamp, upcast


def leave(session: Session, events: Sequence[Event]) -> None:
    """They have passed the entry step. A full spool refuses them all."""
    if session.run("SELECT count(*) FROM {}spool")[0][0][0] + len(events) > MAX_FILES:
        raise StoreError(f"the spool holds at most {MAX_FILES} events, until a replica runs")
    session.run(
        """INSERT INTO {}spool (name, event)
        SELECT * FROM unnest(%(names)s::text[], %(lines)s::text[])""",
        names=[owner_of(each) for each in events],
        lines=[orjson.dumps(to_fields(each) | stamp()).decode() for each in events],
    )


def take(session: Session) -> list[dict[str, Any]]:
    """They are gone only when the transaction is committed."""
    taken = []
    for _, line in sorted(session.run("DELETE FROM {}spool RETURNING id, event")[0]):
        fields = orjson.loads(line)
        taken.append(upcast("event", fields, format_of(fields)))
        taken[-1].pop("format", None)
    return taken
