"""Samples from before a restart: out of date until reported again, and then forgotten."""

from collections.abc import Iterable, Iterator

from ambient_awareness.events import Event, Tick
from ambient_awareness.events.base import RESTORED
from ambient_awareness.events.fields import Instant
from ambient_awareness.events.frozen import FrozenDict, evolve
from ambient_awareness.state.by_user import Owned, scoped, unscoped
from ambient_awareness.state.durations import HOUR
from ambient_awareness.state.subject import FieldsOf, State, Subject, subjects_in

SUBJECT = Subject("restarts")


class Fields(FieldsOf, subject=SUBJECT):
    restored_at: Instant | None = None  # Set while samples from before a restart may remain.
    restarts: int = 0
    forgotten_before: int = 0  # The samples from before that restart have been forgotten.


def samples_in(state: State) -> dict[str, str]:
    """The fields that hold samples, and what to call each while it is out of date."""
    return {f: name for each in subjects_in(state) for f, name in each.samples.items()}


def reports_in(state: State, field: str, user: str | None) -> list[Event]:
    """Those that this user may see."""
    value = getattr(state, field)
    if isinstance(value, Owned):
        return list(value.visible_to(user))
    return list(value.values()) if isinstance(value, dict) else [value] if value else []


def restored_samples(state: State, user: str | None) -> Iterator[tuple[str, float]]:
    """The subjects that have not been reported again since a restart, and when they last were."""
    if state.restored_at is not None:
        for field, name in samples_in(state).items():
            if times := [e.at or 0 for e in reports_in(state, field, user) if e.source == RESTORED]:
                yield name, min(times)


def is_time_to_forget(state: State, at: float) -> bool:
    """A sample that nobody has reported again within an hour is no longer about anything."""
    return state.restored_at is not None and at - state.restored_at >= HOUR


@SUBJECT.folds(Tick)
def _forget_restored(state: State, event: Tick, at: float) -> State:
    if not is_time_to_forget(state, at):
        return state
    changes: dict[str, object] = {"forgotten_before": state.restarts}
    remains = False
    for field in samples_in(state):
        value = getattr(state, field)
        if isinstance(value, FrozenDict | Owned):
            restored = [key for key, each in value.items() if each.source == RESTORED]
            idle = [key for key in restored if not _backs_alert(state, key)]
            changes[field] = value.without(*idle)
            remains |= len(idle) < len(restored)
        elif value and value.source == RESTORED:
            changes[field] = None
    state = evolve(state, **changes)
    return state if remains else evolve(state, restored_at=None)


def restore_samples(state: State, fields: Iterable[str], user: str, restarts: int) -> State:
    """Do what was done to others' samples since this user was stored, after that many restarts."""
    for field in fields:
        samples = getattr(state, field)
        for key, each in samples.of(user).items():
            reported_after = restarts - (each.source == RESTORED)
            if reported_after < state.forgotten_before and not _backs_alert(state, key):
                samples = samples.without(key)
            elif reported_after != state.restarts:
                samples = samples.replace(key, evolve(each, source=RESTORED))
                state = evolve(state, restored_at=state.restored_at or 0.0)
        state = evolve(state, **{field: samples})
    return state


def _backs_alert(state: State, name: str) -> bool:
    """Such a report stays, so that its alert stays marked as possibly out of date."""
    name, user = unscoped(name)
    kinds = ("service", "backend", "process")
    return any(scoped(f"{kind}:{name}", user) in state.alerts for kind in kinds)
