"""Which folders are watched: a working tree less what git ignores, and its git folders."""

import os
import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from os.path import dirname, expanduser, join
from typing import Literal

from ambient_awareness.actors.runtime.file_systems import shared_kind
from ambient_awareness.actors.sources.watching import inotify
from ambient_awareness.actors.sources.watching.inotify import Inotify, NoNotifications
from ambient_awareness.actors.sources.watching.watchfiles import Watchfiles
from ambient_awareness.actors.sources.worktree.config import config_or_fallback
from ambient_awareness.actors.sources.worktree.ignore import IgnoreRules
from ambient_awareness.actors.sources.worktree.layout import Layout, discover, layout_at, or_none
from ambient_awareness.actors.sources.worktree.lookup import index_lookup
from ambient_awareness.actors.sources.worktree.paths import git_spelling, signature

MAX_WATCHES = 20_000
MAX_NAMES = 500_000
GIT_FOLDERS = (b"refs", b"info", b"reftable", b"rebase-apply", b"rebase-merge", b"sequencer")

Notifier = Inotify | Watchfiles  # The second has the methods of the first, and uses its masks.


@dataclass(frozen=True, slots=True)
class Watch:
    # "above" holds the root; "git" is a git folder, "unfinished" one that is not a repository
    # yet, and "in git" lies under one of its `GIT_FOLDERS`. One that is "beside" holds the log of
    # the stashes or another worktree's HEAD, among much that does not matter.
    kind: Literal["tree", "above", "git", "unfinished", "in git", "beside"]
    path: bytes
    owner: bytes  # the folder of the tree that it is there for


class Watches:
    """Raises `NoNotifications` when the tree is past the caps."""

    def __init__(
        self, notifier: Notifier, workspace: bytes, own: frozenset[bytes], stop: threading.Event
    ) -> None:
        self.workspace = self.root = workspace
        self.by_number: dict[int, Watch] = {}
        self.gap: str | None = None  # why some changes will go unheard
        self._notifier, self._own, self._stop = notifier, own, stop
        self._most = min(MAX_WATCHES, inotify.user_limit() // 2)
        self._names_left = self._device = 0
        self._stale: dict[int, Watch] = {}
        self._rules: dict[bytes, IgnoreRules] = {}  # for each watched folder's children
        self._layout: Layout | None = None
        self._ignored: set[bytes] = set()  # those met, and not known to hold a tracked file
        self._forced: set[bytes] = set()
        self._unwatched: list[bytes] = []  # git's settings and rules that are kept elsewhere
        self._seen: object = None

    def renew_all(self) -> None:
        self._stale, self.by_number, self._rules = self._stale | self.by_number, {}, {}
        self._names_left, self.gap = MAX_NAMES, self._notifier.gap
        layout = or_none(discover, self.workspace)
        self.root = layout.root if layout else self.workspace
        self._layout, self._ignored, self._forced = layout, set(), set()
        self._note_unwatched()
        self._watch_above()
        with suppress(OSError):
            self._device = os.stat(self.root).st_dev
            if kind := shared_kind(self.root):
                self.gap = f"{kind} does not tell of other machines' changes"
        self._walk(self.root)
        if self.workspace not in self._rules:  # It is an ignored folder, and wanted all the same.
            self._walk(self.workspace)
        self._drop_stale()
        self.follow_index()

    def follow_index(self) -> None:
        """Watch the ignored folders that hold tracked files, a level at a time."""
        index = index_lookup(self._layout) if self._layout and self._ignored else None
        root = join(self.root, b"")
        while index and (
            forced := {
                f for f in self._ignored if index.has_folder(git_spelling(f[len(root) :]) + b"/")
            }
        ):
            self._forced |= forced
            self.renew(forced)
            self._ignored -= forced

    def has_missed_a_change(self) -> bool:
        """Whether the workspace was replaced, or settings or rules that are not watched changed."""
        return self._look_around() != self._seen

    def _note_unwatched(self) -> None:
        config = config_or_fallback(self._layout)
        watched = join(self.root, b".git/config"), join(self.root, b".git/config.worktree")
        self._unwatched = [
            *(each for each in config.files if each not in watched),
            expanduser(b"~/.gitconfig"),  # Even while it cannot be parsed.
            config.user_file(b"core.attributesfile", b"attributes", self.root),
            config.user_file(b"core.excludesfile", b"ignore", self.root),
        ]
        self._seen = self._look_around()

    def _look_around(self) -> object:
        try:
            return os.stat(self.workspace).st_ino, [signature(each) for each in self._unwatched]
        except OSError:
            return None

    def renew(self, folders: set[bytes]) -> None:
        """Watch what is now in and under these folders, and no longer what has left."""
        self._names_left = MAX_NAMES
        if known := folders & self._rules.keys():
            self._set_aside(known)
        for folder in sorted(folders):
            if folder not in self._rules and self._is_wanted(folder):
                self._walk(folder)
        if self.workspace not in self._rules:
            self._walk(self.workspace)
        self._drop_stale()

    def clear(self) -> None:
        self._stale, self.by_number, self._rules = self._stale | self.by_number, {}, {}
        self._drop_stale()

    def forget(self, number: int) -> None:
        """The kernel has removed this watch, with its folder."""
        if (watch := self.by_number.pop(number, None)) and watch.kind == "tree":
            self._rules.pop(watch.path, None)

    def follow_git_folder(self, folder: bytes, owner: bytes) -> None:
        self._names_left = MAX_NAMES
        self._walk_git(folder, owner)

    def follow_beside(self) -> None:
        """Watch for the stashes and the other worktrees of the workspace's own repository."""
        if self._layout is None:
            return
        common, own = map(os.path.realpath, (self._layout.common_dir, self._layout.git_dir))
        for name in (b"logs", b"logs/refs", b"worktrees"):
            self._add(Watch("beside", join(common, name), self.root))
        with suppress(OSError):
            for name in os.listdir(join(common, b"worktrees")):
                if (folder := join(common, b"worktrees", name)) != own:
                    self._add(Watch("beside", folder, self.root))
                    self._add(Watch("beside", join(folder, b"reftable"), self.root))

    def _walk_git(self, top: bytes, owner: bytes) -> None:
        pending = [top]
        while pending:
            if self._add(Watch("in git", folder := pending.pop(), owner)):
                pending += (join(folder, name) for name in self._list(folder)[0])

    def _set_aside(self, folders: set[bytes]) -> None:
        below = tuple(join(folder, b"") for folder in folders)
        for number, watch in list(self.by_number.items()):
            if watch.kind != "above" and (watch.owner in folders or watch.owner.startswith(below)):
                self._stale[number] = self.by_number.pop(number)
                self._rules.pop(watch.owner, None)

    def _drop_stale(self) -> None:
        for number in self._stale.keys() - self.by_number.keys():
            self._notifier.remove(number)
        self._stale = {}

    def _watch_above(self) -> None:
        """A deleted folder says nothing itself while it is some process's working directory."""
        missing = [self.root]
        while (folder := dirname(child := missing[-1])) != child:
            if self._add(Watch("above", folder, child), inotify.NAMES):
                break
            missing.append(folder)
        for child in reversed(missing[:-1]):  # Some may have been made in the meantime.
            self._add(Watch("above", dirname(child), child), inotify.NAMES)

    def _is_wanted(self, folder: bytes) -> bool:
        if folder == self.root:
            return True
        rules = self._rules.get(dirname(folder))
        if rules is None or folder in self._own:
            return False
        if folder in self._forced or not rules.ignores(_within(rules, folder), True):
            return True
        if len(self._ignored) < MAX_WATCHES:
            self._ignored.add(folder)
        return False

    def _walk(self, top: bytes) -> None:
        pending = [(top, self._rules.get(dirname(top)) if self._is_wanted(top) else None)]
        while pending and not self._stop.is_set():
            folder, outer = pending.pop()
            # Watched before it is listed, so that nothing falls between the two.
            number = self._add(Watch("tree", folder, folder)) if self._is_here(folder) else None
            if number is None:
                continue
            children, special = self._list(folder)
            layout = self._watch_git(folder) if b".git" in special else None
            if layout or outer is None or folder == self.root:
                rules = IgnoreRules.outermost(folder, layout).inside(b"")
            elif b".gitignore" in special or folder in self._forced:
                rules = outer.inside(_within(outer, folder) + b"/")
            else:
                rules = outer
            self._rules[folder] = rules
            paths = (join(folder, name) for name in children if name != b".git")
            pending += ((path, rules) for path in paths if self._is_wanted(path))

    def _is_here(self, folder: bytes) -> bool:
        try:
            here = os.lstat(folder).st_dev == self._device
        except OSError:
            return False
        if not here:
            self.gap = "another file system is mounted inside"
        return here

    def _watch_git(self, owner: bytes) -> Layout | None:
        self._add(Watch("unfinished", join(owner, b".git"), owner))
        layout = or_none(layout_at, owner)
        for folder in map(os.path.realpath, {layout.git_dir, layout.common_dir} if layout else ()):
            self._add(Watch("git", folder, owner))
            for name in GIT_FOLDERS:
                self._walk_git(join(folder, name), owner)
        if layout and owner == self.root:
            self.follow_beside()
        return layout

    def _add(self, watch: Watch, mask: int = inotify.CHANGES) -> int | None:
        if len(self.by_number) >= self._most:
            raise NoNotifications(f"more than {self._most:,} folders to watch")
        if (number := self._notifier.add(watch.path, mask)) is not None:
            self.by_number[number] = watch
        return number

    def _list(self, folder: bytes) -> tuple[Iterable[bytes], set[bytes]]:
        """A folder's subfolders, and which it has of `.git` and `.gitignore`."""
        folders, special = [], set()
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in islice(entries, max(self._names_left, 0) + 1):
                self._names_left -= 1
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.name)
                if entry.name in (b".git", b".gitignore"):
                    special.add(entry.name)
        if self._names_left < 0:
            raise NoNotifications(f"more than {MAX_NAMES:,} names to go through")
        return folders, special


def _within(rules: IgnoreRules, path: bytes) -> bytes:
    return git_spelling(path[len(join(rules.root, b"")) :])
