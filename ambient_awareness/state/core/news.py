"""Telling news, and finding what a user has not heard."""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import Any

from ambient_awareness.events import Configured, EventsDropped, Note
from ambient_awareness.events.base import Expiring, expiry_of, is_public
from ambient_awareness.events.clipping import head
from ambient_awareness.events.core import NewsErased
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state.core.expiry import schedule
from ambient_awareness.state.core.news_log import (
    HIGH,
    IMPORTANCE,
    NORMAL,
    Cursor,
    Feed,
    Item,
    compact,
    items_after,
    merge,
)
from ambient_awareness.state.core.users import NOBODY, cursors, update_user, with_user
from ambient_awareness.state.subject import FieldsOf, State, Subject

MAX_SHARED = 512
MAX_PRIVATE = 128
MAX_NEWS_TEXT = 400
MAX_NOTE = 2000
MAX_RUNS = 200


SUBJECT = Subject("news")


class Fields(FieldsOf, subject=SUBJECT):
    news: Feed = ()
    news_number: int = 0
    runs: tuple[tuple[str, int], ...] = ()  # Each run's secret id, and the number that it began at.


def tell(
    state: State,
    section: str,
    text: str,
    at: float,
    *,
    subject: str | None = None,
    importance: int = NORMAL,
    plural: str | None = None,
    times: int = 1,
    names: tuple[str, ...] = (),
    part_of: tuple[str, str] | None = None,
    user: str | None = None,
    **details: Any,
) -> State:
    """Add news for `user`, or for everyone.

    A later item on the same `subject` replaces this one. With `plural` they add up instead,
    and read as the number followed by `plural`. `details` are the last fields of an `Item`.
    """
    if user is not None:
        state = with_user(state, user)
    number = state.news_number + 1
    subject = f"={subject}" if subject else f"#{number}"
    part_of = part_of and (part_of[0], f"={part_of[1]}")
    # News with details may be in a host's words. With no text at all, an item would be a count.
    text = head(text, MAX_NOTE if details else MAX_NEWS_TEXT) or " "
    item = Item(
        number, at, section, subject, text, importance, plural, times, names, part_of, **details
    )
    if user is None:
        news = (*state.news, item)
        if len(news) > MAX_SHARED:
            edges = {edge for each in cursors(state) for edge in each.edges}
            news = compact(news, MAX_SHARED // 2, edges)
        return evolve(state, news=news, news_number=number)
    reader = state.users.get(user, NOBODY)
    news = (*reader.news, item)
    if len(news) > MAX_PRIVATE:
        news = compact(news, MAX_PRIVATE // 2, reader.furthest.edges, reader.furthest.unread_from)
    return update_user(evolve(state, news_number=number), user, news=news)


def reach_of(event: Expiring) -> dict[str, Any]:
    """News of an event is as public as the event, and lasts as long."""
    if event.ttl is None and event.public is None:
        return {}
    return {"public": is_public(event), "expires_at": expiry_of(event)}


def run_of(state: State) -> str:
    """The id of the run that is numbering the news. A simulation has none."""
    return state.runs[-1][0] if state.runs else ""


def end_of_run(state: State, run: str) -> int | None:
    """The last number from that run that this log has, or `None` when it is another log's.

    A run that was killed may have shown numbers that were never stored, and are given out again.
    """
    if run == run_of(state):
        return state.news_number
    return next((began for (id, _), (_, began) in pairwise(state.runs) if id == run), None)


@SUBJECT.folds(Configured)
def _begin_run(state: State, event: Configured, at: float) -> State:
    if event.run in (None, run_of(state)):
        return state
    return evolve(state, runs=(*state.runs[1 - MAX_RUNS :], (event.run, state.news_number)))


Merged = tuple[Sequence[Item], Sequence[Item]]  # The items with text, and the counts.
_last_whole: tuple[Feed, Merged] = (), ((), ())


def unheard(
    shared: Feed,
    private: Feed,
    cursor: Cursor,
    is_wanted: Callable[[Item], bool],
    recount: Callable[[Item], Item | None] = lambda item: item,
) -> tuple[list[Item], list[Item]]:
    """The merged news after `cursor`, most important first, and the counts of what made room."""
    is_behind_all = shared and cursor.read < shared[0].number and not cursor.sections
    logs = _whole(shared) if is_behind_all else _merged(shared, cursor), _merged(private, cursor)
    items = [item for log in logs for item in _wanted(log, cursor, is_wanted, recount)]
    told = sorted((i for i in items if i.text), key=lambda item: (-item.importance, -item.number))
    # One appointment may be in two of a user's calendars.
    once = {item.text if item.section == "user" else n: item for n, item in enumerate(told)}
    return list(once.values()), [item for item in items if not item.text]


def _merged(feed: Feed, cursor: Cursor) -> Merged:
    if not (fresh := sorted(items_after(feed, cursor.unread_from))):
        return (), ()
    # Merged first, so that a later item that is read or not wanted still replaces an earlier one.
    items = merge(
        item for item in fresh if item.text and not (item.plural and cursor.has_read(item))
    )
    return items, [item for item in fresh if not (item.text or cursor.has_read(item))]


def _whole(feed: Feed) -> Merged:
    """Among many users, most come back after the whole log has passed. They share this work."""
    global _last_whole
    if (last := _last_whole)[0] is not feed:
        last = _last_whole = feed, _merged(feed, Cursor())
    return last[1]


def _wanted(
    log: Merged,
    cursor: Cursor,
    is_wanted: Callable[[Item], bool],
    recount: Callable[[Item], Item | None],
) -> Iterable[Item]:
    items, counts = log[0], filter(is_wanted, log[1])
    exact = (recount(item) for item in items if not cursor.has_read(item) and is_wanted(item))
    wanted = {(item.section, item.subject): item for item in exact if item}
    for key, item in list(wanted.items()):
        if item.part_of and (whole := wanted.get(item.part_of)):
            wanted[item.part_of] = whole._replace(text=f"{whole.text}, {wanted.pop(key).wording}")
    return [*wanted.values(), *counts]


def tell_of_fault(state: State, at: float) -> State:
    text, plural = "1 event only partly taken in", "events only partly taken in"
    return tell(state, "system", text, at, subject="faults", importance=HIGH, plural=plural)


@SUBJECT.folds(Note)
def _note(state: State, event: Note, at: float) -> State:
    return tell(
        schedule(state, expiry_of(event)),
        "notes",
        event.text,
        at,
        subject=event.key,
        importance=IMPORTANCE[event.priority],
        user=event.user,
        role="note",
        **reach_of(event),
    )


@SUBJECT.folds(NewsErased)
def _erased(state: State, event: NewsErased, at: float) -> State:
    return evolve(state, news_number=max(state.news_number, event.last))


@SUBJECT.folds(EventsDropped)
def _dropped(state: State, event: EventsDropped, at: float) -> State:
    return tell(
        state,
        "system",
        "1 event dropped under load",
        at,
        subject="dropped",
        importance=HIGH,
        plural="events dropped under load",
        times=event.count,
    )
