"""Which processes of a workspace hold listening sockets."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import NamedTuple

from ambient_awareness.actors.sources.ports import sockets


class Holder(NamedTuple):
    pid: int
    ports: frozenset[int]


class ProcHolders:
    """From Linux's `/proc`. It searches the processes only when the sockets have changed."""

    def __init__(self, is_inside: Callable[[str], bool]) -> None:
        self._is_inside = is_inside
        self._sockets: dict[int, int] = {}
        self._found: list[Holder] = []

    def read(self, afresh: bool) -> list[Holder]:
        now = sockets.listening()
        if afresh or now != self._sockets or not all(self._runs_here(h.pid) for h in self._found):
            self._found, self._sockets = self._search(now) if now else [], now
        return self._found

    def _search(self, ports: Mapping[int, int]) -> list[Holder]:
        links = {f"socket:[{inode}]": port for inode, port in ports.items()}
        pids = (int(name) for name in os.listdir("/proc") if name.isdecimal())
        held = {pid: _open_in(pid, links) for pid in pids if self._runs_here(pid)}
        # What we hold is the host's own, in its other workers too.
        ours = _open_in(os.getpid(), links) if any(held.values()) else set()
        return [
            Holder(pid, frozenset(links[each] for each in theirs))
            for pid, own in held.items()
            if (theirs := own - ours)
        ]

    def _runs_here(self, pid: int) -> bool:
        try:
            return self._is_inside(os.readlink(f"/proc/{pid}/cwd"))
        except OSError:  # It has ended, or is another user's.
            return False


def _open_in(pid: int, links: Mapping[str, int]) -> set[str]:
    found = set()
    with suppress(OSError):
        for name in os.listdir(f"/proc/{pid}/fd"):
            with suppress(OSError):
                found.add(os.readlink(f"/proc/{pid}/fd/{name}"))
    return found & links.keys()


class PsutilHolders:
    """For other systems. It asks each process, as macOS shows the whole table only to root."""

    def __init__(self, is_inside: Callable[[str], bool]) -> None:
        self._is_inside = is_inside

    def read(self, afresh: bool) -> list[Holder]:
        import psutil

        def ports_of(process: psutil.Process) -> frozenset[int]:
            # The method was renamed in psutil 6.
            ask = getattr(process, "net_connections", None) or process.connections
            return frozenset(c.laddr.port for c in ask("tcp") if c.status == psutil.CONN_LISTEN)

        held = {}
        for pid in psutil.pids():
            with suppress(psutil.Error, OSError):
                if self._is_inside((process := psutil.Process(pid)).cwd()):
                    held[pid] = ports_of(process)
        ours = ports_of(psutil.Process()) if any(held.values()) else frozenset()
        return [Holder(pid, ports - ours) for pid, ports in held.items() if ports - ours]
