"""Interrupts: shown to a user until they are delivered or cleared."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ambient_awareness.events import Interrupt, InterruptCleared
from ambient_awareness.events.frozen import EMPTY, FrozenDict, evolve
from ambient_awareness.state.mappings import MAX_SUBJECTS, owned
from ambient_awareness.state.news_log import HIGH, IMPORTANCE, Cursor
from ambient_awareness.state.subject import FieldsOf, Subject
from ambient_awareness.state.subjects.news import tell
from ambient_awareness.state.subjects.problems import HOUR
from ambient_awareness.state.subjects.users import NOBODY

if TYPE_CHECKING:
    from ambient_awareness.state.model import State


@dataclass(frozen=True)
class Interruption:
    number: int
    event: Interrupt

    @property
    def user(self) -> str | None:
        return self.event.user


SUBJECT = Subject("interrupts", private=["interrupts"])


class Fields(FieldsOf, subject=SUBJECT):
    interrupts: FrozenDict[str, Interruption] = EMPTY


def interrupt(state: State, event: Interrupt) -> State:
    """Add an interrupt. One that is repeated within the hour is not delivered again."""
    key = owned(event.id, event.user)
    held = state.interrupts.get(key)
    if (
        held
        and (held.event.text, held.event.priority) == (event.text, event.priority)
        and (event.at or 0) - (held.event.at or 0) < HOUR
    ):
        return evolve(state, interrupts=state.interrupts.put(key, Interruption(held.number, event)))
    number = state.news_number + 1
    interrupts = state.interrupts.put(key, Interruption(number, event))
    state = evolve(state, news_number=number, interrupts=interrupts)
    if len(interrupts) <= MAX_SUBJECTS:
        return state
    for key, each in interrupts.items():
        if each.number in state.users.get(each.event.user or "", NOBODY).cursor.interrupts:
            return evolve(state, interrupts=interrupts.without(key))
    least = min(interrupts, key=lambda key: IMPORTANCE[interrupts[key].event.priority])
    return tell(
        evolve(state, interrupts=interrupts.without(least)),
        "interrupts",
        "1 older interrupt dropped",
        state.now,
        subject="dropped",
        importance=HIGH,
        plural="older interrupts dropped",
        user=interrupts[least].event.user,
    )


@SUBJECT.folds(Interrupt)
def _interrupt(state: State, event: Interrupt, at: float) -> State:
    return interrupt(state, event)


@SUBJECT.folds(InterruptCleared)
def _interrupt_cleared(state: State, event: InterruptCleared, at: float) -> State:
    keys = [
        key
        for key, each in state.interrupts.items()
        if each.event.id == event.id and event.user in (None, each.event.user)
    ]
    return evolve(state, interrupts=state.interrupts.without(*keys))


def waiting_interrupts(state: State, user: str, cursor: Cursor) -> list[Interruption]:
    """Those not yet delivered to this user, the most urgent first."""
    waiting = (
        each
        for each in state.interrupts.values()
        if each.event.user in (None, user) and each.number not in cursor.interrupts
    )
    return sorted(waiting, key=lambda each: (-IMPORTANCE[each.event.priority], each.number))
