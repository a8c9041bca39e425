"""An event that is sent only if its process dies: a file in the spool that the process locks.

The system frees the lock however the process ends, and a reader in any container can see that.
Windows neither renames nor removes an open file, so a report counts only while it is not empty.
"""

import os
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import orjson

from ambient_awareness.actors.sources.worktree.safe_open import open_regular
from ambient_awareness.actors.storage.private_files import create_privately
from ambient_awareness.actors.storage.spool_folders import FOLDER, Folders, is_own, spare_folders
from ambient_awareness.events.masking import safe_text
from ambient_awareness.link.locks import try_lock

_SUFFIX = ".will"


class CrashReport:
    """Where no folder can be written, or no file locked, there is none."""

    def __init__(self, store: Path, event: dict[str, Any]) -> None:
        self._held = ExitStack()
        masked = {k: safe_text(v) if isinstance(v, str) else v for k, v in event.items()}
        for folder in (store / FOLDER, *spare_folders(store)):
            with suppress(OSError):
                folder.mkdir(mode=0o700, exist_ok=True)
                if folder.parent == store or is_own(folder):
                    self._write(folder / (os.urandom(8).hex() + _SUFFIX), orjson.dumps(masked))
                    return

    def _write(self, path: Path, line: bytes) -> None:
        with ExitStack() as held:
            held.callback(path.unlink, missing_ok=True)
            file = held.enter_context(create_privately(path))
            if try_lock(file.fileno()):
                held.callback(os.ftruncate, file.fileno(), 0)
                os.write(file.fileno(), line)
                self._held = held.pop_all()

    def cancel(self) -> None:
        with suppress(OSError):
            self._held.close()


def release_crash_reports(folders: Folders) -> None:
    """Those of processes that have died join the events that wait."""
    for path in folders.waiting(_SUFFIX):
        with suppress(OSError):
            if path.stat().st_size and _is_left(path):  # An empty one may be about to be locked.
                path.rename(path.with_name(f"{time.time_ns():020}-{path.stem}.json"))


def _is_left(path: Path) -> bool:
    with open_regular(os.fsencode(path), follow=False) as file:
        # NFS allows a reader no other kind of lock.
        return try_lock(file.fileno(), shared=True) and bool(file.read(1))
