"""A workspace's listing, and which changes to it are news."""

import heapq
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import chain, islice

from ambient_awareness.events import SourcePolled, Tick
from ambient_awareness.events.clipping import tail
from ambient_awareness.events.frozen import EMPTY, FrozenDict, evolve
from ambient_awareness.events.workspace import FileEntry, FilesStatus, FilesTouched
from ambient_awareness.state.core.news import tell
from ambient_awareness.state.core.news_log import LOW, Cursor, Item, items_after
from ambient_awareness.state.core.users import cursors
from ambient_awareness.state.durations import HOUR
from ambient_awareness.state.subject import FieldsOf, State, Subject
from ambient_awareness.state.trie import GONE, Trie
from ambient_awareness.state.workspace.file_history import (
    UNKNOWN_CONTENT,
    entries_in,
    news_after,
    same_content,
    with_changes,
    without_old_changes,
)
from ambient_awareness.state.workspace.workspaces import (
    Change,
    Workspace,
    as_prefix,
    update_workspace,
    workspace_at,
)

MAX_CLAIMS = 1000
MAX_NAMED = 30
MAX_ORIGINALS = 120


SUBJECT = Subject("files", polled=True)


class Fields(FieldsOf, subject=SUBJECT):
    """None of its own: the listing is part of each `Workspace`."""


def head_subject(path: str) -> str:
    """The subject of a switch of branch, which takes the changed files into its own news."""
    return f"branch {path}"


@SUBJECT.folds(FilesStatus)
def _files(state: State, event: FilesStatus, at: float) -> State:
    path, most = event.workspace, state.settings.listing_cap
    workspace = workspace_at(state, path)
    old, changed = workspace.files, event.changed
    if old and event.whole and not changed:
        changed = _differences(old, event)
    folders = event.folders
    if old and not event.whole:
        is_same = not folders and all(name in old.entries for name in event.gone)
        folders = (
            old.folders if is_same else tuple(sorted({*old.folders, *folders} - {*event.gone}))
        )
    files = evolve(
        event,
        whole=True,
        entries=_listing(entries_in(workspace), event, most),
        folders=folders[:most],
        outline=event.outline or (old.outline if old and not event.whole else None),
        reshaped_at=old.reshaped_at if old else event.reshaped_at,  # Later, the history tells.
        changed=(),
        changed_at=EMPTY,
        gone=(),
        ignored=(),
    )
    number, time = (old and workspace.history_from) or (state.news_number, at)
    time = at if old and old.truncated else time  # More files may have come into view.
    state = update_workspace(state, path, files=files, history_from=(number, time))
    if event.ignored:
        state = _forget(state, path, _covered_by(set(event.ignored)))
    if not changed:
        return state
    changes = _not_noted(workspace, {n: _change(state, n, old, event, at) for n in changed})
    if old:
        state, changes = _taking_back_undone(state, path, old, changes)
    return _note(state, path, changes, at)


def _listing(known: Trie[str, FileEntry], event: FilesStatus, most: int) -> Trie[str, FileEntry]:
    """What has not changed stays the very same object, so that it is not stored again."""
    given, gone = event.entries, event.gone
    if event.whole and known:
        gone = tuple(name for name in known if name not in given)
        given = FrozenDict((n, each) for n, each in given.items() if not _holds(known.get(n), each))
    entries = known.updated(chain(((name, GONE) for name in gone), given.items()))
    return entries if len(entries) <= most else Trie(sorted(entries.items())[:most])


def _holds(old: FileEntry | None, new: FileEntry) -> bool:
    return old is not None and same_content(old, new) and (old[2] is not None or new[2] is None)


def _change(
    state: State, name: str, old: FilesStatus | None, new: FilesStatus, at: float
) -> Change:
    before, after = old.entries.get(name) if old else None, new.entries.get(name)
    time = min(at, new.changed_at.get(name, after[0] if after else at))
    return Change(state.news_number + 1, time, UNKNOWN_CONTENT if before is after else before, True)


def _not_noted(workspace: Workspace, changes: dict[str, Change]) -> dict[str, Change]:
    """Without those that git told of, or of their new folder, before the listing got that far."""
    return {
        name: change
        for name, change in changes.items()
        if not any(
            last.before == UNKNOWN_CONTENT and change.time < last.time
            for noted in _with_folders(name)
            for last in workspace.history.get(noted, ())[-1:]
        )
    }


def _with_folders(name: str) -> Iterator[str]:
    """A name, and each folder above it with its slash."""
    while name:
        yield name
        name = name[: name.rstrip("/").rfind("/") + 1]


def _forget(state: State, path: str, is_ignored: Callable[[str], bool]) -> State:
    state = _take_back(state, path, is_ignored, after=0)
    history = state.workspaces[path].history
    ignored = ((name, GONE) for name in history if is_ignored(name))
    return update_workspace(state, path, history=history.updated(ignored))


def _differences(old: FilesStatus, new: FilesStatus) -> tuple[str, ...]:
    """After a restart, or a report that was dropped."""
    complete = not (old.truncated or new.truncated)
    written = [
        (-entry[0], name)
        for name, entry in new.entries.items()
        if (not same_content(entry, old.entries[name]) if name in old.entries else complete)
    ]
    removed = (name for name in {*new.gone} - {*new.ignored} if name in old.entries)
    return (*(name for _, name in sorted(written)), *sorted(removed))


def _taking_back_undone(
    state: State, path: str, old: FilesStatus, changes: dict[str, Change]
) -> tuple[State, dict[str, Change]]:
    """A change that is undone before anyone has heard of it, like a temporary file, is no news."""
    workspace, heard = state.workspaces[path], _heard_by_anyone(state)
    originals = {name: each for name, each in workspace.originals.items() if each[0] > heard}
    undone = {}
    for name, change in islice(changes.items(), MAX_NAMED):
        if name not in originals:
            originals[name] = change.number, old.entries.get(name)
        elif same_content(originals[name][1], entries_in(workspace).get(name)):
            undone[name] = change._replace(is_news=False)
            del originals[name]
    latest = FrozenDict(list(originals.items())[-MAX_ORIGINALS:])
    state = update_workspace(state, path, originals=latest)
    if undone:
        state = _take_back(state, path, undone.__contains__, after=heard)
    return state, changes | undone


def _heard_by_anyone(state: State) -> int:
    numbers = [number for each in cursors(state) for number in (each.read, *each.sections.values())]
    # A run that was killed may not have stored how far it was heard.
    return max([*numbers, state.runs[-1][1] if state.runs else 0])


def note_changes(state: State, path: str, changed: Sequence[str], at: float) -> State:
    """Of files that the listing lacks."""
    changes = dict.fromkeys(changed, Change(state.news_number + 1, at, UNKNOWN_CONTENT, True))
    return _note(state, path, changes, at) if changed else state


def _note(state: State, path: str, changes: dict[str, Change], at: float) -> State:
    """All the `changes` join the history. Those that the agent has claimed are no news."""
    workspace = state.workspaces[path]
    claimed = filter(_covered_by(workspace.claims), changes)
    changes = changes | {name: changes[name]._replace(is_news=False) for name in claimed}
    workspace = with_changes(workspace, changes, state.settings.listing_cap)
    state = update_workspace(state, path, **vars(workspace))
    news = [name for name, change in changes.items() if change.is_news]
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
        names=tuple(tail(name, 200) for name in news[:MAX_NAMED]),
        part_of=("git", head_subject(path)),
    )


def unheard_files(state: State, path: str, cursor: Cursor) -> frozenset[str] | None:
    """Those whose change is news to this reader. `None` when the history is too short to tell."""
    workspace = state.workspaces.get(path)
    if not (workspace and workspace.history_from):
        return None
    read, kept_from = cursor.sections.get("files", cursor.read), workspace.history_from[0]
    unread = items_after(state.news, read)
    if any(each.subject == f"={path}" and each.number <= kept_from for each in unread):
        return None
    return news_after(workspace, read)


def recounted(state: State, item: Item, cursor: Cursor) -> Item | None:
    """A reader's news of files, with each counted once, and none that is as they last knew it."""
    changed = unheard_files(state, item.subject[1:], cursor) if item.section == "files" else None
    if changed is None:
        return item
    names = [name for name in item.names if name in changed]
    if len(names) < min(len(changed), 3):
        names += (tail(name, 200) for name in heapq.nsmallest(3, changed - {*names}))
    return item._replace(times=len(changed), names=tuple(names)) if changed else None


def _covered_by(paths: Collection[str]) -> Callable[[str], bool]:
    """A test for being one of `paths`, or under one of them."""

    def is_covered(name: str) -> bool:
        folders = _with_folders(name.rstrip("/") + "/") if paths else ()
        return "" in paths or any(each in paths or each[:-1] in paths for each in folders)

    return is_covered


def _take_back(state: State, path: str, is_meant: Callable[[str], bool], after: int) -> State:
    """The changes to these files after a news number are told to nobody."""
    history = state.workspaces[path].history
    meant = {n: each for n, each in history.items() if each[-1].number > after and is_meant(n)}
    counted: dict[int, set[str]] = {}  # By news item, as one of a large batch names only a few.
    for name, changes in meant.items():
        for number in (each.number for each in changes if each.is_news):
            counted.setdefault(number, set()).add(name)
        meant[name] = tuple(c._replace(is_news=False) if c.number > after else c for c in changes)
    state = update_workspace(state, path, history=history.updated(meant.items()))
    news = []
    for item in state.news:
        if (item.section, item.subject) == ("files", f"={path}") and item.number > after:
            names = tuple(name for name in item.names if not is_meant(name))
            unnamed = item.times - len(counted.get(item.number, set()).union(item.names))
            item = item._replace(names=names, times=len(names) + max(0, unnamed))
        if item.times:
            news.append(item)
    return evolve(state, news=tuple(news))


@SUBJECT.folds(FilesTouched)
def _touched(state: State, event: FilesTouched, at: float) -> State:
    """Changes that were seen already are taken back, and those yet to be seen are claimed."""
    for path, workspace in state.workspaces.items():
        top = as_prefix(path)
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


@SUBJECT.folds(Tick)
def _forget_old_changes(state: State, event: Tick, at: float) -> State:
    if state.ticks % 120 == 0:
        for path, workspace in state.workspaces.items():
            if (kept := without_old_changes(workspace, at)) is not workspace:
                state = update_workspace(state, path, **vars(kept))
    return state
