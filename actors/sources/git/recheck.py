"""Bringing a status up to date by looking only at the paths that a hint names."""

import os
import stat
from dataclasses import replace
from os.path import join, lexists

from ambient_awareness.actors.runtime.gil import yielding_gil
from ambient_awareness.actors.sources.git.content import Comparison
from ambient_awareness.actors.sources.git.objects import Objects
from ambient_awareness.actors.sources.git.status import Status
from ambient_awareness.actors.sources.git.worktree_pass import holds_untracked
from ambient_awareness.actors.sources.worktree.config import GitConfig
from ambient_awareness.actors.sources.worktree.ignore import IgnoreRules
from ambient_awareness.actors.sources.worktree.index import GITLINK, SPECIAL, STAGE
from ambient_awareness.actors.sources.worktree.layout import Layout
from ambient_awareness.actors.sources.worktree.lookup import IndexLookup
from ambient_awareness.actors.sources.worktree.paths import git_spelling

# Past this many, a full pass is no slower. All that is in one untracked folder counts as one.
MOST_HINTS = 200
_RULE_FILES = (b".gitignore", b".gitattributes")
_FAR_REACHING = (*_RULE_FILES, b".gitmodules", b".git")


class NeedsFullPass(Exception):
    """A change may reach further than the paths that were named. The message says why."""


def worktree_paths(layout: Layout, hints: set[bytes]) -> set[bytes]:
    """The hints that can matter, from the root of the working tree."""
    folders = layout.root, layout.git_dir, layout.common_dir
    root, git_dir, common_dir = (git_spelling(join(each, b"")) for each in folders)
    paths = set()
    for hint in map(git_spelling, hints):
        if (hint + b"/").startswith((git_dir, common_dir)):
            # A lock is not state yet, and git renews a shared index whenever it reads one.
            if not (hint.endswith(b".lock") or b"/sharedindex." in hint):
                raise NeedsFullPass("the repository changed")
        elif hint.startswith(root) and hint != root:
            paths.add(hint.removeprefix(root).rstrip(b"/"))
        else:
            raise NeedsFullPass("the root, or something outside it, changed")
    return paths


class Recheck:
    """One update. It answers only where a full pass is sure to agree, and else raises."""

    def __init__(self, layout: Layout, config: GitConfig, index: IndexLookup) -> None:
        if config.names_other_worktree(layout):
            raise NeedsFullPass("core.worktree names another folder")
        self._layout = layout
        self._config = config
        self._index = index
        self._tracked_folders: set[bytes] = set()

    def apply(self, status: Status, paths: set[bytes]) -> Status:
        """`status` is left as it is."""
        modified: dict[bytes, bool] = {}
        deleted: dict[bytes, bool] = {}
        untracked: dict[bytes, bool] = {}
        listed: set[bytes] = set()
        last = None
        for path in yielding_gil(sorted(paths)):
            if last is None or not path.startswith(last + b"/"):
                listed.add(last := self._as_listed(path))
            if len(listed) > MOST_HINTS:
                raise NeedsFullPass("many paths changed")
        with Objects(self._layout, self._config) as objects:
            comparison = Comparison(self._layout, self._config, self._index, objects, {})
            for path in listed:
                info, entry = self._stat(path), self._index.entry(path)
                if self._config.has_loose_names and not (info and entry):
                    raise NeedsFullPass("the name may be another spelling of a tracked one")
                if entry is None:
                    untracked |= self._untracked(path, info)
                elif entry.mode == GITLINK or (info and stat.S_ISDIR(info.st_mode)):
                    raise NeedsFullPass("a submodule changed, or a file became a folder")
                elif entry.flags & SPECIAL:
                    raise NeedsFullPass("the file is marked in the index")
                elif not entry.flags & STAGE:
                    modified[path] = info is None or comparison.differs(path, entry, info)
                    deleted[path] = info is None
        return replace(
            status,
            modified=_corrected(status.modified, modified),
            deleted=_corrected(status.deleted, deleted),
            untracked=_corrected(status.untracked, untracked),
        )

    def _as_listed(self, path: bytes) -> bytes:
        """What git would list for `path`: the first part of it that is no tracked folder."""
        folder = b""
        for name in path.split(b"/"):
            self._enter(folder)
            if name.lower() in _FAR_REACHING:
                raise NeedsFullPass("the rules changed")
            if not self._index.has_folder(folder + name + b"/"):
                return folder + name
            folder += name + b"/"
        raise NeedsFullPass("a tracked folder changed")

    def _enter(self, folder: bytes) -> None:
        if folder in self._tracked_folders:
            return
        if folder and self._index.entry(folder):
            raise NeedsFullPass("the index does not list this folder's files")
        info = self._stat(folder[:-1])
        if info is None or not stat.S_ISDIR(info.st_mode):
            raise NeedsFullPass("a tracked folder is gone")
        if not os.access(join(self._layout.root, folder), os.R_OK):
            raise NeedsFullPass("a tracked folder cannot be listed")
        for path in (folder + name for name in _RULE_FILES):
            if not lexists(join(self._layout.root, path)) and self._index.entry(path):
                raise NeedsFullPass("git may read these rules from the index")
        self._tracked_folders.add(folder)

    def _untracked(self, path: bytes, info: os.stat_result | None) -> dict[bytes, bool]:
        found = {path: False, path + b"/": False}
        if info:
            outermost = IgnoreRules.outermost(self._layout.root, self._layout, self._config)
            rules = outermost.down_to(path[: path.rfind(b"/") + 1])
            if stat.S_ISDIR(info.st_mode):
                found[path + b"/"] = holds_untracked(path + b"/", rules)
            elif stat.S_ISREG(info.st_mode) or stat.S_ISLNK(info.st_mode):
                found[path] = not rules.ignores(path, False)
        return found

    def _stat(self, path: bytes) -> os.stat_result | None:
        try:
            return os.lstat(join(self._layout.root, path))
        except FileNotFoundError:
            return None


def _corrected(paths: set[bytes], verdicts: dict[bytes, bool]) -> set[bytes]:
    wrong = {path for path, belongs in verdicts.items() if belongs != (path in paths)}
    return paths ^ wrong if wrong else paths
