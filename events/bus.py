"""The signal bus of one instance."""

from blinker import Signal


class Bus:
    """Two signals. Their receivers are the library's own, and only queue what they hear.

    blinker calls receivers on the sender's thread, in no fixed order, and stops at one that
    raises. So a host's callback is never a receiver: its subscription's queue is.
    """

    def __init__(self) -> None:
        self.emitted = Signal(
            "A burst of events is waiting for the aggregator. The sender is its first."
        )
        self.folded = Signal("A tuple of events in the order of record, just published.")
