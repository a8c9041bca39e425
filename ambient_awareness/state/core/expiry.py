"""Waking the loop within a second of a time, and dropping what has outlived its `ttl`."""

import math
from bisect import bisect_right
from collections.abc import Iterable

from ambient_awareness.events import Configured, Event, Tick
from ambient_awareness.events.base import expiry_of
from ambient_awareness.events.core import ClockStepped, ExpiryDue
from ambient_awareness.events.fields import Instant
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state.subject import FieldsOf, State, Subject, subjects_in

MAX_EXPIRIES = 512  # Those after the soonest so many wait for a tick.
TIMED = (ExpiryDue, Tick, Configured, ClockStepped)  # At each, the fold looks for what is due.

SUBJECT = Subject("expiry")


class Fields(FieldsOf, subject=SUBJECT):
    expiries: tuple[int, ...] = ()  # When the loop is to send an `ExpiryDue`, the soonest first.
    expires_until: Instant = 0.0  # Nothing that is kept expires later than this.


def schedule(state: State, expires_at: float | None) -> State:
    if expires_at is None:
        return state
    due, expiries = math.ceil(expires_at), state.expiries
    if due not in expiries:
        index = bisect_right(expiries, due)
        expiries = (*expiries[:index], due, *expiries[index:])[:MAX_EXPIRIES]
    return evolve(state, expiries=expiries, expires_until=max(state.expires_until, expires_at))


def wake_by(state: State, dates: Iterable[float]) -> State:
    """Have an `ExpiryDue` come no later than the first of these that is ahead.

    Ask again at each `TIMED` event. So any number of dates take one place among the expiries, and
    do not move with them when the clock is stepped.
    """
    first = min((each for each in dates if each > state.now), default=None)
    if first is None or (state.expiries and state.expiries[0] <= math.ceil(first)):
        return state
    return evolve(state, expiries=(math.ceil(first), *state.expiries)[:MAX_EXPIRIES])


def in_memory_from(state: State, date: float) -> float:
    """`wake_by` sees no user who is put away, so a tick must have read them before their date."""
    return date - 2 * state.settings.tick_seconds


@SUBJECT.folds(ExpiryDue, Tick, Configured)
def _sweep(state: State, event: Event, at: float) -> State:
    if not (state.expires_until or state.expiries):
        return state
    changes: dict[str, object] = {
        "expiries": state.expiries[bisect_right(state.expiries, at) :],
        "expires_until": state.expires_until if state.expires_until > at else 0.0,
    }
    for field in (each for subject in subjects_in(state) for each in subject.expiring):
        entries = getattr(state, field)
        ends = ((key, expiry_of(getattr(each, "event", each))) for key, each in entries.items())
        changes[field] = entries.without(*(key for key, end in ends if end and end <= at))
    return evolve(state, **changes)
