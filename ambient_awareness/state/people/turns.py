"""A user's messages, and what their turns drain."""

from ambient_awareness.events import TurnCommitted, UserMessage
from ambient_awareness.events.clipping import head
from ambient_awareness.events.core import TurnBegun
from ambient_awareness.events.fields import UNNAMED
from ambient_awareness.events.frozen import EMPTY, evolve
from ambient_awareness.state.alerts.interrupts import waiting_interrupts
from ambient_awareness.state.core.exchanges import Exchange
from ambient_awareness.state.core.news import end_of_run
from ambient_awareness.state.core.news_log import Cursor, cursor_after
from ambient_awareness.state.core.users import (
    NOBODY,
    private_news,
    update_user,
    with_read,
    with_user,
)
from ambient_awareness.state.subject import FieldsOf, State, Subject

MAX_EXCHANGES = 20
MAX_EXCHANGE_TEXT = 500


SUBJECT = Subject("turns")


class Fields(FieldsOf, subject=SUBJECT):
    """None of its own: exchanges and cursors are part of each `User`."""


@SUBJECT.folds(UserMessage)
def _message(state: State, event: UserMessage, at: float) -> State:
    user = state.users.get(event.user, NOBODY)
    exchanges = user.exchanges
    if not event.unnamed:
        exchange = Exchange(at, event.turn, head(event.text, MAX_EXCHANGE_TEXT))
        exchanges = (*exchanges, exchange)[-MAX_EXCHANGES:]
    state = update_user(
        state, event.user, exchanges=exchanges, spoke_at=max(at, user.spoke_at or 0)
    )
    if event.turn is not None:
        return state
    shown = tuple(each.number for each in waiting_interrupts(state, event.user, user.cursor))
    return _drain(state, event.user, Cursor(state.news_number, EMPTY, shown), None)


@SUBJECT.folds(TurnBegun)
def _begun(state: State, event: TurnBegun, at: float) -> State:
    return with_user(state, event.user)


@SUBJECT.folds(TurnCommitted)
def _committed(state: State, event: TurnCommitted, at: float) -> State:
    if event.user not in state.users and event.user != state.settings.user_for(UNNAMED):
        return state  # They were erased during the turn. A hook drains unannounced, for no name.
    if state.workspaces and event.user in state.users:
        state = update_user(state, event.user, answered_at=at)
    if event.reply is not None:
        state = _with_reply(state, event.user, event.turn, head(event.reply, MAX_EXCHANGE_TEXT))
    last = state.news_number if event.run is None else end_of_run(state, event.run)
    if last is None:
        return state
    read = cursor_after(event.read, event.sections, event.interrupts, event.owed)
    read = read.up_to(last) if event.read > last else read
    return _drain(state, event.user, read, event.as_customer)


def _with_reply(state: State, name: str, turn: str, reply: str) -> State:
    exchanges = list(state.users.get(name, NOBODY).exchanges)
    for index in reversed(range(len(exchanges))):
        if exchanges[index].turn == turn:
            exchanges[index] = evolve(exchanges[index], reply=reply)
            return update_user(state, name, exchanges=tuple(exchanges))
    return state


def _drain(state: State, name: str, read: Cursor, as_customer: bool | None) -> State:
    """Their news stays, for other conversations."""
    user = state.users.get(name, NOBODY)
    cursor, customer = user.cursor, user.customer_cursor
    if as_customer is not None:
        customer = user.cursor_of(as_customer=True)
    if not as_customer:
        cursor = _moved(state, name, cursor, read)
    if customer and as_customer is not False:
        customer = _moved(state, name, customer, read)
    if cursor is user.cursor and (customer or cursor) is user.cursor_of(as_customer=True):
        return state
    state = with_read(state, [customer if customer and as_customer else cursor])
    return update_user(state, name, cursor=cursor, customer_cursor=customer)


def _moved(state: State, name: str, before: Cursor, read: Cursor) -> Cursor:
    cursor = before.furthest(read)
    if cursor is before:
        return cursor
    if cursor.interrupts:
        live = {each.number for each in state.interrupts.visible_to(name)}
        cursor = cursor._replace(interrupts=tuple(n for n in cursor.interrupts if n in live))
    if cursor.sections:
        live_sections = {item.section for item in (*state.news, *private_news(state, name))}
        cursor = cursor._replace(
            sections=cursor.sections.without(*cursor.sections.keys() - live_sections)
        )
    return cursor
