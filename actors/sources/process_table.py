"""The running processes. A zombie is not one, and no command line is ever kept."""

import os
import re
from collections import defaultdict
from contextlib import suppress
from pathlib import PureWindowsPath
from typing import NamedTuple

import psutil

from ambient_awareness.actors.sources.base import Unavailable
from ambient_awareness.events.masking import safe_name

OUR_PROGRAMS = r"ambient|ambient_awareness(\.\w+)*"
_NAME_BYTES = 15  # Of a name, on Linux.


class Process(NamedTuple):
    handle: psutil.Process  # Equal only to that of the same process, even when a pid is reused.
    name: str
    cpu_s: float
    rss: int

    def is_named(self, name: str) -> bool:
        """Linux keeps 15 bytes of a name. The program's file or its script has the rest."""
        if psutil.WINDOWS:
            return self.name.lower() in (name.lower(), f"{name.lower()}.exe")
        kept = os.fsdecode(os.fsencode(name)[:_NAME_BYTES])
        if not psutil.LINUX or len(os.fsencode(name)) < _NAME_BYTES:
            return self.name == name
        if not self.name.startswith(kept):
            return False
        if kept == name:  # The name as `ps` shows it.
            return True
        words = command_line(self.handle)[:3]  # The program, an interpreter's option and a script.
        names = [
            os.path.basename(executable(self.handle)),
            *words[:1],
            *map(os.path.basename, words),
        ]
        own, later = ([n for n in part if n.startswith(kept)] for part in (names[:3], names[3:]))
        whole = own or later[:1]  # What follows the program or its script is only an argument.
        # A process may write its title over its command line, as in "name: worker".
        pattern = re.escape(name) + r"(:? .*|:)?"
        return not whole or any(re.fullmatch(pattern, each, re.DOTALL) for each in whole)


def label(name: str) -> str:
    return safe_name(name.strip() or "unnamed")


def read_process(pid: int) -> Process | None:
    """`None` when it is not running. Raises `OSError` when that cannot be told."""
    try:
        with (handle := psutil.Process(pid)).oneshot():
            # A process whose first thread has ended shows as a zombie, while its others run on.
            # Windows has none, and would list every process to give the status of one.
            is_zombie = not psutil.WINDOWS and handle.status() == psutil.STATUS_ZOMBIE
            if is_zombie and handle.num_threads() <= 1:
                return None
            name, cpu_s, rss = handle.name(), 0.0, 0
            with suppress(psutil.AccessDenied):  # Another user's, on macOS and Windows.
                cpu_s, rss = sum(handle.cpu_times()[:2]), handle.memory_info().rss
    except psutil.NoSuchProcess:
        return None
    except psutil.AccessDenied:
        raise PermissionError(f"may not look at process {pid}") from None
    if psutil.LINUX and rss and len(os.fsencode(name)) >= _NAME_BYTES:
        # psutil completes such a name from the command line, where a title may hold a secret.
        name = os.fsdecode(os.fsencode(name)[:_NAME_BYTES])
        program = os.path.basename(executable(handle))
        name = program if program.startswith(name) else name
    return Process(handle, name, cpu_s, rss)


def all_pids() -> list[int]:
    try:
        # Windows counts idle time as that of a process 0.
        return [pid for pid in psutil.pids() if pid or not psutil.WINDOWS]
    except IndexError:  # Not even this process is listed.
        raise Unavailable("cannot read /proc") from None


def all_processes() -> list[Process]:
    """Those that may be read. `psutil.process_iter` would share its cache with the host."""
    found = []
    for pid in all_pids():
        try:
            found.append(read_process(pid))
        except OSError:
            if pid == os.getpid():  # Then an empty table would say that all have stopped.
                raise Unavailable("cannot read the processes") from None
    return list(filter(None, found))


def executable(process: psutil.Process) -> str:
    with suppress(psutil.Error, OSError):
        return process.exe()
    return ""


def command_line(process: psutil.Process) -> list[str]:
    with suppress(psutil.Error, OSError):
        return process.cmdline()
    return []


def our_processes(table: list[Process]) -> set[psutil.Process]:
    """The `ambient` command, its daemon and all that they started.

    What `ambient run` starts is the user's own program.
    """
    ours, starters = set(), set()
    for handle, name, _, _ in table:
        if name.lower().startswith(("ambient", "python", "pypy")):
            words = [PureWindowsPath(w).name for w in command_line(handle) if not w.startswith("-")]
            words = words[1:] if words and words[0].lower().startswith("py") else words
            if words and re.fullmatch(OUR_PROGRAMS, words[0].removesuffix(".exe")):
                ours.add(handle)
                if words[1:2] != ["run"]:
                    starters.add(handle.pid)
    children = defaultdict(list)
    for each in table if starters else ():
        with suppress(psutil.Error):
            children[each.handle.ppid()].append(each.handle)
    while starters:
        started = children.pop(starters.pop(), [])
        ours.update(started)
        starters.update(each.pid for each in started)
    return ours
