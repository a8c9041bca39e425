"""Files that were put back after a run, before anything saw what they held in it."""

import os
import re
from contextlib import suppress

from ambient_awareness.actors.runtime.gil import yielding_gil
from ambient_awareness.actors.sources.files.contents import read_entry
from ambient_awareness.actors.sources.files.listing import stamp_of
from ambient_awareness.actors.sources.worktree.paths import changed_ns
from ambient_awareness.events.workspace import FileEntry
from ambient_awareness.state.workspace.file_history import entries_in, same_content
from ambient_awareness.state.workspace.workspaces import Workspace

# What a run's plug-ins may write after its results, and the same each time.
_BY_PRODUCT = re.compile(r"(^|/)(\.|(html|l)?cov(erage)?\b)|\.(xml|info|log|html|out|pyc)$")


class Rewrites:
    """Follows the files that were not as listed when a run was first seen."""

    def __init__(self, top: str, workspace: Workspace, since: float) -> None:
        self._top, self._history = top, workspace.history
        self._unseen: dict[str, FileEntry] = {}  # As they are listed.
        # Written `since` then, yet as it was last seen before that, so it counts as no change.
        self.is_any_put_back = False
        for name, entry in yielding_gil(entries_in(workspace).items()):
            with suppress(OSError, ValueError):
                info = os.lstat(f"{top}/{name}")
                is_rewritten = entry[0] <= since < changed_ns(info) / 1e9
                if (is_rewritten or info.st_mtime > entry[0]) and not _BY_PRODUCT.search(name):
                    if not self._is_as_listed(name, entry):
                        self._unseen[name] = entry
                    elif is_rewritten:
                        self.is_any_put_back = True
                        return

    def look_again(self, workspace: Workspace) -> None:
        """Once the files source has seen a change, the history tells what becomes of it."""
        for name, entry in list(self._unseen.items()):
            if workspace.history.get(name) != self._history.get(name):
                del self._unseen[name]
            else:
                with suppress(OSError, ValueError):
                    self.is_any_put_back |= self._is_as_listed(name, entry)

    def _is_as_listed(self, name: str, entry: FileEntry) -> bool:
        stamp = stamp_of(os.lstat(f"{self._top}/{name}"))
        return same_content(entry, read_entry(os.fsencode(self._top), os.fsencode(name), stamp))
