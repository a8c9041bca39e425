"""The connections whose request has not arrived yet, bounded in time and in number."""

import hmac
import socket
import sys
import threading
import time
from contextlib import suppress

from ambient_awareness.link.daemon import receive

PATIENCE = 5  # Seconds for a whole request to arrive.
MAX_AWAITED = 128


class Arrivals:
    def __init__(self, secrets: tuple[bytes, bytes] | None = None) -> None:
        """With `secrets`, a caller must begin with the first, and is then sent the second."""
        self._secrets = secrets
        self._most = _allowance()
        self._links: dict[socket.socket, None] = {}  # The oldest first.
        self._changed = threading.Condition()

    def add(self, link: socket.socket) -> None:
        """On the thread that accepts. At the limit, it ends the wait for the oldest."""
        with self._changed:
            if len(self._links) >= self._most:
                with suppress(OSError):
                    next(iter(self._links)).shutdown(socket.SHUT_RD)
                self._changed.wait(PATIENCE)
            self._links[link] = None

    def read(self, link: socket.socket) -> object:
        """On the request's thread."""
        deadline = time.monotonic() + PATIENCE
        try:
            if self._secrets:
                callers, ours = self._secrets
                link.settimeout(PATIENCE)
                if not hmac.compare_digest(link.recv(len(callers)), callers):
                    return None
                link.sendall(ours)
            return receive(link, deadline)
        finally:
            self.remove(link)

    def remove(self, link: socket.socket) -> None:
        with self._changed:
            del self._links[link]
            self._changed.notify()


def _allowance() -> int:
    """A quarter of the descriptors at most, so that the store and the sources keep theirs."""
    if sys.platform == "win32":
        return MAX_AWAITED
    import resource

    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return MAX_AWAITED if limit == resource.RLIM_INFINITY else min(MAX_AWAITED, limit // 4)
