"""Whether each LLM backend answers."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ambient_awareness.events import BackendHealth
from ambient_awareness.events.frozen import EMPTY, FrozenDict
from ambient_awareness.state.mappings import keep
from ambient_awareness.state.subject import FieldsOf, Subject
from ambient_awareness.state.subjects.crashes import note_if_new
from ambient_awareness.state.subjects.problems import clear_problem, report_problem

if TYPE_CHECKING:
    from ambient_awareness.state.model import State


SUBJECT = Subject("backends", samples={"backends": "llm"}, listed={"backends": "llm"}, polled=True)


class Fields(FieldsOf, subject=SUBJECT):
    backends: FrozenDict[str, BackendHealth] = EMPTY


@SUBJECT.folds(BackendHealth)
def _backend(state: State, event: BackendHealth, at: float) -> State:
    state, key = keep(state, "backends", event.name, event), f"backend:{event.name}"
    if event.ok:
        return clear_problem(state, key, at, f"backend {event.name} is back up")
    state = note_if_new(state, key, at)
    text = f"backend {event.name} is down" + (f": {event.detail}" if event.detail else "")
    return report_problem(state, key, text, "warning", at)
