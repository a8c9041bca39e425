"""What is known of each workspace, and the news in how it changed."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ambient_awareness.events import Configured
from ambient_awareness.events.frozen import FrozenDict, evolve
from ambient_awareness.events.workspace import Checkout, FilesStatus, GitStatus
from ambient_awareness.state.feed import LOW
from ambient_awareness.state.handlers import folds, keep
from ambient_awareness.state.news import tell

if TYPE_CHECKING:
    from ambient_awareness.state.model import State

_FILES_NAMED = 2


@dataclass(frozen=True, kw_only=True)
class Workspace:
    """`label` is empty for an only workspace; its sources are `git[label]` and `files[label]`.

    `git` and `files` are the latest reports, and `None` until there is one.
    """

    label: str = ""
    git: GitStatus | None = None
    files: FilesStatus | None = None

    def qualified(self, name: str) -> str:
        return f"{name}[{self.label}]" if self.label else name


@folds(Configured)
def _configured(state: State, event: Configured, at: float) -> State:
    workspaces = {
        path: evolve(state.workspaces.get(path, Workspace()), label=label)
        for path, label in event.workspaces.items()
    }
    return evolve(state, workspaces=FrozenDict(workspaces))


@folds(GitStatus)
def _git(state: State, event: GitStatus, at: float) -> State:
    workspace = _workspace(state, event.workspace)
    state = _store(state, event.workspace, evolve(workspace, git=event))
    old, new = workspace.git and workspace.git.checkout, event.checkout
    if not old or not new:
        return state
    where = f" in {workspace.label}" if workspace.label else ""
    if new.branch != old.branch:
        return tell(state, "git", _switch(new) + where, at, subject=f"branch {event.workspace}")
    # A rebase or a bisect moves a detached head at every step.
    if new.head == old.head or not new.commits or (new.operation and not new.branch):
        return state
    latest = new.commits[0]
    if added := _commits_added(old, new):
        return tell(
            state,
            "git",
            f"new commit{where}: {latest.subject}",
            at,
            subject=f"commits {event.workspace}",
            plural=f"new commits{where}, the latest: {latest.subject}",
            times=added,
        )
    text = f"{new.branch or 'HEAD'}{where} moved to {latest.sha[:7]}: {latest.subject}"
    return tell(state, "git", text, at, subject=f"head {event.workspace}")


@folds(FilesStatus)
def _files(state: State, event: FilesStatus, at: float) -> State:
    workspace = _workspace(state, event.workspace)
    state = _store(state, event.workspace, evolve(workspace, files=event))
    if not event.changed.count:
        return state
    where = f" in {workspace.label}" if workspace.label else ""
    names = ", ".join(event.changed.listed[:_FILES_NAMED])
    return tell(
        state,
        "files",
        f"file changed{where}: {names}",
        at,
        subject=event.workspace,
        importance=LOW,
        plural=f"file changes{where}, the latest: {names}",
        times=event.changed.count,
    )


def _workspace(state: State, path: str) -> Workspace:
    """A scenario or a host may report on a workspace that was never configured."""
    if path in state.workspaces:
        return state.workspaces[path]
    return Workspace(label=path.rstrip("/").rpartition("/")[2] if state.workspaces else "")


def _store(state: State, path: str, workspace: Workspace) -> State:
    if path in state.workspaces:  # It keeps its place, so that the lines keep their order.
        return evolve(state, workspaces=state.workspaces.replace(path, workspace))
    return keep(state, "workspaces", path, workspace)


def _switch(checkout: Checkout) -> str:
    if checkout.branch:
        return f"switched to branch {checkout.branch}"
    if checkout.operation:
        return f"{checkout.operation} begun"
    return f"HEAD detached at {(checkout.head or '')[:7]}"


def _commits_added(old: Checkout, new: Checkout) -> int:
    """0 unless the new head is seen to build on the old one: a reset or an amend adds none."""
    shas = {commit.sha for commit in new.commits}
    if old.head is not None and old.head not in shas:
        return 0
    return len(shas - {old.head, *(commit.sha for commit in old.commits)})
