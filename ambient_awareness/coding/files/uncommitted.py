"""Which of a workspace's files git has not got as they are."""

from ambient_awareness.events.git import PATH_LISTS, Checkout
from ambient_awareness.state.workspace.workspaces import Workspace


def checkout_of(workspace: Workspace | None) -> Checkout | None:
    return workspace.git.checkout if workspace and workspace.git else None


class Uncommitted:
    """Names start at the workspace."""

    def __init__(self, workspace: Workspace | None) -> None:
        checkout = checkout_of(workspace)
        lists = {name: getattr(checkout or Checkout(), name) for name in PATH_LISTS}
        self._prefix = checkout.prefix if checkout else ""
        self._listed = {name: frozenset(paths.listed) for name, paths in lists.items()}
        self._in_any: frozenset[str] = frozenset().union(*self._listed.values())
        self._is_whole = bool(checkout) and all(len(e.listed) == e.count for e in lists.values())

    def is_(self, kind: str, name: str) -> bool:
        """`kind` is one of `PATH_LISTS`."""
        return self._prefix + name in self._listed[kind] or (
            kind == "untracked" and self.is_in_untracked_folder(name)
        )

    def is_in_untracked_folder(self, name: str) -> bool:
        name, listed = self._prefix + name, self._listed["untracked"]
        return any(name[: at + 1] in listed for at, char in enumerate(name) if char == "/")

    def is_dirty(self, name: str) -> bool:
        """Whether it was edited since git last wrote it."""
        return self.is_("modified", name) or self.is_("untracked", name)

    def is_clean(self, name: str) -> bool:
        """Surely: never outside a repository, or where the lists are cut short."""
        if not self._is_whole or self._prefix + name in self._in_any:
            return False
        return not self.is_in_untracked_folder(name)
