"""A user's messages, and what their turns drain."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ambient_awareness.events import TurnCommitted, UserMessage
from ambient_awareness.events.clipping import head
from ambient_awareness.events.fields import UNNAMED
from ambient_awareness.events.frozen import EMPTY
from ambient_awareness.state.news_log import Cursor, cursor_after
from ambient_awareness.state.subject import FieldsOf, Subject
from ambient_awareness.state.subjects.interrupts import waiting_interrupts
from ambient_awareness.state.subjects.news import end_of_run
from ambient_awareness.state.subjects.users import NOBODY, update_user, with_read

if TYPE_CHECKING:
    from ambient_awareness.state.model import State


MAX_EXCHANGE_TEXT = 500


SUBJECT = Subject("turns")


class Fields(FieldsOf, subject=SUBJECT):
    """None of its own: exchanges and cursors are part of each `User`."""


@SUBJECT.folds(UserMessage)
def _message(state: State, event: UserMessage, at: float) -> State:
    user = state.users.get(event.user, NOBODY)
    exchanges = user.exchanges
    if not event.unnamed:
        exchanges = exchanges.with_message(at, event.turn, head(event.text, MAX_EXCHANGE_TEXT))
    state = update_user(
        state, event.user, exchanges=exchanges, spoke_at=max(at, user.spoke_at or 0)
    )
    if event.turn is not None:
        return state
    shown = tuple(each.number for each in waiting_interrupts(state, event.user, user.cursor))
    return _drain(state, event.user, Cursor(state.news_number, EMPTY, shown))


@SUBJECT.folds(TurnCommitted)
def _committed(state: State, event: TurnCommitted, at: float) -> State:
    if event.user not in state.users and event.user != state.settings.user_for(UNNAMED):
        return state  # They were erased during the turn. A hook drains unannounced, for no name.
    if event.reply is not None:
        reply = head(event.reply, MAX_EXCHANGE_TEXT)
        before = state.users.get(event.user, NOBODY).exchanges
        if (exchanges := before.with_reply(event.turn, reply)) is not before:
            state = update_user(state, event.user, exchanges=exchanges)
    last = state.news_number if event.run is None else end_of_run(state, event.run)
    if last is None:
        return state
    read = cursor_after(event.read, event.sections, event.interrupts, event.owed)
    return _drain(state, event.user, read.up_to(last) if event.read > last else read)


def _drain(state: State, name: str, read: Cursor) -> State:
    user = state.users.get(name, NOBODY)
    cursor = user.cursor.furthest(read)
    if cursor is user.cursor:
        return state
    if cursor.interrupts:
        live = {each.number for each in state.interrupts.visible_to(name)}
        cursor = cursor._replace(interrupts=tuple(n for n in cursor.interrupts if n in live))
    if cursor.sections:
        live_sections = {item.section for item in (*state.news, *user.news)}
        cursor = cursor._replace(
            sections=cursor.sections.without(*cursor.sections.keys() - live_sections)
        )
    state = with_read(state, [cursor])
    return update_user(state, name, cursor=cursor)  # Their news stays, for other conversations.
