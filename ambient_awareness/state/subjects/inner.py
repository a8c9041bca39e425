"""What the host says that it is thinking."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ambient_awareness.events import InnerLife
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state.subject import FieldsOf, Subject

if TYPE_CHECKING:
    from ambient_awareness.state.model import State


SUBJECT = Subject("inner", samples=["inner"], listed=["inner"])


class Fields(FieldsOf, subject=SUBJECT):
    inner: InnerLife | None = None


@SUBJECT.folds(InnerLife)
def _inner(state: State, event: InnerLife, at: float) -> State:
    return evolve(state, inner=event)
