"""A workspace's large parts as rows of their own, so that an edit stores and sends little.

A row's key is the workspace's path and a name in it.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from ambient_awareness.events.files import FileEntry
from ambient_awareness.events.frozen import EMPTY, FrozenDict, evolve
from ambient_awareness.events.git import GitStatus
from ambient_awareness.state.file_history import entries_in
from ambient_awareness.state.subjects.workspaces import Change, Workspace
from ambient_awareness.state.trie import GONE, NO_ENTRIES, Trie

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


def with_plain_listing(workspace: Workspace) -> Workspace:
    """To be dumped."""
    if not workspace.files:
        return workspace
    entries = FrozenDict(sorted(workspace.files.entries.items()))
    return evolve(workspace, files=evolve(workspace.files, entries=entries))


def row_differences(
    path: str, before: Workspace | None, after: Workspace | None
) -> Iterator[tuple[str, str, Any]]:
    before, after, start = before or _NONE, after or _NONE, path + _BETWEEN
    for name, entry in _entries(after).changes_since(_entries(before)):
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


def with_rows(
    workspaces: Mapping[str, Workspace],
    before: Mapping[str, Workspace],
    rows: Mapping[str, Mapping[str, Any]],
) -> FrozenDict[str, Workspace]:
    """Each workspace with what it held `before`, or else holds itself, and with these changes."""
    joined = {}
    for path, workspace in workspaces.items():
        listing, changed, history, originals, git = (
            _rows_of(path, rows.get(field, EMPTY)) for field in ROW_TYPES
        )
        base = before.get(path, workspace)
        if workspace.files and workspace.files.entries:  # From 0.1.0, which has no rows.
            base = workspace
        files, folders = workspace.files, _folders(base)
        if changed:
            folders = tuple(sorted(n for n in {*folders, *changed} if changed.get(n) is not GONE))
        if files:
            entries = _entries(base).updated(listing.items())
            files = evolve(files, entries=entries, folders=folders)
        status = git.get("", workspace.git or base.git)
        kept = originals.get("", base.originals)
        joined[path] = evolve(
            workspace,
            files=files,
            history=base.history.updated(history.items()),
            originals=EMPTY if kept is GONE else FrozenDict(kept),
            git=None if status is GONE else status,
        )
    return FrozenDict(joined)


def _rows_of(path: str, rows: Mapping[str, Any]) -> dict[str, Any]:
    start = path + _BETWEEN
    return {key[len(start) :]: each for key, each in rows.items() if key.startswith(start)}


def _entries(workspace: Workspace) -> Trie[str, FileEntry]:
    entries = entries_in(workspace)
    return entries if isinstance(entries, Trie) else Trie(entries.items())


def _folders(workspace: Workspace) -> tuple[str, ...]:
    return workspace.files.folders if workspace.files else ()
