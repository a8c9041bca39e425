"""What a command reads in a database: the state, and the events that still wait for a leader."""

from contextlib import suppress
from typing import Any

from ambient_awareness.actors.engine import LiveEngine
from ambient_awareness.actors.storage.postgres import spool
from ambient_awareness.events import InvalidEvent
from ambient_awareness.events.entry import from_spool
from ambient_awareness.renderers.page import Page
from ambient_awareness.state.alerts import alerts
from ambient_awareness.state.folding import step

_PATIENCE = 5.0


class GuestLookup:
    """It folds them only for its own page, as the leader has the host's sections."""

    def __init__(self, engine: LiveEngine) -> None:
        assert engine.storage.shared and engine.reader.lookup
        self._engine, self._lookup = engine, engine.reader.lookup
        self._database = engine.storage.shared.database

    def is_current(self) -> bool:
        return False

    def page_for(self, user: str) -> Page:
        engine, waiting = self._engine, self._waiting(user)
        page = self._newest_page(user)
        if not waiting:
            return page
        if not waiting.keys() <= self._waiting(user).keys():  # A leader has just taken them all.
            return self._newest_page(user)
        state, extensions = page.state, engine.wiring.extensions
        for fields in waiting.values():
            with suppress(InvalidEvent):
                event = engine.wiring.admit(from_spool(fields, engine.now()))
                state = step(state, event, extensions, lambda *_: None, None, alerts.transitions)
        return Page(state, engine.reader.extra, engine.reader.on_fault)

    def _newest_page(self, user: str) -> Page:
        self._engine.await_published(_PATIENCE)
        return self._lookup.page_for(user)

    def _waiting(self, user: str) -> dict[int, dict[str, Any]]:
        with self._database.session(_PATIENCE) as session:
            return spool.waiting(session, self._engine.config.user_for(user))
