"""The `Goals:`, `Tasks:` and `Agents:` lines."""

from collections.abc import Iterator

from ambient_awareness.events import Task
from ambient_awareness.events.frozen import EMPTY
from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.line import Line, joined
from ambient_awareness.state import State
from ambient_awareness.state.durations import duration
from ambient_awareness.state.work import ENDED, percent_done


def untracked(state: State, collection: str) -> str:
    return "; older ones not tracked" if collection in state.overflowed else ""


def goals_lines(state: State, user: str | None) -> Iterator[Line]:
    goals = [g for g in state.goals.values() if g.user in (None, user) and g.status not in ENDED]
    if not goals:
        return
    risky = sorted(
        clean(goal.name, 40) + ("" if goal.progress is None else f" {percent_done(goal.progress)}")
        for goal in goals
        if goal.status == "at_risk"
    )
    counts = {"active": len(goals), "on track": len(goals) - len(risky), "at risk": len(risky)}
    lead = joined((f"{count} {word}" for word, count in counts.items() if count), ", ")
    tail = untracked(state, "goals")
    yield Line("goals", "Goals", lead + " (" * bool(risky), risky, tail=")" * bool(risky) + tail)


def tasks_lines(state: State, user: str | None) -> Iterator[Line]:
    order = ("failed", "running", "passed")
    tasks = sorted(
        (task for task in state.tasks.values() if task.user in (None, user)),
        key=lambda task: (order.index(task.status), -(task.at or 0), task.name, task.user or ""),
    )
    if tasks:
        items = [_task(task, state.now) + _changed_since(task, state) for task in tasks[:8]]
        gist = repr(sorted((task.name, task.status, task.detail or "") for task in tasks))
        if outdated := sorted(
            t.name for t, item in zip(tasks, items, strict=False) if item.endswith("changed since")
        ):
            gist += repr(outdated)
        tail = untracked(state, "tasks")
        more = len(tasks) - len(items)
        yield Line("tasks", "Tasks", items=items, separator="; ", more=more, tail=tail, gist=gist)


def _task(task: Task, now: float) -> str:
    age = "" if task.status == "running" else f" {duration(now - (task.at or 0))} ago"
    detail = f" ({clean(task.detail, 60)})" if task.detail else ""
    return f"{clean(task.name, 40)} {task.status}{age}{detail}"


def _changed_since(task: Task, state: State) -> str:
    """By a file's own time where that is known, since a change may be noticed much later."""
    if task.status == "running":
        return ""
    at, count = task.at or 0, 0
    for workspace in state.workspaces.values():
        entries = workspace.files.entries if workspace.files else EMPTY
        count += sum(at < entry[0] <= state.now + 1 for entry in entries.values())
        count += sum(when > at and name not in entries for name, when in workspace.noticed.items())
    return f", {count} file{'s' * (count > 1)} changed since" if count else ""


def agents_lines(state: State, user: str | None) -> Iterator[Line]:
    """The library's own investigators show too, unless the host reports on that name."""
    alerts = (alert for alert in state.alerts.values() if alert.deadline is not None)
    agents = {alert.investigator: "investigating" for alert in alerts if alert.investigator}
    agents |= {name: each.activity or "" for name, each in state.agents.items()}
    if agents:
        items = [f"{clean(name, 40)}({clean(agents[name], 60)})" for name in sorted(agents)]
        tail = untracked(state, "agents")
        yield Line("agents", "Agents", f"{len(items)} active: ", items, tail=tail)
