"""The machine's load: CPU, memory, disks and uptime, within the container's limits if any."""

import time
from collections.abc import Collection
from pathlib import Path

import psutil

from ambient_awareness.actors.sources.base import Context, Source, Unavailable
from ambient_awareness.actors.sources.builtin import Surroundings
from ambient_awareness.actors.sources.cgroup import Cgroups
from ambient_awareness.actors.sources.cpu import CpuMeter
from ambient_awareness.actors.sources.disk_faults import DiskFaults
from ambient_awareness.actors.sources.disks import read_disks
from ambient_awareness.actors.sources.mounts import read_mounts
from ambient_awareness.events import SystemLoad
from ambient_awareness.events.frozen import FrozenDict
from ambient_awareness.state.alerts.rules import named_mounts


class SystemSource(Source):
    """Reports one `SystemLoad` a poll. `proc` is where to look for mounts and cgroups.

    `named` are the mounts that rules are written for.
    """

    def __init__(
        self, name: str, every: float, *, proc: Path = Path("/proc"), named: Collection[str] = ()
    ) -> None:
        super().__init__(name, every)
        self._proc = proc
        self._cpu = CpuMeter()
        self._ever_read = False
        self._named = named
        self._faults = DiskFaults(every, proc.parent / "etc/fstab", named)

    def poll(self, context: Context) -> list[SystemLoad]:
        if context.is_first and (stored := context.state().load):
            self._faults.resume(stored)
        try:
            load = self._read()
        except (FileNotFoundError, PermissionError) as error:
            if self._ever_read:
                raise
            raise Unavailable(f"cannot read {error.filename or 'the system counters'}") from error
        self._ever_read = True
        return [load]

    def _read(self) -> SystemLoad:
        memory = psutil.virtual_memory()
        # Read anew each time: disks come and go, and a running container can be resized.
        mounts = read_mounts(self._proc)
        cgroups = Cgroups(self._proc, mounts)
        cpu = self._cpu.read(cgroups)
        if cpu is None:
            raise Unavailable("the CPU counters do not advance")
        ram = cgroups.memory_percent(memory.total)
        unwritable = self._faults.unwritable(mounts)
        disks = read_disks(mounts, named=self._named, failing=unwritable)
        # Each disk once, under the path that it is listed by.
        faults = {
            p: each for p, each in unwritable.items() if p in (*disks.percents, *disks.unread)
        }
        faults = self._faults.update(mounts, disks) | faults
        return SystemLoad(
            cpu=_percent(cpu),
            ram=_percent(memory.percent if ram is None else ram),
            disks=FrozenDict(disks.percents),
            unread_disks=disks.unread,
            inodes=disks.inodes,
            disk_faults=FrozenDict(sorted(faults.items())),
            uptime_s=max(0, round(time.time() - psutil.boot_time())),
        )


def _percent(value: float) -> float:
    # Counters are read one after another, and a quota allows bursts, so a share can overshoot.
    return round(min(100.0, max(0.0, value)), 1)


def sources(around: Surroundings) -> list[Source]:
    config = around.config
    return [SystemSource("system", config.tick_seconds, named=named_mounts(config.rules))]
