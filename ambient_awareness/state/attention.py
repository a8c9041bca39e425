"""What asks for attention without being a problem: pain, insights and interrupts."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING
from zlib import crc32

from ambient_awareness.events import Insight, Interrupt, InterruptCleared, Pain, Tick
from ambient_awareness.events.base import LIBRARY
from ambient_awareness.events.frozen import evolve
from ambient_awareness.events.origin import RESPONDERS
from ambient_awareness.state.feed import HIGH, IMPORTANCE, Cursor
from ambient_awareness.state.handlers import MAX_SUBJECTS, folds, keep, owned
from ambient_awareness.state.news import tell
from ambient_awareness.state.problems import HOUR, report_problem
from ambient_awareness.state.users import NOBODY

if TYPE_CHECKING:
    from ambient_awareness.state.model import State

PAIN_LASTS = 600
INSIGHT_LASTS = HOUR


@dataclass(frozen=True)
class Ache:
    at: float
    intensity: float | None
    user: str | None
    number: int = 0
    escalation: bool = False  # The library's own, or its responders': no remedy answers it.
    answered: bool = False  # A problem of the same key has cleared since.


@dataclass(frozen=True)
class Interruption:
    number: int
    event: Interrupt


@folds(Pain)
def _pain(state: State, event: Pain, at: float) -> State:
    service, own = event.service, (event.source or "").startswith((LIBRARY, *RESPONDERS))
    user = state.alerts[service].user if service in state.alerts else None
    state = keep(
        state, "pains", service, Ache(at, event.intensity, user, state.news_number + 1, own)
    )
    text, plural = f"pain event on {service}", f"pain events on {service}"
    return tell(state, "system", text, at, subject=f"pain:{service}", plural=plural, user=user)


@folds(Insight)
def _insight(state: State, event: Insight, at: float) -> State:
    key = f"insight:{crc32(event.text.encode(errors='replace')):08x}"
    if event.severity == "critical":
        return report_problem(state, key, event.text, "critical", at, expires_at=at + HOUR)
    return keep(state, "insights", key, event)


@folds(Tick)
def _heal(state: State, event: Tick, at: float) -> State:
    healed = [key for key, pain in state.pains.items() if at - pain.at >= PAIN_LASTS]
    return evolve(state, pains=state.pains.without(*healed)) if healed else state


@folds(Tick)
def _fade(state: State, event: Tick, at: float) -> State:
    old = [key for key, each in state.insights.items() if at - (each.at or 0) >= INSIGHT_LASTS]
    return evolve(state, insights=state.insights.without(*old)) if old else state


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


@folds(Interrupt)
def _interrupt(state: State, event: Interrupt, at: float) -> State:
    return interrupt(state, event)


@folds(InterruptCleared)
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
