"""The time of the latest event on each topic, where the state does not keep that event itself.

So a clearing outdates an earlier report that arrives after it. `state/lateness.py` decides that.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

from ambient_awareness import events
from ambient_awareness.events import Event
from ambient_awareness.events.base import LIBRARY, expiry_of, owner_of
from ambient_awareness.events.core import NoteHeld
from ambient_awareness.events.fields import Instant
from ambient_awareness.events.frozen import evolve
from ambient_awareness.events.machine import ProcessHealth
from ambient_awareness.state.alerts.problems import MAX_PROBLEMS, slot_for
from ambient_awareness.state.by_user import NONE_OWNED, Owned, scoped, unscoped
from ambient_awareness.state.core.keeping import MAX_KEPT
from ambient_awareness.state.core.users import with_user
from ambient_awareness.state.durations import HOUR
from ambient_awareness.state.subject import FieldsOf, State, Subject

SUBJECT = Subject("topic_times", private=["last_words"])


class Fields(FieldsOf, subject=SUBJECT):
    last_words: Owned[str, Instant] = NONE_OWNED  # The times, under the name that stores have.
    late_events: int = 0  # How many came after a later one, and changed nothing.


class _Rule(NamedTuple):
    """For a class of event: how its topic begins, and the field that names it."""

    prefix: str
    field: str
    is_lost: Callable[[Any], object] = lambda event: True  # Whether the state keeps no such event.


_TOPICS: dict[type[Event], _Rule] = {
    events.Problem: _Rule("problem", "key"),
    events.ProblemCleared: _Rule("problem", "key"),
    events.AlertSilenced: _Rule("silence", "key"),
    # A held note counts from when it was sent, and not from its delivery.
    events.Note: _Rule("note", "key", lambda event: event.source != LIBRARY),
    NoteHeld: _Rule("note", "key"),
    events.Interrupt: _Rule("interrupt", "id", expiry_of),
    events.InterruptCleared: _Rule("interrupt", "id"),
    events.Commitment: _Rule("commitment", "id", expiry_of),
    events.CommitmentCancelled: _Rule("commitment", "id"),
    events.Fact: _Rule("fact", "name", lambda event: event.text is None or expiry_of(event)),
    events.Goal: _Rule("goal", "name", expiry_of),
    events.Task: _Rule("task", "name", expiry_of),
    events.ServiceHealth: _Rule("service", "name", expiry_of),
    events.AgentActivity: _Rule("agent", "agent", lambda event: event.activity is None),
    ProcessHealth: _Rule("process", "name", lambda event: event.status == "unwatched"),
}


@lru_cache(maxsize=512)
def _rule_for(kind: type) -> _Rule | None:
    return next((_TOPICS[each] for each in kind.__mro__ if each in _TOPICS), None)


def _topic(event: Event, rule: _Rule) -> str | None:
    name = getattr(event, rule.field)
    return scoped(f"{rule.prefix} {name}", owner_of(event)) if name else None


def time_of(state: State, event: Event) -> float | None:
    kind: type = type(event)
    rule = _rule_for(kind)
    return state.last_words.get(_topic(event, rule) or "") if rule else None


@SUBJECT.folds(*_TOPICS)
def _remember(state: State, event: Event, at: float) -> State:
    kind: type = type(event)
    rule = _rule_for(kind)
    if not (rule and rule.is_lost(event) and (topic := _topic(event, rule))):
        return state
    if (user := owner_of(event)) is not None:
        state = with_user(state, user)
    times = state.last_words.put(topic, at)
    if len(theirs := times.of(user)) > (MAX_PROBLEMS if user is None else MAX_KEPT):
        times = times.without(next(iter(theirs)))
    return evolve(state, last_words=times)


@SUBJECT.folds(events.Tick)
def _forget(state: State, event: events.Tick, at: float) -> State:
    def stands(topic: str) -> bool:
        name, user = unscoped(topic)
        return slot_for(state, name.removeprefix("problem "), user) in state.alerts

    old = [key for key, said in state.last_words.items() if at - said >= HOUR and not stands(key)]
    return evolve(state, last_words=state.last_words.without(*old)) if old else state
