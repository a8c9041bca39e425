"""Events that wait in a store folder for its next reader, a file each."""

import errno
import os
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import orjson

from ambient_awareness.actors.sources.worktree.safe_open import open_regular
from ambient_awareness.actors.storage.crash_reports import release_crash_reports
from ambient_awareness.actors.storage.database import make_folder
from ambient_awareness.actors.storage.private_files import create_privately
from ambient_awareness.actors.storage.spool_folders import (
    FOLDER,
    Folders,
    is_own,
    spare_folders,
    waiting,
)
from ambient_awareness.events import InvalidEvent, Note
from ambient_awareness.events.codec import to_fields
from ambient_awareness.events.entry import Entry
from ambient_awareness.state.upcast import NewerFormat, format_of, stamp, upcast

MAX_FILES = 1000
MAX_BYTES = 64 << 10
# A sandbox may tell of its own work. It may not approve a remedy, or speak for a user.
SPARE_KINDS = ("task", "tests_ran", "errors_logged", "goal", "note", "note_held", "fact")
_READ_ONLY = (errno.EROFS, errno.EACCES, errno.EPERM)


def leave(store: Path, given: Sequence[Mapping[str, Any]]) -> Path:
    """Validate, stamp and mask every event, and only then write them. A full spool refuses.

    Returns the folder that they are in.
    """
    entry = Entry()
    events = [entry.admit(each, time.time()) for each in given]
    lines = [orjson.dumps(to_fields(each) | stamp()) for each in events]
    if any(len(line) > MAX_BYTES for line in lines):
        raise InvalidEvent(f"an event over {MAX_BYTES >> 10} KiB needs a running server")
    if len(waiting(store)) + len(lines) > MAX_FILES:
        raise OSError(f"the spool holds at most {MAX_FILES} events: `ambient brief` takes them in")
    try:
        make_folder(store)
        (store / FOLDER).mkdir(mode=0o700, exist_ok=True)
        return _write(store / FOLDER, lines)
    except OSError as error:
        cause = f"{store}: {error.strerror}"
        if error.strerror is None:
            raise
        if error.errno not in _READ_ONLY:
            raise OSError(f"nothing was sent, as the spool cannot be written: {cause}") from None
    if any(each.kind not in SPARE_KINDS for each in events):
        raise OSError(f"{cause}, so only these kinds can be sent: {', '.join(SPARE_KINDS)}")
    for folder in spare_folders(store):
        try:
            folder.mkdir(mode=0o700, exist_ok=True)
            if is_own(folder):
                return _write(folder, lines)
            cause += f"; {folder}: not a folder that is yours alone"
        except OSError as error:
            cause += f"; {folder}: {error.strerror}"
    raise OSError(cause)


def _write(folder: Path, lines: Sequence[bytes]) -> Path:
    batch = f"{time.time_ns():020}-{os.urandom(4).hex()}"
    paths = [folder / f"{batch}-{number:04}.part" for number in range(len(lines))]
    try:
        for path, line in zip(paths, lines, strict=True):
            with create_privately(path) as file:
                file.write(line)
        for path in paths:
            path.replace(path.with_suffix(".json"))
    finally:
        for path in paths:
            with suppress(OSError):
                path.unlink()
    return folder


def _read(path: Path, *, is_spare: bool) -> Any:
    with open_regular(os.fsencode(path), follow=False) as file:
        fields = orjson.loads(file.read(MAX_BYTES + 1))
    if isinstance(fields, dict):
        fields = upcast("event", fields, format_of(fields))
        fields.pop("format", None)
        if is_spare and fields.get("kind") not in SPARE_KINDS:
            raise InvalidEvent("this kind is not taken from the temporary folder")
    return fields


class Intake:
    """Removes a file only once its event is stored, so a crash may repeat one and loses none."""

    def __init__(
        self, store: Path, emit: Callable[[Any], bool], wait_stored: Callable[[], bool]
    ) -> None:
        self._folders, self._emit, self._wait_stored = Folders(store), emit, wait_stored
        self._taken: set[Path] = set()
        self._lock = threading.Lock()
        self._remover: threading.Thread | None = None

    def take(self) -> bool:
        """Any thread. Does not wait for the store. `False` if the mailbox had no room for some."""
        has_room = True
        with self._lock:
            release_crash_reports(self._folders)
            for path in self._folders.waiting():
                if path in self._taken:
                    continue
                try:
                    fields = _read(path, is_spare=path.parent != self._folders.inside)
                    if not (has_room := self._emit(fields)):
                        break  # The rest can wait for the next tick.
                except (OSError, NewerFormat):
                    continue
                except ValueError:  # It would never be read.
                    self._emit(Note(text="a spooled event was damaged, and is lost"))
                self._taken.add(path)
            if self._taken and not (self._remover and self._remover.is_alive()):
                self._remover = threading.Thread(
                    target=self.remove_stored, name="ambient spool", daemon=True
                )
                with suppress(RuntimeError):  # With no thread to be had, the next tick tries again.
                    self._remover.start()
        return has_room

    def remove_stored(self) -> bool:
        """Whether all that was taken is now removed."""
        with self._lock:
            taken = list(self._taken)
        if taken and self._wait_stored():
            with self._lock:
                for path in taken:
                    with suppress(OSError):
                        path.unlink(missing_ok=True)
                        self._taken.discard(path)
        with self._lock:
            return self._taken.isdisjoint(taken)
