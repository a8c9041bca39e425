"""The fold: a state and an event give the next state."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any

from ambient_awareness.events import Event
from ambient_awareness.events.base import LIBRARY, UserMoved
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state import stored_users
from ambient_awareness.state.alerts import alerts
from ambient_awareness.state.alerts.affected import Owners, affected, in_order
from ambient_awareness.state.core import held_notes, news, retries
from ambient_awareness.state.lateness import outdated_at
from ambient_awareness.state.model import SUBJECTS, State
from ambient_awareness.state.people import commitments, jobs
from ambient_awareness.state.people.section import Section

OnFault = Callable[[Event, Exception], object]
Decide = Callable[[State, float, Owners], list[Event]]


@lru_cache(maxsize=512)
def handlers_for(event_class: type) -> tuple[Callable[[State, Any, float], State], ...]:
    subjects = (stored_users.SUBJECT, *SUBJECTS)
    return tuple(each for subject in subjects for each in subject.handlers_for(event_class))


def fold(
    state: State,
    event: Event,
    extensions: Iterable[Section[Any]] = (),
    on_fault: OnFault | None = None,
) -> State:
    """Return the state after `event`. Pure: an event with no time happens at `state.now`.

    With `on_fault`, a subject that raises costs only its own part of the event, and is news.
    """
    return _fold(state, event, extensions, on_fault)[0]


def _fold(
    state: State, event: Event, extensions: Iterable[Section[Any]], on_fault: OnFault | None
) -> tuple[State, Owners]:
    """With those whose problems the event has changed. Most events change nobody's."""
    if event.event_id is not None and retries.is_retry(state, event):
        return state, ()
    at = event.at
    if at is None:
        at = state.now
        event = evolve(event, at=at)
    is_observation = event.observes and not (event.source and _is_own(event.source))
    if is_observation and (state.observed_at or -1) < at:
        state = evolve(state, now=at if at > state.now else state.now, observed_at=at)
    elif at > state.now:
        state = evolve(state, now=at)
    event_class: type = type(event)
    handlers = handlers_for(event_class)
    if at < state.now and outdated_at(state, event):
        handlers = (_count_late,)  # A host's sections still get it, and may go by its `at`.
    for section in extensions:
        handlers += section.subject.handlers_for(event_class)
    before = state
    for handler in handlers:
        try:
            state = handler(state, event, at)
        except Exception as error:
            if on_fault is None:
                raise
            on_fault(event, error)
            state = news.tell_of_fault(state, at)
    if event.event_id is not None:
        state = retries.with_id(state, event)
    if (owners := affected(before, state)) and isinstance(event, UserMoved):
        return state, ()  # Their problems have only changed places.
    if owners:
        state = alerts.after_fold(before, state, event, owners)
    return state, owners


def _count_late(state: State, event: Event, at: float) -> State:
    return evolve(state, late_events=state.late_events + 1)


def _is_own(source: str) -> bool:
    """What the library or one of its jobs says is no new look at the world."""
    return source == LIBRARY or source.startswith("job:")


def step(
    state: State,
    event: Event,
    extensions: Sequence[Section[Any]],
    folded: Callable[[Event, State], object],
    on_fault: OnFault | None = None,
    decide: Decide = alerts.decide,
) -> State:
    """Fold an event and every decision that it leads to, telling `folded` of each."""
    if event.event_id is not None and retries.is_retry(state, event):
        return state
    before = state
    state, owners = _fold(state, event, extensions, on_fault)
    folded(event, state)
    due = (*commitments.decide(before, event, state), *held_notes.decide(before, event, state))
    for each in due:
        state, more = _fold(state, each, extensions, on_fault)
        folded(each, state)
        owners = owners or more  # A host's section may raise a problem at it.
    is_job_due = state.ticks != before.ticks and any(job.due for job in state.jobs.values())
    if owners:
        owners = alerts.to_decide_for(before, state)
        state = with_decisions(state, owners, extensions, folded, on_fault, decide)
    for decision in jobs.decide(state, state.now) if is_job_due else ():
        state = fold(state, decision, extensions, on_fault)
        folded(decision, state)
    return state


def with_decisions(
    state: State,
    owners: Owners,
    extensions: Sequence[Section[Any]],
    folded: Callable[[Event, State], object],
    on_fault: OnFault | None,
    decide: Decide,
) -> State:
    """Fold what is to be done about these owners' problems, until nothing is left to decide."""
    changed = owners
    while changed:
        before = state
        for decision in decide(state, state.now, owners):
            state = fold(state, decision, extensions, on_fault)
            folded(decision, state)
        if changed := alerts.to_decide_for(before, state):
            owners = in_order(owners, changed)
    return state
