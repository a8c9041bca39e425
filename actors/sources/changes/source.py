"""Looks twice a second. A look that finds nothing is a few `stat` calls, and is not recorded."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path

from ambient_awareness.actors.sources.base import Context, LiveSource
from ambient_awareness.actors.sources.builtin import Surroundings
from ambient_awareness.actors.sources.changes.named_files import NamedFiles
from ambient_awareness.actors.sources.changes.workspace import WorkspaceChanges
from ambient_awareness.events import Change
from ambient_awareness.state.core.sources import SourceRecord

_LOOK_EVERY, _FIRST_WAIT = 0.4, 1.5


class ChangesSource(LiveSource):
    def __init__(self, around: Surroundings, files: Sequence[str]) -> None:
        config, watched = around.config, around.workspaces
        super().__init__("changes", config.tick_seconds)
        base = watched[0].path if watched else Path.cwd()
        logs = (path for log in config.logs.values() for path in log.paths)
        self._logs = [os.path.join(base, os.path.expanduser(each)) for each in logs]
        self._files = NamedFiles(base, files)
        self._workspaces = [WorkspaceChanges(str(each.path), self._is_left_out) for each in watched]
        needed = {"git", "files"}.intersection(config.sources)
        self._needed = [name + each.suffix for name in needed for each in watched]
        self._stopped, self._is_well = threading.Event(), False

    def poll(self, context: Context) -> Iterator[Change]:
        self._is_well = False
        if context.is_first:
            name, wake = "ambient changes", context.wake
            threading.Thread(target=self._keep_waking, args=[wake], name=name, daemon=True).start()
        yield from self._files.changes(context)
        self.note = self._files.note
        if context.is_first:
            self._wait_for_workspaces(context)
        for workspace in self._workspaces:
            yield from workspace.changes(context)
        self._is_well = True

    def interrupt(self) -> None:
        self._stopped.set()

    def _is_left_out(self, path: str) -> bool:
        return path in self._files or any(fnmatch(path, each) for each in self._logs)

    def _keep_waking(self, wake: Callable[[], None]) -> None:
        while not self._stopped.wait(_LOOK_EVERY):
            if self._is_well:  # Each failure is recorded, so the tick tries again.
                wake()

    def _wait_for_workspaces(self, context: Context) -> None:
        """So that a briefing that is asked for at once has their commits and edits."""
        deadline = time.monotonic() + _FIRST_WAIT
        while not all(_has_answered(context.state().sources.get(each)) for each in self._needed):
            if time.monotonic() > deadline or self._stopped.wait(0.01):
                return


def _has_answered(source: SourceRecord | None) -> bool:
    return bool(source and not source.restored and (source.read_at or source.error))
