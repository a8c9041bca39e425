"""The working tree against the index: what is modified and what is untracked."""

import os
import unicodedata
from os.path import join

from ambient_awareness.actors.sources.git.content import Comparison
from ambient_awareness.actors.sources.git.status import Status
from ambient_awareness.actors.sources.worktree.config import GitConfig
from ambient_awareness.actors.sources.worktree.errors import NeedsGit
from ambient_awareness.actors.sources.worktree.ignore import IgnoreRules
from ambient_awareness.actors.sources.worktree.index import (
    ASSUME_UNCHANGED,
    GITLINK,
    INTENT_TO_ADD,
    SKIP_WORKTREE,
    STAGE,
    Entry,
    Folder,
    Index,
)
from ambient_awareness.actors.sources.worktree.layout import Layout, layout_at, or_none
from ambient_awareness.actors.sources.worktree.paths import readable

_NOT_COMPARED = ASSUME_UNCHANGED | SKIP_WORKTREE | STAGE


class WorktreePass:
    """Fills in a status, one tracked folder at a time, following no symlink."""

    def __init__(
        self,
        layout: Layout,
        config: GitConfig,
        index: Index,
        comparison: Comparison,
        status: Status,
    ) -> None:
        self._status = status
        self._root = layout.root
        self._index = index
        self._comparison = comparison
        self._outermost = IgnoreRules.outermost(layout.root, layout, config)
        self._ignore_case = config.flag(b"core.ignorecase")
        self._loose_names = config.has_loose_names
        # In a sparse checkout, git compares a file that is there though it should not be.
        sparse = config.flag(b"core.sparsecheckout") and not config.flag(
            b"sparse.expectfilesoutsideofpatterns"
        )
        self._skipped = _NOT_COMPARED & ~SKIP_WORKTREE if sparse else _NOT_COMPARED

    def scan(self) -> None:
        pending = [(b"", self._outermost)]
        while pending:
            prefix, outer = pending.pop()
            rules = outer.inside(prefix, self._comparison.stored_rules(prefix + b".gitignore"))
            pending += ((path, rules) for path in self._scan_folder(prefix, rules))
        self._status.modified |= self._status.deleted

    def _scan_folder(self, prefix: bytes, rules: IgnoreRules) -> list[bytes]:
        """Look at one folder's children, and return the tracked folders among them."""
        tracked = self._index.folders[prefix]
        try:
            present = _children(self._root, prefix)
        except PermissionError:
            raise NeedsGit(f"no permission to list {readable(prefix) or '.'}") from None
        if self._loose_names:
            present = self._as_tracked(present, tracked)
        for name, entry in tracked.files.items():
            if self._is_modified(prefix + name, entry, present.get(name)):
                self._status.modified.add(prefix + name)
                if _is_gone(present.get(name)):
                    self._status.deleted.add(prefix + name)
                elif entry.flags & INTENT_TO_ADD:
                    self._status.added.add(prefix + name)
        folders = set()
        for name in tracked.folders:
            if name in present and present[name].is_dir(follow_symlinks=False):
                folders.add(name)
            else:
                gone = self._index.under(prefix + name + b"/")
                self._status.deleted.update(
                    p for p, entry in gone if not entry.flags & _NOT_COMPARED
                )
        for name in present.keys() - tracked.files.keys() - folders:
            path, child = prefix + name, present[name]
            if child.is_dir(follow_symlinks=False):
                if holds_untracked(path + b"/", rules):
                    self._status.untracked.add(path + b"/")
            elif _is_trackable(child) and not rules.ignores(path, False):
                self._status.untracked.add(path)
        return [prefix + name + b"/" for name in folders]

    def _is_modified(self, path: bytes, entry: Entry, child: os.DirEntry[bytes] | None) -> bool:
        if child is None:
            return not entry.flags & _NOT_COMPARED
        if entry.flags & self._skipped:
            return False
        if entry.flags & INTENT_TO_ADD:
            return True
        if entry.mode == GITLINK:
            if entry.flags & SKIP_WORKTREE:  # It is there, though marked as left out.
                self._status.submodules[path] = entry.oid.hex()
            return not child.is_dir(follow_symlinks=False)
        try:
            return self._comparison.differs(path, entry, child.stat(follow_symlinks=False))
        except FileNotFoundError:
            return True

    def _as_tracked(
        self, present: dict[bytes, os.DirEntry[bytes]], tracked: Folder
    ) -> dict[bytes, os.DirEntry[bytes]]:
        """Respell names as the index has them, where the file system sees no difference."""

        def fold(name: bytes) -> str:
            text = unicodedata.normalize("NFC", os.fsdecode(name))
            return text.lower() if self._ignore_case else text

        absent = {fold(name): name for name in {*tracked.files, *tracked.folders} - present.keys()}
        if not absent:
            return present
        return {absent.get(fold(name), name): child for name, child in present.items()}


def holds_untracked(top: bytes, outer: IgnoreRules) -> bool:
    """Git shows an untracked folder only if it holds a repository or a file not ignored."""
    pending = [(top, outer)]
    while pending:
        prefix, rules = pending.pop()
        rules = rules.inside(prefix)
        if rules.everything:
            continue
        if or_none(layout_at, join(rules.root, prefix)):
            return True
        try:
            children = _children(rules.root, prefix)
        except PermissionError:
            continue
        for name, child in children.items():
            if child.is_dir(follow_symlinks=False):
                pending.append((prefix + name + b"/", rules))
            elif _is_trackable(child) and not rules.ignores(prefix + name, False):
                return True
    return False


def _children(root: bytes, prefix: bytes) -> dict[bytes, os.DirEntry[bytes]]:
    try:
        with os.scandir(join(root, prefix)) as children:
            return {child.name: child for child in children if child.name != b".git"}
    except (FileNotFoundError, NotADirectoryError):
        return {}


def _is_gone(child: os.DirEntry[bytes] | None) -> bool:
    """A repository in a file's place is a change of type, and any other folder a deletion."""
    return child is None or (
        child.is_dir(follow_symlinks=False) and not or_none(layout_at, child.path)
    )


def _is_trackable(child: os.DirEntry[bytes]) -> bool:
    return child.is_file(follow_symlinks=False) or child.is_symlink()
