"""Getting events to a store from outside its loop."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ambient_awareness.discovery import find_server
from ambient_awareness.integrations.raw_http import post


def send(store: str, events: Sequence[Mapping[str, Any]]) -> str | None:
    """To the server, else to the spool. Returns a note when a server was passed over."""
    note = None
    if server := find_server(store):
        try:
            status, answer = post(server, "/events", events[0] if len(events) == 1 else events)
        except OSError:
            note = f"{server[0]} does not answer"
        else:
            if status == 202:
                return None
            if status in (403, 413, 422):
                told = answer.values() if isinstance(answer, dict) else [answer]
                raise ValueError("; ".join(map(str, told)))
            note = f"{server[0]} answered {status}"
    from ambient_awareness.actors.storage.spool import leave

    leave(Path(store), events)
    return note and f"{note}; left in the spool of {store}"
