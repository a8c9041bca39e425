"""What is using the machine, and whether the watched processes run."""

from ambient_awareness.events.base import RESTORED
from ambient_awareness.events.frozen import EMPTY, FrozenDict, evolve
from ambient_awareness.events.machine import ProcessHealth, ProcessLoad
from ambient_awareness.state.alerts.crashes import note_crash
from ambient_awareness.state.alerts.problems import clear_problem, report_problem
from ambient_awareness.state.core.keeping import keep
from ambient_awareness.state.core.news import tell
from ambient_awareness.state.subject import FieldsOf, State, Subject

SUBJECT = Subject(
    "processes",
    samples=["processes", "process_load"],
    listed=["processes", "process_load"],
    polled=True,
)


class Fields(FieldsOf, subject=SUBJECT):
    processes: FrozenDict[str, ProcessHealth] = EMPTY
    process_load: ProcessLoad | None = None


@SUBJECT.folds(ProcessLoad)
def _load(state: State, event: ProcessLoad, at: float) -> State:
    return evolve(state, process_load=event if event.cpu or event.ram_gb else None)


@SUBJECT.folds(ProcessHealth)
def _health(state: State, event: ProcessHealth, at: float) -> State:
    key, title = f"process:{event.name}", f"process {event.name}"
    if event.status == "unwatched":
        state = evolve(state, processes=state.processes.without(event.name))
        return clear_problem(state, key, at, f"{title} is no longer watched")
    before = state.processes.get(event.name)
    state = keep(state, "processes", event.name, event)
    # What became of it while nobody watched, in a reboot perhaps, is no crash.
    was_running = before is not None and before.status == "running" and before.source != RESTORED
    if event.status == "gone":
        state = report_problem(state, key, f"{title} is not running", "warning", at)
        return note_crash(state, key, at) if was_running else state
    if was_running and before and before.pid and event.pid and before.pid != event.pid:
        state = tell(state, "processes", f"{title} restarted", at, subject=key)
        state = note_crash(state, key, at)
    return clear_problem(state, key, at, f"{title} is running again")
