"""An actor that writes what was folded, and that `flush` can wait for."""

import threading

from ambient_awareness.actors.runtime.faults import Faults
from ambient_awareness.actors.runtime.listener import Listener
from ambient_awareness.events import Event
from ambient_awareness.state import State

_GATHER = 0.25  # Seconds for which changes gather into one write, unless a flush is waiting.


class Writer(Listener):
    """Subclasses define `queue` and `write`. A write that fails is tried again with the next."""

    is_of_store = True  # What it writes is needed after a restart.

    def __init__(self, name: str, faults: Faults) -> None:
        super().__init__(name, faults)
        self._hurry = threading.Event()
        self._failing = False
        self._heard = self._written = 0  # Events, in the bursts that held work.

    def hear(self, folded: tuple[Event, ...], state: State) -> None:
        if self.queue(folded, state):
            self._heard += len(folded)
            self.handle_soon()

    def unwritten(self) -> int:
        """How many events would be lost to it if the process ended now."""
        return self._heard - self._written

    def write(self) -> None:
        """Write all that is queued, or raise and keep it."""
        raise NotImplementedError

    def report_loss(self, section: str, error: Exception) -> None:
        self._faults.report(f"section {section} ({self.name})", str(error))

    def report_saved(self, section: str) -> None:
        self._faults.recover(f"section {section} ({self.name})")

    def gather(self) -> None:
        self._hurry.wait(_GATHER)
        self._hurry.clear()

    def handle(self) -> None:
        heard = self._heard
        try:
            self.write()
        except Exception as error:
            self._failing = True
            self._faults.report(self.name, error)
        else:
            self._failing, self._written = False, heard
            self._faults.recover(self.name)

    def wait_handled(self, deadline: float) -> bool:
        if self._failing:
            self.handle_soon()
        if self._asked > self._handled:
            self._hurry.set()
        return super().wait_handled(deadline) and not self._failing
