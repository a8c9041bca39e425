"""How much is remembered."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ambient_awareness.events import Memory
from ambient_awareness.events.base import LIBRARY, RESTORED
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state.subject import FieldsOf, Subject

if TYPE_CHECKING:
    from ambient_awareness.state.model import State


SUBJECT = Subject("memory", samples=["memory"], listed=["memory"])


class Fields(FieldsOf, subject=SUBJECT):
    memory: Memory | None = None


@SUBJECT.folds(Memory)
def _memory(state: State, event: Memory, at: float) -> State:
    """A host's own report wins over the library's counts."""
    if event.source == LIBRARY and state.memory and state.memory.source not in (LIBRARY, RESTORED):
        return state
    return evolve(state, memory=event)
