"""Tasks: their outcomes, and those that stall."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ambient_awareness.events import Task, Tick
from ambient_awareness.events.base import expiry_of
from ambient_awareness.state.by_user import NONE_OWNED, Owned
from ambient_awareness.state.durations import duration
from ambient_awareness.state.keeping import keep_owned
from ambient_awareness.state.mappings import owned
from ambient_awareness.state.news_log import HIGH, NORMAL
from ambient_awareness.state.subject import FieldsOf, Subject
from ambient_awareness.state.subjects.expiry import schedule
from ambient_awareness.state.subjects.news import reach_of, tell
from ambient_awareness.state.subjects.problems import clear_problem, report_problem, slot_for

if TYPE_CHECKING:
    from ambient_awareness.state.model import State


SUBJECT = Subject("tasks", listed=["tasks"], private=["tasks"], expiring=["tasks"])


class Fields(FieldsOf, subject=SUBJECT):
    tasks: Owned[str, Task] = NONE_OWNED


def _stall_key(task: Task) -> str:
    return f"task:{task.name}" + (f" ({task.user})" if task.user else "")


@SUBJECT.folds(Task)
def _task(state: State, event: Task, at: float) -> State:
    key = owned(event.name, event.user)
    before = state.tasks.get(key)
    state = schedule(state, expiry_of(event))
    state = keep_owned(
        state, "tasks", key, event, section="tasks", spare=lambda task: task.status != "running"
    )
    stall = slot_for(state, _stall_key(event), event.user)
    state = clear_problem(state, stall, at, f"task {event.name} is no longer stalled")
    if event.status == "running":
        return state
    # The same outcome again is the same run while it keeps coming, and a new run after a pause.
    is_same = before and (before.status, before.detail) == (event.status, event.detail)
    if before and is_same and at - (before.at or 0) <= 2 * state.settings.tick_seconds:
        return state
    text = f"{event.name} {event.status}" + (f": {event.detail}" if event.detail else "")
    importance = HIGH if event.status == "failed" else NORMAL
    return tell(
        state,
        "tasks",
        text,
        at,
        subject=key,
        importance=importance,
        user=event.user,
        **reach_of(event),
    )


@SUBJECT.folds(Tick)
def _notice_stalls(state: State, event: Tick, at: float) -> State:
    for task in state.tasks.values():
        if task.status != "running" or task.stall_after is None:
            continue
        if at - max(task.at or 0, state.resumed_at) >= task.stall_after:
            text = f"task {task.name} stalled: silent for over {duration(task.stall_after)}"
            # Its key names the user, and finds it without `user` unless that could be another's.
            is_plain = not {"(", ")"} & {*(task.user or "")}
            state = report_problem(
                state,
                _stall_key(task),
                text,
                "warning",
                at,
                like=task,
                user=task.user,
                is_scoped=not is_plain,
            )
    return state
