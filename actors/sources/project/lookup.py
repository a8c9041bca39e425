"""Whether a tool or a package is there, for the tools that a model can call."""

import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from packaging.utils import canonicalize_name

from ambient_awareness.actors.sources.project.disk import LOCK_SIZE, Disk, read_text
from ambient_awareness.actors.sources.project.interpreters import Installed, Interpreter
from ambient_awareness.actors.sources.project.node import node_members
from ambient_awareness.actors.sources.project.node_modules import Modules
from ambient_awareness.actors.sources.project.other_managers import other_installer
from ambient_awareness.actors.sources.project.programs import program_in, which
from ambient_awareness.actors.sources.project.python import PythonProject
from ambient_awareness.actors.sources.project.reader import NODE, PYTHON, parts_of
from ambient_awareness.renderers.escaping import clean

_NAME = re.compile(r"(?:@\w[\w.-]{0,99}/)?\w[\w.+-]{0,99}", re.ASCII)
_MAX_PARTS = 4


def look_up(folder: Path, environ: Mapping[str, str], name: str) -> str:
    """Plain sentences that are safe in a prompt. It reads files, so it may block."""
    if not _NAME.fullmatch(name := name.strip()):
        raise ValueError("give the name of one tool or package, like curl, flask or @types/node")
    disk = Disk(folder, environ)
    parts = list(parts_of(disk))
    sentences: list[str] = []
    packages: list[str] = []
    if not name.startswith("@"):
        sentences.append(_tool(disk, name))
        for part in [part for part, kind in parts if kind is PYTHON][:_MAX_PARTS] or [folder]:
            packages += _python(disk, part, name)
    nodes = [part for part, kind in parts if kind is NODE][:_MAX_PARTS]
    if nodes or name.startswith("@"):
        packages.append(_node(disk, nodes or [folder], name))
    if packages:
        said = "; ".join(dict.fromkeys(packages))
        sentences.append(f"{said[0].upper()}{said[1:]}.")
    return clean(" ".join(sentences), 1000)


def _tool(disk: Disk, name: str) -> str:
    if path := which(disk, name):
        is_shim = path.parent.name == "shims"
        shim = ", a version manager's shim that may lead nowhere" if is_shim else ""
        return f"{name} is on PATH ({disk.short(path)}{shim})."
    for place in (".venv/bin", "venv/bin", ".venv/Scripts", "venv/Scripts", "node_modules/.bin"):
        if program_in(disk, disk.cwd / place, name):
            return f"{name} is not on PATH, but there is {place}/{name}."
    return f"{name} is not on PATH."


def _python(disk: Disk, folder: Path, name: str) -> Iterator[str]:
    project = PythonProject(disk, folder)
    if not (interpreter := project.interpreter):
        return
    if interpreter.unknown:
        yield f"whether the project's Python has {name} cannot be told without running it"
        return
    where = interpreter.environment and f"in {disk.short(interpreter.environment)}"
    python = " ".join(filter(None, ("Python", interpreter.version, where or "on PATH")))
    python += "" if interpreter.is_active else " (not active)"
    installed = project.installed
    if found := installed.packages.get(canonicalize_name(name)):
        yield f"{python} has {canonicalize_name(name)} {found.version or ''}".rstrip()
    elif module := _module(disk, interpreter, installed, name):
        yield f"{python} has {module}"
    elif installed.whole:
        yield f"{python} has no package {name}"
    else:
        yield f"whether {python} has {name} cannot be told without running it"


def _module(disk: Disk, interpreter: Interpreter, installed: Installed, name: str) -> str | None:
    """What `import name` would find."""

    def is_in(folder: Path) -> bool:
        *packages, last = name.split(".")
        names = disk.names(folder.joinpath(*packages)) or ()
        return any(re.fullmatch(rf"{re.escape(last)}(\.py|\..*(so|pyd))?", each) for each in names)

    library = interpreter.library
    if name in sys.builtin_module_names or (
        library and any(map(is_in, (library, library / "lib-dynload", library.parent / "DLLs")))
    ):
        return f"{name} in its standard library"
    is_there = any(map(is_in, installed.folders))
    file = re.compile(rf"^{re.escape(name.replace('.', '/'))}[/.]", re.MULTILINE)
    for package, (version, metadata) in installed.packages.items():
        # An editable install may have no file of that name, but still lists it.
        if name in (read_text(metadata / "top_level.txt") or "").split() or (
            is_there and file.search(read_text(metadata / "RECORD", LOCK_SIZE) or "")
        ):
            return f"{name}, from {package} {version or ''}".rstrip()
    return f"the module {name}" if is_there else None


def _node(disk: Disk, roots: list[Path], name: str) -> str:
    whole = True
    for root in roots:
        modules = Modules(disk, root)
        whole &= modules.whole and not other_installer(disk, root, "node")
        for folder in (root, *node_members(disk, root, disk.json(root / "package.json"))):
            if found := modules.find(folder, name):
                package = f"{name} {found.version}".rstrip()
                return f"Node has {package} in {disk.short(found.place)}"
    if whole:
        return f"Node has no package {name} that this project can import"
    return f"whether Node has {name} cannot be told without running it"
