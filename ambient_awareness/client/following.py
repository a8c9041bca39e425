"""The thread that keeps a connection to the server's stream of changes."""

import socket
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any

import orjson

from ambient_awareness.client.transport import FAILURES, Transport
from ambient_awareness.events.versions import SHAPE
from ambient_awareness.state.snapshot import loaded_early


class Follower:
    """Calls `hear(message, is_first)` and `lose(error)` on its own thread."""

    def __init__(
        self,
        transport: Transport,
        hear: Callable[[dict[str, Any], bool], None],
        lose: Callable[[Exception], None],
    ) -> None:
        self._transport, self._hear, self._lose = transport, hear, lose
        self._stop = threading.Event()
        self._socket: socket.socket | None = None
        self.answered = threading.Event()  # The first attempt has ended, well or badly.
        self._thread = threading.Thread(target=self._run, name="ambient client", daemon=True)
        self._thread.start()

    def _run(self) -> None:
        self._pause = 0.05
        while not self._stop.is_set():
            try:
                self._follow()
                error: Exception = ConnectionError("the server closed the connection")
            except (*FAILURES, LookupError, TypeError) as raised:
                error = raised
            if not self._stop.is_set():
                self._lose(error)
            self.answered.set()
            self._stop.wait(self._pause)
            self._pause = min(2 * self._pause, 2.0)

    def _follow(self) -> None:
        with closing(self._transport.connection()) as connection:
            connection.connect()
            self._socket = connection.sock
            if self._stop.is_set():
                return
            lines = self._transport.ask(connection, f"/replica?shape={SHAPE}")
            ahead: list[Any] = []
            is_first = True
            for message in map(orjson.loads, lines):
                if "ahead" in message:
                    ahead += ((f, key, loaded_early(f, each)) for f, key, each in message["ahead"])
                    continue
                self._hear(message | {"changed": ahead + message["changed"]}, is_first)
                ahead, is_first = [], False
                self._pause = 0.05
                self.answered.set()

    def close(self) -> None:
        self._stop.set()
        if self._socket:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)
        if self._thread is not threading.current_thread():
            self._thread.join(1)
