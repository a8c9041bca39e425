"""The `Tasks:` line."""

from collections.abc import Iterator

from ambient_awareness.events import Task
from ambient_awareness.events.frozen import EMPTY
from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.line import Line, Slot, untracked
from ambient_awareness.renderers.profiles import Audience
from ambient_awareness.state import State
from ambient_awareness.state.durations import duration


def tasks_lines(state: State, audience: Audience) -> Iterator[Line]:
    order = ("failed", "running", "passed")
    tasks = sorted(
        filter(audience.sees, state.tasks.visible_to(audience.user)),
        key=lambda task: (order.index(task.status), -(task.at or 0), task.name, task.user or ""),
    )
    if tasks:
        items = [
            _task(task, state.now) + _changed_since(task, state, audience) for task in tasks[:8]
        ]
        gist = repr(sorted((task.name, task.status, task.detail or "") for task in tasks))
        if outdated := sorted(
            t.name for t, item in zip(tasks, items, strict=False) if item.endswith("changed since")
        ):
            gist += repr(outdated)
        tail = untracked(state, "tasks", audience)
        more = len(tasks) - len(items)
        yield Line("tasks", "Tasks", items=items, separator="; ", more=more, tail=tail, gist=gist)


def _task(task: Task, now: float) -> str:
    age = "" if task.status == "running" else f" {duration(now - (task.at or 0))} ago"
    detail = f" ({clean(task.detail, 60)})" if task.detail else ""
    return f"{clean(task.name, 40)} {task.status}{age}{detail}"


def _changed_since(task: Task, state: State, audience: Audience) -> str:
    """By a file's own time where that is known, since a change may be noticed much later."""
    if task.status == "running" or audience.profile.only_own:
        return ""
    at, count = task.at or 0, 0
    for workspace in state.workspaces.values():
        entries = workspace.files.entries if workspace.files else EMPTY
        count += sum(at < entry[0] <= state.now + 1 for entry in entries.values())
        count += sum(when > at and name not in entries for name, when in workspace.noticed.items())
    return f", {count} file{'s' * (count > 1)} changed since" if count else ""


SLOTS = [Slot("tasks", tasks_lines, place=90, priority=80, varies="for_owners")]
