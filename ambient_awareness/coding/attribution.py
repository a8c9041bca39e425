"""The news as one conversation hears it: without its own doing, and with doubt where due."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from math import inf

from ambient_awareness.coding.claims import Claim
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state import State
from ambient_awareness.state.news_log import Cursor, Item
from ambient_awareness.state.subjects.files import unheard_files

_OWN = "own"
_DURING = "while your command ran"
_UNENDED = "around a tool call of yours that reported no end"
_MOST_WITHHELD = 5
_COARSE = 0.01  # A file's time may lag the clock by this much.
_OF_THE_WORKSPACE = ("git", "tests", "listening")


def as_heard(
    state: State, cursor: Cursor, claims: Sequence[Claim], muted: Mapping[str, int]
) -> State:
    """Changes whose `told_key` is in `muted` are left out too."""
    news: list[Item] = []
    latest: dict[str, Item] = {}  # Of each workspace's files.
    for item in state.news:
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
    for path, item in latest.items():
        news += _news_of_files(state, path, item, cursor, claims, muted)
    return evolve(state, news=tuple(sorted(news, key=lambda item: item.number)))


def note_withheld(state: State, cursor: Cursor, claims: Sequence[Claim]) -> None:
    """Tools run side by side, so one that is still open keeps what it hides from this reader."""
    others = [each for each in claims if not each.has_lapsed]
    for claim in (each for each in others if each.end is None):
        doubted = [replace(claim, has_lapsed=True), *(c for c in others if c is not claim)]
        for item in as_heard(state, cursor, doubted, {}).news:
            if _UNENDED in item.text and not cursor.has_read(item):
                claim.withheld = [*claim.withheld, item.wording][-_MOST_WITHHELD:]


def told_key(name: str, wording: str) -> str:
    """Changes during commands are counted apart, or an agent's scripts would mute the user."""
    return f"{name}/" if wording.endswith(_DURING) else name


def _news_of_files(
    state: State,
    path: str,
    item: Item,
    cursor: Cursor,
    claims: Sequence[Claim],
    muted: Mapping[str, int],
) -> Iterator[Item]:
    history, read = state.workspaces[path].history, cursor.sections.get("files", cursor.read)
    by_cause: dict[str, list[str]] = {}
    dirty = _dirty(state, path) if any(each.tree for each in claims) else set()
    for name in unheard_files(state, path, cursor) or ():
        times = (each.time for each in history[name] if each.number > read and each.is_news)
        whole = os.path.join(path, name)
        is_dirty = _is_among(name, dirty)
        causes = {_cause_of_change(whole, time, is_dirty, claims) for time in times} - {_OWN}
        if causes := {each for each in causes if told_key(name, each) not in muted}:
            by_cause.setdefault(min(causes), []).append(name)
    where = state.workspaces[path].where
    for cause, names in sorted(by_cause.items()):
        ending = f"{where} {cause}".rstrip()
        names.sort(key=lambda name: (-history[name][-1].time, name))
        yield item._replace(
            subject=f"#{cause} {path}",
            text=f"file changed{ending}",
            plural=f"files changed{ending}",
            times=len(names),
            names=tuple(name[-200:] for name in names[:3]),
        )


def _dirty(state: State, path: str) -> set[str]:
    """The modified and untracked paths of a workspace. A folder's ends in a slash."""
    git = state.workspaces[path].git
    if not (checkout := git and git.checkout):
        return set()
    listed = (*checkout.modified.listed, *checkout.untracked.listed)
    return {each.removeprefix(checkout.prefix) for each in listed}


def _is_among(name: str, paths: set[str]) -> bool:
    return name in paths or any(name[: at + 1] in paths for at, c in enumerate(name) if c == "/")


def _cause_of_change(path: str, time: float, is_dirty: bool, claims: Sequence[Claim]) -> str:
    running = [c for c in claims if c.start - _COARSE <= time <= c.until]
    if naming := [each for each in running if each.names_file(path, is_dirty=is_dirty)]:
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
