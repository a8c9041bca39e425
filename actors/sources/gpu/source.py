"""The NVML session, and the poll of every card."""

import threading
from collections.abc import Callable, Mapping
from contextlib import suppress

from ambient_awareness.actors.sources.base import Context, LiveSource, Reason, Source, Unavailable
from ambient_awareness.actors.sources.builtin import Surroundings
from ambient_awareness.actors.sources.gpu.card import Card
from ambient_awareness.actors.sources.gpu.holders import releases
from ambient_awareness.actors.sources.gpu.nvml import lacks_library
from ambient_awareness.events import Event, GpuLoad

COLLECT_EVERY = 10.0  # Seconds. An H100's driver keeps 14 s of samples.


class GpuSource(LiveSource):
    """Reports one `GpuLoad` a card. One that cannot be read is reported with no figures.

    NVML counts its users, so pairing each init with exactly one shutdown leaves a host's own
    session open. Ours stays open between polls, because an init can take seconds.
    """

    def __init__(self, name: str, every: float, *, holders: bool = False) -> None:
        super().__init__(name, every)
        self._names_holders = holders
        self._open = False
        self._cards: list[Card] = []
        self._stored: Mapping[str, GpuLoad] = {}
        self._timer: threading.Timer | None = None

    def poll(self, context: Context) -> list[Event]:
        if context.is_first:
            self._stored = context.state().gpus
        if context.reason is Reason.WOKEN and self._open:
            for card in self._cards:
                card.collect_samples()
            self._collect_later(context.wake)
            return []
        if lacks_library():
            raise Unavailable("no NVIDIA driver")
        import pynvml

        try:
            count = self._count_cards()
        except pynvml.NVMLError as error:
            self.close()
            no_driver = (pynvml.NVML_ERROR_LIBRARY_NOT_FOUND, pynvml.NVML_ERROR_DRIVER_NOT_LOADED)
            if error.value in no_driver and not self._cards:
                raise Unavailable("no NVIDIA driver") from error
            raise
        # A card that has left the count is still reported, or its last figures would stand.
        for index in range(len(self._cards), count):
            self._cards.append(Card(index, self.every, self._stored.get(str(index))))
        if not self._cards:
            self.close()
            raise Unavailable("no NVIDIA card")
        read = [card.read(names_holders=self._names_holders) for card in self._cards]
        self._collect_later(context.wake)
        gone = [(load.index, holder) for load, left in read for holder in left]
        return [*(load for load, _ in read), *releases(gone, is_named=self._names_holders)]

    def _collect_later(self, wake: Callable[[], None]) -> None:
        if self._timer:
            self._timer.cancel()
        if self.every > COLLECT_EVERY and any(card.has_samples for card in self._cards):
            self._timer = threading.Timer(COLLECT_EVERY, wake)
            self._timer.name, self._timer.daemon = "ambient gpu samples", True
            with suppress(RuntimeError):  # With no thread to spare, the mean covers less.
                self._timer.start()

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        if self._open:
            import pynvml

            self._open = False
            with suppress(pynvml.NVMLError):
                pynvml.nvmlShutdown()

    def _count_cards(self) -> int:
        import pynvml

        if self._open:
            # A host that shuts down more often than it inits closes our session too.
            with suppress(pynvml.NVMLError_Uninitialized):
                return int(pynvml.nvmlDeviceGetCount())
            self._open = False
        pynvml.nvmlInit()
        self._open = True
        return int(pynvml.nvmlDeviceGetCount())


def sources(around: Surroundings) -> list[Source]:
    config = around.config
    return [GpuSource("gpu", config.tick_seconds, holders="processes" in config.sources)]
