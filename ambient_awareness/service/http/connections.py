"""Bounds on the connections of `ambient serve`: their number, and the time to send a request."""

import asyncio
import sys
import time
from contextlib import suppress

from ambient_awareness.config.extras import needs_extra
from ambient_awareness.events.log import log

with needs_extra("server"):
    import h11
    from uvicorn.protocols.http.h11_impl import H11Protocol


PATIENCE = 15.0  # Seconds for a whole request to arrive, or `PROGRESS` more bytes of its body.
PROGRESS = 16 << 10
MAX_CONNECTIONS = 4096
ACCEPTED_AT_ONCE = 4  # Each holds a descriptor for a few passes of the loop before it is counted.


def allowance() -> int:
    """Half of the descriptors, so that the store and the sources keep the other half.

    It first raises the process's soft limit, which is only 256 on macOS.
    """
    if sys.platform == "win32":
        return MAX_CONNECTIONS
    import resource

    wanted, limits = 2 * MAX_CONNECTIONS, resource.getrlimit(resource.RLIMIT_NOFILE)
    soft, hard = (
        wanted if each == resource.RLIM_INFINITY else min(each, wanted) for each in limits
    )
    if soft < hard:
        with suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (hard, limits[1]))
            soft = hard
    return soft // 2


class Connections:
    """Use it on the server's event loop. A request that has arrived whole is never cut off."""

    def __init__(self, most: int) -> None:
        self.most = most
        self._open: set[asyncio.Transport] = set()
        self._awaited: dict[asyncio.Transport, float] = {}  # Since when, the longest first.
        self._has_warned = False

    def add(self, link: asyncio.Transport) -> None:
        """At the limit, the one that has kept the server waiting longest makes room."""
        self._open.add(link)
        self.note(link, is_awaited=True)
        if len(self._open) > self.most:
            self._drop(next(iter(self._awaited)))
            if not self._has_warned:
                self._has_warned = True
                log.warning("over %d connections: closing those that send no request", self.most)

    def note(self, link: asyncio.Transport, *, is_awaited: bool) -> None:
        if not is_awaited:
            self._awaited.pop(link, None)
        elif link in self._open:
            self._awaited.setdefault(link, time.monotonic())

    def renew(self, link: asyncio.Transport) -> None:
        """Its wait begins again."""
        self.note(link, is_awaited=False)
        self.note(link, is_awaited=True)

    def remove(self, link: asyncio.Transport) -> None:
        self._open.discard(link)
        self._awaited.pop(link, None)

    def drop_overdue(self) -> None:
        due = time.monotonic() - PATIENCE
        while self._awaited and self._awaited[link := next(iter(self._awaited))] <= due:
            self._drop(link)

    def _drop(self, link: asyncio.Transport) -> None:
        self.remove(link)
        link.abort()

    def protocol(self) -> type[asyncio.Protocol]:
        """uvicorn's own time-out runs only between two requests, and one byte ends it."""
        connections = self

        class Bounded(H11Protocol):
            _progress = 0

            def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
                super().connection_made(transport)
                connections.add(transport)

            def connection_lost(self, exc: Exception | None) -> None:
                connections.remove(self.transport)
                super().connection_lost(exc)

            def data_received(self, data: bytes) -> None:
                """A body that is refused, as any over the size limit is, earns no more time."""
                super().data_received(data)
                states = self.conn.their_state, self.conn.our_state
                is_wanted = states == (h11.SEND_BODY, h11.SEND_RESPONSE)
                self._progress = self._progress + len(data) if is_wanted else 0
                if self._progress >= PROGRESS:
                    self._progress = 0
                    connections.renew(self.transport)

            def handle_events(self) -> None:
                """Called when bytes arrive, and when the next request may begin."""
                super().handle_events()
                is_awaited = self.conn.their_state in (h11.IDLE, h11.SEND_BODY)
                connections.note(self.transport, is_awaited=is_awaited)

        return Bounded
