"""What the tools answer about a project: the lists that its lines cut short."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from posixpath import normpath

from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.git import changed_paths
from ambient_awareness.renderers.profiles import PROFILES, Audience
from ambient_awareness.renderers.project import run_line
from ambient_awareness.renderers.tests import tests_lines
from ambient_awareness.state import State
from ambient_awareness.state.core.sources import condition
from ambient_awareness.state.workspace.tests import failing_tests
from ambient_awareness.state.workspace.workspaces import Workspace

PAGE = 200


def folder_listing(state: State, path: str, skip: int) -> str:
    rows, is_found = [], False
    for top, workspace, label in _labelled(state):
        files, inside = workspace.files, top.replace("\\", "/").rstrip("/") + "/"
        start = (normpath(path.replace("\\", "/")) + "/").removeprefix(inside).removeprefix("./")
        if files is None or (start and start not in files.folders):
            continue
        is_found = True
        below = (name[len(start) :] for name in files.entries if name.startswith(start))
        counts = Counter("".join(name.partition("/")[:2]) for name in below)
        folders = (name[len(start) :] for name in files.folders if name.startswith(start))
        rows += [
            f"{label}{clean(name, 300)} ({_held(counts[name])})"
            for name in folders
            if name.count("/") == 1
        ]
        rows += [label + clean(name, 300) for name in sorted(counts) if not name.endswith("/")]
    empty = "It is empty, or git ignores all in it." if is_found else _NO_FOLDER
    is_cut = any(each.files and each.files.truncated for each in state.workspaces.values())
    return _paged(rows, skip, empty) + _doubt(state, "files") + (_CUT if is_cut else "")


def _held(files: int) -> str:
    return f"{files} file{'' if files == 1 else 's'}" if files else "no files, or only ignored ones"


_NO_FOLDER = "No such folder is listed. It may be a file, ignored by git or outside the workspace."
_CUT = "\nThe workspace is not listed whole, so names may be missing."


def uncommitted(state: State, skip: int) -> str:
    known = [
        (w.git.checkout, label) for _, w, label in _labelled(state) if w.git and w.git.checkout
    ]
    rows = [label + clean(row, 600) for checkout, label in known for row in changed_paths(checkout)]
    empty = "Nothing is uncommitted." if known else "No repository is known."
    return _paged(rows, skip, empty) + _doubt(state, "git")


def failures(state: State, skip: int) -> str:
    found, unnamed = failing_tests(state)
    labels = {top: label for top, _, label in _labelled(state)}
    rows = [
        labels.get(each.workspace, "")
        + (f"in {clean(each.folder)}: " if each.folder else "")
        + clean(each.name, 400)
        for each in found
    ]
    if unnamed:
        rows.append(f"{unnamed} more, whose names are not known")
    summaries = tests_lines(state, Audience(None, PROFILES["coding"]))
    lines = [f"{each.label}: {each.lead.removesuffix(' | failing: ')}" for each in summaries]
    empty = "No failure is on record." if any(state.tests.values()) else "No run is on record."
    return "\n".join([*lines, _paged(rows, skip, empty)]) + _doubt(state, "tests")


def installed(state: State, name: str, environ: Mapping[str, str]) -> str:
    """It reads the disk, and so can only answer on the workspace's own machine."""
    from ambient_awareness.actors.sources.here import this_machine
    from ambient_awareness.actors.sources.project.lookup import look_up

    rows = []
    for top, _, label in _labelled(state):
        if not (status := state.projects.get(top)):
            continue
        if not name.strip():
            rows.append(label + run_line(status, whole=True).text)
        elif top in state.here and state.here[top].machine == this_machine():
            try:
                rows.append(label + look_up(Path(top), environ, name))
            except ValueError as error:
                return str(error)
        else:
            rows.append(f"{label}That cannot be told, as the workspace is on another machine.")
    return "\n".join(rows) or "No project has been read."


def _labelled(state: State) -> Iterator[tuple[str, Workspace, str]]:
    for top, workspace in state.workspaces.items():
        yield top, workspace, f"[{clean(workspace.label, 40)}] " if workspace.label else ""


def _doubt(state: State, source: str) -> str:
    records = (state.sources.get(each.qualified(source)) for each in state.workspaces.values())
    is_sure = all(each and condition(state, each, state.now) == "ok" for each in records)
    return "" if is_sure else f"\nThis may be out of date, as the {source} source is not current."


def _paged(rows: Sequence[str], skip: int, empty: str) -> str:
    if skip < 0 or (skip and skip >= len(rows)):
        return f"skip must be from 0 to {max(len(rows) - 1, 0)}."
    shown = [f"- {row}" for row in rows[skip : skip + PAGE]]
    if (left := len(rows) - skip - PAGE) > 0:
        shown.append(f"{left} more: call again with skip={skip + PAGE}.")
    return "\n".join(shown) or empty
