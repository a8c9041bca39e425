"""The `Git:` and `Files:` lines, and the JSON of each workspace."""

from collections.abc import Iterator
from typing import Any

from ambient_awareness.events.workspace import PATH_LISTS, Checkout, FilesStatus, Paths
from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.line import Line, joined
from ambient_awareness.state import State
from ambient_awareness.state.durations import duration
from ambient_awareness.state.workspace import Workspace

_FILES_NAMED = 2
_PATH_LIMIT = 60
_NOT_READ = "not read yet"


def git_lines(state: State, user: str | None) -> Iterator[Line]:
    """Lines of the section "git", as of `state.now`."""
    for workspace in state.workspaces.values():
        label, fault = workspace_label("Git", workspace), read_fault(state, workspace, "git")
        checkout = workspace.git and workspace.git.checkout
        if not checkout:
            if fault:
                yield Line("git", label, fault)
            continue
        status = joined([fault, _position(checkout), _changes(checkout, current=not fault)])
        if checkout.commits:
            last = checkout.commits[0]
            ending = f"last commit {duration(state.now - last.time)} ago: {clean(last.subject, 60)}"
        else:
            ending = "" if checkout.head else "no commits yet"
        yield Line("git", label, joined([status, ending]), gist=f"{status} {checkout.head}")


def files_lines(state: State, user: str | None) -> Iterator[Line]:
    """Lines of the section "files", as of `state.now`."""
    for workspace in state.workspaces.values():
        label, fault = workspace_label("Files", workspace), read_fault(state, workspace, "files")
        files = workspace.files
        if not files:
            if fault:
                yield Line("files", label, fault)
            continue
        cut = f" | truncated at {files.files + files.dirs} entries" if files.truncated else ""
        if not files.recent:
            yield Line("files", label, joined([fault, f"{files.files or 'none'} seen"]), tail=cut)
            continue
        named = files.recent[: min(max(files.burst, 1), _FILES_NAMED)]
        yield Line(
            "files",
            label,
            joined([fault, f"changed {duration(state.now - named[0].time)} ago: "]),
            items=[_path(file.path) for file in named],
            more=max(0, files.burst - len(named)),
            tail=cut,
            gist=f"{fault} {named} {files.burst} {files.truncated}",
        )


def workspaces_data(state: State) -> list[dict[str, Any]]:
    return [
        {
            "path": path,
            "git": _git_data(workspace.git.checkout)
            if workspace.git
            else _error_data(state, workspace, "git"),
            "files": _files_data(workspace.files)
            if workspace.files
            else _error_data(state, workspace, "files"),
        }
        for path, workspace in state.workspaces.items()
    ]


def workspace_label(name: str, workspace: Workspace) -> str:
    return f"{name}[{clean(workspace.label, 40)}]" if workspace.label else name


def read_fault(state: State, workspace: Workspace, subject: str) -> str | None:
    """Why the subject is unknown, or known only from an earlier read."""
    source = state.sources.get(workspace.qualified(subject))
    if source is None:
        return None
    if source.error is not None:
        return f"unreadable: {clean(source.error, 120)}"
    return None if getattr(workspace, subject) else _NOT_READ


def _position(checkout: Checkout) -> str:
    detached = f"detached at {clean(checkout.head or '')[:7]}"
    parts = [
        clean(checkout.branch, 60) if checkout.branch else detached,
        f"{checkout.ahead} ahead" if checkout.ahead else None,
        f"{checkout.behind} behind" if checkout.behind else None,
        f"{checkout.operation} in progress" if checkout.operation else None,
    ]
    return joined(parts, ", ")


def _changes(checkout: Checkout, *, current: bool) -> str:
    counts = (
        f"{paths.count} {name}" for name, paths in path_lists(checkout).items() if paths.count
    )
    return ", ".join(counts) or ("clean" if current else "")


def path_lists(checkout: Checkout) -> dict[str, Paths]:
    return {name: getattr(checkout, name) for name in PATH_LISTS}


def _path(path: str) -> str:
    """A long path loses its start, as its end says more."""
    whole = clean(path, 4096)
    return whole if len(whole) <= _PATH_LIMIT else "…" + whole[1 - _PATH_LIMIT :]


def _git_data(checkout: Checkout | None) -> dict[str, Any] | None:
    if checkout is None:
        return None
    lists = path_lists(checkout)
    return {
        "branch": checkout.branch,
        "head": checkout.head,
        "ahead": checkout.ahead,
        "behind": checkout.behind,
        "operation": checkout.operation,
        **{name: list(paths.listed) for name, paths in lists.items()},
        "counts": {name: paths.count for name, paths in lists.items()},
        "commits": [
            {"sha": each.sha, "time": each.time, "author": each.author, "subject": each.subject}
            for each in checkout.commits
        ],
    }


def _files_data(files: FilesStatus) -> dict[str, Any]:
    return {
        "files": files.files,
        "dirs": files.dirs,
        "recent": [file.path for file in files.recent],
        "truncated": files.truncated,
    }


def _error_data(state: State, workspace: Workspace, subject: str) -> dict[str, str]:
    source = state.sources.get(workspace.qualified(subject))
    if source is None:
        return {"error": f"the {subject} source is not running"}
    return {"error": source.error or _NOT_READ}
