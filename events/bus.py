"""The signal bus of one instance."""

from collections.abc import Callable
from weakref import ReferenceType

from blinker import Signal

from ambient_awareness.events.base import Event, UserMoved


class Elsewhere(tuple[Event, ...]):
    """Events that another replica has folded, and has done the work for."""


class Bus:
    """Four signals. Their receivers are the library's own, and only queue what they hear.

    blinker calls receivers on the sender's thread, in no fixed order. So a host's callback is
    never a receiver: its subscription's queue is. The two methods go through the receivers
    themselves, because `Signal.send` stops at one that raises and costs half a fold.
    """

    def __init__(self, on_fault: Callable[[str, Exception], None]) -> None:
        self.emitted = Signal("An event on its way to the aggregator. It is the sender.")
        self.folded = Signal("A tuple of events in the order of record, with the `state` after.")
        self.recorded = Signal("The same, and among them each `UserMoved`, which a replay needs.")
        self.told = Signal("A `Told`, on the thread of its turn. It is the sender.")
        self._on_fault = on_fault

    def emit(self, event: Event) -> bool:
        """`False` when a receiver had no room for it."""
        taken = True
        for each in tuple(self.emitted.receivers.values()):  # Quicker than `receivers_for`.
            receiver = each() if isinstance(each, ReferenceType) else each
            if receiver and receiver(event) is False:
                taken = False
        return taken

    def publish(self, folded: tuple[Event, ...], state: object) -> None:
        self._send(self.recorded, folded, state)
        heard = type(folded)([each for each in folded if not isinstance(each, UserMoved)])
        self._send(self.folded, heard, state)

    def _send(self, signal: Signal, folded: tuple[Event, ...], state: object) -> None:
        for receiver in signal.receivers_for(folded):
            try:
                receiver(folded, state=state)
            except Exception as error:
                self._on_fault("bus", error)
