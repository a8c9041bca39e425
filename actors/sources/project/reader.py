"""Reading a project: a function of its folder and of the environment that its commands get."""

import logging
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple, get_args

from ambient_awareness.actors.sources.project import toolchains
from ambient_awareness.actors.sources.project.disk import Disk
from ambient_awareness.actors.sources.project.findings import MAX_LISTED, Findings
from ambient_awareness.actors.sources.project.interpreters import find_interpreter
from ambient_awareness.actors.sources.project.node import describe_node, read_node
from ambient_awareness.actors.sources.project.other_managers import other_installer
from ambient_awareness.actors.sources.project.programs import resolve, which
from ambient_awareness.actors.sources.project.python import read_python
from ambient_awareness.actors.sources.project.task_runners import (
    JUSTFILES,
    MAKEFILES,
    read_just,
    read_make,
)
from ambient_awareness.config.files import MAX_PROJECT_FILE
from ambient_awareness.config.manifests import parse_toml
from ambient_awareness.events.frozen import evolve
from ambient_awareness.events.log import describe
from ambient_awareness.events.masking import safe_text
from ambient_awareness.events.workspace import Command, ProjectStatus, Purpose, Runtime
from ambient_awareness.link.folders import PROJECT_FILE

log = logging.getLogger(__name__)

COMMON_TOOLS = ("git", "curl", "file", "ps", "make", "gcc", "rg", "jq")
_COMMON_ON_WINDOWS = ("git", "curl", "rg", "jq")  # Nobody expects the others there.
_MAX_PARTS, _MAX_SEARCHED = 12, 60
_GROUPING = {"apps", "packages", "services", "libs", "src"}
_NOT_PARTS = {
    *("node_modules", "vendor", "third_party", "external", "deps", "build", "dist", "target"),
    *("doc", "docs", "example", "examples", "samples", "templates", "venv", "env", "__pycache__"),
    *("test", "tests", "testdata", "fixtures", "benchmarks", "fuzz"),
}


class Kind(NamedTuple):
    name: str
    read: Callable[[Disk, Path], Findings]
    manifests: tuple[str, ...]


_RUNNERS = Kind("make", read_make, MAKEFILES), Kind("just", read_just, JUSTFILES)
_PYTHON_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile")
_GRADLE_FILES = ("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")
PYTHON = Kind("python", read_python, _PYTHON_FILES)
NODE = Kind("node", read_node, ("package.json",))
_LANGUAGES = (
    PYTHON,
    NODE,
    Kind("cargo", toolchains.read_cargo, ("Cargo.toml",)),
    Kind("go", toolchains.read_go, ("go.mod",)),
    Kind("maven", toolchains.read_maven, ("pom.xml",)),
    Kind("gradle", toolchains.read_gradle, _GRADLE_FILES),
)
_OWN_LOCKS = {
    PYTHON: ("uv.lock", "poetry.lock", ".venv"),
    NODE: ("package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock"),
}
_HINTS_OF_PYTHON = (
    ".venv",
    "venv",
    "tox.ini",
    "pytest.ini",
    "environment.yml",
    "environment.yaml",
    "requirements-dev.txt",
)


class Reading(NamedTuple):
    """`disk.changed()` says whether `status` may be out of date."""

    status: ProjectStatus
    disk: Disk


def read_project(folder: Path, environ: Mapping[str, str]) -> Reading:
    disk = Disk(folder, environ)
    parts = list(parts_of(disk))
    commands: list[Command] = []
    runtimes: list[Runtime] = []
    managers, tools = [], []
    covered: set[tuple[Path, Purpose]] = set()  # What a task runner already has a command for
    for part, kind in parts[:_MAX_PARTS]:
        try:
            found = kind.read(disk, part)
        except Exception as error:
            log.debug("could not read the %s project in %s: %s", kind.name, part, describe(error))
            disk.unreadable[disk.first(part, *kind.manifests) or part] = None
            continue
        for place, its in {part: found.commands, **found.member_commands}.items():
            for purpose in get_args(Purpose):
                is_said = (part, purpose) in covered or (
                    place != part and purpose in found.commands
                )
                if purpose in its and not is_said:
                    text, name = safe_text(its[purpose], 200), _name(disk, place)
                    commands.append(Command(purpose=purpose, text=text, folder=name))
        if kind in _RUNNERS and which(disk, kind.name):
            covered |= {(part, purpose) for purpose in found.commands}
        if found.runtime and found.runtime not in runtimes:
            is_own = found.runtime.packages is not None
            runtimes.append(evolve(found.runtime, folder=_name(disk, part) if is_own else ""))
        managers += [found.manager] if found.manager else []
        tools += found.tools
    if not commands and not any(kind in _LANGUAGES for _, kind in parts):
        runtimes = list(_runtimes_on_path(disk))
    needed = [name for name in dict.fromkeys(tools) if not which(disk, name)]
    common = _COMMON_ON_WINDOWS if disk.is_windows else COMMON_TOOLS
    absent = [name for name in common if name not in needed and not which(disk, name)]
    in_use = (each for each in runtimes if each.active and not each.fault and not each.unknown)
    if any(each.name.startswith("py") for each in in_use):
        absent = [n for n in ("python", "pip") if not resolve(disk, n, "python", folder)] + absent
    # Others read these and pass over a bad one, so this line is the one that tells of it.
    disk.parsed(folder / PROJECT_FILE, parse_toml, MAX_PROJECT_FILE)
    for name in ("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"):
        disk.text(folder / name)
    unreadable = [_name(disk, each) for each in disk.unreadable if each.is_relative_to(folder)]
    status = ProjectStatus(
        workspace=str(folder),
        is_project=bool(parts),
        commands=tuple(sorted(commands, key=_order)[:MAX_LISTED]),
        managers=tuple(dict.fromkeys(managers)),
        runtimes=tuple(runtimes),
        needed_tools=tuple(needed),
        absent_tools=tuple(absent),
        unreadable=tuple(unreadable[:MAX_LISTED]),
        unread_folders=len({part for part, _ in parts[_MAX_PARTS:]}),
    )
    return Reading(status, disk)


def _order(command: Command) -> tuple[str, int]:
    return command.folder, get_args(Purpose).index(command.purpose)


def parts_of(disk: Disk) -> Iterator[tuple[Path, Kind]]:
    """What is at the top, and then the folders that bring a language which the top has not."""
    top = disk.cwd
    kinds = [kind for kind in (*_RUNNERS, *_LANGUAGES) if disk.first(top, *kind.manifests)]
    yield from ((top, kind) for kind in kinds)
    has_python = PYTHON in kinds
    for folder in _subfolders(disk):
        found = [k for k in _LANGUAGES if k not in kinds and disk.first(folder, *k.manifests)]
        if found:
            runners = [kind for kind in _RUNNERS if disk.first(folder, *kind.manifests)]
            yield from ((folder, kind) for kind in runners + found)
            has_python |= PYTHON in found
        # A project with its own lock stands apart from one of its language at the top.
        for kind, locks in _OWN_LOCKS.items():
            if kind in kinds and disk.first(folder, *locks) and disk.first(folder, *kind.manifests):
                yield folder, kind
    if not has_python and (disk.first(top, *_HINTS_OF_PYTHON) or disk.matching(top, _is_python)):
        yield top, PYTHON


def _is_python(name: str) -> bool:
    return name.endswith(".py")


def _subfolders(disk: Disk) -> list[Path]:
    def inside(folder: Path) -> list[Path]:
        return [f for f in disk.folders(folder) if f.name[0] != "." and f.name not in _NOT_PARTS]

    first = inside(disk.cwd)
    second = [each for folder in first if folder.name in _GROUPING for each in inside(folder)]
    return (first + second)[:_MAX_SEARCHED]


def _runtimes_on_path(disk: Disk) -> Iterator[Runtime]:
    """The interpreters that a script could use, where the folder names no language or command."""
    if interpreter := find_interpreter(disk, disk.cwd, other_installer(disk, disk.cwd, "python")):
        version = None if interpreter.pinned else interpreter.version
        yield Runtime(name=interpreter.command, version=version, unknown=interpreter.unknown)
    if which(disk, "node"):
        yield describe_node(disk, disk.cwd)


def _name(disk: Disk, path: Path) -> str:
    return safe_text("/".join(path.relative_to(disk.cwd).parts), 200)
