"""The host's scheduler and routines."""

from ambient_awareness.events import Routines, Scheduler
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state.subject import FieldsOf, State, Subject

SUBJECT = Subject(
    "scheduler",
    samples={"scheduler": "scheduler", "routines": "routines"},
    listed={"scheduler": "scheduler", "routines": "routines"},
)


class Fields(FieldsOf, subject=SUBJECT):
    scheduler: Scheduler | None = None
    routines: Routines | None = None


@SUBJECT.folds(Scheduler)
def _scheduler(state: State, event: Scheduler, at: float) -> State:
    return evolve(state, scheduler=event)


@SUBJECT.folds(Routines)
def _routines(state: State, event: Routines, at: float) -> State:
    return evolve(state, routines=event)
