"""Reading one of the server's endless responses, on a thread, and again when it breaks."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import urllib3

from ambient_awareness.actors.runtime.back_off import back_off
from ambient_awareness.api.client.transport import ServerError, Transport

_SILENCE = 15.0  # Three of the server's keep-alives.


class Stream:
    """Calls `hear` with each message, and whether it is the first after a failure."""

    def __init__(self, transport: Transport, path: str, hear: Callable[[Any, bool], None]) -> None:
        self._transport, self._path, self._hear = transport, path, hear
        self._response: urllib3.BaseHTTPResponse | None = None
        self.is_closed, self.has_tried = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="ambient client", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def _run(self) -> None:
        failures = 0
        while not self.is_closed.wait(back_off(failures, 0.05, 2)):
            with suppress(ServerError, ValueError):
                self._response, messages = self._transport.stream(self._path, _SILENCE)
                for message in messages:
                    if not self.is_closed.is_set():
                        self._hear(message, failures > 0)  # Which may close it.
                    if self.is_closed.is_set():
                        return
                    self.has_tried.set()
                    failures = 0
            failures += 1
            self.has_tried.set()

    def close(self) -> None:
        self.is_closed.set()
        if self._response:
            with suppress(OSError, ValueError, RuntimeError):  # It has ended already.
                self._response.shutdown()
        if self._thread is not threading.current_thread():
            self._thread.join(1)
