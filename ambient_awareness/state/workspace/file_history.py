"""Which files differ from what they were at an earlier time, or at a place in the news."""

from collections.abc import Callable, Mapping
from functools import wraps
from itertools import chain
from typing import TypeVar, cast

from ambient_awareness.events.frozen import evolve
from ambient_awareness.events.workspace import FileEntry
from ambient_awareness.state.durations import DAY
from ambient_awareness.state.trie import GONE, NO_ENTRIES, Trie
from ambient_awareness.state.workspace.workspaces import Change, Workspace

T = TypeVar("T")

UNKNOWN_CONTENT: FileEntry = (-1.0, 0, None)  # The same as no other content.
_CHANGES_KEPT = 6  # For each file.
_ALWAYS_KEPT = 1000
_KEPT_FOR = 7 * DAY


def same_content(one: FileEntry | None, other: FileEntry | None) -> bool:
    """By size and checksum; by size and time for a file that was not read."""
    if one is None or other is None:
        return one is other
    if one[2] is None or other[2] is None:
        return one[:2] == other[:2]
    return one[1:] == other[1:]


def entries_in(workspace: Workspace) -> Trie[str, FileEntry]:
    """In the state, unlike in a report, a listing is a trie."""
    return cast("Trie[str, FileEntry]", workspace.files.entries) if workspace.files else NO_ENTRIES


def with_changes(workspace: Workspace, changes: Mapping[str, Change], most: int) -> Workspace:
    def extended(name: str) -> tuple[Change, ...]:
        kept = (*workspace.history.get(name, ()), changes[name])
        if len(kept) <= _CHANGES_KEPT:
            return kept
        # The second oldest stands for both.
        is_news = kept[0].is_news or kept[1].is_news
        return kept[1]._replace(before=UNKNOWN_CONTENT, is_news=is_news), *kept[2:]

    history = workspace.history.updated((name, extended(name)) for name in changes)
    workspace = evolve(workspace, history=history)
    return workspace if len(history) <= max(most, _ALWAYS_KEPT) else _latest(workspace, most // 2)


def without_old_changes(workspace: Workspace, now: float) -> Workspace:
    return _latest(workspace, sum(now - c[-1].time < _KEPT_FOR for c in workspace.history.values()))


def _latest(workspace: Workspace, most: int) -> Workspace:
    if len(workspace.history) <= (most := max(most, _ALWAYS_KEPT)):
        return workspace
    lost = sorted((each[-1][:2], name) for name, each in workspace.history.items())[:-most]
    number, time = workspace.history_from or (0, 0.0)
    forgotten = max(at for (_, at), _ in lost)
    return evolve(
        workspace,
        history=workspace.history.updated((name, GONE) for _, name in lost),
        history_from=(max(number, lost[-1][0][0]), max(time, forgotten)),
        forgotten_until=max(workspace.forgotten_until, forgotten),
    )


def _remembered(find: Callable[[Workspace, float], T]) -> Callable[[Workspace, float], T]:
    """Each render asks again, and a history may be long. Hashing one would cost as much."""
    found: dict[tuple[int, float], tuple[Workspace, T]] = {}

    @wraps(find)
    def remembered(workspace: Workspace, start: float) -> T:
        if (known := found.get(key := (id(workspace), start))) is None:
            if len(found) >= 32:
                found.clear()
            known = found[key] = workspace, find(workspace, start)
        return known[1]

    return remembered


_Judge = Callable[[tuple[Change, ...], FileEntry | None, float], float | None]


def _followed(judge: _Judge) -> Callable[[Workspace, float], Mapping[str, float]]:
    """What `judge` says of each file with a history, but for `None`.

    It is asked only about the files that differ from the last call's, as a build leaves thousands.
    """
    found: dict[tuple[str, float], tuple[Workspace, dict[str, float]]] = {}

    def followed(workspace: Workspace, start: float) -> Mapping[str, float]:
        entries, history = entries_in(workspace), workspace.history
        last, verdicts = found.get(key := (workspace.label, start), (Workspace(), {}))
        if old := entries_in(last):
            stirred = chain(history.changes_since(last.history), entries.changes_since(old))
            asked = [(name, history.get(name)) for name in dict(stirred)]
            verdicts = verdicts.copy()
        else:
            asked, verdicts = [*history.items()], {}
        for name, changes in asked:
            verdict = judge(changes, entries.get(name), start) if changes else None
            if verdict is None:
                verdicts.pop(name, None)
            else:
                verdicts[name] = verdict
        if len(found) >= 32:
            found.clear()
        found[key] = workspace, verdicts
        return verdicts

    return followed


@_followed
def _seen_to_change(
    changes: tuple[Change, ...], entry: FileEntry | None, time: float
) -> float | None:
    if changes[-1].time <= time:
        return None
    then = next(each.before for each in changes if each.time > time)
    return changes[-1].time if (then and then[0] > time) or not same_content(then, entry) else None


@_followed
def _unheard(changes: tuple[Change, ...], entry: FileEntry | None, number: float) -> float | None:
    later = [each for each in changes if each.number > number]
    is_undone = len(later) > 1 and same_content(later[0].before, entry)
    return changes[-1].time if any(each.is_news for each in later) and not is_undone else None


@_remembered
def changed_after(workspace: Workspace, time: float) -> tuple[str, ...] | None:
    """The files whose content is not what it was then, newest first. `None` with no listing."""
    if workspace.files is None:
        return None
    entries, history = workspace.files.entries, workspace.history
    changed = {}
    if workspace.history_from is None or time < workspace.history_from[1]:
        # Nobody saw these change. One that is dated in the future was not written since.
        seen_at = (workspace.files.at or 0) + 1
        changed = {name: each[0] for name, each in entries.items() if time < each[0] <= seen_at}
        changed = {name: at for name, at in changed.items() if name not in history}
    changed |= _seen_to_change(workspace, time)
    return tuple(sorted(sorted(changed), key=changed.__getitem__, reverse=True))


def removed_unseen(workspace: Workspace, time: float) -> bool:
    """Whether git misses a file that may have gone after that time, before anything watched."""
    checkout = workspace.git and workspace.git.checkout
    if not (checkout and workspace.history_from and time < workspace.history_from[1]):
        return False
    gone = (*checkout.deleted.listed, *checkout.removed.listed)
    names = (p.removeprefix(checkout.prefix) for p in gone if p.startswith(checkout.prefix))
    entries = entries_in(workspace)
    return any(name not in workspace.history and name not in entries for name in names)


def reshaped_unseen(workspace: Workspace, time: float) -> bool:
    """Whether any file was moved or removed after that time, perhaps, before anything watched."""
    reshaped_at = workspace.files and workspace.files.reshaped_at
    return bool(reshaped_at and time < reshaped_at <= (workspace.history_from or (0, 0))[1])


@_remembered
def news_after(workspace: Workspace, number: float) -> frozenset[str]:
    """The files whose change is news to someone who has read up to that number."""
    return frozenset(_unheard(workspace, number))
