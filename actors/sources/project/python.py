"""A Python project: its interpreter, its commands, and how to install what it lacks."""

import os
import re
import shlex
from functools import cached_property
from pathlib import Path

from ambient_awareness.actors.sources.project.disk import Disk, table
from ambient_awareness.actors.sources.project.findings import (
    Commands,
    Findings,
    commands_among,
)
from ambient_awareness.actors.sources.project.interpreters import (
    Installed,
    Interpreter,
    find_interpreter,
    installed_for,
)
from ambient_awareness.actors.sources.project.other_managers import LOCKS, other_installer
from ambient_awareness.actors.sources.project.programs import numbers, pinned_in, which
from ambient_awareness.actors.sources.project.python_packages import against_lock, check, is_outside
from ambient_awareness.actors.sources.project.requirements import ITSELF, Declared, Need, Via
from ambient_awareness.events.frozen import evolve
from ambient_awareness.events.masking import safe_text
from ambient_awareness.events.workspace import Packages, Runtime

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
    return PythonProject(disk, folder).findings()


class PythonProject:
    """One reading of one folder."""

    def __init__(self, disk: Disk, folder: Path) -> None:
        self._disk, self._folder, self._faults_before = disk, folder, len(disk.unreadable)
        self._declared = Declared(disk, folder)
        self._other_installer = other_installer(disk, folder, "python")
        self._manager = None if self._other_installer else self._find_manager()
        self._is_managed = self._manager not in (None, "pip")

    def _find_manager(self) -> str | None:
        disk, folder, tool = self._disk, self._folder, self._declared.tool
        locked = (manager for manager, lock in _LOCKS.items() if disk.has(folder, lock))
        configured = {
            "pipenv": disk.has(folder, "Pipfile"),
            "poetry": "poetry" in tool,
            "uv": "uv" in tool,
            "pdm": bool(table(tool, "pdm").keys() - {"build", "version"}),
            "hatch": bool(table(tool, "hatch", "envs", "default")),
            "pip": bool(self._declared.needs or self._declared.name),
        }
        return next(locked, None) or next((name for name, it in configured.items() if it), None)

    @cached_property
    def interpreter(self) -> Interpreter | None:
        """A manager that makes environments may keep them anywhere, and may fetch their Python."""
        found = find_interpreter(
            self._disk, self._folder, self._other_installer, self._declared.name
        )
        if not self._is_managed:
            return found
        # They pass over conda's base environment, which is the one that has `condabin`.
        if found and found.environment and not self._disk.has(found.environment, "condabin"):
            return found
        return Interpreter(unknown="no environment found")

    @cached_property
    def installed(self) -> Installed:
        return installed_for(self._disk, self.interpreter or Interpreter())

    def findings(self) -> Findings:
        disk, declared = self._disk, self._declared
        uses_pytest = declared.uses_pytest()  # Before its members' needs are its own.
        members = declared.add_members()
        declared.whole &= len(disk.unreadable) == self._faults_before and not self._other_installer
        if self.interpreter and self.interpreter.unknown and not self._is_managed:
            return Findings(runtime=self._runtime(runs_pytest=False))
        commands, tools = self._commands()
        runs_pytest = commands.get("test", "").endswith("pytest")
        if len(members) == 1 and runs_pytest and not uses_pytest:
            del commands["test"]  # The member's tests expect to be run in its folder.
            runs_pytest = False
        findings = Findings(commands, {}, self._runtime(runs_pytest), self._manager, tools)
        if self._is_managed:
            tools.append(str(self._manager))
        for folder, member in members.items():
            if "test" not in commands and member.uses_pytest():
                findings.member_commands[folder] = {"test": "uv run pytest"}
        return findings

    def _runtime(self, runs_pytest: bool) -> Runtime:
        if (python := self.interpreter) is None:
            return Runtime(name="python", fault="not on PATH")
        if python.pinned:
            return Runtime(name="python", version=python.pinned, fault="not installed")
        runtime = Runtime(
            name=python.command,
            version=python.version,
            fault="broken" if python.is_broken else None,
            needs=self._unmet(python.version) if python.version and not python.is_broken else None,
            environment=self._disk.short(python.environment) if python.environment else None,
            active=python.is_active,
            unknown=python.unknown,
        )
        if (
            python.unknown and self._manager == "uv"
        ):  # Its environment has one place, so there is none.
            return evolve(runtime, packages=Packages(whole=False, install=_INSTALL["uv"]))
        if python.is_broken or not self.installed.whole:
            return runtime
        packages, present = self._packages(python, runs_pytest), self.installed.packages
        is_wrong = any(each.name == "pytest" for each in packages.mismatched)
        return evolve(
            runtime,
            has=("pytest",) if "pytest" in present and not is_wrong else (),
            has_not=tuple(n for n in ("pytest", "pip") if n not in (*present, *packages.lacks)),
            packages=packages,
        )

    def _unmet(self, version: str) -> str | None:
        if is_outside(version, self._declared.python):
            return self._declared.python[:60]
        pins = pinned_in(self._disk, self._folder / ".python-version")
        minors = [match[0] for pin in pins if (match := re.match(r"\d\.\d+", pin))]
        is_other = minors and not any(f"{version}.".startswith(f"{each}.") for each in minors)
        return minors[0] if is_other and len(minors) == len(pins) else None

    def _packages(self, python: Interpreter, runs_pytest: bool) -> Packages:
        declared, installed = self._declared, self.installed
        if runs_pytest:
            declared.needs.append(Need("pytest", ("package", "pytest")))
        if declared.must_be_installed() and self._folder / "src" not in installed.folders:
            declared.needs.insert(0, Need(declared.name, ITSELF))
        packages, asked = check(declared, python, installed)
        if python.environment and not packages.lacks_count and self._manager in _LOCKS:
            lock = self._folder / _LOCKS[self._manager]
            packages = against_lock(self._disk, lock, installed, packages)
        if (asked or packages.stale_lock) and not self._other_installer:
            return evolve(packages, install=safe_text(self._install(python, asked), 300) or None)
        return packages

    def _commands(self) -> tuple[Commands, list[str]]:
        """Also the tools that they need on PATH."""
        disk, folder, declared, found = self._disk, self._folder, self._declared, self.interpreter
        own = found.environment if found and not found.is_active else None
        is_ready = found and found.environment and found.is_active
        if self._is_managed and not is_ready and (not own or which(disk, str(self._manager))):
            prefix = f"{self._manager} run "
        else:
            prefix = self._bin(own) if own else ""
        commands: Commands = {}
        if disk.has(folder, "manage.py"):
            manage = f"{prefix}{found.command if found else 'python'} manage.py"
            commands |= {"test": f"{manage} test", "dev": f"{manage} runserver"}
        if declared.uses_pytest():
            commands["test"] = f"{prefix}pytest"
        if "ruff" in declared.tool or disk.first(folder, "ruff.toml", ".ruff.toml"):
            # Many projects leave it to pre-commit, and then their environment does not have it.
            if declared.names("ruff") or "ruff" in self.installed.packages:
                commands["lint"] = f"{prefix}ruff check"
            elif which(disk, "ruff"):
                commands["lint"] = "ruff check"
        for runner, scripts in (
            ("pdm run", table(declared.tool, "pdm", "scripts")),
            ("hatch run", table(declared.tool, "hatch", "envs", "default", "scripts")),
            ("pipenv run", table(declared.pipfile, "scripts")),
        ):
            commands |= commands_among(scripts, runner)
        has_tox = declared.names("tox")
        tox = self._tox_commands(f"{prefix}tox" if has_tox else "tox")
        return tox | commands, ["tox"] if tox.keys() - commands.keys() and not has_tox else []

    def _tox_commands(self, tox: str) -> Commands:
        ini = self._disk.ini(self._folder / "tox.ini")
        toml = self._disk.toml(self._folder / "tox.toml") or table(self._declared.tool, "tox")
        names = {*table(toml, "env"), *(each[8:] for each in ini if each.startswith("testenv:"))}
        commands = commands_among(names, f"{tox} -e")
        if toml or "testenv" in ini or "tox:tox" in self._declared.setup_cfg:
            commands.setdefault("test", tox)
        return commands

    def _bin(self, environment: Path) -> str:
        is_near = self._folder.is_relative_to(environment.parent)
        path = os.path.relpath(environment, self._folder) if is_near else str(environment)
        programs = Path(path, "Scripts" if self._disk.is_windows else "bin")
        return shlex.quote(f"{programs.as_posix()}/")

    def _install(self, python: Interpreter, asked: list[Via]) -> str:
        def named(kind: str) -> list[str]:
            return [name for each, name in asked if each == kind]

        def flags(flag: str, names: list[str]) -> list[str]:
            return [word for name in names for word in (flag, name)]

        manager, extras, groups = self._manager, named("extra"), named("group")
        loose = flags("-r", named("file")) + named("package")
        pip = "uv pip install" if manager == "uv" else self._pip(python)
        if manager in _INSTALL:
            options, steps = _OPTIONS.get(manager, {}), []
            # A group that is installed anyway needs no option.
            groups = [name for name in groups if name not in self._declared.default_groups]
            if (extras or groups) and not options:
                return ""
            if not asked or any(kind not in ("file", "package") for kind, _ in asked):
                words = ["--all-packages"] if named("members") else []
                for kind, option in options.items():
                    words += flags(option, extras if kind == "extra" else groups)
                steps.append(f"{_INSTALL[manager]} {shlex.join(words)}".rstrip())
            if loose:
                steps.append(f"{pip} {shlex.join(loose)}")
            return " && ".join(steps)
        if manager == "hatch":
            return ""
        project = f".[{','.join(extras)}]" if extras else "."
        editable = ["-e", project] if extras or named("") else []
        known = self.installed.packages.get("pip")
        if groups and known and numbers(known.version or "") < (25, 1):  # It has no `--group`.
            pip = f"{pip} -U pip && {pip}"
        return f"{pip} {shlex.join([*editable, *flags('--group', groups), *loose])}"

    def _pip(self, python: Interpreter) -> str:
        pip = f"{python.command} -m pip install"
        if not (environment := python.environment):
            is_refused = python.library and self._disk.has(python.library, _MANAGED)
            return f"{python.command} -m venv .venv && .venv/bin/pip install" if is_refused else pip
        if "pip" not in self.installed.packages and which(self._disk, "uv"):
            is_found = python.is_active or environment.name == ".venv"
            return "uv pip install" + ("" if is_found else f" -p {self._bin(environment)}python")
        return pip if python.is_active else self._bin(environment) + pip
