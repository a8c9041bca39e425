"""Events on their way to the server: in order, each once, and bounded while it is away."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from ambient_awareness.client.transport import ServerError, Transport

CAPACITY = 65_536
MAX_BATCH = 900_000  # Bytes; the server takes 1 MiB.
_AT_ONCE = 2.0  # Seconds within which an event needs no date: the server's stamp will do.


class _Waiting(NamedTuple):
    fields: bytes
    is_private: bool
    since: float | None  # By `time.monotonic`, for one that its sender did not date.

    def wire(self) -> bytes:
        """A private event goes in a wrapper, which a 0.1.0 server refuses as having no kind.

        So it is safe whichever server answers by the time that it is sent.
        """
        fields = self.fields
        if self.since is not None and (waited := time.monotonic() - self.since) > _AT_ONCE:
            fields = b'{"at":%f,%b' % (time.time() - waited, fields[1:])
        return b'{"private":%b}' % fields if self.is_private else fields

    @property
    def most_bytes(self) -> int:
        return len(self.fields) + 50


class Outbox:
    def __init__(self, transport: Transport, on_old_server: Callable[[], None]) -> None:
        """`on_old_server` is called when a server has refused private events for being 0.1.0."""
        self._on_old_server = on_old_server
        self._transport, self._sender = transport, os.urandom(8).hex().encode()
        self._waiting: deque[_Waiting] = deque()
        self._changed = threading.Condition()
        self._stop = threading.Event()
        self._queued = self._sent = 0
        self.dropped = 0
        self._thread = threading.Thread(target=self._run, name="ambient outbox", daemon=True)
        self._thread.start()

    def put(
        self,
        fields: bytes,
        *,
        is_private: bool = False,
        is_dated: bool = True,
        gives_way: bool = False,
    ) -> None:
        """What `gives_way` is dropped sooner, so that it cannot crowd out an event."""
        room = CAPACITY // 4 if gives_way else CAPACITY
        event = _Waiting(fields, is_private, None if is_dated else time.monotonic())
        with self._changed:
            if len(self._waiting) >= room or event.most_bytes > MAX_BATCH:
                self.dropped += 1
                return
            self._waiting.append(event)
            self._queued += 1
            self._changed.notify_all()

    def wait_sent(self, deadline: float) -> bool:
        with self._changed:
            queued = self._queued
            return self._changed.wait_for(lambda: self._sent >= queued, deadline - time.monotonic())

    def close(self) -> None:
        self._stop.set()
        with self._changed:
            self._changed.notify_all()
        self._thread.join(0.5)

    def _run(self) -> None:
        while batch := self._take():
            pause = 0.05
            while True:
                parts = self._sender, self._sent, b",".join(each.wire() for each in batch)
                body = b'{"sender":"%b","number":%d,"events":[%b]}' % parts
                try:
                    answer = self._transport.call("/replica", body)
                    refused = answer["refused"]
                    break
                except (ServerError, LookupError, TypeError):
                    if self._stop.wait(pause):
                        return
                    pause = min(2 * pause, 2.0)
            if "shape" not in answer and any(each.is_private for each in batch):
                self._on_old_server()
            with self._changed:
                self._sent, self.dropped = self._sent + len(batch), self.dropped + refused
                self._changed.notify_all()

    def _take(self) -> list[_Waiting]:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._stop.is_set())
            batch: list[_Waiting] = []
            room = MAX_BATCH + 1
            while self._waiting and self._waiting[0].most_bytes < room and not self._stop.is_set():
                batch.append(self._waiting.popleft())
                room -= batch[-1].most_bytes
            return batch
