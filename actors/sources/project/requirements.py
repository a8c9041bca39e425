"""What a Python project declares, from each kind of manifest."""

import ast
import re
import shlex
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from packaging.utils import canonicalize_name

from ambient_awareness.actors.sources.project.disk import Disk, Table, dig, string, strings, table
from ambient_awareness.actors.sources.project.findings import MAX_CHECKED
from ambient_awareness.actors.sources.project.members import MAX_MEMBERS, members_of
from ambient_awareness.actors.sources.project.programs import numbers

# Extras and groups of these names are needed to work on a project. Others are a choice.
_FOR_WORK = ("test", "tests", "testing", "dev")
_REQUIREMENTS_FILES = (
    "requirements.txt",
    *("requirements-dev.txt", "requirements_dev.txt", "dev-requirements.txt"),
    *("requirements-test.txt", "requirements_test.txt", "test-requirements.txt"),
    *(f"requirements/{name}.txt" for name in ("base", *_FOR_WORK)),
)
_MAX_FILES = 32
_MAX_LENGTH = 1000  # Of a requirement, without its hashes
_SETUP_SIZE = 128 << 10  # Its syntax tree can take a thousand times as much.

# How an installer is asked for a need: a kind and a name. The kind is "extra", "group", "file",
# "package" or "members", or empty for what installing the project brings.
Via = tuple[str, str]
PROJECT: Via = "", ""
ITSELF: Via = "", "itself"


class Need(NamedTuple):
    requirement: str
    via: Via = PROJECT


class Declared:
    """`whole` is false when the project may need more than `needs`."""

    def __init__(self, disk: Disk, folder: Path) -> None:
        self._disk, self._folder = disk, folder
        self._files: set[Path] = set()
        self.needs: list[Need] = []
        self.whole = True
        self.pyproject = disk.toml(folder / "pyproject.toml")
        self.setup_cfg = disk.ini(folder / "setup.cfg")
        self.tool = table(self.pyproject, "tool")
        self.name = (
            string(self.pyproject, "project", "name")
            or string(self.tool, "poetry", "name")
            or string(self.setup_cfg, "metadata", "name")
        )[:_MAX_LENGTH]
        self.python = string(self.pyproject, "project", "requires-python")
        self._extras: dict[str, list[str]] = {}
        self._setuptools()
        try:
            self._standard()
        except RecursionError:  # Hundreds of groups or extras, each of which includes the next
            self.whole = False
        self._poetry()
        self.pipfile = disk.toml(folder / "Pipfile")
        self._pipfile()
        for name in _REQUIREMENTS_FILES:
            self._file(folder / name, ("file", name))

    def names(self, package: str) -> bool:
        return any(re.match(rf"{package}\b", need.requirement) for need in self.needs)

    def uses_pytest(self) -> bool:
        disk, folder = self._disk, self._folder
        return bool(
            "pytest" in self.tool
            or "tool:pytest" in self.setup_cfg
            or self.names("pytest")
            or disk.first(folder, "pytest.ini", "pytest.toml", "conftest.py")
            or disk.has(folder / "tests", "conftest.py")
            or disk.search(folder / "tox.ini", r"^(\[pytest\])")
        )

    def must_be_installed(self) -> bool:
        """Whether the project is a package under `src`, which Python does not find by itself."""
        is_built = "build-system" in self.pyproject or self._disk.has(self._folder, "setup.py")
        settings = dig(self.tool, "uv", "package"), dig(self.tool, "poetry", "package-mode")
        module = canonicalize_name(self.name).replace("-", "_")
        is_in_src = module and self._disk.has(self._folder / "src", module)
        return bool(is_in_src and is_built and False not in settings)

    def add_members(self) -> dict[Path, "Declared"]:
        """The members of a uv workspace share its environment, so their needs are its own."""
        workspace = table(self.tool, "uv", "workspace")
        globs = strings(workspace, "members") + [f"!{x}" for x in strings(workspace, "exclude")]
        folders = members_of(self._disk, self._folder, globs, "pyproject.toml")
        members = {each: Declared(self._disk, each) for each in folders[:MAX_MEMBERS]}
        self.whole &= len(folders) <= MAX_MEMBERS
        for member in members.values():
            self.whole &= member.whole
            self.python = self.python or member.python
            for requirement, (kind, name) in member.needs:
                if not kind or (kind == "group" and name in member.default_groups):
                    self.needs.append(Need(requirement, ("members", "")))
        return members

    def _add(self, requirements: Iterable[str], via: Via = PROJECT) -> None:
        for text in requirements:
            if len(text) > _MAX_LENGTH or len(self.needs) > MAX_CHECKED:
                self.whole = False
                continue
            own = re.fullmatch(r"([\w.-]+) *\[(.*)\]", text.strip())
            if own and canonicalize_name(own[1]) == canonicalize_name(
                self.name
            ):  # Extras of the project itself
                for extra in own[2].split(","):
                    self._add(self._extras.pop(canonicalize_name(extra.strip()), ()), via)
            else:
                self.needs.append(Need(text.strip(), via))

    def _standard(self) -> None:
        project = table(self.pyproject, "project")
        for name, extra in table(project, "optional-dependencies").items():
            self._extras[canonicalize_name(name)] = strings(extra)
        self._add(strings(project, "dependencies"))
        if "dependencies" in strings(project, "dynamic") and "poetry" not in self.tool:
            files = strings(self.tool, "setuptools", "dynamic", "dependencies", "file")
            self.whole &= bool(files)
            for name in files:
                self._file(self._folder / name, PROJECT)
        groups = dict(table(self.pyproject, "dependency-groups"))
        default = strings(self.tool, "uv", "default-groups")
        self.default_groups = list(groups) if default == ["all"] else default or ["dev"]
        lock = self._disk.first(self._folder, "uv.lock", "poetry.lock")
        if lock.stem == "poetry" if lock else "poetry" in self.tool:
            settings = table(self.tool, "poetry", "group")
            self.default_groups = [name for name in groups if not dig(settings, name, "optional")]
        for name in (*self.default_groups, *_FOR_WORK):
            self._group(groups, name, ("group", name))
        self._add(strings(self.tool, "uv", "dev-dependencies"))
        for group in table(self.tool, "pdm", "dev-dependencies").values():
            self._add(each for each in strings(group) if not each.startswith("-e"))
        for name in _FOR_WORK:
            self._add(self._extras.pop(name, ()), ("extra", name))
        self._add(strings(self.tool, "hatch", "envs", "default", "dependencies"))

    def _group(self, groups: Table, name: str, via: Via) -> None:
        entries = groups.pop(name, None)  # Taking it out ends a cycle.
        self._add(strings(entries), via)
        for entry in entries if isinstance(entries, list) else ():
            if included := string(entry, "include-group"):
                self._group(groups, included, via)

    def _setuptools(self) -> None:
        options = table(self.setup_cfg, "options")
        self.python = self.python or string(options, "python_requires")
        listed = string(options, "install_requires")
        if listed.startswith("file:"):
            for name in listed[5:].split(","):
                self._file(self._folder / name.strip(), PROJECT)
        else:
            self._add(_lines(listed))
        extras = table(self.setup_cfg, "options.extras_require")
        for name, text in extras.items():
            own = re.sub(
                r"%\(([\w.-]+)\)s", lambda match: f"{self.name}[{match[1]}]", text, count=100
            )
            self._extras[canonicalize_name(name)] = _lines(own)
        if self._disk.has(self._folder, "setup.py"):
            given = self._disk.parsed(self._folder / "setup.py", _setup_arguments, _SETUP_SIZE)
            self.name = self.name or string(given, "name")[:_MAX_LENGTH]
            self.python = self.python or string(given, "python_requires")
            self._add(line for each in strings(given, "install_requires") for line in _lines(each))
            for name, extra in table(given, "extras_require").items():
                self._extras[canonicalize_name(str(name))] = strings(extra)
            is_known = given.get("install_requires", ()) is not None and "**" not in given
            self.whole &= is_known or "project" in self.pyproject

    def _poetry(self) -> None:
        poetry = table(self.tool, "poetry")
        tables: list[tuple[Table, Via]] = [(table(poetry, "dependencies"), PROJECT)]
        for name, group in table(poetry, "group").items():
            its = table(group, "dependencies")
            if not dig(group, "optional"):
                tables.append((its, PROJECT))
            elif name in _FOR_WORK or "pytest" in its:
                tables.append((its, ("group", name)))
        for each, via in (*tables, (table(poetry, "dev-dependencies"), PROJECT)):
            for name, value in each.items():
                if name == "python":
                    self.python = self.python or _from_poetry(string(value))
                else:
                    self._entries(name, value, via)

    def _pipfile(self) -> None:
        if version := string(self.pipfile, "requires", "python_version"):
            self.python = self.python or f"=={version}.*"
        for section in ("packages", "dev-packages"):
            for name, value in table(self.pipfile, section).items():
                if not dig(value, "path") and not dig(value, "file"):  # Their keys are not names.
                    self._entries(name, value)

    def _entries(self, name: str, value: Any, via: Via = PROJECT) -> None:
        """A dependency as Poetry and Pipenv write it: a range, a table, or a list of tables."""
        for entry in value if isinstance(value, list) else [value]:
            if dig(entry, "optional") or len(self.needs) > MAX_CHECKED:
                continue
            markers = [string(entry, "markers")]
            if platform := string(entry, "platform"):
                markers.append(f"sys_platform == {platform!r}")
            for key in ("sys_platform", "platform_system", "platform_machine", "os_name"):
                markers.append(string(entry, key) and f"{key} {string(entry, key)}")
            if python := string(entry, "python"):
                if not (clauses := re.findall(r"([<>=!~]+)([^,]+)", _from_poetry(python))):
                    self.whole = False
                    continue
                markers += [f"python_full_version {sign} '{bound}'" for sign, bound in clauses]
            marker = " and ".join(f"({each})" for each in markers if each)
            versions = _from_poetry(string(entry) or string(entry, "version"))
            self._add([f"{name}{versions}{'; ' if marker else ''}{marker}"], via)

    def _file(self, path: Path, via: Via) -> None:
        if path in self._files or not self._disk.exists(path):
            return
        # The words of a file elsewhere on the machine must not reach a briefing as "lacks".
        is_inside = self._disk.real(path).is_relative_to(self._disk.real(self._disk.top))
        if not is_inside or len(self._files) >= _MAX_FILES:
            self.whole = False
            return
        self._files.add(path)
        lines = _lines(self._disk.text(path).replace("\\\n", " "))
        self.whole &= len(lines) <= MAX_CHECKED
        for line in lines[:MAX_CHECKED]:
            if len(line := line.partition(" --hash")[0]) > _MAX_LENGTH:
                self.whole = False
            elif included := re.match(r"(?:-r|--requirement)[ =]*(.+)", line):
                with suppress(ValueError, IndexError):
                    other = self._disk.real(path.parent / shlex.split(included[1])[0])
                    self.whole &= self._disk.exists(other)
                    self._file(other, via)
            elif own := re.fullmatch(r"(?:-e +)?['\"]?\./?(\[.*\])?['\"]?", line):
                self._add([self.name + own[1]] if own[1] and self.name else [], via)
            elif egg := re.search(r"[#&]egg=([\w.-]+)[^;]*(;.*)?", line):
                self._add([egg[1] + (egg[2] or "")], via)
            elif re.match(r"-e|--editable|[^@]*\.(whl|zip|tar\.gz)$", line):
                self.whole = False
            elif not line.startswith("-"):
                self._add([line.partition(" --")[0]], via)


def _lines(text: str) -> list[str]:
    lines = (re.split(r"(?:^|\s)#", line, maxsplit=1)[0].strip() for line in text.split("\n"))
    return [line for line in lines if line]


def _setup_arguments(source: str) -> Table:
    """Those of the call of `setup`, with `None` for each that is not a literal."""
    # Escapes that Python warns of would be printed on the host's terminal.
    tree = ast.parse(re.sub(r"""\\(.)""", lambda m: m[0] if m[1] in "\\'\"n" else m[1], source))
    for node in ast.walk(tree):
        match node:
            case ast.Call(ast.Name("setup") | ast.Attribute(ast.Name("setuptools"), "setup")):
                found: Table = {}
                for keyword in node.keywords:
                    found[keyword.arg or "**"] = None
                    with suppress(ValueError, TypeError):
                        found[keyword.arg or "**"] = ast.literal_eval(keyword.value)
                return found
    return {"**": None}


def _from_poetry(constraint: str) -> str:
    """The range in the standard notation; empty for any version, or where that cannot say it."""
    if "|" in constraint or len(constraint) > 200:
        return ""
    clauses = []
    for sign, version in re.findall(r"([<>=!~^]*) *(\d[\w.*+!]*)", constraint):
        if sign in ("^", "~"):
            parts = numbers(version)[:3]
            first = next((i for i, part in enumerate(parts) if part), len(parts) - 1)
            raised = first if sign == "^" else min(1, len(parts) - 1)
            limit = ".".join(map(str, (*parts[:raised], parts[raised] + 1)))
            clauses.append(f">={version},<{limit}")
        else:
            clauses.append(f"{'==' if sign in ('', '=') else sign}{version}")
    return ",".join(clauses)
