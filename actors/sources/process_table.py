"""The running processes. A zombie is not one, and no command line is ever kept."""

import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from ambient_awareness.events.masking import safe_name

# psutil is many times slower here, and completes a long name from the command line.
_PROC = sys.platform == "linux"
_NAME_BYTES = 15
_KERNEL_THREAD = 0x200000  # A flag in `stat`.


class Process(NamedTuple):
    pid: int
    started: float  # Since boot on Linux. With `pid`, it tells a process from any other.
    name: str
    cpu_s: float
    rss: int
    is_kernels: bool = False

    def started_at(self) -> float:
        """Seconds since the epoch."""
        return time.time() - start_clock() + self.started

    def is_named(self, name: str) -> bool:
        """Linux keeps 15 bytes of a name. The program's file or its script has the rest."""
        kept = os.fsencode(name)[:_NAME_BYTES]
        if not _PROC or len(kept) < _NAME_BYTES or self.is_kernels:
            return self.name == name
        if not os.fsencode(self.name).startswith(kept):
            return False
        if kept == os.fsencode(name):  # The name as `ps` shows it.
            return True
        names = [_program(self.pid), *_first_words(self.pid)]
        own, later = ([n for n in part if n.startswith(kept)] for part in (names[:3], names[3:]))
        whole = own or later[:1]  # What follows the program or its script is only an argument.
        # A process may write its title over its command line, as in "name: worker".
        pattern = re.escape(os.fsencode(name)) + rb"(:? .*|:)?"
        return not whole or any(re.fullmatch(pattern, each, re.DOTALL) for each in whole)

    def label(self) -> str:
        return safe_name(self.name.strip() or "unnamed")


def start_clock() -> float:
    """Now, in the terms of `Process.started`."""
    if sys.platform == "linux" and _PROC:
        return time.clock_gettime(time.CLOCK_BOOTTIME)
    return time.time()


def _program(pid: int) -> bytes:
    with suppress(OSError):
        return os.path.basename(os.readlink(b"/proc/%d/exe" % pid)).removesuffix(b" (deleted)")
    return b""


def _first_words(pid: int) -> list[bytes]:
    """Without their folders: the program, an interpreter's option and a script."""
    with suppress(OSError), open(f"/proc/{pid}/cmdline", "rb", buffering=0) as file:
        words = file.read(8192).split(b"\0")[:3]
        return [words[0], *map(os.path.basename, words)]
    return []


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
    hertz, name = os.sysconf("SC_CLK_TCK"), head.partition(b"(")[2]
    if len(name) == _NAME_BYTES and (program := _program(pid)).startswith(name):
        name = program
    return Process(
        pid,
        int(fields[19]) / hertz,
        os.fsdecode(name),
        (int(fields[11]) + int(fields[12])) / hertz,
        int(fields[21]) * os.sysconf("SC_PAGE_SIZE"),
        bool(int(fields[6]) & _KERNEL_THREAD),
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
