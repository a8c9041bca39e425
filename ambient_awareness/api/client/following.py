"""Hearing the server's events. It runs only while the host listens for some."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import urllib3

from ambient_awareness.actors.runtime.back_off import back_off
from ambient_awareness.api.client.losses import Losses
from ambient_awareness.api.client.transport import ServerError, Transport

_SILENCE = 15.0  # Three of the server's keep-alives.


class Follower:
    """Calls `hear` with each list of events, on a thread of its own."""

    def __init__(
        self, transport: Transport, hear: Callable[[list[Any]], None], losses: Losses
    ) -> None:
        self._transport, self._hear, self._losses = transport, hear, losses
        self._stop, self._changed = threading.Event(), threading.Condition()
        self._response: urllib3.BaseHTTPResponse | None = None
        self._reached: tuple[str, int] = "", 0  # The server's run, and how many it had folded.
        self.has_tried = threading.Event()
        self._thread = threading.Thread(target=self._run, name="ambient client", daemon=True)
        self._thread.start()

    def wait_heard(self, timeout: float) -> bool:
        """Until it has heard all that the server has folded by now."""
        run, folded = self._transport.position(timeout)

        def has_ended() -> bool:
            return self._stop.is_set() or (self._reached[0] == run and self._reached[1] >= folded)

        with self._changed:
            return self._changed.wait_for(has_ended, timeout)

    def _run(self) -> None:
        failures = 0
        while not self._stop.wait(back_off(failures, 0.05, 2)):
            with suppress(ServerError, ValueError):
                self._response, messages = self._transport.follow(_SILENCE)
                for message in messages:
                    if not self._stop.is_set():
                        self._hear(message["events"])  # Which may find that nobody listens.
                    if self._stop.is_set():
                        return
                    self._reach(message, was_away=failures > 0)
                    failures = 0
            failures += 1
            self.has_tried.set()

    def _reach(self, message: dict[str, Any], *, was_away: bool) -> None:
        missed = message["missed"]  # For reading too slowly.
        if was_away:
            run, folded = self._reached
            # Another replica may be a little behind the last.
            missed += max(0, message["folded"] - (run == message["run"]) * folded)
        if missed:
            self._losses.count(missed)
        with self._changed:
            self._reached = message["run"], message["folded"]
            self._changed.notify_all()
        self.has_tried.set()

    def close(self) -> None:
        with self._changed:
            self._stop.set()
            self._changed.notify_all()
        if self._response:
            with suppress(OSError, ValueError, RuntimeError):  # It has ended already.
                self._response.shutdown()
        if self._thread is not threading.current_thread():
            self._thread.join(1)
