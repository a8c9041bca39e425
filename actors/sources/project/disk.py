"""Reading files that may be anything, and remembering enough to tell cheaply when they change."""

import io
import os
import re
import time
import zlib
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar, cast

from ambient_awareness.actors.sources.worktree.paths import Signature, changed_ns, signature_of
from ambient_awareness.actors.sources.worktree.safe_open import open_regular
from ambient_awareness.config.manifests import parse_ini, parse_json, parse_toml
from ambient_awareness.config.text_files import as_text

T = TypeVar("T")
Table = dict[str, Any]

MANIFEST_SIZE, LOCK_SIZE = 512 << 10, 16 << 20
_MAX_NAMES = 20_000
_ALL_MANIFESTS = 4 << 20
_CLOCK_STEP_NS = 20_000_000
_UNSETTLED = "unsettled"


class Disk:
    """The files and the environment variables of one reading of the workspace `cwd`."""

    is_windows = os.name == "nt"

    def __init__(self, cwd: Path, environ: Mapping[str, str]) -> None:
        self.cwd, self.environ = cwd, environ
        self.unreadable: dict[Path, None] = {}
        self._room = _ALL_MANIFESTS
        self._variables: dict[str, str] = {}
        self._signatures: dict[str, Signature | str | None] = {}
        self._watched: set[str] = set()  # Any change to one of these counts.
        # What was asked of each folder. A change to it counts only if an answer changes.
        self._answers: dict[str, dict[tuple[Any, ...], Any]] = {}

    def changed(self) -> bool:
        """Whether reading again could give another result."""
        if any(self.environ.get(name, "") != was for name, was in self._variables.items()):
            return True
        for path, was in self._signatures.items():
            if (now := _signature(path)) != was or now == _UNSETTLED:
                answers = self._answers.get(path, {}).items()
                if path in self._watched or any(ask(*of) != old for (ask, *of), old in answers):
                    return True
                self._signatures[path] = now
        return False

    def concerns(self, paths: Iterable[str]) -> bool:
        return any(
            each in self._signatures or os.path.dirname(each) in self._signatures for each in paths
        )

    def variable(self, name: str) -> str:
        return self._variables.setdefault(name, self.environ.get(name, ""))

    def place(self, variable: str, in_home: str) -> Path:
        """The folder that a variable names, or else its default in the user's home."""
        return Path(self.variable(variable) or self.home / in_home)

    @cached_property
    def home(self) -> Path:
        return Path(self.variable("HOME") or self.variable("USERPROFILE") or os.devnull)

    @cached_property
    def search_path(self) -> list[Path]:
        entries = dict.fromkeys(self.variable("PATH").split(os.pathsep))
        return [self.cwd / entry.strip('"') for entry in entries if entry]

    @cached_property
    def top(self) -> Path:
        """The root of the repository that the workspace is in, or else the workspace."""
        git = self.nearest(self.cwd, ".git")
        return git.parent if git and git.parent != self.home else self.cwd

    def watch(self, path: Path) -> None:
        self._watched.add(name := str(path))
        if name not in self._signatures:
            self._signatures[name] = _signature(name)

    def _ask(self, place: Path, question: Callable[..., T], *arguments: object) -> T:
        if (folder := str(place)) not in self._signatures:
            self._signatures[folder] = _signature(folder)
        answers, key = self._answers.setdefault(folder, {}), (question, *arguments)
        if key not in answers:
            answers[key] = question(*arguments)
        return cast(T, answers[key])

    def has(self, folder: Path, name: str) -> bool:
        return self._ask(folder, os.path.exists, f"{folder}{os.sep}{name}")

    def exists(self, path: Path) -> bool:
        return self.has(path.parent, path.name)

    def has_program(self, folder: Path, name: str) -> bool:
        return self._ask(folder, _is_program, f"{folder}{os.sep}{name}")

    def first(self, folder: Path, *names: str) -> Path | None:
        return next((folder / name for name in names if self.has(folder, name)), None)

    def nearest(self, folder: Path, *names: str) -> Path | None:
        """The first of these in the folder or above it."""
        return next(filter(None, (self.first(f, *names) for f in (folder, *folder.parents))), None)

    def names(self, folder: Path) -> list[str] | None:
        """`None` when the folder is there, but cannot be listed in full."""
        return self._ask(folder, _names, folder)

    def folders(self, folder: Path) -> list[Path]:
        """Those in it, without links."""
        return [folder / name for name in self._ask(folder, _folders, folder)]

    def matching(self, folder: Path, test: Callable[[str], bool]) -> list[str]:
        """The names in it that pass the test, which must be the same function each time."""
        return self._ask(folder, _names_that, folder, test)

    def real(self, path: Path) -> Path:
        """Where the links lead."""
        return Path(self._ask(path.parent, os.path.realpath, str(path)))

    def is_newer(self, path: Path, than: Path) -> bool:
        try:
            return path.stat().st_mtime > than.stat().st_mtime
        except OSError:
            return False

    def up_to_top(self, folder: Path) -> list[Path]:
        return [each for each in (folder, *folder.parents) if each.is_relative_to(self.top)]

    def short(self, path: Path) -> str:
        """From the workspace, or else from the user's home."""
        if path.is_relative_to(self.cwd):
            return path.relative_to(self.cwd).as_posix()
        if path.is_relative_to(self.home):
            return f"~/{path.relative_to(self.home).as_posix()}"
        return path.as_posix()

    def is_script(self, path: Path) -> bool:
        return self.start(path, 2) == b"#!"

    def start(self, path: Path, size: int) -> bytes:
        """Empty when the file cannot be read."""
        self.watch(path)
        try:
            with open_regular(os.fsencode(path)) as file:
                return file.read(size)
        except OSError:
            return b""

    def text(self, path: Path, most: int = MANIFEST_SIZE) -> str:
        """Empty when the file is missing or cannot be read. The latter is noted."""
        if not self.exists(path):
            return ""
        self.watch(path)
        is_manifest = most <= MANIFEST_SIZE
        if (text := read_text(path, min(most, self._room) if is_manifest else most)) is None:
            self.unreadable[path] = None
        elif is_manifest:
            self._room -= len(text)
        return text or ""

    def search(self, path: Path, pattern: str, most: int = MANIFEST_SIZE) -> str | None:
        match = re.search(pattern, self.text(path, most), re.MULTILINE)
        return match[1] if match else None

    def parsed(self, path: Path, parse: Callable[[str], Any], most: int = MANIFEST_SIZE) -> Table:
        if self.exists(path):
            try:
                if isinstance(value := parse(self.text(path, most)), dict):
                    return value
            except Exception:  # Parsers raise anything, down to RecursionError.
                pass
            self.unreadable[path] = None
        return {}

    def json(self, path: Path, most: int = MANIFEST_SIZE) -> Table:
        return self.parsed(path, parse_json, most)

    def toml(self, path: Path) -> Table:
        return self.parsed(path, parse_toml)

    def ini(self, path: Path) -> Table:
        return self.parsed(path, parse_ini)


def read_text(path: Path, most: int = MANIFEST_SIZE) -> str | None:
    try:
        with open_regular(os.fsencode(path)) as file:
            if os.fstat(file.fileno()).st_size > most:
                return None
            with as_text(cast(io.BufferedReader, file)) as decoded:
                text = decoded.read(most + 1)
    except (OSError, ValueError, EOFError, zlib.error):
        return None
    return text if len(text) <= most else None


def dig(value: Any, *keys: str) -> Any:
    """What is under these keys. With the next three, it lets a manifest have any shape."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def table(value: Any, *keys: str) -> Table:
    return found if isinstance(found := dig(value, *keys), dict) else {}


def string(value: Any, *keys: str) -> str:
    return found if isinstance(found := dig(value, *keys), str) else ""


def strings(value: Any, *keys: str) -> list[str]:
    found = dig(value, *keys)
    return [each for each in (found if isinstance(found, list) else [found]) if type(each) is str]


def _signature(path: str) -> Signature | str | None:
    try:
        stat = os.stat(path)
    except (OSError, ValueError):
        return None
    # A second write within one step of the file system's clock would leave the same times.
    if 0 <= time.time_ns() - changed_ns(stat) < _CLOCK_STEP_NS:
        return _UNSETTLED
    return signature_of(stat)


def _is_program(path: str) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)


def _names(folder: Path) -> list[str] | None:
    try:
        with os.scandir(folder) as entries:
            names = [entry.name for entry in islice(entries, _MAX_NAMES)]
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return []
    except OSError:
        return None
    return sorted(names) if len(names) < _MAX_NAMES else None


def _folders(folder: Path) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            some = islice(entries, _MAX_NAMES)
            return sorted(entry.name for entry in some if entry.is_dir(follow_symlinks=False))
    except (OSError, ValueError):
        return []


def _names_that(folder: Path, test: Callable[[str], bool]) -> list[str]:
    return list(filter(test, _names(folder) or ()))
