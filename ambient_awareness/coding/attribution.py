"""The news as one conversation hears it: without its own doing, and with doubt where due."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from math import inf
from typing import NamedTuple

from ambient_awareness.coding.claims import Claim
from ambient_awareness.events.frozen import EMPTY, evolve
from ambient_awareness.events.workspace import FileEntry
from ambient_awareness.state import State
from ambient_awareness.state.core.news_log import LOW, Cursor, Item, items_after
from ambient_awareness.state.workspace.file_history import UNKNOWN_CONTENT, entries_in
from ambient_awareness.state.workspace.files import unheard_files
from ambient_awareness.state.workspace.workspaces import Change

_OWN = "own"
_DURING = "while your command ran"
_UNENDED = "around a tool call of yours that reported no end"
_MOST_WITHHELD = 5
_COARSE = 0.01  # A file's time may lag the clock by this much.
_OF_THE_WORKSPACE = ("git", "tests", "listening")


class FileNews(NamedTuple):
    """That a file has changed, as one conversation would hear it."""

    workspace: str
    name: str
    cause: str
    key: str  # Under which its mentions are counted.
    has_only_grown: bool


def changed_files(
    state: State,
    cursor: Cursor,
    claims: Sequence[Claim],
    postponed: Mapping[str, Mapping[str, str]] = EMPTY,
) -> Iterator[FileNews]:
    """Those that others have changed after the cursor, and those `postponed` from before it."""
    read = cursor.sections.get("files", cursor.read)
    for path, workspace in state.workspaces.items():
        unheard, waiting = unheard_files(state, path, cursor) or (), postponed.get(path, EMPTY)
        dirty = _dirty(state, path) if unheard or waiting else set()
        for name in {*unheard, *waiting}:
            is_dirty, whole = _is_among(name, dirty), os.path.join(path, name)
            changes = [each for each in workspace.history.get(name, ()) if each.number > read]
            causes = {waiting[name]} if name in waiting else set()
            if name in unheard:
                causes |= {
                    _cause_of_change(whole, c, is_dirty, claims) for c in changes if c.is_news
                }
            if causes := causes - {_OWN}:
                # Counted apart, so that neither its scripts nor edits can postpone a reset.
                key = name + "/" * all(c.endswith(_DURING) for c in causes) + "/=" * (not is_dirty)
                entries = [*(each.before for each in changes), entries_in(workspace).get(name)]
                has_only_grown = all(_size(old) < _size(new) for old, new in pairwise(entries))
                yield FileNews(path, name, min(causes), key, has_only_grown)


def as_heard(
    state: State, cursor: Cursor, claims: Sequence[Claim], files: Iterable[FileNews]
) -> State:
    """Of changes to files it has only these."""
    fresh = items_after(state.news, cursor.unread_from)
    news = list(state.news[: len(state.news) - len(fresh)])
    latest: dict[str, Item] = {}  # Of each workspace's files.
    for item in fresh:
        if cursor.has_read(item) or not item.text:
            news.append(item)
        elif item.section == "files" and unheard_files(state, item.subject[1:], cursor) is not None:
            latest[item.subject[1:]] = item
        elif (cause := _cause_of_news(item, claims)) == _OWN:
            if not item.is_counted:  # It has made untrue what it would have replaced.
                news = [each for each in news if each[2:4] != item[2:4]]
        elif cause:
            subject = f"#{item.number}" if item.is_counted else item.subject
            text = f"{cause}, {item.wording}"
            news.append(item._replace(text=text, subject=subject, plural=None, times=1, names=()))
        else:
            news.append(item)
    groups: dict[tuple[str, str], list[str]] = {}
    for each in files:
        groups.setdefault((each.workspace, each.cause), []).append(each.name)
    # Postponed changes may have no unread item, so theirs comes after all the others.
    last = Item(state.news_number + 1, state.now, "files", "", "", LOW)
    for (path, cause), names in sorted(groups.items()):
        news.append(_item_of_files(state, path, cause, names, latest.get(path, last)))
    return evolve(state, news=tuple(sorted(news, key=lambda item: item.number)))


def note_withheld(state: State, cursor: Cursor, claims: Sequence[Claim]) -> None:
    """Tools run side by side, so one that is still open keeps what it hides from this reader."""
    others = [each for each in claims if not each.has_lapsed]
    for claim in (each for each in others if each.end is None):
        doubted = [replace(claim, has_lapsed=True), *(c for c in others if c is not claim)]
        for item in as_heard(state, cursor, doubted, changed_files(state, cursor, doubted)).news:
            if _UNENDED in item.text and not cursor.has_read(item):
                claim.withheld = [*claim.withheld, item.wording][-_MOST_WITHHELD:]


def _item_of_files(state: State, path: str, cause: str, names: list[str], like: Item) -> Item:
    history = state.workspaces[path].history
    ending = f"{state.workspaces[path].where} {cause}".rstrip()
    names.sort(key=lambda name: (-history[name][-1].time if name in history else 0, name))
    return like._replace(
        subject=f"#{cause} {path}",
        text=f"file changed{ending}",
        plural=f"files changed{ending}",
        times=len(names),
        names=tuple(name[-200:] for name in names[:3]),
    )


def _size(entry: FileEntry | None) -> int:
    return entry[1] if entry else -1


def _dirty(state: State, path: str) -> set[str]:
    """The modified and untracked paths of a workspace. A folder's ends in a slash."""
    git = state.workspaces[path].git
    if not (checkout := git and git.checkout):
        return set()
    listed = (*checkout.modified.listed, *checkout.untracked.listed)
    return {each.removeprefix(checkout.prefix) for each in listed}


def _is_among(name: str, paths: set[str]) -> bool:
    return name in paths or any(name[: at + 1] in paths for at, c in enumerate(name) if c == "/")


def _cause_of_change(path: str, change: Change, is_dirty: bool, claims: Sequence[Claim]) -> str:
    running = [c for c in claims if c.start - _COARSE <= change.time <= c.until]
    # What only git saw, beyond the listing, is dated by when it was seen.
    late = [
        c for c in claims if c.until < change.time <= _seen(c) and change.before == UNKNOWN_CONTENT
    ]
    if naming := [each for each in running + late if each.names_file(path, is_dirty=is_dirty)]:
        return _UNENDED if all(each.has_lapsed for each in naming) else _OWN
    return _doubt(running)


def _cause_of_news(item: Item, claims: Sequence[Claim]) -> str:
    """News is dated by when it was seen, which may be after its tool has ended."""
    running = [c for c in claims if c.start <= item.at <= _seen(c)]
    if naming := [c for c in running if c.names_news(item.section, item.subject, item.text)]:
        ended = [each for each in naming if not each.has_lapsed]
        if item.section != "git" or any(each.is_announced for each in ended):
            return _OWN if ended else _UNENDED
        return f"before or {_DURING}" if ended else _UNENDED
    return _doubt(running) if item.section in _OF_THE_WORKSPACE else ""


def _seen(claim: Claim) -> float:
    return claim.until if claim.end is None else claim.seen or inf


def _doubt(running: Sequence[Claim]) -> str:
    """Empty when no tool of the agent's can have done it."""
    commands = [
        each for each in running if (each.is_open_ended or each.tree) and each.end is not None
    ]
    if not commands:
        return ""
    return _DURING if any(each.is_timed for each in commands) else f"before or {_DURING}"
