"""Hearing the server's events. It runs only while the host listens for some."""

import threading
from collections.abc import Callable
from typing import Any

from ambient_awareness.api.client.losses import Losses
from ambient_awareness.api.client.streams import Stream
from ambient_awareness.api.client.transport import Transport


class Follower:
    """Calls `hear` with each list of events, on a thread of its own."""

    def __init__(
        self, transport: Transport, hear: Callable[[list[Any]], None], losses: Losses
    ) -> None:
        self._transport, self._hear, self._losses = transport, hear, losses
        self._changed = threading.Condition()
        self._reached: tuple[str, int] = "", 0  # The server's run, and how many it had folded.
        self._stream = Stream(transport, "/follow", self._take)
        self.has_tried = self._stream.has_tried
        self._stream.start()

    def wait_heard(self, timeout: float) -> bool:
        """Until it has heard all that the server has folded by now."""
        run, folded = self._transport.position(timeout)

        def has_ended() -> bool:
            has_heard = self._reached[0] == run and self._reached[1] >= folded
            return has_heard or self._stream.is_closed.is_set()

        with self._changed:
            return self._changed.wait_for(has_ended, timeout)

    def _take(self, message: dict[str, Any], was_away: bool) -> None:
        self._hear(message["events"])
        if self._stream.is_closed.is_set():  # Nobody listens any more.
            return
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

    def close(self) -> None:
        self._stream.close()
        with self._changed:
            self._changed.notify_all()
