"""The running processes. A zombie is not one, and no command line is ever read."""

import os
import sys
import time
from collections.abc import Iterator
from typing import NamedTuple

from ambient_awareness.events.masking import safe_name

# psutil is many times slower here, and completes a long name from the command line.
_PROC = sys.platform == "linux"
_NAME_BYTES = 15


class Process(NamedTuple):
    pid: int
    started: float  # Since boot on Linux. With `pid`, it tells a process from any other.
    name: str
    cpu_s: float
    rss: int

    def started_at(self) -> float:
        """Seconds since the epoch."""
        if sys.platform == "linux":
            return time.time() - time.clock_gettime(time.CLOCK_BOOTTIME) + self.started
        return self.started

    def is_named(self, name: str) -> bool:
        return self.name in (name, os.fsdecode(os.fsencode(name)[:_NAME_BYTES]))

    def label(self) -> str:
        return safe_name(self.name.strip() or "unnamed")


def read_process(pid: int) -> Process | None:
    """`None` when it is not running. Raises `PermissionError` when that cannot be told."""
    if sys.platform == "win32" or not _PROC:
        return _ask_psutil(pid)
    try:
        with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
            head, _, tail = file.read(4096).rpartition(b") ")
    except (FileNotFoundError, ProcessLookupError):
        return None
    fields = tail.split()
    # A process whose first thread has ended shows as a zombie, while its others run on.
    if len(fields) < 22 or (fields[0] in b"ZXx" and int(fields[17]) <= 1):
        return None
    hertz = os.sysconf("SC_CLK_TCK")
    return Process(
        pid,
        int(fields[19]) / hertz,
        os.fsdecode(head.partition(b"(")[2]),
        (int(fields[11]) + int(fields[12])) / hertz,
        int(fields[21]) * os.sysconf("SC_PAGE_SIZE"),
    )


def all_processes() -> Iterator[Process]:
    """Those that may be read. Each read lets go of the GIL."""
    if _PROC:
        pids = [int(name) for name in os.listdir("/proc") if name.isdigit()]
    else:
        import psutil

        pids = psutil.pids()
    for pid in pids:
        try:
            if process := read_process(pid):
                yield process
        except PermissionError:
            continue


def _ask_psutil(pid: int) -> Process | None:
    import psutil

    try:
        wanted = ["status", "create_time", "name", "cpu_times", "memory_info"]
        found = psutil.Process(pid).as_dict(wanted)
    except psutil.NoSuchProcess:
        return None
    except psutil.AccessDenied:
        raise PermissionError(f"may not look at process {pid}") from None
    if found["status"] == psutil.STATUS_ZOMBIE:
        return None
    cpu, memory = found["cpu_times"], found["memory_info"]
    return Process(
        pid,
        found["create_time"] or 0.0,
        found["name"] or "",
        cpu.user + cpu.system if cpu else 0.0,
        memory.rss if memory else 0,
    )
