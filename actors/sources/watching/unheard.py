"""What the watches would miss: rules kept elsewhere, and files tracked in ignored folders."""

import os
from os.path import expanduser, join

from ambient_awareness.actors.sources.worktree.config import GitConfig
from ambient_awareness.actors.sources.worktree.layout import Layout
from ambient_awareness.actors.sources.worktree.lookup import index_lookup
from ambient_awareness.actors.sources.worktree.paths import signature


class Unwatched:
    """The user's git config with its includes, excludes and attributes, and the workspace."""

    def __init__(self, workspace: bytes, root: bytes, config: GitConfig) -> None:
        self._workspace = workspace
        watched = join(root, b".git/config"), join(root, b".git/config.worktree")
        self._files = (
            *(each for each in config.files if each not in watched),
            expanduser(b"~/.gitconfig"),  # Even while it cannot be parsed.
            config.user_file(b"core.attributesfile", b"attributes", root),
            config.user_file(b"core.excludesfile", b"ignore", root),
        )
        self._seen = self._look()

    def changed(self) -> bool:
        return self._look() != self._seen

    def _look(self) -> object:
        try:
            return os.stat(self._workspace).st_ino, [signature(each) for each in self._files]
        except OSError:
            return None


def tracked_among(folders: set[bytes], layout: Layout, config: GitConfig) -> set[bytes]:
    """The ignored folders that hold a file added with `git add --force`."""
    if (index := index_lookup(layout, config)) is None:
        return set()
    root = join(layout.root, b"")
    return {each for each in folders if index.has_folder(each.removeprefix(root) + b"/")}
