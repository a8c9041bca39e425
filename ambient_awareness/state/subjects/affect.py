"""How the host says that it feels."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ambient_awareness.events import Affect
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state.subject import FieldsOf, Subject

if TYPE_CHECKING:
    from ambient_awareness.state.model import State


SUBJECT = Subject("affect", samples=["affect"], listed=["affect"])


class Fields(FieldsOf, subject=SUBJECT):
    affect: Affect | None = None


@SUBJECT.folds(Affect)
def _affect(state: State, event: Affect, at: float) -> State:
    return evolve(state, affect=event)
