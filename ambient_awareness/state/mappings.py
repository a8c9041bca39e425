"""Keeping the state's mappings bounded."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from ambient_awareness.events.frozen import evolve

if TYPE_CHECKING:
    from ambient_awareness.state.model import State

V = TypeVar("V")

MAX_SUBJECTS = 256


def keep(
    state: State,
    collection: str,
    key: str,
    value: V,
    spare: Callable[[V], bool] | None = None,
) -> State:
    """Set `key` in one of the state's mappings.

    Over the cap, an entry that is `spare` goes; failing that the longest unchanged one does,
    and the state remembers that the collection is incomplete.
    """
    entries = getattr(state, collection).put(key, value)
    if len(entries) > MAX_SUBJECTS:
        victim = (
            next((k for k, v in entries.items() if spare(v) and k != key), None) if spare else None
        )
        if victim is None:
            victim = next(iter(entries))
            state = evolve(state, overflowed=state.overflowed.put(collection, state.now))
        entries = entries.without(victim)
    return evolve(state, **{collection: entries})


def owned(name: str, user: str | None) -> str:
    """The key of a subject that may belong to one user."""
    return f"{len(user)}:{user}:{name}" if user else f":{name}"
