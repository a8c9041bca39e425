"""Finding out whether anything waits for the database on an event loop, however briefly."""

import asyncio
from contextlib import suppress

from ambient_awareness.actors.replica import ReplicaLookup
from ambient_awareness.actors.runtime.loop import Loop
from ambient_awareness.actors.storage.postgres.database import Database

WAITS = (Database, "session"), (ReplicaLookup, "catch_up"), (Loop, "wait_published")


def watch_event_loops(monkeypatch):
    """A list that gets the name of each wait that begins on a running event loop."""
    found = []

    def watched(real):
        def call(*arguments, **options):
            with suppress(RuntimeError):
                asyncio.get_running_loop()
                found.append(real.__name__)
            return real(*arguments, **options)

        return call

    for owner, name in WAITS:
        monkeypatch.setattr(owner, name, watched(getattr(owner, name)))
    return found
