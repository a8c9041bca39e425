"""What a Python project declares and locks, against what its interpreter has installed."""

import os
import re
from contextlib import suppress
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from ambient_awareness.actors.sources.project.disk import LOCK_SIZE, Disk, string, strings, table
from ambient_awareness.actors.sources.project.findings import MAX_CHECKED, summarise
from ambient_awareness.actors.sources.project.interpreters import Installed, Interpreter
from ambient_awareness.actors.sources.project.requirements import ITSELF, Declared, Via
from ambient_awareness.events.frozen import evolve
from ambient_awareness.events.workspace import Packages

# A TOML parser takes a second for a large lock, and the tools all write it in this form.
_LOCKED = re.compile(r'\nname = "(.+)"\nversion = "(.+)"\n(?!source = \{ (?:editable|virtual|dir))')
_NAME = re.compile(r"[A-Za-z0-9][\w.-]*")


def _possible(version: str) -> list[str]:
    """The versions that it may be, as the patch level is sometimes unknown."""
    return [version] if version.count(".") > 1 else [f"{version}.{n}" for n in range(30)]


def is_outside(version: str, allowed: str, *, is_exact: bool = False) -> bool:
    if not 0 < len(allowed) <= 200:
        return False
    with suppress(ValueError):
        versions = [version] if is_exact else _possible(version)
        return not any(SpecifierSet(allowed).contains(Version(v), True) for v in versions)
    return False


def _parse(text: str, interpreter: Interpreter) -> tuple[str, str] | None:
    """The name and range, or `None` if it is not for this Python. `ValueError` when not sure."""
    requirement = Requirement(text)
    if marker := requirement.marker:
        versions = _possible(interpreter.version or "")
        answers = {
            marker.evaluate(
                {
                    "python_version": version.rpartition(".")[0],
                    "python_full_version": version,
                    "implementation_version": version,
                    "implementation_name": "pypy" if interpreter.is_pypy else "cpython",
                    "platform_python_implementation": "PyPy" if interpreter.is_pypy else "CPython",
                    "extra": "",
                }
            )
            for version in {versions[0], versions[-1]}
        }
        if len(answers) > 1 or not interpreter.version:
            raise ValueError("it depends on a version that is unknown")
        if False in answers:
            return None
    return requirement.name, str(requirement.specifier)


def check(
    declared: Declared, interpreter: Interpreter, installed: Installed
) -> tuple[Packages, list[Via]]:
    """Also what an installer must be asked for."""
    needs = list(dict.fromkeys(declared.needs))
    whole, own = declared.whole and len(needs) <= MAX_CHECKED, canonicalize_name(declared.name)
    overrides = strings(declared.tool, "uv", "override-dependencies")
    overridden = {canonicalize_name(match[0]) for each in overrides if (match := _NAME.match(each))}
    names: set[str] = set()
    lacks: dict[str, Via] = {}
    mismatched: dict[str, tuple[str, str]] = {}
    asked: list[Via] = []
    for text, via in needs[:MAX_CHECKED]:
        try:
            parsed = _parse(text, interpreter)
        except (ValueError, KeyError, RecursionError):
            whole = False
            continue
        if not parsed or ((name := canonicalize_name(parsed[0])) == own and via != ITSELF):
            continue
        if (via[0] != "package" and via != ITSELF) or name not in installed.packages:
            names.add(name)
        if name not in installed.packages:
            lacks.setdefault(name, via)
            continue
        version, metadata = installed.packages[name]
        # Only an install from an index has no such file, and the tests would import that release.
        if via == ITSELF and metadata.suffix == ".dist-info":
            if version and not os.path.exists(metadata / "direct_url.json"):
                mismatched = {name: (version, "this checkout")} | mismatched
                asked.append(via)
            continue
        if version and name not in overridden and is_outside(version, parsed[1], is_exact=True):
            mismatched[name] = version, parsed[1]
            asked.append(via)
    ordered = sorted(lacks, key=lambda name: name != "pytest")
    packages = summarise(len(names), whole, ordered, mismatched)
    return packages, list(dict.fromkeys([*lacks.values(), *asked]))


def against_lock(disk: Disk, lock: Path, installed: Installed, packages: Packages) -> Packages:
    if lock.name == "Pipfile.lock":
        data = disk.json(lock, LOCK_SIZE)
        entries = table(data, "develop") | table(data, "default")
        pairs = [(name, string(each, "version").lstrip("=")) for name, each in entries.items()]
    else:
        pairs = _LOCKED.findall(disk.text(lock, LOCK_SIZE))
    locked: dict[str, list[str]] = {}
    for name, version in pairs:
        if version and name not in ("pip", "setuptools", "wheel"):  # A new venv brings its own.
            locked.setdefault(canonicalize_name(name), []).append(version)
    for name, versions in locked.items():
        found = installed.packages.get(name)
        if not found or not found.version or found.version in versions:
            continue
        if all(is_outside(found.version, f"=={each}", is_exact=True) for each in versions):
            is_newer = disk.is_newer(lock, found.metadata)
            return evolve(packages, stale_lock=lock.name, lock_is_newer=is_newer)
    return packages
