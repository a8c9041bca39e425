"""What `ambient watch` shows: a server's briefing, the daemon's or its own. It holds no store."""

import threading
import time
from collections.abc import Generator
from pathlib import Path
from typing import Any, NamedTuple

from ambient_awareness import Awareness, daemon_link, events
from ambient_awareness.actors.storage.copying import last_write
from ambient_awareness.actors.storage.spool import Intake
from ambient_awareness.integrations.one_shot import server_client

_EVERY = 1  # Seconds between looks, when nothing says that there is a change.
_RELOAD_EVERY = 3  # The least seconds between two readings of a store that another writes to.


class Frame(NamedTuple):
    text: str
    tokens: int
    ceiling: int
    status: dict[str, Any]


class Watch:
    """`own` is yet to be started, and has no store. With no `store`, it is all that is shown.

    The server is asked if `may_use_server`, and the daemon if there is an `about` for it.
    """

    def __init__(
        self,
        own: Awareness,
        store: str | None,
        profile: str | None,
        may_use_server: bool,
        about: dict[str, Any] | None,
    ) -> None:
        self._own, self._store, self._profile = own, store, profile
        self._may_use_server, self._about = may_use_server, about
        self._folder = own.engine.storage.copy_of = Path(store).absolute() if store else None
        self._client: Any = None
        self._spool: Intake | None = None
        self._started_at: float | None = None
        self._written: object = None
        self._changed = threading.Event()
        own.subscribe(events.Event, self._hear)

    def frames(self) -> Generator[Frame, None, None]:
        try:
            while True:
                self._changed.clear()
                if frame := self._from_server() or self._from_daemon():
                    self._stop_own()
                yield frame or self._from_own()
                self._changed.wait(_EVERY)
        finally:
            self._stop_own()
            if self._client:
                self._client.close()

    def _hear(self, event: object) -> None:
        self._changed.set()

    def _from_server(self) -> Frame | None:
        if self._store and self._may_use_server and not self._client:
            self._client = server_client(self._store)
        if not self._client:
            return None
        if (frame := self._frame_of(self._client)).status["running"]:
            return frame
        self._client.close()
        self._client = None
        return None

    def _from_daemon(self) -> Frame | None:
        if not (self._store and self._about):
            return None
        request = {"op": "brief", "form": "text", "profile": self._profile, "with_status": True}
        reply = daemon_link.ask(self._store, request | self._about, 5)
        if not (reply and reply["has_store"]):
            return None
        return Frame(reply["text"], reply["tokens"], reply["ceiling"], reply["status"])

    def _from_own(self) -> Frame:
        """It begins from a copy of the store, again whenever that is written, and its spool."""
        own, written = self._own, self._folder and last_write(self._folder)
        since = time.monotonic() - (self._started_at or 0)
        if self._started_at is None or (written != self._written and since > _RELOAD_EVERY):
            own.stop()
            own.start()
            self._started_at, self._written = time.monotonic(), written
            # Nothing is ever stored here, so the files stay for the store's next holder.
            if self._folder:
                self._spool = Intake(self._folder, own.engine.wiring.emit, lambda: False)
        if self._spool:
            self._spool.take()
            own.flush(1)
        return self._frame_of(own)

    def _stop_own(self) -> None:
        self._own.stop()
        self._started_at = None

    def _frame_of(self, aware: Any) -> Frame:
        briefing, ceiling = aware.briefing(profile=self._profile), aware.state.settings.max_tokens
        return Frame(briefing.text, briefing.data["tokens"], ceiling, aware.status())
