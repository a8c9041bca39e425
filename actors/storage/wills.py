"""An event that is sent only if its process dies: a file in the spool that the process locks.

The system frees the lock however the process ends, and a reader in any container can see that.
"""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import orjson

from ambient_awareness.actors.sources.worktree.safe_open import open_regular
from ambient_awareness.actors.storage.spool_folders import FOLDER, is_own, spare_folders, waiting
from ambient_awareness.events.masking import safe_text

_SUFFIX = ".will"


class Will:
    """Where no folder can be written, or no file locked, there is none."""

    def __init__(self, store: Path, event: dict[str, Any]) -> None:
        self._held: tuple[Path, int] | None = None
        masked = {k: safe_text(v) if isinstance(v, str) else v for k, v in event.items()}
        for folder in (store / FOLDER, *spare_folders(store)):
            with suppress(OSError, ImportError):
                folder.mkdir(mode=0o700, exist_ok=True)
                if folder.parent == store or is_own(folder):
                    self._write(folder / os.urandom(8).hex(), orjson.dumps(masked))
                    return

    def _write(self, draft: Path, line: bytes) -> None:
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        try:
            os.write(descriptor, line)
            _lock(descriptor, alone=True)
            self._held = draft.replace(draft.with_suffix(_SUFFIX)), descriptor
        finally:
            if self._held is None:
                os.close(descriptor)
                draft.unlink()

    def revoke(self) -> None:
        if self._held:
            (path, descriptor), self._held = self._held, None
            with suppress(OSError):
                path.unlink()
            os.close(descriptor)


def release_wills(store: Path) -> None:
    """Those of the dead join the events that wait."""
    for path in waiting(store, _SUFFIX):
        with suppress(OSError, ImportError), open_regular(os.fsencode(path), follow=False) as file:
            _lock(file.fileno(), alone=False)  # NFS allows a reader no other kind.
            path.rename(path.with_name(f"{time.time_ns():020}-{path.stem}.json"))


def _lock(descriptor: int, *, alone: bool) -> None:
    import fcntl

    fcntl.flock(descriptor, (fcntl.LOCK_EX if alone else fcntl.LOCK_SH) | fcntl.LOCK_NB)
