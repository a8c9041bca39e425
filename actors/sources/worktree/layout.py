"""Finding the repository that holds a folder, as git finds it."""

import os
from collections.abc import Callable
from os.path import exists, isdir, isfile, join, lexists, realpath

from ambient_awareness.actors.sources.worktree.errors import Unreadable
from ambient_awareness.actors.sources.worktree.paths import Signature, readable, signature
from ambient_awareness.actors.sources.worktree.safe_open import read_optional
from ambient_awareness.events.values import Value


class Layout(Value):
    """Where a repository's parts are. A linked worktree has a `git_dir` of its own."""

    root: bytes
    git_dir: bytes
    common_dir: bytes

    def has(self, name: bytes) -> bool:
        return exists(join(self.git_dir, name))

    def index_version(self) -> Signature | None:
        return signature(join(self.git_dir, b"index"))

    def shallow(self) -> frozenset[bytes]:
        """The commits whose parents a shallow clone lacks."""
        return frozenset(read_optional(join(self.common_dir, b"shallow")).split())


def discover(folder: bytes) -> Layout | None:
    """The repository at or above `folder`, or `None`. The search stays on one file system."""
    folder = realpath(folder)
    require_folder(folder)
    device = os.stat(folder).st_dev
    ceilings = os.fsencode(os.environ.get("GIT_CEILING_DIRECTORIES", "")).split(os.pathsep.encode())
    while True:
        if layout := layout_at(folder):
            return layout
        if _common_dir(folder):
            raise Unreadable("a bare repository or a .git folder has no working tree")
        parent = os.path.dirname(folder)
        if parent == folder or parent in ceilings or os.stat(parent).st_dev != device:
            return None
        folder = parent


def require_folder(folder: bytes) -> None:
    if not isdir(folder):
        raise Unreadable(f"no such folder: {readable(folder)}")


def layout_at(folder: bytes) -> Layout | None:
    """The repository whose working tree starts exactly at `folder`, or `None`."""
    git_dir = join(folder, b".git")
    if isdir(git_dir):
        if not os.access(git_dir, os.X_OK):
            raise Unreadable("no permission to read .git")
        common_dir = _common_dir(git_dir)
        return Layout(folder, git_dir, common_dir) if common_dir else None
    if not isfile(git_dir):
        return None
    pointer = read_optional(git_dir).rstrip(b"\r\n")
    if not pointer.startswith(b"gitdir: "):
        raise Unreadable("the .git file names no repository")
    git_dir = realpath(join(folder, pointer.removeprefix(b"gitdir: ")))
    if common_dir := _common_dir(git_dir):
        return Layout(folder, git_dir, common_dir)
    raise Unreadable(f".git points to {readable(git_dir)}, which is not a repository")


def or_none(find: Callable[[bytes], Layout | None], folder: bytes) -> Layout | None:
    """`discover` or `layout_at`, for those to whom a broken repository is as good as none."""
    try:
        return find(folder)
    except (Unreadable, OSError):
        return None


def _common_dir(git_dir: bytes) -> bytes | None:
    if not lexists(join(git_dir, b"HEAD")):
        return None
    pointer = read_optional(join(git_dir, b"commondir")).rstrip(b"\r\n")
    common_dir = realpath(join(git_dir, pointer)) if pointer else git_dir
    complete = isdir(join(common_dir, b"objects")) and isdir(join(common_dir, b"refs"))
    return common_dir if complete else None
