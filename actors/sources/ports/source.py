"""Reports the TCP ports of the processes whose working folder is in a workspace."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ambient_awareness.actors.sources.base import Context, LiveSource, Reason, Source
from ambient_awareness.actors.sources.builtin import Surroundings
from ambient_awareness.actors.sources.ports.holders import Held, Holders
from ambient_awareness.actors.sources.ports.programs import program_of
from ambient_awareness.actors.sources.worktree.errors import Unreadable
from ambient_awareness.actors.sources.worktree.layout import discover, layout_at
from ambient_awareness.events.workspace import OpenPort, PortsStatus

MAX_PORTS = 64
_EPHEMERAL = 32768  # Systems hand out the ports from here up to those who ask for any.
_GRPC = 50051


class PortsSource(LiveSource):
    """`others` are the other workspaces. A process in one of those below `path` is theirs.

    So is one in another worktree of the same repository.
    """

    every_in_turn = 3.0

    def __init__(self, name: str, every: float, path: Path, others: Sequence[Path] = ()) -> None:
        super().__init__(name, every)
        self._path = path
        self._nested = [each for each in others if path in each.parents]
        self._worktrees: set[Path] = set()
        self._holders = Holders(self._is_inside)
        self._seen: Held | None = None
        self._sent: PortsStatus | None = None

    def poll(self, context: Context) -> list[PortsStatus]:
        if context.must_resend:
            self._seen = self._sent = None
        is_forced = context.reason is Reason.FORCED
        holders = self._holders.read(afresh=is_forced)
        return self._report(holders) if is_forced or holders != self._seen else []

    def _is_inside(self, folder: str) -> bool:
        if not folder.startswith(str(self._path)):
            return False
        path = Path(folder)
        below = [each for each in (path, *path.parents) if self._path in each.parents]
        is_theirs = any(each in self._nested or self._is_worktree(each) for each in below)
        return path.is_relative_to(self._path) and not is_theirs

    def _is_worktree(self, folder: Path) -> bool:
        """One that was removed still is, since a server may outlive it."""
        with suppress(Unreadable, OSError):
            theirs = layout_at(os.fsencode(folder))
            ours = theirs and discover(os.fsencode(self._path))
            if theirs and ours and theirs.common_dir == ours.common_dir:
                self._worktrees.add(folder)
            elif folder.exists():
                self._worktrees.discard(folder)
        return folder in self._worktrees

    def _report(self, holders: Held) -> list[PortsStatus]:
        programs: dict[int, str | None] = {}
        for process, ports in holders.items():  # By pid, so a parent comes before its workers.
            if unnamed := ports - programs.keys():
                program, served = program_of(process), _served(ports)
                programs |= {port: program if port in served else None for port in unnamed}
        found = sorted((port, program) for port, program in programs.items() if program)
        status = PortsStatus(
            workspace=str(self._path),
            ports=tuple(OpenPort(port=port, program=name) for port, name in found[:MAX_PORTS]),
            more=len(found[MAX_PORTS:]),
        )
        before, self._sent, self._seen = self._sent, status, holders
        return [] if status == before else [status]


def _served(ports: frozenset[int]) -> frozenset[int]:
    """Ephemeral ports beside a chosen one, or in a bunch, are a debugger's or a notebook's."""
    chosen = frozenset(port for port in ports if port < _EPHEMERAL or port == _GRPC)
    return chosen if chosen or len(ports) > 3 else ports


def sources(around: Surroundings) -> list[Source]:
    every, paths = around.config.tick_seconds, [each.path for each in around.workspaces]
    return [
        PortsSource(f"ports{each.suffix}", every, each.path, paths) for each in around.workspaces
    ]
