"""What is being worked on: goals, tasks and agents."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ambient_awareness.events import AgentActivity, Goal, Task, Tick
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state.durations import duration
from ambient_awareness.state.feed import HIGH, NORMAL
from ambient_awareness.state.handlers import folds, keep, owned
from ambient_awareness.state.news import tell
from ambient_awareness.state.problems import clear_problem, report_problem

if TYPE_CHECKING:
    from ambient_awareness.state.model import State

ENDED = ("done", "dropped")


def percent_done(progress: float) -> str:
    """Never 100% before it is."""
    return f"{min(round(progress * 100), 100 if progress == 1 else 99)}%"


def _goal_news(goal: Goal) -> str:
    if goal.status in ENDED:
        return f"goal '{goal.name}' {goal.status}"
    status = goal.status.replace("_", " ")
    if goal.progress is None:
        return f"goal '{goal.name}' {status}"
    text = f"goal '{goal.name}' now at {percent_done(goal.progress)}"
    return text if goal.status == "on_track" else f"{text}, {status}"


@folds(Goal)
def _goal(state: State, event: Goal, at: float) -> State:
    key = owned(event.name, event.user)
    before, text = state.goals.get(key), _goal_news(event)
    state = keep(state, "goals", key, event, spare=lambda goal: goal.status in ENDED)
    # A goal that merely exists is not news.
    if text == _goal_news(before or evolve(event, progress=None, status="on_track")):
        return state
    importance = NORMAL if event.status == "on_track" else HIGH
    return tell(state, "goals", text, at, subject=key, importance=importance, user=event.user)


def _stall_key(task: Task) -> str:
    return f"task:{task.name}" + (f" ({task.user})" if task.user else "")


@folds(Task)
def _task(state: State, event: Task, at: float) -> State:
    key = owned(event.name, event.user)
    before = state.tasks.get(key)
    state = keep(state, "tasks", key, event, spare=lambda task: task.status != "running")
    state = clear_problem(state, _stall_key(event), at, f"task {event.name} is no longer stalled")
    if event.status == "running":
        return state
    # The same outcome again is the same run while it keeps coming, and a new run after a pause.
    is_same = before and (before.status, before.detail) == (event.status, event.detail)
    if before and is_same and at - (before.at or 0) <= 2 * state.settings.tick_seconds:
        return state
    text = f"{event.name} {event.status}" + (f": {event.detail}" if event.detail else "")
    importance = HIGH if event.status == "failed" else NORMAL
    return tell(state, "tasks", text, at, subject=key, importance=importance, user=event.user)


@folds(Tick)
def _notice_stalls(state: State, event: Tick, at: float) -> State:
    for task in state.tasks.values():
        if task.status != "running" or task.stall_after is None:
            continue
        if at - max(task.at or 0, state.resumed_at) >= task.stall_after:
            text = f"task {task.name} stalled: silent for over {duration(task.stall_after)}"
            state = report_problem(state, _stall_key(task), text, "warning", at, user=task.user)
    return state


@folds(AgentActivity)
def _agent(state: State, event: AgentActivity, at: float) -> State:
    if event.activity is None:
        return evolve(state, agents=state.agents.without(event.agent))
    return keep(state, "agents", event.agent, event)
