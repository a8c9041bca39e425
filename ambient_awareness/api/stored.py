"""Two things that may wait for a store, for a bounded time. Never call them on an event loop."""

import time

from ambient_awareness.actors.engine import LiveEngine
from ambient_awareness.actors.storage.lookup import PATIENCE
from ambient_awareness.conversation.engine import Engine
from ambient_awareness.renderers.page import Page


def page_for(engine: Engine, user: str) -> Page:
    """The published page, with this user in it even if they have been put away."""
    reader = engine.reader
    return reader.lookup.page_for(user) if reader.lookup else reader.page


def wait_committed(engine: LiveEngine, user: str) -> bool:
    """Whether the database has this user's turn so far, so that another server can go on."""
    loop = engine.loop
    if not (loop and engine.storage.shared) or page_for(engine, user).is_doubted:
        return False
    return loop.wait_published(time.monotonic() + PATIENCE)
