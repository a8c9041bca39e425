"""What a command line says of the tests that it runs. Nothing is run to find out."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from ambient_awareness.events.tests import Scope


class _Runner(NamedTuple):
    """Patterns for a whole argument: those that pick tests, and those known not to."""

    verb: str  # What must follow the program's name, if anything.
    picks: str
    harmless: str


_FILE = r"[^-].*(\.(py|[cm]?[jt]sx?)|::.+)"
_JEST = _Runner(
    "",
    rf"{_FILE}|-[tof]|--(testNamePattern|testPathPatterns?|only\w+|changed\w*|shard|project)(=.*)?",
    r"run|-i|--(ci|silent|verbose|coverage|runInBand|(reporters?|outputFile)=.*)",
)
_SCRIPT = _Runner("test", _JEST.picks, "")
_RUNNERS = {
    "pytest": _Runner(
        "",
        rf"{_FILE}|-[qvxs]*[km].*|--(lf|last-failed|sw|stepwise|deselect|ignore(-glob)?)(=.*)?",
        r"-[qvsl]+|-r\w+|-n\w+|--(quiet|verbose|ff|(tb|color|junit-?xml|durations|timeout)=.*)",
    ),
    "jest": _JEST,
    "vitest": _JEST,
    "go": _Runner("test", r"--?(run|skip|short)(=.*)?|\./(?!\.\.\.$).+", ""),
    "cargo": _Runner("test|nextest", r"(-p|-E|--(package|test|lib|doc|bin|exact|skip))(=.*)?", ""),
    "maven": _Runner("test|verify", r"-D(it\.)?test=.*|-pl|--projects", ""),
    "gradle": _Runner(r"(.*:)?(test|check)", r"--tests(=.*)?|:.+:test", ""),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), _SCRIPT),
}
_SPELLINGS = {"py.test": "pytest", "mvn": "maven", "mvnw": "maven", "gradlew": "gradle"}
# Programs that run another, which they are given by name.
_LAUNCHERS = re.compile(
    r"python[\d.]*|py|uvx?|poetry|pdm|pipenv|hatch|coverage|npx|bunx|pnpm|yarn|env|timeout|nice"
)
_RUNS_NO_TEST = re.compile(r"--(co|collect-?only|help|version|fixtures|listTests|no-run)|-h")
# Options whose value is the next argument, and may look like a choice of tests.
_WITH_VALUE = re.compile(
    r"-[pncoWrj]|--(cov\S*|config|rootdir|junit-?xml|tb|timeout|maxfail|features|target|profile)"
)


class Invocation(NamedTuple):
    runner: str
    scope: Scope


def invocation(command: Sequence[str]) -> Invocation | None:
    """`None` when it names no known test runner. It is of `all` tests only when that is sure."""
    programs = [os.path.basename(word) for word in command]
    if not programs or any(map(_RUNS_NO_TEST.fullmatch, command)):
        return None
    searched = programs if _LAUNCHERS.fullmatch(programs[0]) else programs[:1]
    for index, program in enumerate(searched):
        if program in ("install", "add", "remove", "pip"):
            return None
        name, words = _SPELLINGS.get(program, program), command[index + 1 :]
        runner = _RUNNERS.get(name)
        if runner and (not runner.verb or any(re.fullmatch(runner.verb, w) for w in words)):
            return Invocation(name, _scope(name, runner, words))
    return None


def may_hold_all(folder: str) -> bool:
    """Whether pytest may find every test of a project in this folder of it."""
    return os.path.normpath(folder) in (".", "src", "test", "tests", "testing")


def _scope(name: str, runner: _Runner, words: Sequence[str]) -> Scope:
    plain = []
    for before, word in zip(["", *words], words, strict=False):
        if not _WITH_VALUE.fullmatch(before) or word.startswith("-"):
            if re.fullmatch(runner.picks, word):
                return "some"
            # After an unknown option it may be that option's value.
            if not before.startswith("--") or re.fullmatch(f"--|{runner.harmless}", before):
                plain.append(word)
    others = [w for w in plain if not re.fullmatch(rf"-.*|run|exec|\.|{runner.verb}", w)]
    if name == "pytest":
        others = [word for word in others if not may_hold_all(word)]
    if others and name not in ("go", "maven", "gradle"):
        return "some"
    is_bare = runner.harmless and all(re.fullmatch(runner.harmless, word) for word in words)
    return "all" if is_bare and not os.environ.get("PYTEST_ADDOPTS") else "unknown"
