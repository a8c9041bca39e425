"""The JSON of each workspace."""

from typing import Any

from ambient_awareness.events.git import KIND_LISTS, PATH_LISTS, Checkout
from ambient_awareness.events.workspace import FilesStatus
from ambient_awareness.renderers.git_position import is_upstream_gone
from ambient_awareness.renderers.workspace import NOT_READ
from ambient_awareness.state import State
from ambient_awareness.state.workspace.workspaces import Workspace


def workspaces_data(state: State) -> list[dict[str, Any]]:
    return [
        {
            "path": path,
            "git": _git_data(each.git.checkout) if each.git else _error_data(state, each, "git"),
            "files": _files_data(each.files) if each.files else _error_data(state, each, "files"),
        }
        for path, each in state.workspaces.items()
    ]


def _git_data(checkout: Checkout | None) -> dict[str, Any] | None:
    if checkout is None:
        return None
    lists = {name: getattr(checkout, name) for name in PATH_LISTS}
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
        **_details_data(checkout),
    }


def _details_data(checkout: Checkout) -> dict[str, Any]:
    """Nothing where they are unknown, as in a recording from 0.1.0."""
    if (details := checkout.details) is None:
        return {}
    base = details.base
    return {
        **{name: list(getattr(checkout, name).listed) for name in KIND_LISTS},
        "renamed": [{"from": old, "to": new} for old, new in details.renamed],
        "upstream": details.upstream,
        "upstream_gone": is_upstream_gone(checkout),
        "base": base
        and {
            "ref": base.ref,
            "ahead": base.ahead,
            "behind": base.behind,
            "commits": [each.sha for n, each in enumerate(checkout.commits) if n in base.own],
        },
        "detached_at": details.detached_at,
        "detached_from": details.detached_from,
        "operations": [dict(vars(each)) for each in details.operations],
        "stashes": [dict(vars(each)) for each in details.stashes],
        "stash_count": details.stash_count,
        "worktrees": [dict(vars(each)) for each in details.worktrees],
        "worktree_count": details.worktree_count,
        "sparse": details.sparse,
        "sparse_percent": details.sparse_percent,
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
    return {"error": source.error or NOT_READ}
