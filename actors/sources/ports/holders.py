"""Which processes of a workspace hold listening sockets."""

from collections.abc import Callable
from contextlib import suppress

import psutil

from ambient_awareness.actors.sources.ports import sockets
from ambient_awareness.actors.sources.process_table import all_pids

Held = dict[psutil.Process, frozenset[int]]


class Holders:
    """Searching the processes is dear, so on Linux it waits until the sockets have changed."""

    def __init__(self, is_inside: Callable[[str], bool]) -> None:
        self._is_inside = is_inside
        self._sockets: set[int] | None = None
        self._found: Held = {}

    def read(self, afresh: bool) -> Held:
        now = sockets.listening()
        if (
            afresh
            or now is None
            or now != self._sockets
            or not all(map(self._runs_here, self._found))
        ):
            self._found, self._sockets = {} if now == set() else self._search(), now
        return self._found

    def _search(self) -> Held:
        """It asks each process, as psutil's whole table names one holder for each socket."""
        held = {}
        for pid in all_pids():
            with suppress(psutil.Error, OSError):
                if self._runs_here(process := psutil.Process(pid)):
                    held[process] = _ports_of(process)
        # What we hold is the host's own, in its other workers too.
        ours = _ports_of(psutil.Process()) if any(held.values()) else frozenset()
        return {process: ports - ours for process, ports in held.items() if ports - ours}

    def _runs_here(self, process: psutil.Process) -> bool:
        try:
            return self._is_inside(process.cwd())
        except (psutil.Error, OSError):  # It has ended, or is another user's.
            return False


def _ports_of(process: psutil.Process) -> frozenset[int]:
    connections = process.net_connections("tcp")
    return frozenset(each.laddr.port for each in connections if each.status == psutil.CONN_LISTEN)
