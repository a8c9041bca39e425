"""Events on their way to the server: in order, each once, and bounded while it is away."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

from ambient_awareness.actors.runtime.back_off import back_off
from ambient_awareness.api.client.losses import Losses
from ambient_awareness.api.client.transport import ServerError

CAPACITY = 65_536
MAX_BATCH = 900_000  # Bytes; the server takes 1 MiB.
_OVERHEAD = 50  # The most bytes that a batch adds to an event.


class _Waiting(NamedTuple):
    fields: bytes
    emitted: float  # By the wall clock, which also runs while the machine is suspended.
    began: float  # When what it tells of began, such as a tool's call.


class Outbox:
    """Any thread may `put` and `wait_sent`. A thread of its own calls `send` with each batch."""

    def __init__(self, send: Callable[[bytes], Any], losses: Losses) -> None:
        self._send, self._losses, self._sender = send, losses, os.urandom(8).hex().encode()
        self._waiting: deque[_Waiting] = deque()  # A batch stays here until it is taken.
        self._changed = threading.Condition()
        self._is_closed = self._is_hurried = False
        self._sent = self._failures = 0
        self._skew = 0.0  # How far the server's clock is ahead.
        self._thread = threading.Thread(target=self._run, name="ambient outbox", daemon=True)
        self._thread.start()

    def put(self, fields: bytes, began: float | None) -> None:
        with self._changed:
            if self._is_closed:
                self._losses.drop(1, "the client is closed")
            elif len(self._waiting) >= CAPACITY:
                self._losses.drop(1, f"{CAPACITY:,} are waiting for the server")
            elif len(fields) + _OVERHEAD > MAX_BATCH:
                self._losses.drop(1, f"one is over {MAX_BATCH:,} bytes")
            else:
                self._waiting.append(_Waiting(fields, now := time.time(), began or now))
                self._changed.notify_all()

    def wait_sent(self, timeout: float, *, is_patient: bool = False) -> bool:
        """Has a pause cut short. Unless it `is_patient`, it gives up when an attempt fails."""
        with self._changed:
            goal, failures = self._sent + len(self._waiting), self._failures
            if self._waiting:
                self._is_hurried = True
                self._changed.notify_all()

            def has_ended() -> bool:
                has_failed = self._failures > failures and not is_patient
                return self._sent >= goal or has_failed or self._is_closed

            self._changed.wait_for(has_ended, timeout)
            return self._sent >= goal

    def close(self) -> None:
        with self._changed:
            if self._waiting and not self._is_closed:
                self._losses.drop(
                    len(self._waiting), "the client was closed before they could be sent"
                )
            self._is_closed = True
            self._changed.notify_all()
        self._thread.join(0.5)

    def _run(self) -> None:
        self._deliver([])  # To meet the server, and learn its clock, as soon as it is there.
        while batch := self._next_batch():
            self._deliver(batch)

    def _next_batch(self) -> list[_Waiting]:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._is_closed)
            batch, room = [], MAX_BATCH
            for each in () if self._is_closed else self._waiting:
                if (room := room - len(each.fields) - _OVERHEAD) < 0:
                    break
                batch.append(each)
            return batch

    def _deliver(self, batch: list[_Waiting]) -> None:
        """The same batch goes again under the same number, so the server knows if it has it."""
        failures = 0
        while not self._is_closed:
            self._is_hurried = False
            try:
                return self._settle(len(batch), *self._post(batch))
            except ValueError as error:
                return self._settle(len(batch), len(batch), str(error))
            except ServerError:
                failures += 1
            with self._changed:
                self._failures += 1
                self._changed.notify_all()
                pause = back_off(failures, 0.05, 2)
                self._changed.wait_for(lambda: self._is_closed or self._is_hurried, pause)
        return None

    def _post(self, batch: list[_Waiting]) -> tuple[int, str | None]:
        """Each event goes with its times by the server's clock, for erasures."""
        skew = self._skew
        events = b",".join(
            b"[%f,%f,%b]" % (each.emitted + skew, each.began + skew, each.fields) for each in batch
        )
        body = b'{"sender":"%b","number":%d,"events":[%b]}' % (self._sender, self._sent, events)
        asked = time.time()
        answer = self._send(body)
        least, most = answer["now"] - time.time(), answer["now"] - asked
        if not least <= skew <= most:  # A slow answer is no reason to change a good estimate.
            self._skew = least
        return answer["dropped"], answer["why"]

    def _settle(self, count: int, dropped: int, why: str | None) -> None:
        with self._changed:
            for _ in range(count):
                self._waiting.popleft()
            self._sent += count
            if count:
                self._losses.note_batch(dropped, why)
            self._changed.notify_all()
