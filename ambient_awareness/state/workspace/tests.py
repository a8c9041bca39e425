"""The latest test results of each workspace, and the news of a run."""

from posixpath import join, normpath
from typing import NamedTuple

from ambient_awareness.events import FilesStatus, Task, TestsRan
from ambient_awareness.events.clipping import head
from ambient_awareness.events.frozen import EMPTY, FrozenDict, evolve
from ambient_awareness.events.workspace import MAX_NAMES
from ambient_awareness.state.core.keeping import keep
from ambient_awareness.state.core.news import MAX_NEWS_TEXT, tell
from ambient_awareness.state.core.news_log import HIGH, NORMAL
from ambient_awareness.state.subject import FieldsOf, State, Subject
from ambient_awareness.state.workspace.file_history import changed_after
from ambient_awareness.state.workspace.suites import (
    Suite,
    is_same_run,
    of_other_files,
    with_witness,
)
from ambient_awareness.state.workspace.workspaces import as_prefix, workspace_at

MAX_SUITES = 64
_CLOCK_SKEW = 120


SUBJECT = Subject("tests", per_workspace=["tests"], polled=True)


class Fields(FieldsOf, subject=SUBJECT):
    tests: FrozenDict[str, tuple[Suite, ...]] = EMPTY  # By workspace, the latest first.


@SUBJECT.folds(TestsRan)
def _ran(state: State, event: TestsRan, at: float) -> State:
    event = _placed(state, event, at)
    for runner in _runners_of(state, event) if event.is_script else [event.runner]:
        state = _witnessed(state, evolve(event, runner=runner), at)
    return state


def _runners_of(state: State, script: TestsRan) -> list[str]:
    """Those that wrote results as it ran, or else that it ran last time, or else the folder's."""
    here = [e for e in state.tests.get(script.workspace, ()) if e.run.folder == script.folder]
    during = [each for each in here if is_same_run(each, script)]
    usual = [each for each in here if script.selection and each.run.selection == script.selection]
    return [each.run.runner for each in during or usual or here]


def _witnessed(state: State, event: TestsRan, at: float) -> State:
    path, key = event.workspace, (event.folder, event.runner)
    suites = {(each.run.folder, each.run.runner): each for each in state.tests.get(path, ())}
    before = suites.get(key)
    suite, is_new = with_witness(before, event)
    if suite == before:
        return state
    if _were_replaced(state, suite):
        suite = of_other_files(suite)
    latest = sorted((suites | {key: suite}).values(), key=lambda each: -each.ended)
    state = keep(state, "tests", path, tuple(latest[:MAX_SUITES]))
    is_more = is_new or bool(before and {*suite.names} - {*before.names})
    if event.is_unreadable and event.passed is None and before and not before.is_clear:
        is_more = False  # Some runners empty their report as they start, and no pass is at stake.
    return _tell(state, suite, at, is_news=event.is_news and is_more, is_new=is_new)


@SUBJECT.folds(FilesStatus)
def _files_read(state: State, event: FilesStatus, at: float) -> State:
    for suite in state.tests.get(path := event.workspace, ()):
        if _were_replaced(state, suite):
            void = of_other_files(suite)
            suites = tuple(void if each is suite else each for each in state.tests[path])
            state = _tell(keep(state, "tests", path, suites), void, at, is_news=False, is_new=False)
    return state


def _were_replaced(state: State, suite: Suite) -> bool:
    """Whether the files are back to what they were when a failure stood that this run cleared."""
    path, earlier = suite.run.workspace, suite.earlier
    has_cleared = {*earlier.names} - {*suite.names} or (earlier.unnamed and suite.is_clear)
    return bool(
        has_cleared
        and changed_files(state, path, suite.tests_ended)
        and not changed_files(state, path, earlier.at)
    )


def _tell(state: State, suite: Suite, at: float, *, is_news: bool, is_new: bool) -> State:
    """One run is one piece of news: a further witness only corrects its wording."""
    run = suite.run
    subject = f"{run.workspace} {run.folder} {run.runner}"
    told = [item for item in state.news if (item.section, item.subject) == ("tests", f"={subject}")]
    if run.task:  # Its task is the news, in place of what a source may have said already.
        return evolve(state, news=tuple(item for item in state.news if item not in told))
    text = f"tests{workspace_at(state, run.workspace).where}: {suite.summary()}"
    if suite.names:
        text += f": {suite.first_names()}"
    importance = HIGH if suite.has_failed or run.succeeded is False else NORMAL
    if is_news:
        return tell(state, "tests", text, at, subject=subject, importance=importance)
    if is_new or not told:
        return state
    amended = told[-1]._replace(text=head(text, MAX_NEWS_TEXT), importance=importance)
    return evolve(state, news=tuple(amended if item is told[-1] else item for item in state.news))


def _placed(state: State, event: TestsRan, at: float) -> TestsRan:
    """In the innermost workspace that holds its folder, and within bounds."""
    place = normpath(join(event.workspace, event.folder).replace("\\", "/")) + "/"
    tops = {path: as_prefix(path) for path in state.workspaces}
    if holders := [path for path, top in tops.items() if place.startswith(top)]:
        path = max(holders, key=len)
        event = evolve(event, workspace=path, folder=place.removeprefix(tops[path]).rstrip("/"))
    lists = ("failing", "passing", "on_record", "wrote")
    names = {each: getattr(event, each)[:MAX_NAMES] for each in lists}
    # An end in the future would hide every run until then.
    ended = event.ended if event.ended and event.ended < at + _CLOCK_SKEW else at
    # The same file read again is the same witness, whenever that was and whoever read it.
    return evolve(event, ended=ended, at=None, source=None, **names)


def may_have_suites(task: Task) -> bool:
    """A run is known by its start, and its results are for the shared, non-public tasks alone."""
    return not (task.began is None or task.status == "running" or task.user or task.public)


def suites_of(state: State, task: Task) -> list[Suite]:
    """Those whose latest run was this task's."""
    if not may_have_suites(task):
        return []
    return [
        suite
        for suites in state.tests.values()
        for suite in suites
        if (suite.run.task, suite.run.began) == (task.name, task.began)
    ]


def changed_files(state: State, path: str, time: float) -> set[str] | None:
    """A workspace's files that differ from what they were then, other than test reports."""
    changed = changed_after(workspace_at(state, path), time)
    if changed is None:
        return None
    reports = {
        join(each.folder, name)
        for suite in state.tests.get(path, ())
        for each in suite.witnesses
        for name in each.wrote
    }
    folders = tuple(name for name in reports if name.endswith("/"))
    return {name for name in changed if name not in reports and not name.startswith(folders)}


class FailingTest(NamedTuple):
    """`name` is as the runner gives it in `folder`. `time` is when that suite last ran."""

    workspace: str
    folder: str
    runner: str
    name: str
    time: float


def failing_tests(state: State) -> tuple[list[FailingTest], int]:
    """The tests whose failure is not cleared, and how many more there are without a name."""
    suites = [suite for suites in state.tests.values() for suite in suites]
    rows = [
        FailingTest(suite.run.workspace, suite.run.folder, suite.run.runner, name, suite.ended)
        for suite in suites
        for name in suite.names
    ]
    return rows, sum(suite.count for suite in suites) - len(rows)
