"""An event that is sent only if its process dies: a file in the spool that the process locks.

The system frees the lock however the process ends, and a reader in any container can see that.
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
                    self._write(folder / os.urandom(8).hex(), orjson.dumps(masked))
                    return

    def _write(self, draft: Path, line: bytes) -> None:
        """It gets its name only once it is locked, or a reader would take its process for dead."""
        with ExitStack() as held:
            held.callback(draft.unlink, missing_ok=True)
            file = held.enter_context(create_privately(draft))
            file.write(line)
            file.flush()
            if try_lock(file.fileno()):
                held.callback(draft.replace(draft.with_suffix(_SUFFIX)).unlink)
                self._held = held.pop_all()

    def cancel(self) -> None:
        with suppress(OSError):
            self._held.close()


def release_crash_reports(folders: Folders) -> None:
    """Those of processes that have died join the events that wait."""
    for path in folders.waiting(_SUFFIX):
        with suppress(OSError), open_regular(os.fsencode(path), follow=False) as file:
            if try_lock(file.fileno(), shared=True):  # NFS allows a reader no other kind.
                path.rename(path.with_name(f"{time.time_ns():020}-{path.stem}.json"))
