"""Which of a workspace's files git has not got as they are."""

import os
from contextlib import suppress

from ambient_awareness.actors.sources.git.refs import FileRefs
from ambient_awareness.actors.sources.git.single_files import blobs_at, ids_on_disk, is_uncommitted
from ambient_awareness.actors.sources.worktree.config import config_or_fallback
from ambient_awareness.actors.sources.worktree.layout import layout_at
from ambient_awareness.coding.tools.paths import name_in
from ambient_awareness.events.git import PATH_LISTS, Checkout
from ambient_awareness.state.workspace.workspaces import Workspace


def checkout_of(workspace: Workspace | None) -> Checkout | None:
    return workspace.git.checkout if workspace and workspace.git else None


class Uncommitted:
    """Names start at the workspace."""

    def __init__(self, workspace: Workspace | None) -> None:
        checkout = checkout_of(workspace)
        lists = {name: getattr(checkout or Checkout(), name) for name in PATH_LISTS}
        self._has_git = checkout is not None
        self._prefix = checkout.prefix if checkout else ""
        self._listed = {name: frozenset(paths.listed) for name, paths in lists.items()}
        self._in_any: frozenset[str] = frozenset().union(*self._listed.values())
        self._is_whole = bool(checkout) and all(len(e.listed) == e.count for e in lists.values())

    def is_(self, kind: str, name: str) -> bool:
        """`kind` is one of `PATH_LISTS`."""
        return self._prefix + name in self._listed[kind] or (
            kind == "untracked" and self._is_below(kind, name, "/")
        )

    def kinds(self, name: str) -> set[str]:
        """A conflicted file counts as staged and modified, and outside git each is untracked."""
        if self.is_("conflicted", name):
            return {"staged", "modified"}
        found = {kind for kind in PATH_LISTS if self.is_(kind, name)}
        found |= {"in new folder"} if self._is_below("untracked", name, "/") else set()
        return found if self._has_git else {"untracked"}

    def _is_below(self, kind: str, name: str, ending: str) -> bool:
        name, listed = self._prefix + name, self._listed[kind]
        return any(name[:at] + ending in listed for at, char in enumerate(name) if char == "/")

    def is_dirty(self, name: str) -> bool:
        """Whether it was edited since git last wrote it."""
        return self.is_("modified", name) or self.is_("untracked", name)

    def is_clean(self, name: str) -> bool:
        """Surely: never outside a repository, or where the lists are cut short."""
        if not self._is_whole or self._prefix + name in self._in_any:
            return False
        is_in_changed_submodule = self._is_below("modified", name, "")
        return not (is_in_changed_submodule or self._is_below("untracked", name, "/"))


def kinds_on_disk(top: str, path: str) -> set[str]:
    """Like `Uncommitted.kinds`, for one file of a checkout that nothing here watches."""
    with suppress(Exception):  # dulwich raises all sorts for a damaged repository
        layout, name = layout_at(os.fsencode(top)), os.fsencode(name_in(top, path))
        if layout and (head := FileRefs(layout).sha(b"HEAD")):
            blob = blobs_at(layout, head, frozenset([name]))[name]
            ids = ids_on_disk(os.fsencode(path), config_or_fallback(layout).algorithm)
            if blob not in ids and is_uncommitted(layout, name, blob):
                return {"modified" if blob else "untracked"}
    return set()
