"""Reading one card, and what must be remembered of it between polls."""

import time
from typing import Any

from ambient_awareness.actors.sources.gpu.growth import Growth
from ambient_awareness.actors.sources.gpu.holders import Holder, by_name, read_holders
from ambient_awareness.actors.sources.gpu.nvml import GIB, ask, gib
from ambient_awareness.events import GpuLoad
from ambient_awareness.events.frozen import EMPTY, evolve
from ambient_awareness.events.machine import GpuFault

# Bits of NVML's clock event reasons. A power cap is ordinary, and the general hardware
# slowdown is also set while clocks change.
_IDLE = 0x1
_SLOWDOWNS: dict[GpuFault, int] = {"thermal": 0x20 | 0x40, "power_brake": 0x80}
_SOFTWARE_THERMAL = 0x20
_CONFIRM_S = 0.1
_POLLS_TO_CLEAR = 2  # A card at its limit slows down on and off.


class Card:
    """`stored` is its last report from an earlier run."""

    def __init__(self, index: int, every: float, stored: GpuLoad | None) -> None:
        self.index, self._every, self._stored = index, every, stored
        self.has_samples = False
        self._name: str | None = None
        self._was_reached = self._is_lost = False
        self._sampled_to: int | None = None  # In microseconds, by the driver's clock.
        self._busy = self._samples = 0
        self._growth = Growth()
        self._holders: dict[int, Holder] = {}
        self._has_ecc_errors = False
        self._slowed: dict[GpuFault, int] = {}  # Polls left until each is over.

    def read(self, *, names_holders: bool) -> tuple[GpuLoad, list[Holder]]:
        """Its load, and the holders that have left it since the last time."""
        card, is_lost = self._reach()
        if is_lost and not self._is_lost:
            time.sleep(_CONFIRM_S)
            card, is_lost = self._reach()
        self._is_lost = is_lost
        if card is None:
            self._busy = self._samples = 0
            return GpuLoad(
                index=self.index, name=self._name, faults=("lost",) if is_lost else ()
            ), []
        self._was_reached = True
        self._name = self._name or ask("nvmlDeviceGetName", card)
        used, total = _memory(card)
        holders = read_holders(card, self._holders)
        load = GpuLoad(
            index=self.index,
            name=self._name,
            util=self._utilisation(card),
            vram_used_gb=used,
            vram_total_gb=total,
            holders=by_name(holders.values()) if holders and names_holders else EMPTY,
            faults=self._faults(card),
        )
        if (percent := load.vram_percent) is not None:
            load = evolve(load, vram_growing=self._growth.update(percent))
        return load, [] if holders is None else self._left(holders)

    def collect_samples(self) -> None:
        """Between polls, as the driver keeps only the last few seconds."""
        if (card := ask("nvmlDeviceGetHandleByIndex", self.index)) is not None:
            self._collect(card)

    def _reach(self) -> tuple[Any, bool]:
        """Its handle or `None`, and whether it is lost."""
        import pynvml

        lost = (pynvml.NVML_ERROR_GPU_IS_LOST, pynvml.NVML_ERROR_RESET_REQUIRED)
        card = None
        try:
            card = pynvml.nvmlDeviceGetHandleByIndex(self.index)
            pynvml.nvmlDeviceGetMemoryInfo(card)  # A handle can outlive its card.
        except pynvml.NVMLError as error:
            if error.value in lost:
                return None, True
            # A card that has fallen off the bus often gives only "unknown error".
            is_denied = error.value == pynvml.NVML_ERROR_NO_PERMISSION and not self._was_reached
            return card, card is None and not is_denied
        return card, False

    def _collect(self, card: Any) -> None:
        import pynvml

        kind, samples = ask(
            "nvmlDeviceGetSamples", card, pynvml.NVML_GPU_UTILIZATION_SAMPLES, 0
        ) or (None, [])
        self.has_samples = kind == pynvml.NVML_VALUE_TYPE_UNSIGNED_INT and bool(samples)
        if not self.has_samples:
            return
        newest, since = max(each.timeStamp for each in samples), self._sampled_to
        if since is None or since > newest:  # The first time, or the clock was set back.
            since = max(0, newest - round(self._every * 1e6))
        for each in samples:
            if each.timeStamp > since and each.sampleValue.uiVal <= 100:
                self._busy += each.sampleValue.uiVal
                self._samples += 1
        self._sampled_to = newest

    def _utilisation(self, card: Any) -> float | None:
        """The mean since the last poll or, with no samples, the reading of this instant."""
        self._collect(card)
        busy, samples, self._busy, self._samples = self._busy, self._samples, 0, 0
        if samples:
            return round(busy / samples, 1)
        rates = ask("nvmlDeviceGetUtilizationRates", card)
        return None if rates is None or rates.gpu > 100 else float(rates.gpu)

    def _faults(self, card: Any) -> tuple[GpuFault, ...]:
        import pynvml

        slowed = _slowdowns(card)
        if slowed is None:  # No answer is no cure.
            slowed = set(self._slowed)
        elif slowed - self._slowed.keys():
            time.sleep(_CONFIRM_S)
            slowed &= (_slowdowns(card) or set()) | self._slowed.keys()
        self._slowed = {fault: left - 1 for fault, left in self._slowed.items() if left > 1}
        self._slowed |= dict.fromkeys(slowed, _POLLS_TO_CLEAR)
        # Those since the driver was loaded. The lifetime count would never clear.
        kinds = pynvml.NVML_MEMORY_ERROR_TYPE_UNCORRECTED, pynvml.NVML_VOLATILE_ECC
        if (errors := ask("nvmlDeviceGetTotalEccErrors", card, *kinds)) is not None:
            self._has_ecc_errors = errors > 0
        faults = sorted(self._slowed)
        return ("ecc", *faults) if self._has_ecc_errors else tuple(faults)

    def _left(self, holders: dict[int, Holder]) -> list[Holder]:
        gone = [each for pid, each in self._holders.items() if pid not in holders]
        if self._stored:  # It has names, and no pids.
            names = {each.name for each in holders.values()}
            held = self._stored.holders.items()
            gone += [Holder(round(gb * GIB), name) for name, gb in held if gb and name not in names]
        self._holders, self._stored = holders, None
        return gone


def _memory(card: Any) -> tuple[float | None, float | None]:
    import pynvml

    # Version 2 leaves the driver's reserve out of `used`, as nvidia-smi does.
    memory = ask("nvmlDeviceGetMemoryInfo", card, pynvml.nvmlMemory_v2)
    if memory is None:
        memory = ask("nvmlDeviceGetMemoryInfo", card)
    if memory is None or not memory.total:
        return None, None
    return gib(memory.used), gib(memory.total)


def _slowdowns(card: Any) -> set[GpuFault] | None:
    reasons = ask("nvmlDeviceGetCurrentClocksEventReasons", card)
    if reasons is None:  # Its name on older drivers.
        reasons = ask("nvmlDeviceGetCurrentClocksThrottleReasons", card)
    if reasons is None:
        return None
    if reasons & _IDLE:  # A cap on the clocks slows nothing down while nothing runs.
        reasons &= ~_SOFTWARE_THERMAL
    return {fault for fault, bits in _SLOWDOWNS.items() if reasons & bits}
