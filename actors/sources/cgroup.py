"""A container's limits on memory and CPU, and its use of them, from cgroup v1 or v2.

Any group above the process may set a limit, which all below it share. So each limit is set
against the use of the group that has it, not against the use of the innermost group.
One above the cgroup namespace is out of sight, except a memory limit on v1.
"""

import os
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ambient_awareness.actors.sources.mounts import Mount

_UNIFIED = ""  # the one hierarchy of v2 is listed with no controller's name


class CpuLimit(NamedTuple):
    cores: float
    used_s: float  # CPU time since the group was made


class Cgroups:
    """The groups of this process. A file that is missing or unreadable sets no limit."""

    def __init__(self, proc: Path, mounts: Iterable[Mount]) -> None:
        self._mounts = [mount for mount in mounts if mount.fstype in ("cgroup", "cgroup2")]
        self._groups: dict[str, PurePosixPath] = {}
        for line in _text(proc / "self/cgroup").splitlines():
            controllers, _, group = line.partition(":")[2].partition(":")
            self._groups.update(dict.fromkeys(controllers.split(","), PurePosixPath(group)))

    def memory_percent(self, machine_bytes: int) -> float | None:
        """Return how full the fullest limit is, or None with no limit below the machine's."""
        read = _memory_v1 if "memory" in self._groups else _memory_v2
        readings = [read(folder) for folder in self._folders("memory").values()]
        return max(
            (
                100 * used / limit
                for used, limit in filter(None, readings)
                if 0 < limit < machine_bytes
            ),
            default=None,
        )

    def cpu_limits(self, machine_cores: int) -> dict[PurePosixPath, CpuLimit]:
        """Return each group that a quota or a CPU set holds to less than the machine."""
        quotas, sets = self._folders("cpu"), self._folders("cpuset")
        limits = {}
        for group, folder in self._folders("cpuacct").items():
            cores = min(
                _quota_cores(quotas[group]) if group in quotas else machine_cores,
                _set_cores(sets[group]) if group in sets else machine_cores,
            )
            if cores < machine_cores and (used_s := _cpu_seconds(folder)) is not None:
                limits[group] = CpuLimit(cores, used_s)
        return limits

    def _folders(self, controller: str) -> dict[PurePosixPath, Path]:
        """Map our group, and those above it that are in sight, to their folders."""
        if controller in self._groups:
            own = self._groups[controller]
            mounts = [mount for mount in self._mounts if controller in mount.options]
        elif _UNIFIED in self._groups:
            own = self._groups[_UNIFIED]
            mounts = [mount for mount in self._mounts if mount.fstype == "cgroup2"]
        else:
            return {}
        return _in_sight(own, tuple(mounts))


@lru_cache(maxsize=16)
def _in_sight(own: PurePosixPath, mounts: tuple[Mount, ...]) -> dict[PurePosixPath, Path]:
    if ".." in own.parts:  # we were moved out of the namespace whose groups are mounted
        return {}
    return {
        group: Path(mount.point, group.relative_to(mount.root))
        for mount in mounts
        for group in (own, *own.parents)
        if group.is_relative_to(mount.root)
    }


def _memory_v1(folder: Path) -> tuple[int, int] | None:
    charged = _number(folder / "memory.usage_in_bytes")
    limit = _number(folder / "memory.limit_in_bytes")
    if charged is None or limit is None:
        return None
    stat = _table(folder / "memory.stat")
    cache = stat.get("total_active_file", 0) + stat.get("total_inactive_file", 0)
    # The hierarchical limit also knows of groups above that are out of sight.
    return charged - cache, min(limit, stat.get("hierarchical_memory_limit", limit))


def _memory_v2(folder: Path) -> tuple[int, int] | None:
    charged = _number(folder / "memory.current")
    limit = _number(folder / "memory.max")
    if charged is None or limit is None:
        return None
    stat = _table(folder / "memory.stat")
    # Not `file`: that includes shared memory, which the kernel cannot drop.
    cache = sum(stat.get(key, 0) for key in ("active_file", "inactive_file", "slab_reclaimable"))
    return charged - cache, limit


def _quota_cores(folder: Path) -> float:
    quota, _, period = _text(folder / "cpu.max").partition(" ")
    if not quota:
        quota, period = _text(folder / "cpu.cfs_quota_us"), _text(folder / "cpu.cfs_period_us")
    try:
        return int(quota) / int(period) if int(quota) > 0 else float("inf")
    except (ValueError, ZeroDivisionError):
        return float("inf")


def _set_cores(folder: Path) -> float:
    """Count the CPUs in a list such as `0-3,8`."""
    cpus = _text(folder / "cpuset.cpus.effective") or _text(folder / "cpuset.effective_cpus")
    spans = [span.split("-") for span in cpus.split(",")]
    try:
        return sum(int(span[-1]) - int(span[0]) + 1 for span in spans)
    except ValueError:
        return float("inf")


def _cpu_seconds(folder: Path) -> float | None:
    if (nanoseconds := _number(folder / "cpuacct.usage")) is not None:
        return nanoseconds / 1e9
    microseconds = _table(folder / "cpu.stat").get("usage_usec")
    return None if microseconds is None else microseconds / 1e6


def _table(file: Path) -> dict[str, int]:
    rows = (line.partition(" ") for line in _text(file).splitlines())
    return {key: int(value) for key, _, value in rows if value.isdecimal()}


def _number(file: Path) -> int | None:
    text = _text(file)
    return int(text) if text.isdecimal() else None


def _text(file: Path) -> str:
    try:
        with open(file, "rb", buffering=0) as opened:
            return os.fsdecode(opened.read()).strip()
    except OSError:
        return ""
