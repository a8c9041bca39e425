"""Where users have to be, until that time has come."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ambient_awareness.events import Commitment, Tick
from ambient_awareness.events.frozen import EMPTY, FrozenDict, evolve
from ambient_awareness.state.mappings import keep, owned
from ambient_awareness.state.subject import FieldsOf, Subject

if TYPE_CHECKING:
    from ambient_awareness.state.model import State


SUBJECT = Subject("commitments", private=["commitments"])


class Fields(FieldsOf, subject=SUBJECT):
    commitments: FrozenDict[str, Commitment] = EMPTY


@SUBJECT.folds(Commitment)
def _commitment(state: State, event: Commitment, at: float) -> State:
    """The same title on the same day is a change of plan, and on another day another one."""
    return keep(
        state,
        "commitments",
        owned(f"{event.starts_at // 86_400:.0f} {event.title}", event.user),
        event,
    )


@SUBJECT.folds(Tick)
def _forget_past_commitments(state: State, event: Tick, at: float) -> State:
    past = [key for key, each in state.commitments.items() if each.starts_at <= at]
    return evolve(state, commitments=state.commitments.without(*past)) if past else state
