"""An actor that hears the bus by queueing, and does the rest on its own thread."""

import threading
import time
from collections.abc import Callable

from blinker import Signal

from ambient_awareness.actors.runtime.faults import Faults
from ambient_awareness.actors.runtime.supervision import Actor
from ambient_awareness.events import Event
from ambient_awareness.events.bus import Bus
from ambient_awareness.state import State

Receiver = tuple[Signal, Callable[..., None]]


class Listener(Actor):
    """Subclasses define `queue` and `handle`."""

    def __init__(self, name: str, faults: Faults) -> None:
        super().__init__(name, faults)
        self._progress = threading.Condition()
        self._asked = self._handled = 0
        self.emitted = 0  # Events that its work gave rise to, which a flush waits for too.

    def queue(self, folded: tuple[Event, ...], state: State) -> bool:
        """Keep what matters, on the aggregator's thread. `True` when there is work in it."""
        raise NotImplementedError

    def handle(self) -> None:
        """Deal with all that is queued, on the actor's thread."""
        raise NotImplementedError

    def gather(self) -> None:
        """Before `handle`: a chance to wait for more."""

    def receivers(self, bus: Bus) -> list[Receiver]:
        """What the loop connects for as long as it runs."""
        return [(bus.folded, self.hear)]

    def hear(self, folded: tuple[Event, ...], state: State) -> None:
        """The receiver for `bus.folded`."""
        if self.queue(folded, state):
            self.handle_soon()

    def handle_soon(self) -> None:
        """Any thread."""
        with self._progress:
            self._asked += 1
        self.wake()

    def work(self) -> None:
        if self._asked == self._handled:
            return
        self.gather()
        asked, self.busy_since = self._asked, time.monotonic()
        self.handle()
        with self._progress:
            self._handled, self.busy_since = asked, None
            self._progress.notify_all()

    def wait_handled(self, deadline: float) -> bool:
        """Wait for what is queued now, until `deadline`, a `time.monotonic()`."""
        timeout = deadline - time.monotonic() if self.can_be_awaited else 0
        with self._progress:
            asked = self._asked
            return self._progress.wait_for(lambda: self._handled >= asked, timeout)
