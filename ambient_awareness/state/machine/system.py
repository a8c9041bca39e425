"""The machine's load, and the health of the host and its services."""

from ambient_awareness.events import Orchestrator, ServiceHealth, SystemLoad
from ambient_awareness.events.base import expiry_of, owner_of
from ambient_awareness.events.fields import Severity
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state.alerts.crashes import note_if_new
from ambient_awareness.state.alerts.problems import clear_problem, report_problem
from ambient_awareness.state.by_user import NONE_OWNED, Owned, scoped
from ambient_awareness.state.core.expiry import schedule
from ambient_awareness.state.core.keeping import keep_latest, keep_owned
from ambient_awareness.state.subject import FieldsOf, State, Subject

SUBJECT = Subject(
    "system",
    samples={
        "load": "system",
        "orchestrator": "orchestrator",
        "own_orchestrator": "orchestrator",
        "services": "services",
    },
    listed=["load", "orchestrator", "own_orchestrator", "services"],
    private=["own_orchestrator", "services"],
    expiring=["services"],
    polled=True,
)


class Fields(FieldsOf, subject=SUBJECT):
    load: SystemLoad | None = None
    orchestrator: Orchestrator | None = None
    own_orchestrator: Owned[str, Orchestrator] = NONE_OWNED
    services: Owned[str, ServiceHealth] = NONE_OWNED


@SUBJECT.folds(SystemLoad)
def _load(state: State, event: SystemLoad, at: float) -> State:
    return evolve(state, load=event)


@SUBJECT.folds(Orchestrator)
def _orchestrator(state: State, event: Orchestrator, at: float) -> State:
    return keep_latest(state, "orchestrator", event)


@SUBJECT.folds(ServiceHealth)
def _service(state: State, event: ServiceHealth, at: float) -> State:
    user, key = owner_of(event), f"service:{event.name}"
    state = schedule(state, expiry_of(event))
    state = keep_owned(state, "services", scoped(event.name, user), event, section="system")
    text = f"service {event.name} is {event.status}"
    if event.status == "healthy":
        return clear_problem(state, scoped(key, user), at, f"{text} again")
    text += f": {event.detail}" if event.detail else ""
    severity: Severity = "critical" if event.status == "critical" else "warning"
    state = note_if_new(state, scoped(key, user), at)
    return report_problem(state, key, text, severity, at, user=user, like=event)
