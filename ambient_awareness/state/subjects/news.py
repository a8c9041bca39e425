"""Telling news, and finding what a user has not heard."""

from __future__ import annotations

from collections.abc import Collection
from itertools import takewhile
from typing import TYPE_CHECKING

from ambient_awareness.events import EventsDropped, Note
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state.news_log import (
    HIGH,
    IMPORTANCE,
    NORMAL,
    Cursor,
    Feed,
    Item,
    compact,
    merge,
)
from ambient_awareness.state.subject import FieldsOf, Subject
from ambient_awareness.state.subjects.users import NOBODY, update_user

if TYPE_CHECKING:
    from ambient_awareness.state.model import State


MAX_SHARED = 512
MAX_PRIVATE = 128
MAX_TEXT = 400


SUBJECT = Subject("news")


class Fields(FieldsOf, subject=SUBJECT):
    news: Feed = ()
    news_number: int = 0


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
) -> State:
    """Add news for `user`, or for everyone.

    A later item on the same `subject` replaces this one. With `plural` they add up instead,
    and read as the number followed by `plural`.
    """
    number = state.news_number + 1
    subject = f"={subject}" if subject else f"#{number}"
    text, part_of = text[:MAX_TEXT] or " ", part_of and (part_of[0], f"={part_of[1]}")
    item = Item(number, at, section, subject, text, importance, plural, times, names, part_of)
    if user is None:
        news = (*state.news, item)
        if len(news) > MAX_SHARED:
            news = compact(news, MAX_SHARED // 2, {u.cursor.read for u in state.users.values()})
        return evolve(state, news=news, news_number=number)
    reader = state.users.get(user, NOBODY)
    news = (*reader.news, item)
    if len(news) > MAX_PRIVATE:
        news = compact(news, MAX_PRIVATE // 2, {reader.cursor.read})
    return update_user(evolve(state, news_number=number), user, news=news)


def unheard(
    shared: Feed, private: Feed, cursor: Cursor, sections: Collection[str] | None = None
) -> tuple[list[Item], int]:
    """The merged news after `cursor`, most important first, and how many more made room."""
    fresh = [*takewhile(lambda item: item.number > cursor.read, reversed(shared)), *private]
    items = merge(
        item
        for item in sorted(fresh)
        if not cursor.has_read(item) and (sections is None or item.section in sections)
    )
    by_subject = {(item.section, item.subject): item for item in items if item.text}
    for key, item in list(by_subject.items()):
        if item.part_of and (whole := by_subject.get(item.part_of)):
            by_subject[item.part_of] = whole._replace(
                text=f"{whole.text}, {by_subject.pop(key).wording}"
            )
    told = sorted(by_subject.values(), key=lambda item: (-item.importance, -item.number))
    return told, sum(item.times for item in items if not item.text)


def tell_of_fault(state: State, at: float) -> State:
    text, plural = "1 event only partly taken in", "events only partly taken in"
    return tell(state, "system", text, at, subject="faults", importance=HIGH, plural=plural)


@SUBJECT.folds(Note)
def _note(state: State, event: Note, at: float) -> State:
    importance = IMPORTANCE[event.priority]
    return tell(
        state, "notes", event.text, at, subject=event.key, importance=importance, user=event.user
    )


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
