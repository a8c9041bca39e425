"""When the last word on a topic was said, where the state does not keep that word itself.

So a clearing outdates an earlier report that arrives after it. `state/lateness.py` decides that.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from ambient_awareness import events
from ambient_awareness.events import Event
from ambient_awareness.events.base import expiry_of, owner_of
from ambient_awareness.events.fields import Instant
from ambient_awareness.events.frozen import evolve
from ambient_awareness.events.processes import ProcessHealth
from ambient_awareness.state.by_user import NONE_OWNED, Owned, scoped, unscoped
from ambient_awareness.state.durations import HOUR
from ambient_awareness.state.keeping import MAX_KEPT
from ambient_awareness.state.subject import FieldsOf, State, Subject
from ambient_awareness.state.subjects.problems import MAX_PROBLEMS, slot_for
from ambient_awareness.state.subjects.users import with_user

SUBJECT = Subject("last_words", private=["last_words"])


class Fields(FieldsOf, subject=SUBJECT):
    last_words: Owned[str, Instant] = NONE_OWNED
    late_events: int = 0  # How many came after a later word, and changed nothing.


def _always(event: Event) -> bool:
    return True


# By class: what its topic is, the field that names it, and whether the state loses the event.
_TOPICS: dict[type[Event], tuple[str, str, Callable[[Any], object]]] = {
    events.Problem: ("problem", "key", _always),
    events.ProblemCleared: ("problem", "key", _always),
    events.AlertSilenced: ("silence", "key", _always),
    events.Note: ("note", "key", _always),
    events.Interrupt: ("interrupt", "id", expiry_of),
    events.InterruptCleared: ("interrupt", "id", _always),
    events.Commitment: ("commitment", "id", expiry_of),
    events.CommitmentCancelled: ("commitment", "id", _always),
    events.Fact: ("fact", "name", lambda event: event.text is None or expiry_of(event)),
    events.Goal: ("goal", "name", expiry_of),
    events.Task: ("task", "name", expiry_of),
    events.ServiceHealth: ("service", "name", expiry_of),
    events.AgentActivity: ("agent", "agent", lambda event: event.activity is None),
    ProcessHealth: ("process", "name", lambda event: event.status == "unwatched"),
}


@lru_cache(maxsize=512)
def _entry(kind: type) -> tuple[str, str, Callable[[Any], object]] | None:
    return next((_TOPICS[each] for each in kind.__mro__ if each in _TOPICS), None)


def _topic(event: Event) -> str | None:
    kind: type = type(event)
    entry = _entry(kind)
    name = entry and getattr(event, entry[1])
    return scoped(f"{entry[0]} {name}", owner_of(event)) if entry and name else None


def time_of(state: State, event: Event) -> float | None:
    return state.last_words.get(_topic(event) or "")


@SUBJECT.folds(*_TOPICS)
def _remember(state: State, event: Event, at: float) -> State:
    kind: type = type(event)
    entry = _entry(kind)
    if not (entry and entry[2](event) and (topic := _topic(event))):
        return state
    if (user := owner_of(event)) is not None:
        state = with_user(state, user)
    words = state.last_words.put(topic, at)
    if len(theirs := words.of(user)) > (MAX_PROBLEMS if user is None else MAX_KEPT):
        words = words.without(next(iter(theirs)))
    return evolve(state, last_words=words)


@SUBJECT.folds(events.Tick)
def _forget(state: State, event: events.Tick, at: float) -> State:
    def stands(topic: str) -> bool:
        name, user = unscoped(topic)
        return slot_for(state, name.removeprefix("problem "), user) in state.alerts

    old = [key for key, said in state.last_words.items() if at - said >= HOUR and not stands(key)]
    return evolve(state, last_words=state.last_words.without(*old)) if old else state
