"""What `ambient watch` shows: a server's briefing, the daemon's or its own. It holds no store."""

import threading
import time
from collections.abc import Generator
from pathlib import Path
from typing import Any

from ambient_awareness import Awareness, events
from ambient_awareness.actors.storage.copying import last_write
from ambient_awareness.actors.storage.spool import Intake
from ambient_awareness.link.daemon import Daemon
from ambient_awareness.link.router import Router
from ambient_awareness.link.server import Server
from ambient_awareness.service.operations import Operations

Frame = dict[str, Any]  # As the operation `frame` gives it.

_EVERY = 1  # Seconds between looks, when nothing says that there is a change.
_RELOAD_EVERY = 3  # The least seconds between two readings of a store that another writes to.


class Watch:
    """`own` is yet to be started, and has no store. It runs while no other answers."""

    def __init__(self, own: Awareness, store: str | None) -> None:
        self._own, self._operations = own, Operations(own)
        self._folder = own.engine.storage.copy_of = Path(store).absolute() if store else None
        self._spool: Intake | None = None
        self._started_at = 0.0
        self._written: object = None
        self._was_asked = False
        self._changed = threading.Event()
        own.subscribe(events.Event, lambda event: self._changed.set())

    def frames(
        self, server: Server | None, daemon: Daemon | None, profile: str | None
    ) -> Generator[Frame, None, None]:
        router = Router(server, daemon, self._from_own)
        try:
            while True:
                self._changed.clear()
                self._was_asked = False
                frame = router.ask("frame", {"profile": profile})
                if not self._was_asked:
                    self._own.stop()
                yield frame
                self._changed.wait(_EVERY)
        finally:
            self._own.stop()

    def _from_own(self, name: str, arguments: dict[str, Any]) -> Any:
        """It begins from a copy of the store, again whenever that is written, and its spool."""
        self._was_asked = True
        own, written = self._own, self._folder and last_write(self._folder)
        since = time.monotonic() - self._started_at
        if not own.engine.is_running or (written != self._written and since > _RELOAD_EVERY):
            own.stop()
            own.start()
            self._started_at, self._written = time.monotonic(), written
            # Nothing is ever stored here, so the files stay for the store's next holder.
            if self._folder:
                self._spool = Intake(self._folder, own.engine.wiring.emit, lambda: False)
        if self._spool:
            self._spool.take()
            own.flush(1)
        return self._operations.call(name, arguments)
