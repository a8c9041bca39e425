"""The test runs that a tool's command and output show, each placed in its suite."""

import os

from ambient_awareness.coding.calls import Request, Tool
from ambient_awareness.coding.claims import Claim, is_under
from ambient_awareness.coding.runners import scope_from, selection_of
from ambient_awareness.coding.shell import commands_in
from ambient_awareness.events import TestsRan

_ROOTS = (
    *("pyproject.toml", "pytest.ini", "setup.cfg", "setup.py", "tox.ini", "package.json"),
    *("Cargo.toml", "go.mod", "pom.xml", "build.gradle", "build.gradle.kts"),
)


def runs_of(tool: Tool, claim: Claim, request: Request) -> list[TestsRan]:
    if not claim.is_open_ended or claim.tasks:  # `ambient run` reports its own.
        return []
    from ambient_awareness.coding.results import runs_in

    project, found = request["project"], []
    for command in commands_in(tool.get("command", ""), claim.cwd or project) or ():
        if not is_under(folder := os.path.realpath(command.folder), project):
            continue
        code = tool.get("exit_code") if command.decides else None
        top = _suite_folder(folder, project)
        for run in runs_in(command.words, tool.get("output", ""), code, request["environ"]):
            inside = os.path.relpath(folder, top)
            run["scope"] = scope_from(inside, run["runner"], run["scope"])
            run["selection"] = selection_of(inside, command.words)
            run |= {"workspace": project, "folder": top[len(project) + 1 :]}
            found.append(TestsRan(**run, began=claim.start, ended=claim.end))
    # One output cannot say which of several folders a result is of.
    return [a for a in found if all(a.folder == b.folder for b in found if a.runner == b.runner)]


def _suite_folder(folder: str, project: str) -> str:
    """The nearest folder upwards that is a project of its own."""
    while folder != project and not any(os.path.exists(f"{folder}/{name}") for name in _ROOTS):
        folder = os.path.dirname(folder)
    return folder
