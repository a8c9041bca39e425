"""A workspace's listing, and which changes to it are news."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING

from ambient_awareness.events import SourcePolled, Tick
from ambient_awareness.events.files import FileEntry, FilesStatus, FilesTouched
from ambient_awareness.events.frozen import EMPTY, FrozenDict, evolve
from ambient_awareness.state.news_log import LOW
from ambient_awareness.state.subject import FieldsOf, Subject
from ambient_awareness.state.subjects.news import tell
from ambient_awareness.state.subjects.problems import HOUR
from ambient_awareness.state.subjects.workspaces import update_workspace, workspace_at

if TYPE_CHECKING:
    from ambient_awareness.state.model import State


MAX_NOTICED = 1000
MAX_CLAIMS = 1000
MAX_NAMED = 30


SUBJECT = Subject("files", polled=True)


class Fields(FieldsOf, subject=SUBJECT):
    """None of its own: the listing is part of each `Workspace`."""


def same_content(one: FileEntry, other: FileEntry) -> bool:
    """By size and checksum; by size and time for a file that was too large to read."""
    if one[2] is None or other[2] is None:
        return one[:2] == other[:2]
    return one[1:] == other[1:]


def head_subject(path: str) -> str:
    """The subject of a switch of branch, which takes the changed files into its own news."""
    return f"branch {path}"


@SUBJECT.folds(FilesStatus)
def _files(state: State, event: FilesStatus, at: float) -> State:
    path, most = event.workspace, state.settings.max_entries
    old = workspace_at(state, path).files
    entries, folders = dict(event.entries), event.folders
    changed: Sequence[str] = event.changed
    if old and not event.whole:
        entries = {**old.entries.without(*event.gone), **entries}
        folders = tuple(sorted({*old.folders, *folders}.difference(event.gone)))
    elif old and not changed:
        changed = _differences(old, event)
    listing = FrozenDict(entries if len(entries) <= most else sorted(entries.items())[:most])
    files = evolve(
        event, whole=True, entries=listing, folders=folders[:most], changed=(), gone=(), ignored=()
    )
    state = update_workspace(state, path, files=files)
    if event.ignored:
        is_ignored = _covered_by(set(event.ignored))
        state = _take_back(state, path, is_ignored, after=0)
        noticed = state.workspaces[path].noticed
        state = update_workspace(state, path, noticed=noticed.without(*filter(is_ignored, noticed)))
    if old and changed:
        state, changed = _without_undone(state, path, old, changed)
    return note_changes(state, path, changed, at)


def _differences(old: FilesStatus, new: FilesStatus) -> tuple[str, ...]:
    """After a restart, or a report that was dropped."""
    complete = not (old.truncated or new.truncated)
    written = [
        (-entry[0], name)
        for name, entry in new.entries.items()
        if (not same_content(entry, old.entries[name]) if name in old.entries else complete)
    ]
    removed = old.entries.keys() & set(new.gone).difference(new.ignored)
    return (*(name for _, name in sorted(written)), *sorted(removed))


def _without_undone(
    state: State, path: str, old: FilesStatus, changed: Sequence[str]
) -> tuple[State, Sequence[str]]:
    """A change that is undone before anyone has heard of it, like a temporary file, is no news."""
    workspace = state.workspaces[path]
    heard = max(
        (max([user.cursor.read, *user.cursor.sections.values()]) for user in state.users.values()),
        default=0,
    )
    originals = {name: each for name, each in workspace.originals.items() if each[0] > heard}
    entries = workspace.files.entries if workspace.files else EMPTY
    undone = set()
    for name in changed[:MAX_NAMED]:
        is_known = name in originals
        _, was = originals.setdefault(name, (state.news_number + 1, old.entries.get(name)))
        now = entries.get(name)
        if is_known and (same_content(was, now) if was and now else was is now):
            undone.add(name)
            del originals[name]
    state = update_workspace(
        state, path, originals=FrozenDict(list(originals.items())[-MAX_NAMED * 4 :])
    )
    if undone:
        state = _take_back(state, path, undone.__contains__, after=heard)
    return state, [name for name in changed if name not in undone]


def note_changes(state: State, path: str, changed: Sequence[str], at: float) -> State:
    if not changed:
        return state
    workspace = state.workspaces[path]
    noticed = [*workspace.noticed.without(*changed).items(), *((name, at) for name in changed)]
    forgotten = [when for _, when in noticed[:-MAX_NOTICED]]
    state = update_workspace(
        state,
        path,
        noticed=FrozenDict(noticed[-MAX_NOTICED:]),
        noticed_from=max([workspace.noticed_from, *forgotten]),
    )
    is_claimed = _covered_by(workspace.claims)
    news = [name for name in changed if not is_claimed(name)]
    if not news:
        return state
    return tell(
        state,
        "files",
        f"file changed{workspace.where}",
        at,
        subject=path,
        importance=LOW,
        plural=f"files changed{workspace.where}",
        times=len(news),
        names=tuple(name[-200:] for name in news[:MAX_NAMED]),
        part_of=("git", head_subject(path)),
    )


def _covered_by(paths: Collection[str]) -> Callable[[str], bool]:
    """A test for being one of `paths`, or under one of them."""

    def is_covered(name: str) -> bool:
        name = name.rstrip("/")
        while paths and name:
            if name in paths or f"{name}/" in paths:
                return True
            name = name.rpartition("/")[0]
        return "" in paths

    return is_covered


def _take_back(state: State, path: str, is_meant: Callable[[str], bool], after: int) -> State:
    news, noticed = [], state.workspaces[path].noticed
    for item in state.news:
        if (item.section, item.subject) == ("files", f"={path}") and item.number > after:
            names = tuple(name for name in item.names if not is_meant(name))
            # Those that a large batch only counted were noticed at the same instant.
            counted = [n for n, at in noticed.items() if at == item.at and n not in item.names]
            unnamed = max(0, item.times - len(item.names) - sum(map(is_meant, counted)))
            item = item._replace(names=names, times=len(names) + unnamed)
        if item.times:
            news.append(item)
    return evolve(state, news=tuple(news))


@SUBJECT.folds(FilesTouched)
def _touched(state: State, event: FilesTouched, at: float) -> State:
    """Changes that were seen already are taken back, and those yet to be seen are claimed."""
    for path, workspace in state.workspaces.items():
        top = path.replace("\\", "/").rstrip("/") + "/"
        names = [
            f"{name}/".removeprefix(top).rstrip("/")
            for name in (top[:-1] if each == "." else each for each in event.paths)
            if f"{name}/".startswith(top) or not name.startswith("/")
        ]
        if names:
            claims = {**workspace.claims, **dict.fromkeys(names, (at, event.final))}
            state = update_workspace(
                state, path, claims=FrozenDict(list(claims.items())[-MAX_CLAIMS:])
            )
            state = _take_back(state, path, _covered_by(set(names)), event.after)
    return state


@SUBJECT.folds(SourcePolled)
def _release_seen_claims(state: State, event: SourcePolled, at: float) -> State:
    """A pass that began after the turn ended has seen its edits. Later ones are someone else's."""
    for path, workspace in state.workspaces.items():
        if workspace.claims and event.name == workspace.qualified("files"):
            over = [
                name for name, (when, final) in workspace.claims.items() if final and when <= at
            ]
            state = update_workspace(state, path, claims=workspace.claims.without(*over))
    return state


@SUBJECT.folds(Tick)
def _release_old_claims(state: State, event: Tick, at: float) -> State:
    for path, workspace in state.workspaces.items():
        if old := [name for name, (when, _) in workspace.claims.items() if at - when >= HOUR]:
            state = update_workspace(state, path, claims=workspace.claims.without(*old))
    return state
