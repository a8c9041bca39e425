"""A bounded mapping for what is remembered between a turn's calls."""

import threading
from typing import Generic, TypeVar

MAX_RECENT = 4096

V = TypeVar("V")


class Recent(Generic[V]):
    """For any thread. It forgets its oldest entry when it is full."""

    def __init__(self, most: int = MAX_RECENT) -> None:
        self._entries: dict[object, V] = {}
        self._most, self._lock = most, threading.RLock()

    def get(self, key: object) -> V | None:
        return self._entries.get(key)

    def put(self, key: object, value: V) -> None:
        with self._lock:
            self._entries.pop(key, None)
            self._entries[key] = value
            if len(self._entries) > self._most:
                del self._entries[next(iter(self._entries))]

    def setdefault(self, key: object, value: V) -> V:
        with self._lock:
            self.put(key, value := self._entries.get(key, value))
        return value

    def pop(self, key: object) -> V | None:
        with self._lock:
            return self._entries.pop(key, None)

    def erase(self, user: str) -> None:
        """Forget each entry whose key is a tuple that begins with the user."""
        with self._lock:
            self._entries = {
                key: value
                for key, value in self._entries.items()
                if not (isinstance(key, tuple) and key[0] == user)
            }
