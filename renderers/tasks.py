"""The `Tasks:` line."""

from collections.abc import Iterator

from ambient_awareness.events import Task
from ambient_awareness.events.workspace import UNKNOWN
from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.line import Line, Slot, untracked
from ambient_awareness.renderers.profiles import Audience
from ambient_awareness.renderers.tests import files_changed, is_current
from ambient_awareness.state import State
from ambient_awareness.state.durations import HOUR, duration
from ambient_awareness.state.workspace.suites import TaskRun
from ambient_awareness.state.workspace.tasks import changed_since
from ambient_awareness.state.workspace.tests import may_have_suites, suites_of

_DOUBTFUL_AFTER = 6 * HOUR


def tasks_lines(state: State, audience: Audience) -> Iterator[Line]:
    order = ("failed", UNKNOWN, "running", "passed", "stopped")
    tasks = sorted(
        (
            task
            for task in state.tasks.visible_to(audience.user)
            if audience.sees(task) and not _is_told_as_tests(task, state, audience)
        ),
        key=lambda task: (order.index(task.outcome), -(task.at or 0), task.name, task.user or ""),
    )
    if tasks:
        changes = [(task, _changed_since(task, state, audience)) for task in tasks[:8]]
        items = [_task(task, state.now) + since + _failures(task, state) for task, since in changes]
        gist = repr(sorted((task.name, task.outcome, task.detail or "") for task in tasks))
        if outdated := sorted(
            task.name for task, since in changes if since or _is_silent(task, state.now)
        ):
            gist += repr(outdated)
        tail = untracked(state, "tasks", audience)
        more = len(tasks) - len(items)
        yield Line("tasks", "Tasks", items=items, separator="; ", more=more, tail=tail, gist=gist)


def _task(task: Task, now: float) -> str:
    told = f"{clean(task.name, 40)} {task.outcome}"
    detail = f" ({clean(task.detail, 60)})" if task.detail else ""
    lasted = now - (task.began or task.at or 0)
    if task.status == "running":
        age = f" for {duration(lasted)}" if lasted >= 1 else ""
        doubt = f", no word for {duration(now - (task.at or 0))}" if _is_silent(task, now) else ""
        return told + detail + age + doubt
    if task.abandoned:  # When it ended is not known either.
        return f"{told}{detail}, began {duration(lasted)} ago"
    return f"{told} {duration(now - (task.at or 0))} ago{detail}"


def _is_silent(task: Task, now: float) -> bool:
    """Only `ambient run` can say that it died. Of any other owner, silence is all that shows."""
    return task.status == "running" and now - (task.at or 0) >= _DOUBTFUL_AFTER


def _failures(task: Task, state: State) -> str:
    suites = [suite for suite in suites_of(state, task) if suite.count]
    if not suites:
        return ""
    earlier = "earlier failures not cleared" if task.status == "passed" else "failing"
    return f", {earlier}: {clean(suites[0].first_names(1), 120)}"


def _changed_since(task: Task, state: State, audience: Audience) -> str:
    if task.outcome not in ("passed", "failed") or audience.profile.only_own:
        return ""
    count, during = changed_since(state, task)
    if not count:
        return ""
    return f", {files_changed(count)}" + (" it began" if during else "")


def _is_told_as_tests(task: Task, state: State, audience: Audience) -> bool:
    """A command may fail though its tests pass, and then only its task says so."""
    profile, sections = audience.profile, state.settings.sections
    if not (
        profile.once and "tests" in (profile.shows or ()) and "tests" in (sections or ["tests"])
    ):
        return False
    if not may_have_suites(task):
        return False
    run = TaskRun(name=task.name, began=task.began, has_failed=task.status == "failed")
    suites = (suite for suites in state.tests.values() for suite in suites)
    return any(run in suite.tasks and is_current(suite, state.now) for suite in suites)


SLOTS = [Slot("tasks", tasks_lines, place=90, priority=80, varies="for_owners")]
