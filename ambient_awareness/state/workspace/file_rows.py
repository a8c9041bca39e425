"""A workspace's large parts as rows of their own, so that an edit stores little.

A row's key is the workspace's path and a name in it.
"""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

from ambient_awareness.events.frozen import EMPTY, FrozenDict, evolve
from ambient_awareness.events.git import GitStatus
from ambient_awareness.events.workspace import FileEntry
from ambient_awareness.state.trie import GONE, NO_ENTRIES, Trie
from ambient_awareness.state.workspace.file_history import entries_in
from ambient_awareness.state.workspace.workspaces import Change, Workspace

ROW_TYPES: dict[str, Any] = {
    "listing": FileEntry,
    "folders": bool,
    "file_history": tuple[Change, ...],
    "file_originals": tuple[tuple[str, tuple[int, FileEntry | None]], ...],
    "git_status": GitStatus,
}
_BETWEEN = "\x1f"
_NONE = Workspace()


def bare(workspace: Workspace) -> Workspace:
    """Without what its rows hold."""
    files = workspace.files and evolve(workspace.files, entries=NO_ENTRIES, folders=())
    return evolve(workspace, files=files, history=NO_ENTRIES, originals=EMPTY, git=None)


def row_differences(
    path: str, before: Workspace | None, after: Workspace | None
) -> Iterator[tuple[str, str, Any]]:
    before, after, start = before or _NONE, after or _NONE, path + _BETWEEN
    for name, entry in entries_in(after).changes_since(entries_in(before)):
        yield "listing", start + name, entry
    if (old := _folders(before)) is not (new := _folders(after)):
        yield from (("folders", start + name, GONE) for name in {*old} - {*new})
        yield from (("folders", start + name, True) for name in sorted({*new} - {*old}))
    for name, changes in after.history.changes_since(before.history):
        yield "file_history", start + name, changes
    if list(before.originals.items()) != list(after.originals.items()):
        # They are few, and their order counts, so they share one row.
        yield "file_originals", start, tuple(after.originals.items()) or GONE
    if before.git is not after.git:
        yield "git_status", start, after.git or GONE


def with_rows(path: str, workspace: Workspace, rows: Mapping[str, Mapping[str, Any]]) -> Workspace:
    """Whole again. In 0.1.0, and in `dump_state`, a workspace holds these parts itself."""
    listing, folders, history, originals, git = (
        _rows_of(path, rows.get(field, EMPTY)) for field in ROW_TYPES
    )
    if files := workspace.files:
        entries = Trie(chain(files.entries.items(), listing.items()))
        files = evolve(files, entries=entries, folders=files.folders or tuple(sorted(folders)))
    return evolve(
        workspace,
        files=files,
        history=workspace.history.updated(history.items()),
        originals=FrozenDict(originals.get("", workspace.originals)),
        git=git.get("", workspace.git),
    )


def _rows_of(path: str, rows: Mapping[str, Any]) -> dict[str, Any]:
    start = path + _BETWEEN
    return {key[len(start) :]: each for key, each in rows.items() if key.startswith(start)}


def _folders(workspace: Workspace) -> tuple[str, ...]:
    return workspace.files.folders if workspace.files else ()
