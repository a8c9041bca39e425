"""A Python project: its interpreter, its commands, and how to install what it lacks."""

import os
import re
import shlex
from pathlib import Path

from ambient_awareness.actors.sources.project.disk import (
    Disk,
    dig,
    strings,
    table,
)
from ambient_awareness.actors.sources.project.findings import (
    MAX_MEMBERS,
    Commands,
    Findings,
    commands_among,
)
from ambient_awareness.actors.sources.project.interpreters import (
    Installed,
    Interpreter,
    canonical,
    find_interpreter,
    installed_for,
)
from ambient_awareness.actors.sources.project.other_managers import LOCKS, other_installer
from ambient_awareness.actors.sources.project.programs import numbers, pinned_in, which
from ambient_awareness.actors.sources.project.python_packages import (
    against_lock,
    check,
    is_outside,
)
from ambient_awareness.actors.sources.project.requirements import ITSELF, Declared, Need, Via
from ambient_awareness.events.frozen import evolve
from ambient_awareness.events.masking import safe_text
from ambient_awareness.events.project import Packages, Runtime

_LOCKS = {manager: lock for lock, manager in LOCKS["python"].items()}
# Hatch has no such command: `hatch env create` leaves an environment that exists as it is.
_INSTALL = {
    "uv": "uv sync",
    "poetry": "poetry install",
    "pdm": "pdm install",
    "pipenv": "pipenv install --dev",
}
# How each is asked for an extra or a group.
_OPTIONS = {
    "uv": {"extra": "--extra", "group": "--group"},
    "poetry": {"extra": "-E", "group": "--with"},
    "pdm": {"extra": "-G"},  # It installs every group unasked.
}
_MANAGED = "EXTERNALLY-MANAGED"  # pip refuses to install into such a Python.


def read_python(disk: Disk, folder: Path) -> Findings:
    faults = len(disk.unreadable)
    declared = Declared(disk, folder)
    uses_pytest = _uses_pytest(disk, folder, declared)  # Before its members' needs are its own.
    members = _add_members(disk, folder, declared)
    is_other = bool(other_installer(disk, folder, "python"))
    declared.whole &= len(disk.unreadable) == faults and not is_other
    manager = _manager(disk, folder, declared)
    interpreter = interpreter_of(disk, folder, declared)
    if interpreter and interpreter.unknown and manager in (None, "pip"):
        return Findings(runtime=_runtime(disk, interpreter))
    commands, tools = _commands(disk, folder, declared, manager, interpreter)
    if len(members) == 1 and not uses_pytest and commands.get("test", "").endswith("pytest"):
        del commands["test"]  # The member's tests expect to be run in its folder.
    findings = Findings(commands, manager=manager, tools=tools)
    if manager not in (None, "pip"):
        tools.append(str(manager))
    for member in members if "test" not in commands else ():
        if _uses_pytest(disk, member, members[member]):
            findings.member_commands[member] = {"test": "uv run pytest"}
    if interpreter is None:
        findings.runtime = Runtime(name="python", fault="not on PATH")
        return findings
    runtime = _runtime(disk, interpreter)
    if runtime.unknown and manager == "uv":  # Its environment has one place, so there is none.
        runtime = evolve(runtime, packages=Packages(whole=False, install=_INSTALL["uv"]))
    if runtime.version and not runtime.fault:
        runtime = evolve(runtime, needs=_unmet(disk, folder, runtime.version, declared.python))
    installed = installed_for(disk, interpreter)
    if installed.whole and not runtime.fault:
        if commands.get("test", "").endswith("pytest"):
            declared.needs.append(Need("pytest", ("package", "pytest")))
        if _must_be_installed(disk, folder, declared) and folder / "src" not in installed.folders:
            declared.needs.insert(0, Need(declared.name, ITSELF))
        packages, asked = check(declared, interpreter, installed)
        if interpreter.environment and not packages.lacks_count and manager in _LOCKS:
            packages = against_lock(disk, folder / _LOCKS[manager], installed, packages)
        if (asked or packages.stale_lock) and not is_other:
            install = _install(disk, folder, declared, manager, interpreter, installed, asked)
            packages = evolve(packages, install=safe_text(install, 300) or None)
        is_wrong = any(each.name == "pytest" for each in packages.mismatched)
        runtime = evolve(
            runtime,
            has=("pytest",) if "pytest" in installed.packages and not is_wrong else (),
            has_not=tuple(
                name
                for name in ("pytest", "pip")
                if name not in installed.packages and name not in packages.lacks
            ),
            packages=packages,
        )
    findings.runtime = runtime
    return findings


def interpreter_of(disk: Disk, folder: Path, declared: Declared) -> Interpreter | None:
    """A manager that makes environments may keep them anywhere, and may fetch their Python."""
    found = find_interpreter(disk, folder, declared.name)
    if _manager(disk, folder, declared) in (None, "pip"):
        return found
    # They pass over conda's base environment, which is the one that has `condabin`.
    if found and found.environment and not disk.has(found.environment, "condabin"):
        return found
    return Interpreter(unknown="no environment found")


def _runtime(disk: Disk, interpreter: Interpreter) -> Runtime:
    if interpreter.pinned:
        return Runtime(name="python", version=interpreter.pinned[:40], fault="not installed")
    environment = interpreter.environment
    return Runtime(
        name=interpreter.command,
        version=interpreter.version,
        fault="broken" if interpreter.is_broken else None,
        environment=short_path(disk, environment) if environment else None,
        active=interpreter.is_active,
        unknown=interpreter.unknown,
    )


def short_path(disk: Disk, path: Path) -> str:
    if path.is_relative_to(disk.cwd):
        return path.relative_to(disk.cwd).as_posix()
    return f"~/{path.relative_to(disk.home)}" if path.is_relative_to(disk.home) else str(path)


def _unmet(disk: Disk, folder: Path, version: str, allowed: str) -> str | None:
    if is_outside(version, allowed):
        return allowed[:60]
    pins = pinned_in(disk, folder / ".python-version")
    minors = [match[0] for pin in pins if (match := re.match(r"\d\.\d+", pin))]
    is_other = minors and not any(f"{version}.".startswith(f"{each}.") for each in minors)
    return minors[0] if is_other and len(minors) == len(pins) else None


def _must_be_installed(disk: Disk, folder: Path, declared: Declared) -> bool:
    """Whether the project is a package under `src`, which Python does not find by itself."""
    is_built = "build-system" in declared.pyproject or disk.has(folder, "setup.py")
    settings = dig(declared.tool, "uv", "package"), dig(declared.tool, "poetry", "package-mode")
    module = canonical(declared.name).replace("-", "_")
    return bool(module and is_built and False not in settings and disk.has(folder / "src", module))


def _add_members(disk: Disk, folder: Path, declared: Declared) -> dict[Path, Declared]:
    """The members of a uv workspace share its environment, so their needs are its own."""
    workspace = table(declared.tool, "uv", "workspace")
    globs = strings(workspace, "members") + [f"!{each}" for each in strings(workspace, "exclude")]
    folders = disk.members(folder, globs, "pyproject.toml")
    members = {each: Declared(disk, each) for each in folders[:MAX_MEMBERS]}
    declared.whole &= len(folders) <= MAX_MEMBERS
    for member in members.values():
        declared.whole &= member.whole
        declared.python = declared.python or member.python
        for requirement, (kind, name) in member.needs:
            if not kind or (kind == "group" and name in member.default_groups):
                declared.needs.append(Need(requirement, ("members", "")))
    return members


def _manager(disk: Disk, folder: Path, declared: Declared) -> str | None:
    if other_installer(disk, folder, "python"):
        return None
    locked = (manager for manager, lock in _LOCKS.items() if disk.has(folder, lock))
    configured = {
        "pipenv": disk.has(folder, "Pipfile"),
        "poetry": "poetry" in declared.tool,
        "uv": "uv" in declared.tool,
        "pdm": bool(table(declared.tool, "pdm").keys() - {"build", "version"}),
        "hatch": bool(table(declared.tool, "hatch", "envs", "default")),
        "pip": bool(declared.needs or declared.name),
    }
    return next(locked, None) or next((name for name, it in configured.items() if it), None)


def _uses_pytest(disk: Disk, folder: Path, declared: Declared) -> bool:
    return bool(
        "pytest" in declared.tool
        or "tool:pytest" in declared.setup_cfg
        or any(re.match(r"pytest\b", need.requirement) for need in declared.needs)
        or disk.first(folder, "pytest.ini", "pytest.toml", "conftest.py")
        or disk.has(folder / "tests", "conftest.py")
        or disk.search(folder / "tox.ini", r"^(\[pytest\])")
    )


def _commands(
    disk: Disk, folder: Path, declared: Declared, manager: str | None, found: Interpreter | None
) -> tuple[Commands, list[str]]:
    """Also the tools that they need on PATH."""
    tool, prefix = declared.tool, ""
    own = found.environment if found and not found.is_active else None
    is_ready = found and found.environment and found.is_active
    if manager and manager != "pip" and not is_ready and (not own or which(disk, manager)):
        prefix = f"{manager} run "
    elif own:
        prefix = _bin(folder, own)
    commands: Commands = {}
    if disk.has(folder, "manage.py"):
        manage = f"{prefix}{found.command if found else 'python'} manage.py"
        commands |= {"test": f"{manage} test", "dev": f"{manage} runserver"}
    if _uses_pytest(disk, folder, declared):
        commands["test"] = f"{prefix}pytest"
    if "ruff" in tool or disk.first(folder, "ruff.toml", ".ruff.toml"):
        # Many projects leave it to pre-commit, and then their environment does not have it.
        is_declared = any(re.match(r"ruff\b", need.requirement) for need in declared.needs)
        if is_declared or (found and "ruff" in installed_for(disk, found).packages):
            commands["lint"] = f"{prefix}ruff check"
        elif which(disk, "ruff"):
            commands["lint"] = "ruff check"
    for runner, scripts in (
        ("pdm run", table(tool, "pdm", "scripts")),
        ("hatch run", table(tool, "hatch", "envs", "default", "scripts")),
        ("pipenv run", table(disk.toml(folder / "Pipfile"), "scripts")),
    ):
        commands |= commands_among(scripts, runner)
    tox = _tox_commands(disk, folder, declared)
    tools = []
    if tox.keys() - commands.keys():
        is_declared = any(re.match(r"tox\b", need.requirement) for need in declared.needs)
        tools = [] if is_declared else ["tox"]
        commands = {p: prefix + text if is_declared else text for p, text in tox.items()} | commands
    return commands, tools


def _tox_commands(disk: Disk, folder: Path, declared: Declared) -> Commands:
    ini = disk.ini(folder / "tox.ini")
    toml = disk.toml(folder / "tox.toml") or table(declared.tool, "tox")
    names = {*table(toml, "env"), *(each[8:] for each in ini if each.startswith("testenv:"))}
    commands = commands_among(names, "tox -e")
    if toml or "testenv" in ini or "tox:tox" in declared.setup_cfg:
        commands.setdefault("test", "tox")
    return commands


def _bin(folder: Path, environment: Path) -> str:
    is_near = environment.parent in (folder, *folder.parents)
    path = os.path.relpath(environment, folder) if is_near else str(environment)
    return shlex.quote(f"{path}/{'Scripts' if os.name == 'nt' else 'bin'}/")


def _install(
    disk: Disk,
    folder: Path,
    declared: Declared,
    manager: str | None,
    interpreter: Interpreter,
    installed: Installed,
    asked: list[Via],
) -> str:
    def named(kind: str) -> list[str]:
        return [name for each, name in asked if each == kind]

    def flags(flag: str, names: list[str]) -> list[str]:
        return [word for name in names for word in (flag, name)]

    extras, groups = named("extra"), named("group")
    loose = flags("-r", named("file")) + named("package")
    if manager in _INSTALL:
        options, steps = _OPTIONS.get(manager, {}), []
        # A group that is installed anyway needs no option.
        groups = [name for name in groups if name not in declared.default_groups]
        if (extras or groups) and not options:
            return ""
        if not asked or any(kind not in ("file", "package") for kind, _ in asked):
            words = ["--all-packages"] if named("members") else []
            for kind, option in options.items():
                words += flags(option, extras if kind == "extra" else groups)
            steps.append(f"{_INSTALL[manager]} {shlex.join(words)}".rstrip())
        if loose:
            pip = (
                "uv pip install" if manager == "uv" else _pip(disk, folder, interpreter, installed)
            )
            steps.append(f"{pip} {shlex.join(loose)}")
        return " && ".join(steps)
    if manager == "hatch":
        return ""
    pip = _pip(disk, folder, interpreter, installed)
    project = f".[{','.join(extras)}]" if extras else "."
    editable = ["-e", project] if extras or named("") else []
    known = installed.packages.get("pip")
    if groups and known and numbers(known.version or "") < (25, 1):  # It has no `--group`.
        pip = f"{pip} -U pip && {pip}"
    return f"{pip} {shlex.join([*editable, *flags('--group', groups), *loose])}"


def _pip(disk: Disk, folder: Path, interpreter: Interpreter, installed: Installed) -> str:
    environment, pip = interpreter.environment, f"{interpreter.command} -m pip install"
    if environment and not interpreter.is_active:
        pip = _bin(folder, environment) + pip
    if "pip" not in installed.packages and which(disk, "uv") and environment:
        is_found = interpreter.is_active or environment.name == ".venv"
        pip = "uv pip install" + ("" if is_found else f" -p {_bin(folder, environment)}python")
    elif not environment and interpreter.library and disk.has(interpreter.library, _MANAGED):
        pip = f"{interpreter.command} -m venv .venv && .venv/bin/pip install"
    return pip
