"""The machine's load, and the health of the host and its services."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ambient_awareness.events import Orchestrator, ServiceHealth, SystemLoad
from ambient_awareness.events.frozen import EMPTY, FrozenDict, evolve
from ambient_awareness.state.mappings import keep
from ambient_awareness.state.subject import FieldsOf, Subject
from ambient_awareness.state.subjects.crashes import note_if_new
from ambient_awareness.state.subjects.problems import clear_problem, report_problem

if TYPE_CHECKING:
    from ambient_awareness.state.model import State


SUBJECT = Subject(
    "system",
    samples={"load": "system", "orchestrator": "orchestrator", "services": "services"},
    listed=["load", "orchestrator", "services"],
    polled=True,
)


class Fields(FieldsOf, subject=SUBJECT):
    load: SystemLoad | None = None
    orchestrator: Orchestrator | None = None
    services: FrozenDict[str, ServiceHealth] = EMPTY


@SUBJECT.folds(SystemLoad)
def _load(state: State, event: SystemLoad, at: float) -> State:
    return evolve(state, load=event)


@SUBJECT.folds(Orchestrator)
def _orchestrator(state: State, event: Orchestrator, at: float) -> State:
    return evolve(state, orchestrator=event)


@SUBJECT.folds(ServiceHealth)
def _service(state: State, event: ServiceHealth, at: float) -> State:
    state, key = keep(state, "services", event.name, event), f"service:{event.name}"
    text = f"service {event.name} is {event.status}"
    if event.status == "healthy":
        return clear_problem(state, key, at, f"{text} again")
    text += f": {event.detail}" if event.detail else ""
    state = note_if_new(state, key, at)
    return report_problem(
        state, key, text, "critical" if event.status == "critical" else "warning", at
    )
