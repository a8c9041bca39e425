"""Tasks: their outcomes, and those that stall."""

from collections.abc import Iterator

from ambient_awareness.events import SourcePolled, Task, Tick
from ambient_awareness.events.base import expiry_of
from ambient_awareness.events.frozen import EMPTY, FrozenDict, evolve
from ambient_awareness.state.alerts.problems import clear_problem, report_problem, slot_for
from ambient_awareness.state.by_user import NONE_OWNED, Owned, owned
from ambient_awareness.state.core.expiry import schedule
from ambient_awareness.state.core.keeping import keep, keep_owned
from ambient_awareness.state.core.news import reach_of, tell
from ambient_awareness.state.core.news_log import HIGH, NORMAL
from ambient_awareness.state.durations import duration
from ambient_awareness.state.subject import FieldsOf, State, Subject
from ambient_awareness.state.workspace.tests import changed_files, suites_of

SUBJECT = Subject("tasks", listed=["tasks"], private=["tasks"], expiring=["tasks"])


class Fields(FieldsOf, subject=SUBJECT):
    tasks: Owned[str, Task] = NONE_OWNED
    # The news of runs that passed, by task, until the files have been read after their end.
    passes_to_check: FrozenDict[str, int] = EMPTY


def _stall_key(task: Task) -> str:
    return f"task:{task.name}" + (f" ({task.user})" if task.user else "")


@SUBJECT.folds(Task)
def _task(state: State, event: Task, at: float) -> State:
    key = owned(event.name, event.user)
    before = state.tasks.get(key)
    if before is not None and _is_late(before, event):
        return state
    state = schedule(state, expiry_of(event))
    is_same = before is not None and _is_same_run(state, before, event, at)
    kept = event
    if event.began is None and before and (is_same or before.status == "running"):
        is_first_word = before.status == "running" and before.at != event.at
        kept = evolve(event, began=before.began or (before.at if is_first_word else None))
    state = keep_owned(
        state, "tasks", key, kept, section="tasks", spare=lambda task: task.status != "running"
    )
    stall = slot_for(state, _stall_key(event), event.user)
    state = clear_problem(state, stall, at, f"task {event.name} is no longer stalled")
    if event.status == "running" or is_same:
        return state
    text = f"{event.name} {event.outcome}" + (f": {event.detail}" if event.detail else "")
    for suite in suites_of(state, event):
        if suite.count:
            standing = suite.summary() if suite.has_failed else suite.uncleared
            text += f"; {standing}: {suite.first_names()}"
    importance = HIGH if event.outcome == "failed" or event.abandoned else NORMAL
    state = tell(
        state,
        "tasks",
        text,
        at,
        subject=key,
        importance=importance,
        user=event.user,
        **reach_of(event),
    )
    if event.outcome != "passed" or event.began is None or event.user:
        return state
    return _doubt_passes(keep(state, "passes_to_check", key, state.news_number))


def _is_late(before: Task, event: Task) -> bool:
    """A report that took a slower way than a later one, or that took two ways."""
    if event.began is None or event.began > (before.began or before.at or 0):
        return False
    if event.abandoned:  # It is dated when it was found, perhaps after a later run.
        return (before.status, before.began) != ("running", event.began)
    if before.began is None:
        return False
    is_copy = (event.began, event.at, event.status) == (before.began, before.at, before.status)
    return (is_copy and event.detail == before.detail) or (event.at or 0) < (before.at or 0)


def _is_same_run(state: State, before: Task, event: Task, at: float) -> bool:
    """The same outcome again is the same run while it keeps coming, and a new run after a pause."""
    return (
        (before.outcome, before.detail) == (event.outcome, event.detail)
        and event.began in (None, before.began)
        and at - (before.at or 0) <= 2 * state.settings.tick_seconds
    )


def changed_since(state: State, task: Task) -> tuple[int, bool]:
    """How many files differ from when it began, and whether any of them changed as it ran."""
    count, during = 0, False
    for path in state.workspaces:
        changed = changed_files(state, path, task.began or task.at or 0) or set()
        count += len(changed)
        if changed and task.began:
            during |= bool(changed - (changed_files(state, path, task.at or 0) or set()))
    return count, during


def _doubt_passes(state: State) -> State:
    """A change during a run may be seen only after its end, so its news is amended."""
    for key, number in state.passes_to_check.items():
        task = state.tasks.get(key)
        if task and task.status == "passed" and changed_since(state, task)[1]:
            news = tuple(
                item._replace(aside=", but files changed as it ran")
                if item.number == number
                else item
                for item in state.news
            )
            state = evolve(state, news=news, passes_to_check=state.passes_to_check.without(key))
    return state


@SUBJECT.folds(SourcePolled)
def _check_passes(state: State, event: SourcePolled, at: float) -> State:
    if not state.passes_to_check or event.name.partition("[")[0] != "files":
        return state
    state = _doubt_passes(state)
    reads = [state.sources.get(each.qualified("files")) for each in state.workspaces.values()]
    read_at = min((each.read_at or 0 for each in reads if each), default=at)
    checked = [
        key
        for key in state.passes_to_check
        if (task := state.tasks.get(key)) is None or (task.at or 0) < read_at
    ]
    return evolve(state, passes_to_check=state.passes_to_check.without(*checked))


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


@SUBJECT.due("tasks")
def _due(state: State, task: Task) -> Iterator[float]:
    if task.status == "running" and task.stall_after is not None:
        yield (task.at or 0) + task.stall_after
