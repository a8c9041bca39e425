"""The test runs that a tool's command and output show, each placed in its suite."""

import os
import re
from collections.abc import Sequence

from ambient_awareness.coding.calls import Request, Tool
from ambient_awareness.coding.test_runs.results import Shown, runs_in, seconds_in
from ambient_awareness.coding.test_runs.runners import (
    invocation,
    scope_from,
    script_scope,
    selections_of,
    suite_folder,
)
from ambient_awareness.coding.tools.claims import Claim
from ambient_awareness.coding.tools.paths import is_under, joined, with_slashes
from ambient_awareness.coding.tools.shell import Simple, commands_in
from ambient_awareness.events import TestsRan

_FILTERS = ("head", "tail", "grep", "egrep", "rg", "sed", "awk", "cut", "wc", "sort", "uniq")
_REPLACES_FILES = re.compile(
    r"git (-\S+ (\S+ )?){0,3}(stash(?! (list|show|drop|clear))|restore(?! --staged [^-]+$)"
    r"|(checkout|switch)(?!( -q)? -q?[bc] \S+$)|reset --hard|apply|revert)\b|patch "
)
_OTHER_FOLDER = re.compile(
    r"\0(?:-C|--(?:directory|dir|cwd|chdir|prefix|manifest-path))[=\0](?!-)([^\0]{1,1000})"
)
_WRITES_NO_FILE = ("cd", "source", ".", "export", "set", "echo")
_MOST_RUNS = 8


def runs_of(tool: Tool, claim: Claim, request: Request) -> list[TestsRan]:
    if not claim.is_open_ended or claim.tasks:  # `ambient run` reports its own.
        return []
    project, output, environ = request["project"], tool.get("output", ""), request["environ"]
    line = commands_in(tool.get("command", ""), claim.cwd or project) or []
    runners = [(known := invocation(each.words, environ)) and known.runner for each in line]
    found: dict[tuple[str, str], TestsRan] = {}  # The last of each suite.
    of_tests = [at for at, each in enumerate(line) if runners[at] or script_scope(each.words)]
    placed = {at: _placed(line[at], line[:at]) for at in of_tests[-_MOST_RUNS:]}
    for at, (folder, words) in placed.items():
        command, before, after = line[at], line[:at], line[at + 1 :]
        if not is_under(folder, project):
            continue
        top = suite_folder(folder, project)
        code = tool.get("exit_code") if command.decides else None
        others = [placed[n][1] for n in placed if n < at and runners[n] == runners[at]]
        shown = _shown(after, output)
        for run in runs_in(words, output, code, environ, shown=shown, others=others):
            inside = with_slashes(os.path.relpath(folder, top))
            run["scope"] = scope_from(inside, run["runner"], run["scope"])
            run |= selections_of(inside, words)
            run |= {"workspace": project, "folder": with_slashes(top[len(project) + 1 :])}
            if not os.path.isdir(folder):  # As after `cd $OTHER`, which may be another checkout.
                run |= {"passing": (), "may_be_partial": True, "scope": "unknown"}
            if any(each.writes or each.program not in _WRITES_NO_FILE for each in before):
                run["took"] = seconds_in(output)
            last = found.get(key := (top, run["runner"]))
            is_added = run["scope"] != "all" and any(each != words for each in others)
            run["is_of_other_files"] = _puts_files_back(before, after) or bool(
                is_added and last and last.is_of_other_files
            )
            found[key] = TestsRan(**run, began=claim.start, ended=claim.end)
    # One output cannot say which of several folders a result is of.
    names = [runner for _, runner in found]
    return [run if names.count(run.runner) == 1 else _unknown(run) for run in found.values()]


def _placed(command: Simple, before: Sequence[Simple]) -> tuple[str, list[str]]:
    """The folder that it runs in, and its words with its settings and without that folder."""
    exported = [word for each in before if each.program == "export" for word in each.words]
    settings = [*(word for word in exported if word.startswith("PYTEST_")), *command.settings]
    words, folder = "\0".join(["env"] * bool(settings) + settings + command.words), command.folder
    if command.program != "conda" and (option := _OTHER_FOLDER.search(words)):
        words = words.replace(option[0], "", 1)
        folder = joined(folder, re.sub(r"\w+\.toml$", "", option[1]))
    return os.path.realpath(folder), words.split("\0")


def _unknown(run: TestsRan) -> TestsRan:
    kept = ("workspace", "folder", "runner", "began", "ended", "is_script", "is_of_other_files")
    return TestsRan(**{name: getattr(run, name) for name in kept})


def _shown(after: Sequence[Simple], output: str) -> Shown:
    """How much of a command's output is left by those after it."""
    filters = [each.text for each in after if each.program in _FILTERS]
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

    is_by_git = any(_REPLACES_FILES.match(each.text) for each in after)
    return is_by_git or not files(before, 0).isdisjoint(files(after, -1))
