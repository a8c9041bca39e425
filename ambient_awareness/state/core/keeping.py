"""Keeping the state's mappings bounded. Each user has room of their own, and is told of a loss."""

from collections.abc import Callable
from typing import Any, TypeVar

from ambient_awareness.events.base import Event, is_public, owner_of
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state.by_user import owner_in, scoped
from ambient_awareness.state.core.news import tell
from ambient_awareness.state.core.news_log import HIGH
from ambient_awareness.state.core.users import with_user
from ambient_awareness.state.subject import State

V = TypeVar("V")

MAX_KEPT = 256  # Entries of one mapping: the shared ones, and again each user's.
_SAID_IN_THE_LINE = ("goals", "tasks", "agents")  # That older shared ones are not tracked.


def keep(state: State, field: str, key: str, value: object) -> State:
    """Set `key` in a mapping that is everyone's. Over the cap, the longest unchanged entry goes."""
    entries = getattr(state, field).put(key, value)
    if len(entries) > MAX_KEPT:
        state, entries = _note_overflow(state, field), entries.without(next(iter(entries)))
    return evolve(state, **{field: entries})


def _note_overflow(state: State, field: str) -> State:
    return evolve(state, overflowed=state.overflowed.put(field, state.now))


def keep_owned(
    state: State,
    field: str,
    key: str,
    value: V,
    *,
    section: str | None = None,
    spare: Callable[[V], bool] | None = None,
) -> State:
    """Set `key` in an `Owned` field, within the cap of its user or of the shared entries.

    Over the cap, an entry that is `spare` goes. Failing that the longest unchanged one does, and
    that is news in `section`. Public ones go last, as a customer hears nothing of the loss.
    """
    user = owner_in(key, value)
    if user is not None:
        state = with_user(state, user)
    entries = getattr(state, field).put(key, value)
    if len(theirs := entries.of(user)) > MAX_KEPT:
        victim = next((k for k, v in theirs.items() if spare and spare(v) and k != key), None)
        if victim is None:
            victim = min(list(theirs)[:-1], key=lambda k: is_public(theirs[k]))
            state = _tell_of_loss(state, field, section, user)
        entries = entries.without(victim)
    return evolve(state, **{field: entries})


def _tell_of_loss(state: State, field: str, section: str | None, user: str | None) -> State:
    if user is None:
        state = _note_overflow(state, field)
    if section is None or (user is None and field in _SAID_IN_THE_LINE):
        return state
    things = field.replace("_", " ")
    text, plural = f"1 older {things.removesuffix('s')} dropped", f"older {things} dropped"
    subject = f"dropped {field}"
    return tell(
        state, section, text, state.now, subject=subject, importance=HIGH, plural=plural, user=user
    )


def keep_latest(state: State, field: str, event: Event) -> State:
    """The shared report goes in `field`, and a user's own in `own_FIELD`."""
    if (user := owner_of(event)) is None:
        return evolve(state, **{field: event})
    return keep_owned(state, f"own_{field}", scoped(field, user), event)


def latest(state: State, field: str, user: str | None) -> Any:
    """The user's own report, and else the shared one."""
    return getattr(state, f"own_{field}").get(scoped(field, user)) or getattr(state, field)
