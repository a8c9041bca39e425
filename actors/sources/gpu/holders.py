"""The processes that hold a card's memory, and those that have let go of it."""

import os
import re
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

import psutil

from ambient_awareness.actors.sources.gpu.nvml import GIB, ask, gib
from ambient_awareness.actors.sources.process_table import Process, label, read_process
from ambient_awareness.events.frozen import FrozenDict
from ambient_awareness.events.machine import GpuReleased

UNKNOWN = "unknown"
NEWS_FROM_GB = 1.0
_NVIDIAS = re.compile("/dev/nvidia|/libnvidia|/libcuda")
_MACHINES_PIDS = "pid:[4026531836]"  # The kernel gives its first namespace this number.


class Holder(NamedTuple):
    size: int | None
    name: str = UNKNOWN
    process: Process | None = None

    def has_ended(self) -> bool:
        with suppress(OSError):
            if self.process:
                now = read_process(self.process.handle.pid)
                return now is None or now.handle != self.process.handle
        return False


def read_holders(card: object, before: Mapping[int, Holder]) -> dict[int, Holder] | None:
    """By pid, or `None` when the driver does not say."""
    holders = {}  # A process may be in both lists, with the same memory.
    for kind in ("Graphics", "Compute"):
        query = f"nvmlDeviceGet{kind}RunningProcesses"
        if (found := ask(query, card)) is None:
            found = ask(f"{query}_v2", card)
        if found is None and kind == "Compute":
            return None
        for each in found or ():
            known = before.get(each.pid)
            # One that is ending leaves the process table before the driver's list.
            process = _identify(each.pid, known) or (known.process if known else None)
            name = label(process.name) if process else UNKNOWN
            holders[each.pid] = Holder(each.usedGpuMemory, name, process)
    return holders


def _identify(pid: int, known: Holder | None) -> Process | None:
    """The driver gives the machine's pids. In a container, that number may be another's."""
    with suppress(OSError, psutil.Error):
        if (process := read_process(pid)) is None:
            return None
        is_known = known and known.process and known.process.handle == process.handle
        if is_known or not _is_in_container():
            return process
        if any(_NVIDIAS.search(each.path) for each in process.handle.memory_maps()):
            return process
    return None


def _is_in_container() -> bool:
    return sys.platform == "linux" and os.readlink("/proc/self/ns/pid") != _MACHINES_PIDS


def by_name(holders: Iterable[Holder]) -> FrozenDict[str, float | None]:
    """GiB, or `None` where the driver does not say."""
    sizes: dict[str, int | None] = {}
    for size, name, _ in holders:
        so_far = sizes.get(name, 0)
        sizes[name] = None if size is None or so_far is None else so_far + size
    return FrozenDict(
        {
            name: None if size is None else gib(size)
            for name, size in sizes.items()
            if size is None or size >= GIB / 10
        }
    )


def releases(gone: Iterable[tuple[int, Holder]], *, is_named: bool) -> list[GpuReleased]:
    """One for each name among holders that left a card, so that a job on eight is told once."""
    jobs: dict[tuple[str, bool], list[tuple[int, int]]] = {}
    for index, holder in gone:
        name = holder.name if is_named else UNKNOWN
        jobs.setdefault((name, holder.has_ended()), []).append((index, holder.size or 0))
    return [
        GpuReleased(
            name=None if name == UNKNOWN else name,
            gb=round(gb, 2),
            cards=tuple(sorted({index for index, _ in held})),
            ended=ended,
        )
        for (name, ended), held in jobs.items()
        if (gb := sum(size for _, size in held) / GIB) >= NEWS_FROM_GB
    ]
