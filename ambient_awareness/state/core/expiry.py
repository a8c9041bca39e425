"""Dropping what has outlived its `ttl`, within a second of that."""

import math
from bisect import bisect_right

from ambient_awareness.events import Configured, Event, Tick
from ambient_awareness.events.base import expiry_of
from ambient_awareness.events.core import ExpiryDue
from ambient_awareness.events.fields import Instant
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state.subject import FieldsOf, State, Subject, subjects_in

MAX_EXPIRIES = 512  # Those after the soonest so many wait for a tick.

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
