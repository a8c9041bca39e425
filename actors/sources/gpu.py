"""The load and memory of each NVIDIA card, through NVML."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ambient_awareness.actors.sources.base import Source, Unavailable
from ambient_awareness.actors.sources.builtin import Surroundings
from ambient_awareness.actors.sources.process_table import read_process
from ambient_awareness.events import GpuLoad
from ambient_awareness.events.frozen import EMPTY, FrozenDict

_GIB = 2**30
_NOT_AVAILABLE = 2**64 - 1  # NVML's -1, in an unsigned field


class GpuSource(Source):
    """Reports one `GpuLoad` a card. One that cannot be read is reported with no figures.

    NVML counts its users, so pairing each init with exactly one shutdown leaves a host's own
    session open. Ours stays open between polls, because an init can take seconds.
    """

    def __init__(self, name: str, every: float, *, holders: bool = False) -> None:
        super().__init__(name, every)
        self._holders = holders
        self._open = False
        self._most_cards = 0

    def poll(self) -> list[GpuLoad]:
        import pynvml

        try:
            count = self._count_cards()
        except pynvml.NVMLError as error:
            self.close()
            no_driver = (pynvml.NVML_ERROR_LIBRARY_NOT_FOUND, pynvml.NVML_ERROR_DRIVER_NOT_LOADED)
            if error.value in no_driver and not self._most_cards:
                raise Unavailable("no NVIDIA driver") from error
            raise
        # A card that has left the count is still reported, or its last figures would stand.
        self._most_cards = max(self._most_cards, count)
        if not self._most_cards:
            self.close()
            raise Unavailable("no NVIDIA card")
        return [_read_card(index, self._holders) for index in range(self._most_cards)]

    def close(self) -> None:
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


def _read_card(index: int, holders: bool) -> GpuLoad:
    import pynvml

    card = _ask(pynvml.nvmlDeviceGetHandleByIndex, index)
    if card is None:
        return GpuLoad(index=index)
    rates = _ask(pynvml.nvmlDeviceGetUtilizationRates, card)
    # Version 2 leaves the driver's reserve out of `used`, as nvidia-smi does.
    memory = _ask(pynvml.nvmlDeviceGetMemoryInfo, card, pynvml.nvmlMemory_v2)
    if memory is None:
        memory = _ask(pynvml.nvmlDeviceGetMemoryInfo, card)
    if memory is not None and not memory.total:
        memory = None
    return GpuLoad(
        index=index,
        util=None if rates is None or rates.gpu > 100 else rates.gpu,
        vram_used_gb=None if memory is None else _gib(memory.used),
        vram_total_gb=None if memory is None else _gib(memory.total),
        holders=_read_holders(card) if holders else EMPTY,
    )


def _read_holders(card: object) -> FrozenDict[str, float | None]:
    """GiB by process name, or `None` where the driver does not say."""
    import pynvml

    sizes: dict[int, int | None] = {}  # A process may be in both lists, with the same memory.
    for kind in ("Graphics", "Compute"):
        for version in ("", "_v2"):
            query = getattr(pynvml, f"nvmlDeviceGet{kind}RunningProcesses{version}", None)
            if query and (found := _ask(query, card)) is not None:
                sizes |= {each.pid: each.usedGpuMemory for each in found}
                break
    by_name: dict[str, int | None] = {}
    for pid, size in sizes.items():
        name = "unknown"
        with suppress(OSError):
            name = process.label() if (process := read_process(pid)) else name
        so_far = by_name.get(name, 0)
        by_name[name] = None if size is None or so_far is None else so_far + size
    return FrozenDict(
        {
            name: None if size is None else _gib(size)
            for name, size in by_name.items()
            if size is None or size >= _GIB / 10
        }
    )


def _ask(query: Callable[..., Any], *arguments: object) -> Any:
    """Return NVML's answer, or None: any one query may be unsupported, or its card lost."""
    import pynvml

    try:
        return query(*arguments)
    except pynvml.NVMLError:
        return None


def _gib(size: int) -> float | None:
    return None if size == _NOT_AVAILABLE else round(size / _GIB, 2)


def sources(around: Surroundings) -> list[Source]:
    config = around.config
    return [GpuSource("gpu", config.tick_seconds, holders="processes" in config.sources)]
