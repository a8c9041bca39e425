"""What each notification means: a hint, watches to renew, or nothing."""

import os
import re
from collections.abc import Iterable
from os.path import join

from ambient_awareness.actors.sources.watching import inotify
from ambient_awareness.actors.sources.watching.batch import Batch
from ambient_awareness.actors.sources.watching.throttle import Throttle
from ambient_awareness.actors.sources.watching.watches import GIT_FOLDERS, Watch, Watches
from ambient_awareness.actors.storage.parts import parts_pattern

# These decide whether it is a repository, or what it ignores.
_SHAPING = frozenset({b"config", b"config.worktree", b"commondir", b"objects"})
# Not `sharedindex.*`, which git touches whenever it reads it.
_TELLING = frozenset(
    {
        *(b"HEAD", b"index", b"packed-refs", b"shallow", b"BISECT_LOG", b"BISECT_START"),
        *(b"MERGE_HEAD", b"CHERRY_PICK_HEAD", b"REVERT_HEAD", b"MERGE_MSG", *GIT_FOLDERS),
        *(b"logs", b"worktrees"),
    }
)
_TELLING_BESIDE = frozenset({b"stash", b"HEAD", b"gitdir", b"tables.list"})
_EXCLUDE = os.fsencode(os.path.normpath("/info/exclude"))
_ARRIVED = inotify.CREATE | inotify.MOVED_TO


class Sorter:
    def __init__(self, watches: Watches, own: Iterable[bytes], throttle: Throttle) -> None:
        self._watches, self._throttle = watches, throttle
        self._own = re.compile(os.fsencode("|".join(map(parts_pattern, own))))

    def sort(self, notice: inotify.Notice, batch: Batch) -> bool:
        """Whether it mattered."""
        number, mask, name = notice
        watch = self._watches.by_number.get(number)
        if mask & (inotify.OVERFLOW | inotify.UNMOUNT):
            batch.start_over()
            return True
        if watch is None:
            return False
        if mask & inotify.REMOVED:
            self._watches.forget(number)
            if watch.kind == "above":
                batch.start_over()
            return watch.kind == "above"
        path = join(watch.path, name)
        if not name or self._own.fullmatch(path):
            return False
        if watch.kind == "above":
            if path == watch.owner:
                batch.start_over()
            return path == watch.owner
        if watch.kind == "tree":
            return self._in_tree(watch, mask, name, batch)
        if watch.kind == "beside":
            return self._beside(path, mask, name, batch)
        return self._in_git(watch, mask, name, batch)

    def _beside(self, path: bytes, mask: int, name: bytes, batch: Batch) -> bool:
        if not (mask & inotify.IS_FOLDER or name in _TELLING_BESIDE):
            return False
        batch.touch(path)
        if mask & inotify.IS_FOLDER and mask & _ARRIVED:
            self._watches.follow_beside()
        return True

    def _in_tree(self, watch: Watch, mask: int, name: bytes, batch: Batch) -> bool:
        path = join(watch.path, name)
        if name == b".git":
            self._reshape(watch.path, batch)
            return True
        is_named, is_folder = bool(mask & inotify.NAMES), bool(mask & inotify.IS_FOLDER)
        may_wait = mask & inotify.CREATE if is_folder else not name.startswith(b".git")
        if may_wait and self._throttle.holds(path, is_named=is_named, is_folder=is_folder):
            return False
        batch.touch(path)
        if name == b".gitignore":
            batch.renew(watch.path)
        elif is_folder:
            batch.renew(path)
            if is_named and join(self._watches.workspace, b"").startswith(join(path, b"")):
                batch.start_over()
        return True

    def _in_git(self, watch: Watch, mask: int, name: bytes, batch: Batch) -> bool:
        path, at_top = join(watch.path, name), watch.kind != "in git"
        if at_top and name == b"index.lock":
            if mask & inotify.CREATE:
                batch.locks.add(path)
            elif mask & inotify.NAMES:
                batch.locks.discard(path)
            return True
        if name.endswith(b".lock") or (at_top and name not in _TELLING and name not in _SHAPING):
            return False
        shaping = name in _SHAPING if at_top else path.endswith(_EXCLUDE)
        if shaping or watch.kind == "unfinished":
            self._reshape(watch.owner, batch)
            return True
        if at_top and name in (b"logs", b"worktrees"):
            return self._beside(path, mask, name, batch)
        batch.touch(path)
        if mask & inotify.IS_FOLDER and mask & _ARRIVED and (name in GIT_FOLDERS or not at_top):
            self._watches.follow_git_folder(path, watch.owner)
            if name == b"info":  # Its `exclude` may have been written already.
                self._reshape(watch.owner, batch)
        return True

    def _reshape(self, folder: bytes, batch: Batch) -> None:
        """`folder` may have become a repository, ceased to be one, or changed what it ignores."""
        if join(self._watches.workspace, b"").startswith(join(folder, b"")):
            batch.start_over()
        else:
            batch.touch(folder)
            batch.renew(folder)
