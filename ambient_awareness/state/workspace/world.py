"""The workspaces as resources and edges, and the questions that an agent asks of them."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from datetime import datetime
from typing import Literal, NamedTuple

import orjson

from ambient_awareness.events.fields import parse_time
from ambient_awareness.events.git import Checkout, Commit
from ambient_awareness.events.values import Value
from ambient_awareness.state.workspace.file_history import entries_in
from ambient_awareness.state.workspace.git import MAX_COMMITS
from ambient_awareness.state.workspace.workspaces import Workspace, as_prefix


class Resource(NamedTuple):
    """`id` is `KIND:WORKSPACE:NAME`. `name` is a path in it, a commit's id or a branch."""

    id: str
    kind: Literal["folder", "file", "branch", "commit"]
    workspace: str
    name: str
    time: float | None = None


class Edge(NamedTuple):
    """A folder `contains` its children and a branch its commits; a commit `touched` files."""

    source: str
    relation: Literal["contains", "touched"]
    target: str


class ChangedFile(NamedTuple):
    workspace: str
    path: str
    time: float
    removed: bool


class Answer(Value):
    """Newest first. It is not `complete` when a cap or a failing source may hide more."""

    files: tuple[ChangedFile, ...] = ()
    commits: tuple[Commit, ...] = ()
    complete: bool = True


class World:
    """Derived from the latest passes on each use, so nothing accumulates in it."""

    def __init__(self, workspaces: Mapping[str, Workspace], failing: Collection[str] = ()) -> None:
        self._workspaces, self._failing = workspaces, failing

    @property
    def resources(self) -> tuple[Resource, ...]:
        return tuple(sorted(each for each in self._graph() if isinstance(each, Resource)))

    @property
    def edges(self) -> tuple[Edge, ...]:
        return tuple(sorted(each for each in self._graph() if isinstance(each, Edge)))

    def to_json(self) -> bytes:
        """The same bytes for the same tree."""
        resources = [each._asdict() for each in self.resources]
        return orjson.dumps({"resources": resources, "edges": [list(each) for each in self.edges]})

    def _graph(self) -> Iterator[Resource | Edge]:
        for top, workspace in self._workspaces.items():
            files, checkout = workspace.files, _checkout(workspace)
            entries = entries_in(workspace)
            yield Resource(f"folder:{top}:", "folder", top, "")
            for name in (*(files.folders if files else ()), *entries):
                kind: Literal["file", "folder"] = "file" if name in entries else "folder"
                time = entries[name][0] if name in entries else None
                yield Resource(f"{kind}:{top}:{name}", kind, top, name, time)
                parent, slash, _ = name.rstrip("/").rpartition("/")
                yield Edge(f"folder:{top}:{parent}{slash}", "contains", f"{kind}:{top}:{name}")
            if checkout is None:
                continue
            branch = checkout.branch or "HEAD"
            yield Resource(f"branch:{top}:{branch}", "branch", top, branch)
            for commit in checkout.commits:
                identity = f"commit:{top}:{commit.sha}"
                yield Resource(identity, "commit", top, commit.sha, commit.time)
                yield Edge(f"branch:{top}:{branch}", "contains", identity)
                for path in commit.paths:
                    name = path.removeprefix(checkout.prefix)
                    if path.startswith(checkout.prefix) and name in entries:
                        yield Edge(identity, "touched", f"file:{top}:{name}")

    def changed_since(self, time: datetime | str | float) -> Answer:
        """The files written or removed, and the commits made, after a time."""
        if isinstance(time, datetime | str):
            time = (time if isinstance(time, datetime) else parse_time(time)).timestamp()
        changed: list[ChangedFile] = []
        commits: list[Commit] = []
        complete = True
        for top, workspace in self._workspaces.items():
            files, checkout = workspace.files, _checkout(workspace)
            entries = entries_in(workspace)
            times = {name: entry[0] for name, entry in entries.items()}
            for name, changes in workspace.history.items():
                times[name] = max(changes[-1].time, times.get(name, 0))
            is_whole = bool(files and not files.truncated)
            changed += (
                ChangedFile(top, name, when, is_whole and name not in entries)
                for name, when in times.items()
                if when > time
            )
            later = (
                [each for each in checkout.commits if each.time >= time // 1] if checkout else []
            )
            commits += later
            complete &= workspace.qualified("files") not in self._failing
            complete &= is_whole and workspace.forgotten_until <= time and len(later) < MAX_COMMITS
        changed.sort(key=lambda each: (-each.time, each.path))
        return Answer(tuple(changed), _newest_first(commits), complete)

    def commits_touching(self, path: str) -> Answer:
        """Which of the last 50 commits changed a file or folder: absolute, or in a workspace."""
        path = str(path).replace("\\", "/").removeprefix("./").rstrip("/")
        commits: list[Commit] = []
        complete = True
        for top, workspace in self._workspaces.items():
            checkout, inside = _checkout(workspace), as_prefix(top)
            name = "" if path in ("", ".") else f"{path}/".removeprefix(inside)
            if name.startswith("/"):
                continue
            complete &= (
                workspace.git is not None and workspace.qualified("git") not in self._failing
            )
            if checkout:
                start = checkout.prefix + name
                commits += (
                    commit
                    for commit in checkout.commits
                    if any(f"{each}/".startswith(start) for each in commit.paths)
                )
                complete &= len(checkout.commits) < MAX_COMMITS
                complete &= all(each.touched == len(each.paths) for each in checkout.commits)
        return Answer(commits=_newest_first(commits), complete=complete)


def _checkout(workspace: Workspace) -> Checkout | None:
    return workspace.git.checkout if workspace.git else None


def _newest_first(commits: list[Commit]) -> tuple[Commit, ...]:
    """Once each, as two workspaces may lie in one repository."""
    return tuple(sorted({each.sha: each for each in commits}.values(), key=lambda each: -each.time))
