"""The test runs that a tool's command and output show, each placed in its suite."""

import os
import re
from collections.abc import Sequence
from typing import Literal

from ambient_awareness.coding.calls import Request, Tool
from ambient_awareness.coding.claims import Claim, is_under
from ambient_awareness.coding.runners import (
    invocation,
    scope_from,
    script_scope,
    selections_of,
    suite_folder,
)
from ambient_awareness.coding.shell import Simple, commands_in
from ambient_awareness.events import TestsRan

_FILTERS = ("head", "tail", "grep", "egrep", "rg", "sed", "awk", "cut", "wc", "sort", "uniq")
_REPLACES_FILES = re.compile(
    r"git (-\S+ (\S+ )?){0,3}(stash(?! (list|show|drop|clear))|(checkout|switch)(?! -[bc] \S+$)"
    r"|restore|reset --hard|apply|revert)\b|patch "
)
_WRITES_NO_FILE = ("cd", "source", ".", "export", "set", "echo")
_MOST_RUNS = 8


def runs_of(tool: Tool, claim: Claim, request: Request) -> list[TestsRan]:
    if not claim.is_open_ended or claim.tasks:  # `ambient run` reports its own.
        return []
    from ambient_awareness.coding.results import runs_in, seconds_in

    project, output, environ = request["project"], tool.get("output", ""), request["environ"]
    line = commands_in(tool.get("command", ""), claim.cwd or project) or []
    runners = [(known := invocation(each.words, environ)) and known.runner for each in line]
    found: list[TestsRan] = []
    of_tests = [(at, e) for at, e in enumerate(line) if runners[at] or script_scope(e.words)]
    for at, command in of_tests[-_MOST_RUNS:]:
        if not is_under(folder := os.path.realpath(command.folder), project):
            continue
        before, after, top = line[:at], line[at + 1 :], suite_folder(folder, project)
        code = tool.get("exit_code") if command.decides else None
        words = _words(command)
        others = [
            _words(e) for e, runner in zip(before, runners, strict=False) if runner == runners[at]
        ]
        shown = _shown(after, output)
        for run in runs_in(words, output, code, environ, shown=shown, others=others):
            inside = os.path.relpath(folder, top)
            run["scope"] = scope_from(inside, run["runner"], run["scope"])
            run |= selections_of(inside, words)
            run |= {"workspace": project, "folder": top[len(project) + 1 :]}
            if any(each.writes or each.program not in _WRITES_NO_FILE for each in before):
                run["took"] = seconds_in(output)
            run["is_of_other_files"] = _puts_files_back(before, after)
            found.append(TestsRan(**run, began=claim.start, ended=claim.end))
    # One output cannot say which of several folders a result is of.
    return [
        run
        if all(run.folder == each.folder for each in found if each.runner == run.runner)
        else _unknown(run)
        for run in found
    ]


def _words(command: Simple) -> list[str]:
    return ["env", *command.settings, *command.words] if command.settings else command.words


def _unknown(run: TestsRan) -> TestsRan:
    kept = ("workspace", "folder", "runner", "began", "ended", "is_script", "is_of_other_files")
    return TestsRan(**{name: getattr(run, name) for name in kept})


def _shown(after: Sequence[Simple], output: str) -> Literal["all", "end", "some"]:
    """How much of a command's output is left by those after it."""
    filters = [" ".join([e.program, *e.words[1:]]) for e in after if e.program in _FILTERS]
    limits = [re.match(r"(head|tail) (?:-n ?|-)(\d{1,9})\b", each) for each in filters]
    lines = output.strip("\n").count("\n") + 3  # An agent may trim an empty line at each end.
    cutting = [f for f, n in zip(filters, limits, strict=True) if not n or int(n[2]) <= lines]
    if not all(each.startswith("tail") for each in cutting):
        return "some"
    return "end" if cutting else "all"


def _puts_files_back(before: Sequence[Simple], after: Sequence[Simple]) -> bool:
    """By git, or by moving or editing again a file that was named before the run."""

    def files(commands: Sequence[Simple], start: int) -> set[str]:
        writers = (each for each in commands if each.program in ("cp", "mv", "sed", "perl"))
        return {word for each in writers for word in each.words[1:][start:]}

    is_by_git = any(_REPLACES_FILES.match(" ".join([e.program, *e.words[1:]])) for e in after)
    return is_by_git or not files(before, 0).isdisjoint(files(after, -1))
