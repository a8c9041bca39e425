"""CPU load from counters of our own: `psutil.cpu_percent` would move the host's baseline."""

import threading
import time
from collections.abc import Mapping
from pathlib import PurePosixPath

import psutil

from ambient_awareness.actors.sources.cgroup import Cgroups, CpuLimit
from ambient_awareness.events.values import Value

# The kernel counts in steps of 10 ms, so a shorter window is mostly rounding.
SHORTEST_WINDOW_S = 0.1


class CpuSample(Value):
    at: float
    busy_s: float
    idle_s: float
    limits: Mapping[PurePosixPath, CpuLimit]


def busy_percent(before: CpuSample, after: CpuSample, own_s: float = 0.0) -> float | None:
    """Return the load on the fullest limit, else on the machine; None if no counter moved.

    `own_s` is CPU time to leave out.
    """
    shares = [
        (limit.used_s - earlier.used_s - own_s) / (limit.cores * (after.at - before.at))
        for group, limit in after.limits.items()
        if (earlier := before.limits.get(group))
    ]
    if shares:
        return 100 * max(shares)
    busy_s = max(0.0, after.busy_s - before.busy_s)
    total_s = busy_s + max(0.0, after.idle_s - before.idle_s)
    return 100 * (busy_s - own_s) / total_s if total_s else None


class CpuMeter:
    """Measures the load since the last reading. Make it before the library starts its threads."""

    def __init__(self) -> None:
        self._host_threads = {thread.native_id for thread in threading.enumerate()}
        self._baseline: CpuSample | None = None
        self._percent: float | None = None

    def read(self, cgroups: Cgroups) -> float | None:
        """Return a percentage, or None where the counters stand still. The first call waits."""
        if self._baseline is None:
            own_before = self._own_seconds()
            before = _sample(cgroups)
            time.sleep(SHORTEST_WINDOW_S)
            self._baseline = _sample(cgroups)
            # The other sources are importing and scanning now, which would fill so short a window.
            own_s = sum(s - own_before.get(tid, 0.0) for tid, s in self._own_seconds().items())
            self._percent = busy_percent(before, self._baseline, own_s)
        elif time.monotonic() - self._baseline.at >= SHORTEST_WINDOW_S:
            before, self._baseline = self._baseline, _sample(cgroups)
            self._percent = busy_percent(before, self._baseline)
        return self._percent

    def _own_seconds(self) -> dict[int, float]:
        """Return the CPU time of each Python thread that is younger than this meter."""
        own = {thread.native_id for thread in threading.enumerate()} - self._host_threads
        try:
            threads = psutil.Process().threads()
        except (psutil.Error, OSError):
            return {}
        return {t.id: t.user_time + t.system_time for t in threads if t.id in own}


def _sample(cgroups: Cgroups) -> CpuSample:
    times = psutil.cpu_times()._asdict()
    idle_s = times["idle"] + times.get("iowait", 0.0)
    # The other fields (guest time on Linux, interrupts on Windows) are already part of these.
    busy_s = sum(
        times.get(key, 0.0) for key in ("user", "nice", "system", "irq", "softirq", "steal")
    )
    limits = cgroups.cpu_limits(psutil.cpu_count() or 1)
    return CpuSample(time.monotonic(), busy_s, idle_s, limits)
