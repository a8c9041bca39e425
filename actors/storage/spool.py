"""Events that wait in a store folder for its next reader, a file each."""

import os
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import orjson

from ambient_awareness.events import InvalidEvent, Note
from ambient_awareness.events.codec import to_fields
from ambient_awareness.events.entry import Entry
from ambient_awareness.state.upcast import NewerFormat, format_of, stamp, upcast

FOLDER = "spool"
MAX_FILES = 1000
MAX_BYTES = 64 << 10


def waiting(store: Path) -> list[Path]:
    """Oldest first."""
    try:
        names = os.listdir(store / FOLDER)
    except OSError:
        return []
    return [store / FOLDER / name for name in sorted(names) if name.endswith(".json")]


def leave(store: Path, given: Sequence[Mapping[str, Any]]) -> None:
    """Validate, stamp and mask every event, and only then write them. A full spool refuses."""
    from ambient_awareness.actors.storage.database import make_folder

    entry = Entry()
    lines = [orjson.dumps(to_fields(entry.admit(each, time.time())) | stamp()) for each in given]
    if any(len(line) > MAX_BYTES for line in lines):
        raise InvalidEvent(f"an event over {MAX_BYTES >> 10} KiB needs a running server")
    if len(waiting(store)) + len(lines) > MAX_FILES:
        raise OSError(f"the spool holds at most {MAX_FILES} events: `ambient brief` takes them in")
    make_folder(store)
    (store / FOLDER).mkdir(mode=0o700, exist_ok=True)
    batch = f"{time.time_ns():020}-{os.urandom(4).hex()}"
    for number, line in enumerate(lines):
        path = store / FOLDER / f"{batch}-{number:04}.part"
        try:
            with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(line)
            path.replace(path.with_suffix(".json"))
        finally:
            path.unlink(missing_ok=True)


def _read(path: Path) -> Any:
    fields = orjson.loads(path.read_bytes())
    return upcast("event", fields, format_of(fields)) if isinstance(fields, dict) else fields


class Intake:
    """Removes a file only once its event is stored, so a crash may repeat one and loses none."""

    def __init__(
        self, store: Path, emit: Callable[[Any], bool], wait_stored: Callable[[], bool]
    ) -> None:
        self._store, self._emit, self._wait_stored = store, emit, wait_stored
        self._taken: set[Path] = set()
        self._lock = threading.Lock()
        self._remover: threading.Thread | None = None

    def take(self) -> None:
        """Any thread. Does not wait for the store."""
        with self._lock:
            for path in waiting(self._store):
                if path in self._taken:
                    continue
                try:
                    if not self._emit(_read(path)):
                        break  # The mailbox is full, and the rest can wait for the next tick.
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

    def remove_stored(self) -> None:
        with self._lock:
            taken = list(self._taken)
        if taken and self._wait_stored():
            with self._lock:
                for path in taken:
                    with suppress(OSError):
                        path.unlink(missing_ok=True)
                        self._taken.discard(path)
