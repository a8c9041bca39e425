"""What a command line says of the tests that it runs. Nothing is run to find out."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, pairwise
from typing import NamedTuple
from zlib import crc32

from ambient_awareness.coding.tools.paths import program_name
from ambient_awareness.events.workspace import Scope


class _Runner(NamedTuple):
    """Patterns for a whole argument: those that pick tests, and those known not to."""

    verb: str  # What must follow the program's name, if anything.
    picks: str
    harmless: str
    idle: str = ""  # With one of these it runs no test.
    with_value: str = ""


_FILE = r"[^-].*(\.(py|[cm]?[jt]sx?)|::.+)"
_JEST = _Runner(
    "",
    rf"{_FILE}|-[tof]|--(testNamePattern|testPathPatterns?|only\w+|changed\w*|shard|project)(=.*)?",
    r"run|-i|--(ci|silent|verbose|coverage|runInBand|(reporters?|outputFile)=.*)",
    idle=r"-v|list|init|bench|--(init|showConfig|clearCache)",
)
_SCRIPT = _Runner("test", _JEST.picks, "")
_CARGO_PICKS = r"(-p|-E|--(package|test|lib|doc|bin|exact|skip))(=.*)?"
_RUNNERS = {
    "pytest": _Runner(
        "",
        rf"{_FILE}|-[qvxs]*[km].*|--(lf|last-failed|sw|stepwise|deselect|ignore(-glob)?)(=.*)?",
        r"-[qvsl]+|-r\w+|-n\w+|--(quiet|verbose|ff|(tb|color|junit-?xml|durations|timeout)=.*)",
        idle=r"-V+|--(markers|setup-(plan|only)|cache-show.*|fixtures-per-test)",
    ),
    "unittest": _Runner("", rf"{_FILE}|-k.*", r"discover|-[vqb]+|--verbose", with_value="-[st]"),
    "jest": _JEST,
    "vitest": _JEST,
    "mocha": _Runner(
        "",
        rf"{_FILE}|-[gf]|--(f?grep|ignore|exclude)(=.*)?",
        r"--(recursive|exit|(no-)?colors?|reporter=.*)",
        idle=r"-V|init|--list-\w+",
        with_value="-[Rt]",
    ),
    "node": _Runner(
        "--test",
        rf"{_FILE}|--test-(name-pattern|skip-pattern|only|shard)(=.*)?",
        r"--test|--test-reporter=.*",
        with_value="--(import|require|loader)",
    ),
    "go": _Runner(
        "test", r"--?(run|skip|short)(=.*)?|\./(?!\.\.\.$).+", "", idle=r"-[cn]|--?list(=.*)?"
    ),
    "cargo": _Runner("test|t", _CARGO_PICKS, ""),
    "nextest": _Runner("run|r", _CARGO_PICKS, ""),
    "maven": _Runner(
        "test|verify",
        r"-D(it\.)?test=.*|-pl|--projects",
        "",
        idle=r"-v|-D(skipTests|maven\.test\.skip)(=true)?",
    ),
    "gradle": _Runner(
        r"(.*:)?(test|check)",
        r"--tests(=.*)?|:.+:test",
        "",
        idle=r"-[vmx]|help|--exclude-task",
    ),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), _SCRIPT),
}
_VERB_COMES_FIRST = ("go", "cargo", "nextest")
_SPELLINGS = {"py.test": "pytest", "mvn": "maven", "mvnw": "maven", "gradlew": "gradle"}
_SPELLINGS |= {"jest.js": "jest", "vitest.mjs": "vitest", "mocha.js": "mocha", "_mocha": "mocha"}
# Programs that run another, which they are given by name, and the words that may come between.
_LAUNCHERS = re.compile(
    r"python[\d.]*|py|uvx?|poetry|pdm|pipenv|hatch|rye|pixi|conda|coverage|node|c8|nyc|np[mx]|bunx?"
    r"|pnpm|yarn|cargo|(cross-)?env|timeout|time|nice|nohup|stdbuf|xvfb-run|(ba|z)?sh"
)
_BETWEEN = re.compile(r"-.*|\+.+|run(-script)?|exec|tool|x|dlx|\w+=.*|[\d.]+[smh]?")
_NAMES_A_PACKAGE = re.compile(r"--(with|from|package|group|extra)")
_RUNS_NO_TEST = re.compile(
    r"--(co|collect-?only|help|version|fixtures|list|listTests|no-run|dry-run)|-h"
)
# Options whose value is the next argument, and may look like a choice of tests.
_WITH_VALUE = re.compile(
    r"-[pncoWrj]|--(cov\S*|config|rootdir|junit-?xml|tb|timeout|maxfail|features|target|profile)"
)
_TASK_RUNNERS = re.compile(r"g?make|just|task|np[mx]|pnpm|yarn|bun|hatch|pdm|poe|pixi|manage\.py")
_OF_TESTS = re.compile(
    r"test|^t$|\b(check|verify|specs?|ci|e2e|unit|cov|coverage)\b", re.IGNORECASE
)
_ROOTS = (
    *("pyproject.toml", "pytest.ini", "setup.cfg", "setup.py", "tox.ini", "package.json"),
    *("Cargo.toml", "go.mod", "pom.xml", "build.gradle", "build.gradle.kts", ".git"),
)
_SCRIPT_FILE = re.compile(r".+\.(sh|py|[cm]?[jt]s)")

_PICKS_BY_CHANGE = re.compile(r"(?i)changed|related|affected|since|testmon|picked|watch|^-o$|\$")
# Words that change how a run is shown, and not what it runs.
_PICKS_NOTHING = re.compile(
    r"-[qv]+|--|run|-count=1|--(verbose|quiet|silent|nocapture|no-fail-fast|(color|tb|reporter)=.*)"
)
_FILTER = re.compile(r"(-[ktg]|--?run|--(f?grep|tests|testNamePattern|exact)|-Dtest)(=.*)?")

# Another config, one package, or a script for one kind of test.
_MAY_PICK = re.compile(
    r"(-[cow]|--(config(-file)?|override-ini|filter|bins?|tests))(=.*)?|--workspace=.*"
    r"|PYTEST_ADDOPTS=.*|test[:_-](?!(all|ci|cov|coverage|run)$)[\w:-]+"
    r"|(unit|integration|e2e|smoke)([:_-]tests?)?"
)


class Invocation(NamedTuple):
    runner: str
    scope: Scope


def invocation(
    command: Sequence[str], environ: Mapping[str, str] | None = None
) -> Invocation | None:
    """`None` when it names no known test runner. It is of `all` tests only when that is sure.

    `environ` is the command's, by default this process's.
    """
    for name, words in _programs(command):
        if (runner := _RUNNERS.get(name)) is None:
            continue
        verbs = [w for w in words if w[:1] not in "-+"][:1] if name in _VERB_COMES_FIRST else words
        if runner.verb and not any(re.fullmatch(runner.verb, word) for word in verbs):
            continue
        if runner.idle and any(re.fullmatch(runner.idle, word) for word in words):
            return None
        scope = _scope(name, runner, words)
        is_told_more = name == "pytest" and (
            (os.environ if environ is None else environ).get("PYTEST_ADDOPTS")
            or any(word.startswith("PYTEST_ADDOPTS=") for word in command)
        )
        return Invocation(name, "unknown" if scope == "all" and is_told_more else scope)
    return None


def script_scope(command: Sequence[str]) -> Scope | None:
    """For a command such as `make test`, whose runner only its output can show. Else `None`."""
    for program, words in _programs(command):
        targets = [word for word in words if not word.startswith("-")]
        picks = any(re.fullmatch(_FILE, w) and _OF_TESTS.search(w) for w in words) or any(
            map(_FILTER.fullmatch, words if not program.endswith("make") else ())
        )
        scope: Scope = "some" if picks else "unknown"
        if program in ("tox", "nox"):
            return scope
        if program in ("maven", "gradle"):
            builds = r"package|install|(.*:)?(build|\w+Test)"
            return "unknown" if any(re.fullmatch(builds, word) for word in targets) else None
        if program.endswith("npm") and targets[:1] in (["ci"], ["install"], ["i"], ["add"]):
            return None
        if _TASK_RUNNERS.fullmatch(program) and any(map(_OF_TESTS.search, targets)):
            if program.endswith("make") and "-n" in words:
                return None
            return scope
        if _SCRIPT_FILE.fullmatch(program) and _OF_TESTS.search(program):
            is_one_file = re.search(r"^test_.*\.py$|[._](test|spec)\.(py|\w?[jt]s)$", program)
            return "some" if is_one_file else scope
    return None


def _programs(command: Sequence[str]) -> Iterator[tuple[str, Sequence[str]]]:
    """The program, and each that a launcher is told to run, with the words after it."""
    if any(map(_RUNS_NO_TEST.fullmatch, command)):
        return
    for index, word in enumerate(command[:30]):
        program, before = program_name(word), command[index - 1] if index else ""
        if index and (_BETWEEN.fullmatch(word) or _NAMES_A_PACKAGE.fullmatch(before)):
            continue
        yield _SPELLINGS.get(program, program), command[index + 1 :]
        is_value = re.fullmatch(r"-(?![mc-]$)[^=]+|--[^=]+", before) and "." not in program[1:]
        if not (_LAUNCHERS.fullmatch(program) or is_value):
            return


def _with_options(words: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each word, after the option whose value it may be. That is empty if there is none."""
    for before, word in pairwise(["", *words]):
        is_open = before.startswith("-") and before != "--" and "=" not in before
        yield before if is_open and not word.startswith("-") else "", word


def could_not_start(runner: str, exit_code: int | None) -> bool:
    """By the shell's codes for a program that it cannot run, and pytest's for a bad set-up."""
    return exit_code in (126, 127) or (runner, exit_code) == ("pytest", 4)


def suite_folder(folder: str, project: str) -> str:
    """The nearest folder upwards that is a project of its own."""
    while folder != project and not any(os.path.exists(f"{folder}/{name}") for name in _ROOTS):
        folder = os.path.dirname(folder)
    return folder


def scope_from(folder: str, runner: str, scope: Scope) -> Scope:
    """The scope of a run that began in this folder of its suite.

    Python's runners look only there, while another may first go up to the suite's own folder.
    """
    if scope != "all" or folder == ".":
        return scope
    is_a_part = not (folder.split("/")[0] == ".." or _may_hold_all(folder))
    return "some" if is_a_part and runner in ("pytest", "unittest") else "unknown"


def selections_of(folder: str, command: Sequence[str]) -> dict[str, str | bool | None]:
    """Digests of the command in that folder, and of the same without its files and filters.

    There are none when what it picks depends on the day's edits, or on a variable.
    """
    doubt = any(map(_MAY_PICK.fullmatch, command)) or _looks_in_one_folder(folder, command)
    if any(map(_PICKS_BY_CHANGE.search, command)):
        return {"may_be_partial": doubt}
    words = [word for word in command if not _PICKS_NOTHING.fullmatch(word)]
    own, wider = (
        f"{crc32(ascii([folder, *each]).encode()):08x}" for each in (words, _widened(words))
    )
    return {"selection": own, "within": None if wider == own else wider, "may_be_partial": doubt}


def _looks_in_one_folder(folder: str, command: Sequence[str]) -> bool:
    """As `pytest tests` does, which misses any test that lies elsewhere."""
    for program, words in _programs(command):
        if program == "pytest":
            named = [w for option, w in _with_options(words) if not _WITH_VALUE.fullmatch(option)]
            return any(os.path.normpath(w) != "." and _may_hold_all(w) for w in (folder, *named))
    return False


def _widened(words: list[str]) -> list[str]:
    is_name = re.compile(r"[^=]*(test|jest|mocha)[^=/]*").fullmatch
    start = next((at + 1 for at, word in enumerate(words[:30]) if is_name(word)), len(words))
    known, kept = invocation(words, {}), words[:start]
    for option, word in islice(_with_options(words), start, None):
        if option:
            picks = bool(_FILTER.fullmatch(option))
        else:
            is_filter = known and known.runner not in ("maven", "gradle") and word[:1] != "-"
            picks = bool(is_filter or re.fullmatch(_FILE, word) or _FILTER.fullmatch(word))
        kept += [] if picks else [word]
    return [*kept, "./..."] if known and known.runner == "go" else kept


def _may_hold_all(folder: str) -> bool:
    """Whether pytest may find every test of a project in this folder of it."""
    return os.path.normpath(folder) in (".", "src", "test", "tests", "testing")


def _scope(name: str, runner: _Runner, words: Sequence[str]) -> Scope:
    plain = []
    for option, word in _with_options(words):
        if option and (_WITH_VALUE.fullmatch(option) or re.fullmatch(runner.with_value, option)):
            continue
        if re.fullmatch(runner.picks, word):
            return "some"
        # After an unknown option it may be that option's value.
        if not option.startswith("--") or re.fullmatch(runner.harmless, option):
            plain.append(word)
    others = [w for w in plain if not re.fullmatch(rf"-.*|run|exec|discover|\.|{runner.verb}", w)]
    if name == "pytest":
        others = [word for word in others if not _may_hold_all(word)]
    if others and name not in ("go", "maven", "gradle"):
        return "some"
    is_bare = runner.harmless and all(re.fullmatch(runner.harmless, word) for word in words)
    return "all" if is_bare else "unknown"
