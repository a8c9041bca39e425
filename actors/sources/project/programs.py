"""Finding a program on PATH, and what a version manager's shim would run, without asking it."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ambient_awareness.actors.sources.project.disk import Disk, dig, string, strings

_ASDF_NAMES = {"node": "nodejs", "go": "golang"}


class Program(NamedTuple):
    """`path` is `None` behind a shim that cannot be followed.

    `pinned` is the version that a shim is told to run, when that is surely not installed.
    """

    path: Path | None
    pinned: str | None = None


def on_path(disk: Disk, name: str) -> Iterator[Path]:
    for folder in disk.search_path:
        if path := program_in(disk, folder, name):
            if _only_opens_the_store(disk, path):
                return  # It hides any that come after it.
            yield path


def program_in(disk: Disk, folder: Path, name: str) -> Path | None:
    names = [name]
    if disk.is_windows:
        endings = re.findall(r"\.\w+", disk.variable("PATHEXT").lower() or ".com;.exe;.bat;.cmd")
        if not name.lower().endswith(tuple(endings)):
            names = [name + ending for ending in endings]
    return next((folder / each for each in names if disk.has_program(folder, each)), None)


def _only_opens_the_store(disk: Disk, path: Path) -> bool:
    """Windows comes with a `python.exe` that does so, until a Python is installed from there."""
    if path.name not in ("python.exe", "python3.exe") or path.parent.name != "WindowsApps":
        return False
    return not any("PythonSoftwareFoundation." in each for each in disk.names(path.parent) or ())


def which(disk: Disk, name: str) -> Path | None:
    return next(on_path(disk, name), None)


def resolve(disk: Disk, name: str, language: str, folder: Path) -> Program | None:
    """What the command `name` would start in `folder`. `None` when there is no such command."""
    for path in on_path(disk, name):
        if path.parent.name != "shims":
            return Program(path)
        if disk.is_windows:  # Its version managers keep their installations in other ways.
            return Program(None)
        root = path.parent.parent
        if is_pyenv := disk.has(root, "versions"):  # Or nodenv, goenv or jenv, which are alike.
            home, wanted = root / "versions", _pyenv_choice(disk, root, language, folder)
        else:
            names = language, _ASDF_NAMES.get(language, language)
            home = disk.first(root / "installs", *names) or root / "installs" / language
            wanted = _asdf_choice(disk, names, folder, is_mise="mise" in root.name)
            if not wanted:
                return Program(None)
        for version in wanted:
            if version == "system":
                break
            if not (installed := _installed(disk, home, version)):
                return not_installed(version) if is_pyenv or version[0].isdigit() else Program(None)
            if disk.has_program(installed / "bin", name):
                return Program(installed / "bin" / name)
    return None


def not_installed(version: str) -> Program:
    """Only a version is repeated, because the file that names it may be a link to a secret."""
    is_version = re.fullmatch(
        r"(?:[a-z]{1,9}-?)?\d{1,4}(?:[.-]\d{1,3})*t?|stable|beta|nightly", version
    )
    return Program(None, version[:40] if is_version else "(pinned)")


def _pyenv_choice(disk: Disk, root: Path, language: str, folder: Path) -> list[str]:
    if chosen := disk.variable(f"{root.name.lstrip('.').upper()}_VERSION"):
        return [each for each in chosen.split(":") if each]
    return pinned_in(disk, disk.nearest(folder, f".{language}-version") or root / "version")


def pinned_in(disk: Disk, file: Path) -> list[str]:
    """The versions in a file like `.python-version`."""
    return re.findall(r"(?m)^[ \t]*(\w[\w.+-]{0,39})[ \t]*(?:#.*)?$", disk.text(file))


def _asdf_choice(disk: Disk, names: tuple[str, str], folder: Path, is_mise: bool) -> list[str]:
    variable = f"MISE_{names[0]}_VERSION" if is_mise else f"ASDF_{names[1]}_VERSION"
    if chosen := disk.variable(variable.upper()):
        return chosen.split()
    own = ("mise.local.toml", ".mise.local.toml", "mise.toml", ".mise.toml", ".config/mise.toml")
    for each in (folder, *folder.parents, disk.home):
        for file in (*own, ".config/mise/config.toml") if is_mise else ():
            tools = dig(disk.toml(each / file), "tools")
            for name in names:
                if found := strings(tools, name) or string(tools, name, "version").split():
                    return [version for version in found if version]
        pattern = rf"^(?:{'|'.join(names)})[ \t]+([^#\n]+)"
        if line := disk.search(each / ".tool-versions", pattern):
            return line.split()
    return []


def _installed(disk: Disk, home: Path, version: str) -> Path | None:
    """That version, or the latest that it is the start of."""
    names = disk.names(home) or []
    if version in names:
        return home / version
    later = [name for name in names if re.fullmatch(rf"{re.escape(version)}(\.\d+)+", name)]
    return home / max(later, key=numbers) if later else None


def numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d{1,9}", version)))
