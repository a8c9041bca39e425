"""When users were erased, so that an event from before then cannot bring one back."""

import hashlib
import os
import threading
from contextlib import suppress
from pathlib import Path

import orjson

from ambient_awareness.actors.storage.private_files import replace_privately
from ambient_awareness.actors.storage.shelf import digest_of

FILE = "erasures.json"
ANYONE = "*"  # In place of a digest, after a copy from a folder whose hashes are salted.
MAX_KEPT = 10_000


class Erasures:
    """Any thread. It keeps a salted hash in place of each name. Times are by the wall clock."""

    def __init__(self, store: Path | None, *, is_shared: bool = False) -> None:
        """Replicas share them through the database, which knows each by `digest_of`."""
        self._path = store and store / FILE
        self.lock = threading.Lock()  # Hold it from `covers` until the event is emitted.
        self._salt = "" if is_shared else os.urandom(8).hex()
        self._times: dict[str, float] = {}
        self._forgotten_until = 0.0  # Anyone may have been erased before then.

    def open(self) -> None:
        with self.lock, suppress(OSError, ValueError, TypeError):
            if self._path:
                salt, until, times = orjson.loads(self._path.read_bytes())
                self._salt, self._forgotten_until, self._times = (
                    str(salt),
                    float(until),
                    dict(times),
                )

    def add(self, user: str, now: float) -> bool:
        """Whether it is on disk, if there is a store."""
        self.learn(self._key(user), now)
        with self.lock:
            try:
                if self._path:
                    data = orjson.dumps([self._salt, self._forgotten_until, self._times])
                    replace_privately(self._path, data)
            except OSError:
                return False
        return True

    def learn(self, key: str, at: float) -> None:
        with self.lock:
            self._times[key] = max(at, self._times.pop(key, at))
            if len(self._times) > MAX_KEPT:
                self._forgotten_until = self._times.pop(next(iter(self._times)))

    def covers(self, user: str, at: float) -> bool:
        """Whether what was said of this user at that time has been erased since."""
        own = self._times.get(self._key(user), self._forgotten_until)
        return at <= max(own, self._times.get(ANYONE, 0.0))

    def _key(self, user: str) -> str:
        if not self._salt:
            return digest_of(user)
        return hashlib.blake2s(f"{self._salt} {user}".encode(), digest_size=8).hexdigest()
