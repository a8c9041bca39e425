"""Forgetting all that belongs to one user."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ambient_awareness.events import UserErased
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state.handlers import folds

if TYPE_CHECKING:
    from ambient_awareness.state.model import State

_OWNED = ("goals", "tasks", "commitments", "alerts", "pains", "fixes", "interrupts")


@folds(UserErased)
def _erased(state: State, event: UserErased, at: float) -> State:
    changes = {"users": state.users.without(event.user)}
    for name in _OWNED:
        entries = getattr(state, name)
        theirs = [
            k for k, each in entries.items() if getattr(each, "event", each).user == event.user
        ]
        changes[name] = entries.without(*theirs)
    return evolve(state, **changes)
