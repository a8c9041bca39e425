"""The files that `files` names. They are known by `stat`, which sees through any swap of links."""

import glob
import io
import os
import time
import zlib
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple, cast

from ambient_awareness.actors.sources.base import Context, Reason
from ambient_awareness.actors.sources.changes.allowance import Allowance
from ambient_awareness.actors.sources.changes.formats import fault
from ambient_awareness.actors.sources.changes.values import differences
from ambient_awareness.actors.sources.worktree.cache import settled_version
from ambient_awareness.actors.sources.worktree.safe_open import open_regular
from ambient_awareness.config.text_files import as_text
from ambient_awareness.events import Change
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state.durations import HOUR
from ambient_awareness.state.workspace.litter import is_litter

LARGEST, MOST_FILES = 1 << 18, 200
_STILL_FOR, _IF_UNFINISHED, _LONGEST_WAIT = 0.2, 2.0, 10.0
_REST_AFTER_SEARCH = 300  # Times what it took, as a glob with `**` may walk a large tree.


class _Copy(NamedTuple):
    version: object = None  # `None` when there is no such file.
    mode: str | None = None  # `None` when it cannot be read.
    written: float = 0
    text: str | None = None  # `None` when it is too large, or not text.


class _Stir(NamedTuple):
    """A version that is not yet reported. `began` and `last` are by `time.monotonic()`."""

    version: object
    at: float
    began: float
    last: float


class NamedFiles:
    def __init__(self, base: Path, patterns: Sequence[str]) -> None:
        self._base, self._patterns = base, [os.path.expanduser(each) for each in patterns]
        self._copies: dict[str, _Copy] = {}
        self._stirs: dict[str, _Stir] = {}
        self._allowance, self._next_search = Allowance(), 0.0
        self._unmatched: list[str] = []

    def __contains__(self, path: str) -> bool:
        return path in self._copies

    @property
    def note(self) -> str | None:
        notes = [f"no file matches {each}" for each in self._unmatched]
        notes += (f"cannot read {p}" for p, c in self._copies.items() if c.version and not c.mode)
        notes += [f"only {MOST_FILES} files are followed"] * (len(self._copies) >= MOST_FILES)
        return "; ".join(notes[:3]) or None

    def changes(self, context: Context) -> Iterator[Change]:
        if context.reason is Reason.FORCED or time.monotonic() >= self._next_search:
            self._search()
        for path in self._copies:
            yield from self._begin(path, context) if context.is_first else self._look(path, context)

    def _search(self) -> None:
        began, self._unmatched = time.thread_time(), []
        if len(self._copies) >= MOST_FILES:
            self._copies = {path: each for path, each in self._copies.items() if each.version}
        for pattern in self._patterns:
            names = glob.iglob(pattern, root_dir=self._base, recursive=True)
            paths = (os.path.normpath(self._base / each) for each in names if not is_litter(each))
            if not (found := list(islice(filter(os.path.isfile, paths), MOST_FILES))):
                self._unmatched.append(pattern)
            for path in found:
                if len(self._copies) < MOST_FILES:
                    self._copies.setdefault(path, _Copy())
        self._next_search = time.monotonic() + _REST_AFTER_SEARCH * (time.thread_time() - began)

    def _name(self, path: str) -> str:
        name = os.path.basename(path)
        if sum(os.path.basename(each) == name for each in self._copies) == 1:
            return name
        return path.removeprefix(os.path.join(self._base, ""))

    def _begin(self, path: str, context: Context) -> Iterator[Change]:
        copy = self._copies[path] = _read(path)
        name, known = self._name(path), context.state().changes
        is_told = any(e.what.startswith(name) and (e.at or 0) >= copy.written for e in known)
        if 0 <= context.now() - copy.written < HOUR and not is_told:
            yield Change(what=f"{name} edited", at=copy.written)

    def _look(self, path: str, context: Context) -> Iterator[Change]:
        old, version, now = self._copies[path], settled_version(os.fsencode(path)), time.monotonic()
        stir = self._stirs.pop(path, None)
        if version == old.version:
            return
        if not stir or stir.version != version:
            stir = _Stir(version, context.now(), stir.began if stir else now, now)
        self._stirs[path] = stir
        still = now - stir.last if now - stir.began < _LONGEST_WAIT else _LONGEST_WAIT
        is_due = still >= _STILL_FOR or context.reason is Reason.FORCED
        if not (is_due and self._allowance.has(path, context.now())):
            return
        name, new = self._name(path), _read(path)
        if still < _IF_UNFINISHED and _may_be_unfinished(name, old, new):
            return
        del self._stirs[path]
        self._copies[path] = new if new.mode or not new.version else new._replace(text=old.text)
        if changes := list(_compare(name, path, old, new)):
            self._allowance.use(path)
        yield from (evolve(each, at=stir.at) for each in changes)


def _read(path: str) -> _Copy:
    version = settled_version(os.fsencode(path))
    try:
        with open_regular(os.fsencode(path)) as file:
            info = os.fstat(file.fileno())
            text = as_text(cast("io.BufferedReader", file)).read(LARGEST + 1)
    except (OSError, EOFError, UnicodeError, zlib.error):
        return _Copy(version)
    is_kept = len(text) <= LARGEST and "\0" not in text
    text = text.encode(errors="backslashreplace").decode()
    return _Copy(version, f"{info.st_mode & 0o777:o}", info.st_mtime, text if is_kept else None)


def _may_be_unfinished(name: str, old: _Copy, new: _Copy) -> bool:
    """Half written, or about to be put back."""
    if new.text is None or new.text == old.text:
        return not new.version
    return (old.text or "").startswith(new.text) or bool(fault(name, new.text))


def _compare(name: str, path: str, old: _Copy, new: _Copy) -> Iterator[Change]:
    if bool(old.version) != bool(new.version):
        yield Change(what=f"{name} {'created' if new.version else 'removed'}")
        return
    if bool(old.mode) != bool(new.mode):
        yield Change(what=f"{name} {'can be read again' if new.mode else 'cannot be read'}")
    elif old.mode != new.mode:
        yield Change(what=f"{name} permissions", old=old.mode, new=new.mode)
    if old.text is not None and new.text is not None:
        yield from differences(name, old.text, new.text, path)
    elif old.mode and new.mode and old.written != new.written:
        yield Change(what=f"{name} edited")
