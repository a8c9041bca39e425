"""A file for each conversation, which its hooks take turns at. It holds no prompt or reply."""

from __future__ import annotations

import os
import time
import zlib

from ambient_awareness.link import light_json
from ambient_awareness.link.folders import make_store
from ambient_awareness.link.locks import try_lock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MAX_SESSIONS = 200


class Session:
    """Locked until the process ends. Where it cannot be kept, its `data` is empty."""

    def __init__(self, store: str, conversation: str, patience: float) -> None:
        name = "".join(char for char in conversation if char.isalnum() or char == "-")[:100]
        if name != conversation:
            name += f"-{zlib.crc32(conversation.encode(errors='replace')):08x}"
        self._folder = os.path.join(store, "sessions")
        self._file: int | None = None
        self.data: dict[str, Any] = {}
        try:
            if not os.path.isdir(self._folder):
                make_store(store)
                os.makedirs(self._folder, 0o700, exist_ok=True)
            self._file = os.open(f"{self._folder}/{name}.json", os.O_RDWR | os.O_CREAT, 0o600)
            _lock(self._file, time.monotonic() + patience)
            self.data = dict(light_json.loads(os.read(self._file, 1 << 24)))
        except (TimeoutError, PermissionError):
            self._file = None
        except (OSError, ValueError, TypeError):
            pass

    @property
    def is_kept(self) -> bool:
        return self._file is not None

    def save(self, data: dict[str, Any]) -> None:
        """In place, as the lock is on this very file. A torn one costs a whole briefing."""
        if self._file is None or data == self.data:
            return
        text = light_json.dumps(data).encode()
        os.lseek(self._file, 0, os.SEEK_SET)
        os.write(self._file, text)
        os.ftruncate(self._file, len(text))
        if not self.data:
            for entry in sorted(os.scandir(self._folder), key=os.path.getmtime)[:-_MAX_SESSIONS]:
                os.unlink(entry)
        self.data = data


def _lock(file: int, deadline: float) -> None:
    while not try_lock(file):
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.003)


def wait_for_turn(store: str, patience: float) -> None:
    """Hooks that make passes of their own go one by one, or none might end within its time."""
    try:
        file = os.open(os.path.join(store, "hook.lock"), os.O_RDWR | os.O_CREAT, 0o600)
        _lock(file, time.monotonic() + patience)
    except OSError:
        pass


def note_run(agent: str, store: str) -> None:
    try:  # noqa: SIM105  (importing contextlib would slow each hook)
        os.close(os.open(_stamp(agent, store), os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600))
    except OSError:
        pass


def last_ran(agent: str, store: str) -> float | None:
    """When this agent's hook last ran for a store."""
    try:
        return os.path.getmtime(_stamp(agent, store))
    except OSError:
        return None


def _stamp(agent: str, store: str) -> str:
    return os.path.join(store, f"last-hook-{agent}")
