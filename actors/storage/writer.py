"""An actor that writes what was folded, and that `flush` can wait for."""

import threading
import time

from ambient_awareness.actors.faults import Faults
from ambient_awareness.actors.supervision import Actor
from ambient_awareness.events import Event
from ambient_awareness.state import State

_GATHER = 0.25  # Seconds for which changes gather into one write, unless a flush is waiting.


class Writer(Actor):
    """Subclasses define `queue` and `write`. A write that fails is tried again with the next."""

    def __init__(self, name: str, faults: Faults) -> None:
        super().__init__(name, faults)
        self._progress = threading.Condition()
        self._hurry = threading.Event()
        self._asked = self._tried = 0
        self._failing = False
        self.emitted = 0  # Events that its writes gave rise to, which a flush waits for too.

    def queue(self, folded: tuple[Event, ...], state: State) -> None:
        """On the aggregator's thread."""
        raise NotImplementedError

    def write(self) -> None:
        """Write all that is queued, or raise and keep it."""
        raise NotImplementedError

    def hear(self, folded: tuple[Event, ...], state: State) -> None:
        self.queue(folded, state)
        with self._progress:
            self._asked += 1
        self.wake()

    def report_loss(self, section: str, error: Exception) -> None:
        self._faults.report(f"section {section} ({self.name})", str(error))

    def work(self) -> None:
        if self._asked == self._tried:
            return
        self._hurry.wait(_GATHER)
        self._hurry.clear()
        asked, self.busy_since = self._asked, time.monotonic()
        try:
            self.write()
        except Exception as error:
            self._failing = True
            self._faults.report(self.name, error)
        else:
            self._failing = False
            self._faults.recover(self.name)
        with self._progress:
            self._tried, self.busy_since = asked, None
            self._progress.notify_all()

    def wait_written(self, deadline: float) -> bool:
        with self._progress:
            self._asked += self._failing
            asked = self._asked
            if asked > self._tried:
                self._hurry.set()
                self.wake()
            done = self._progress.wait_for(
                lambda: self._tried >= asked, deadline - time.monotonic()
            )
        return done and not self._failing
