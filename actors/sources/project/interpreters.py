"""Which Python a folder has, and what is installed for it."""

import os
import re
from base64 import urlsafe_b64encode
from collections.abc import Iterator
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from packaging.utils import canonicalize_name

from ambient_awareness.actors.sources.project.disk import Disk, read_text
from ambient_awareness.actors.sources.project.other_managers import other_chooser, see
from ambient_awareness.actors.sources.project.programs import resolve

_VERSION = r'^#define PY_VERSION\s+"(\d+\.\d+\.\d+)'
_METADATA = re.compile(r"([^-]+)(?:-([^-]+).*)?\.(?:dist-info|egg-info|egg)|(.+)\.egg-link")


@dataclass
class Interpreter:
    """`sites` are the folders that it imports from. Without any, its packages are unknown."""

    command: str = "python"
    version: str | None = None  # It lacks the patch level where no file gives that.
    environment: Path | None = None
    sites: list[Path] = field(default_factory=list)
    library: Path | None = None  # The standard one
    is_pypy: bool = False
    is_broken: bool = False
    is_active: bool = True
    pinned: str | None = None
    unknown: str | None = None  # Why nothing is known of it.


class Distribution(NamedTuple):
    version: str | None
    metadata: Path


class Installed(NamedTuple):
    """`whole` says that a package which is not among these is surely not installed."""

    packages: dict[str, Distribution]
    folders: list[Path]
    whole: bool


def find_interpreter(
    disk: Disk, folder: Path, installer: Path | None, project: str = ""
) -> Interpreter | None:
    """The folder's own environment, or else the Python on PATH if nothing picks another.

    `installer` is what `other_installer` says of the folder.
    """
    on_path = _on_path(disk, folder)
    own = list(_environments(disk, folder, project))
    active = disk.real(on_path.environment) if on_path and on_path.environment else None
    if active and active in map(disk.real, own):
        return on_path
    if not own:
        if active and active.is_relative_to(disk.real(disk.top)):
            return on_path
        program = resolve(disk, on_path.command if on_path else "python", "python", folder)
        sign = installer or other_chooser(disk, folder, "python", program)
        return Interpreter(unknown=see(sign)) if sign else on_path
    usual = own[0] / ("Scripts/python.exe" if disk.is_windows else "bin/python")
    found = _inspect(disk, disk.first(own[0], "python.exe") or usual)  # Conda's, on Windows
    found.is_active = False
    return found


def _on_path(disk: Disk, folder: Path) -> Interpreter | None:
    for command in ("python", "python3", "py") if disk.is_windows else ("python", "python3"):
        if program := resolve(disk, command, "python", folder):
            found = _inspect(disk, program.path) if program.path else Interpreter()
            found.command, found.pinned = command, program.pinned
            return found
    return None


def _environments(disk: Disk, folder: Path, project: str) -> Iterator[Path]:
    places = [folder / (disk.variable("UV_PROJECT_ENVIRONMENT") or ".venv"), folder / "venv"]
    places += [each for each in disk.folders(folder) if "env" in each.name.lower()]
    if chosen := disk.text(folder / ".pdm-python").strip():
        places.insert(0, (folder / chosen).parent.parent)
    if project or disk.has(folder, "Pipfile"):
        places += _kept_elsewhere(disk, folder, project)
    conda = disk.first(folder, "environment.yml", "environment.yaml")
    if name := conda and disk.search(conda, r"""^name:[ \t]*['"]?([\w.-]+)"""):
        known = disk.text(disk.home / ".conda/environments.txt").split("\n")
        places += [Path(each) for each in known if Path(each).name == name]
    places += [
        above / name
        for above in disk.up_to_top(folder)[1:]
        if above != disk.home
        for name in (".venv", "venv")
    ]
    for each in dict.fromkeys(places):
        if disk.exists(each) and disk.first(each, "pyvenv.cfg", "conda-meta"):
            yield each


def _kept_elsewhere(disk: Disk, folder: Path, project: str) -> Iterator[Path]:
    """Poetry, Pipenv and Hatch name an environment by a hash of the project's path."""

    def digest(path: Path | str) -> str:
        return urlsafe_b64encode(sha256(os.fsencode(path)).digest()).decode()[:8]

    data, cache = disk.place("XDG_DATA_HOME", ".local/share"), disk.variable("POETRY_CACHE_DIR")
    homes = [
        disk.variable("POETRY_VIRTUALENVS_PATH")
        or Path(cache or disk.place("XDG_CACHE_HOME", ".cache") / "pypoetry", "virtualenvs"),
        disk.home / "Library/Caches/pypoetry/virtualenvs",
        disk.home / "AppData/Local/pypoetry/Cache/virtualenvs",
        disk.variable("WORKON_HOME")
        or (disk.home / ".virtualenvs" if disk.is_windows else data / "virtualenvs"),
    ]
    marks = f"-{digest(os.path.normcase(folder))}-py", f"-{digest(folder / 'Pipfile')}"
    for home in homes:
        yield from (e for e in disk.folders(Path(home)) if any(m in e.name for m in marks))
    if project:
        hatch = Path(disk.variable("HATCH_DATA_DIR") or data / "hatch", "env/virtual")
        yield hatch / canonicalize_name(project) / digest(folder) / canonicalize_name(project)


def _inspect(disk: Disk, executable: Path) -> Interpreter:
    prefix, real = executable.parent.parent, disk.real(executable)
    pairs = re.findall(r"(?m)^([\w-]+) *=(.*)", disk.text(prefix / "pyvenv.cfg"))
    config = {key.lower(): value.strip() for key, value in pairs}
    if not config:
        found = Interpreter() if disk.is_script(real) else _installation(disk, real)
        if disk.has(top := real.parent if disk.is_windows else real.parent.parent, "conda-meta"):
            found.environment = top
        return _with_python_path(disk, found)
    stated = re.match(r"\d+\.\d+(\.\d+)?", config.get("version") or config.get("version_info", ""))
    minor = ".".join(stated[0].split(".")[:2]) if stated else ""
    is_broken = not disk.exists(real)
    if real.parent == disk.real(executable.parent):  # A copy, and not a link.
        real = disk.real(Path(config.get("home", ""), f"python{minor}"))
    found = _installation(disk, real)
    # The installation may have been upgraded since the environment was made.
    if stated and stated[0].startswith(found.version or ""):
        found.version = stated[0] if (found.version or "").count(".") < 2 else found.version
    minor = ".".join((found.version or minor).split(".")[:2])
    own = [
        each / "site-packages"
        for each in (*disk.folders(prefix / "lib"), *disk.folders(prefix / "lib64"))
        if re.fullmatch(rf"(python|pypy){re.escape(minor)}t?", each.name)
    ] or [prefix / "Lib/site-packages"]
    own = [each for each in own if disk.exists(each)]
    shares = config.get("include-system-site-packages", "").lower() == "true"
    if not shares:
        found.sites = own
    else:  # With either part unknown, so is the whole.
        found.sites = own + found.sites if own and found.sites else []
    found.environment, found.is_broken = prefix, is_broken
    return _with_python_path(disk, found)


def _with_python_path(disk: Disk, found: Interpreter) -> Interpreter:
    if found.sites:
        entries = disk.variable("PYTHONPATH").split(os.pathsep)
        found.sites = [disk.cwd / each for each in entries if each] + found.sites
    return found


def _installation(disk: Disk, executable: Path) -> Interpreter:
    if disk.is_windows:
        return _windows_installation(disk, executable.parent)
    prefix = executable.parent.parent
    named = re.fullmatch(r"(?:python|pypy)\d\.\d+t?", executable.name)
    names = [named[0]] if named else [each.name for each in disk.folders(prefix / "lib")]
    libraries = [
        prefix / lib / name
        for name in names
        for lib in ("lib", "lib64")
        if re.fullmatch(r"(python|pypy)\d\.\d+t?", name) and disk.has(prefix / lib / name, "os.py")
    ]
    if len({each.name for each in libraries}) != 1:
        return Interpreter()
    name = libraries[0].name
    minor = re.sub("[a-z]", "", name)
    header = prefix / "include" / name / "patchlevel.h"
    version = disk.search(header, _VERSION) or minor
    sites = [prefix / lib / name / "site-packages" for lib in ("lib", "lib64")]
    if disk.has(prefix / "lib/python3", "dist-packages"):  # Debian
        sites = [prefix / each / "dist-packages" for each in (f"local/lib/{name}", "lib/python3")]
    elif prefix == Path("/usr"):  # Fedora
        sites = [
            prefix / "local" / lib / name / "site-packages" for lib in ("lib", "lib64")
        ] + sites
    if not disk.variable("PYTHONNOUSERSITE"):
        user = disk.place("PYTHONUSERBASE", ".local") / "lib" / name
        mac = disk.home / "Library/Python" / minor / "lib/python"
        sites = [user / "site-packages", mac / "site-packages", *sites]
    # These two keep packages in places that only the interpreter knows.
    is_opaque = disk.variable("PYTHONHOME") or str(prefix).startswith(("/nix/", "/Library/Dev"))
    return Interpreter(
        version=version,
        sites=[] if is_opaque else sites,
        library=libraries[0],
        is_pypy=name.startswith("pypy"),
    )


def _windows_installation(disk: Disk, prefix: Path) -> Interpreter:
    version = disk.search(prefix / "include/patchlevel.h", _VERSION)
    if not (version and disk.has(prefix / "Lib", "os.py")):
        return Interpreter()
    sites = [prefix / "Lib/site-packages"]
    if not disk.variable("PYTHONNOUSERSITE"):
        base = disk.variable("PYTHONUSERBASE") or disk.place("APPDATA", "") / "Python"
        sites.insert(0, Path(base, f"Python{''.join(version.split('.')[:2])}", "site-packages"))
    # The Store's Python keeps its user's packages elsewhere.
    is_opaque = disk.variable("PYTHONHOME") or "WindowsApps" in prefix.parts
    return Interpreter(version=version, sites=[] if is_opaque else sites, library=prefix / "Lib")


def installed_for(disk: Disk, interpreter: Interpreter) -> Installed:
    packages: dict[str, Distribution] = {}
    folders, whole = list(interpreter.sites), bool(interpreter.sites)
    for folder in folders:
        names = disk.names(folder)
        whole &= names is not None
        for name in names or ():
            if match := _METADATA.fullmatch(name):
                found = Distribution(match[2], folder / name)
                packages.setdefault(canonicalize_name(match[1] or match[3]), found)
            elif name.endswith(".pth") and folder in interpreter.sites:
                for line in (read_text(folder / name) or "").splitlines()[:200]:
                    if line.startswith(("import ", "import\t")):
                        whole &= not re.search(r"addsitedir|sys\.path\b", line)
                    elif line.strip() and line[0] != "#" and folder / line.rstrip() not in folders:
                        folders.append(folder / line.rstrip())
    return Installed(packages, folders, whole)
