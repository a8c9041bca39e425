"""The `Tests:` line."""

from collections.abc import Iterator

from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.line import Line, Slot, count_of
from ambient_awareness.renderers.profiles import Audience
from ambient_awareness.renderers.workspace import workspace_label
from ambient_awareness.state import State
from ambient_awareness.state.durations import DAY, duration
from ambient_awareness.state.workspace.file_history import removed_unseen, reshaped_unseen
from ambient_awareness.state.workspace.suites import Suite
from ambient_awareness.state.workspace.tests import changed_files
from ambient_awareness.state.workspace.workspaces import workspace_at

_TIDYING = 1.0  # Seconds after its end in which a runner may still make and remove files.
_MOST_SUITES = 3
_MOST_NAMES = 3
_ROOM_FOR_NAMES = 110  # Characters. The first name is always given.


def is_current(suite: Suite, now: float) -> bool:
    return now - suite.ended < (DAY if suite.is_clear else 7 * DAY)


def files_changed(count: int) -> str:
    return f"{count_of(count, 'file')} changed since"


def tests_lines(state: State, audience: Audience) -> Iterator[Line]:
    for path, kept in state.tests.items():
        suites = [each for each in kept if is_current(each, state.now)]
        if not suites:
            continue
        suites.sort(key=lambda each: each.is_clear)
        shown = [(each, _changed_since(state, path, each)) for each in suites[:_MOST_SUITES]]
        parts = [
            clean(each.summary(f" {duration(state.now - each.ended)} ago"), 200) + changed
            for each, changed in shown
        ]
        if rest := suites[_MOST_SUITES:]:
            failing = sum(not each.is_clear for each in rest)
            parts.append(
                f"{len(rest)} more ran" + (f", {failing} with failures" if failing else "")
            )
        names = _names(suites)
        yield Line(
            "tests",
            workspace_label("Tests", workspace_at(state, path)),
            lead="; ".join(parts) + (" | failing: " if names else ""),
            items=names,
            more=sum(each.count for each in suites) - len(names) if names else 0,
            gist=repr([names, [each.summary() for each in suites], [bool(c) for _, c in shown]]),
            origins=tuple((int(each.ended), int(each.ended)) for each, _ in shown),
        )


def _changed_since(state: State, path: str, suite: Suite) -> str:
    if suite.is_of_other_files:
        return ""
    after = changed_files(state, path, suite.tests_ended) or set()
    changed = after | (changed_files(state, path, suite.began) or set())
    if not changed:
        workspace, over = workspace_at(state, path), suite.ended + _TIDYING
        is_unsure = removed_unseen(workspace, suite.began) or reshaped_unseen(workspace, over)
        return ", files may have changed since" if is_unsure else ""
    if changed == after:
        return f", {files_changed(len(changed))}"
    if suite.run.evidence == "cache":  # It may have begun later than the cache shows.
        return f", up to {files_changed(len(changed))} it began"
    return f", {files_changed(len(changed))} it began"


def _names(suites: list[Suite]) -> list[str]:
    names: list[str] = []
    for name in (clean(name, 120) for suite in suites for name in suite.names[:_MOST_NAMES]):
        if names and sum(map(len, [*names, name])) > _ROOM_FOR_NAMES:
            break
        names.append(name)
    return names[:_MOST_NAMES]


SLOTS = [Slot("tests", tests_lines, place=85, priority=9)]
