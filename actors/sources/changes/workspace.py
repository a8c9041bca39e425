"""A workspace's commits and bursts of edits, from what the git and files sources have found."""

import os
from collections.abc import Callable, Iterator

from ambient_awareness.actors.sources.base import Context, Reason
from ambient_awareness.actors.sources.changes.allowance import Allowance
from ambient_awareness.actors.sources.changes.commits import head_moves
from ambient_awareness.actors.sources.changes.diffs import diff, in_commit, listed
from ambient_awareness.actors.sources.changes.named_files import LARGEST
from ambient_awareness.actors.sources.git.objects import Objects
from ambient_awareness.actors.sources.worktree.config import config_or_fallback
from ambient_awareness.actors.sources.worktree.layout import discover, or_none
from ambient_awareness.actors.sources.worktree.safe_open import open_regular
from ambient_awareness.events import Change
from ambient_awareness.events.git import PATH_LISTS, Checkout
from ambient_awareness.events.masking import safe_text
from ambient_awareness.state.durations import HOUR
from ambient_awareness.state.workspace.litter import is_litter, is_output
from ambient_awareness.state.workspace.workspaces import Workspace

_STILL_FOR, _LONGEST_WAIT = 1.0, 5.0
_BETWEEN_BURSTS, _MOST_BURSTS = 10, 5
_GIT_KNOWS_WITHIN = 60


class WorkspaceChanges:
    def __init__(self, path: str, is_left_out: Callable[[str], bool]) -> None:
        self._path, self._key, self._is_left_out = path, safe_text(path), is_left_out
        self._seen, self._allowance = Workspace(), Allowance(every=300)
        self._head: str | None = None
        self._since: float | None = None  # What an earlier run reported ends here.
        self._waiting: dict[str, float] = {}  # Each file with the time of its edit.
        self._told: dict[str, float] = {}
        self._uncommitted: set[str] = set()  # Those told since HEAD last moved.
        self._stirred: tuple[float, float] | None = None  # First and last, by the loop's clock.

    def changes(self, context: Context) -> Iterator[Change]:
        workspace, now = context.state().workspaces.get(self._key, self._seen), context.now()
        label = workspace.label and f"{workspace.label}: "
        checkout = workspace.git.checkout if workspace.git else None
        if self._since is None:
            told = (e for e in context.state().changes if e.what.startswith(f"{label}edited "))
            self._since = max((each.at or 0 for each in told), default=0)
        if checkout and checkout.commits and checkout.head != self._head:
            old, self._head, self._uncommitted = self._head, checkout.head, set()
            if layout := or_none(discover, os.fsencode(self._path)):
                yield from head_moves(layout, label, old, checkout.commits[0], context)
        if workspace is not self._seen:
            self._gather(workspace, max(self._since, now - HOUR))
            self._seen, self._stirred = workspace, (self._stirred[0] if self._stirred else now, now)
        first, last = self._stirred or (now, now)
        is_over = now - last >= _STILL_FOR or now - first >= _LONGEST_WAIT
        if is_over or context.reason > (Reason.PERIODIC if self._stirred else Reason.WOKEN):
            self._stirred = None
            for burst in self._bursts(checkout, now):
                names = sorted(burst, key=burst.__getitem__, reverse=True)
                what, at = f"{label}edited {listed(names)}", burst[names[0]]
                yield Change(what=what, at=at, evidence=self._evidence(names, checkout))

    def _gather(self, workspace: Workspace, since: float) -> None:
        """`recent` has what was written before anything watched."""
        times = {each.path: each.time for each in workspace.files.recent} if workspace.files else {}
        for name, _ in workspace.history.changes_since(self._seen.history):
            if changes := workspace.history.get(name):
                times[name] = max(changes[-1].time, times.get(name, 0))
        for name, at in times.items():
            is_new = at > max(since, self._told.get(name, 0), self._waiting.get(name, 0))
            if is_new and not (is_output(name) or is_litter(name)):
                self._waiting[name] = at

    def _bursts(self, checkout: Checkout | None, now: float) -> list[dict[str, float]]:
        bursts: list[dict[str, float]] = []
        is_dirty, last = _dirty_in(checkout), 0.0
        for name, at in sorted(self._waiting.items(), key=lambda each: each[1]):
            if self._is_left_out(os.path.join(self._path, name)):
                pass
            elif not (is_dirty(name) or name in self._uncommitted):  # A commit brought or took it.
                if now - at < _GIT_KNOWS_WITHIN:
                    continue
            elif not self._allowance.has(self._kind(name), now):
                continue
            else:
                if at - last > _BETWEEN_BURSTS:
                    bursts.append({})
                bursts[-1][name] = last = at
            self._told[name] = self._waiting.pop(name)
        self._told = {name: at for name, at in self._told.items() if now - at < HOUR}
        names = [name for burst in bursts for name in burst]
        # Git may call a file clean before its change is seen, so a name stays until that is told.
        untold = self._uncommitted.difference(names)
        self._uncommitted = {*untold, *filter(is_dirty, names)} if checkout else set()
        self._allowance.use(*map(self._kind, names))
        return bursts[-_MOST_BURSTS:]

    def _kind(self, name: str) -> str:
        """Files that come and go, such as uploads, share the allowance of their top folder."""
        changes = self._seen.history.get(name)
        is_new = changes and any(each.before is None for each in changes[-2:])
        return name[: name.find("/") + 1] if is_new else name

    def _evidence(self, names: list[str], checkout: Checkout | None) -> str:
        layout = or_none(discover, os.fsencode(self._path))
        if not (layout and checkout and checkout.head):
            return f"Edited: {listed(names, 20)}"

        def on_disk(path: str) -> bytes:
            whole = os.path.join(layout.root, os.fsencode(path))
            with open_regular(whole, follow=False) as file:
                return file.read(LARGEST + 1)

        with Objects(layout, config_or_fallback(layout)) as objects:
            paths = [checkout.prefix + name for name in names]
            rows = diff(layout.root, paths, in_commit(objects, checkout.head.encode()), on_disk)
        return "\n".join([f"Not committed, against {checkout.head[:7]}:", *rows])


def _dirty_in(checkout: Checkout | None) -> Callable[[str], bool]:
    if checkout is None:
        return lambda name: True
    paths = {path for each in PATH_LISTS for path in getattr(checkout, each).listed}
    folders = tuple(path for path in paths if path.endswith("/"))
    return lambda name: (path := checkout.prefix + name) in paths or path.startswith(folders)
