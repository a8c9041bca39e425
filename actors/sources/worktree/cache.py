"""A cache of one value, for work that an unchanged repository need not repeat."""

import time
from collections.abc import Callable
from typing import Generic, TypeVar

from ambient_awareness.actors.sources.worktree.paths import Signature, signature

T = TypeVar("T")
# A file written again within a step of the kernel's clock keeps its times.
_CLOCK_STEP_NS = 20 * 10**6


class LastValueCache(Generic[T]):
    def __init__(self) -> None:
        self._last: tuple[object, T] | None = None

    def get(
        self, key: object, compute: Callable[[], T], valid: Callable[[T], bool] = lambda _: True
    ) -> T:
        """The last value if `key` is the last key and that value is `valid`, else a new one."""
        if self._last is None or self._last[0] != key or not valid(self._last[1]):
            self._last = (key, compute())
        return self._last[1]


class FileVersions:
    """The files that a value was read from, each noted before it is read."""

    def __init__(self) -> None:
        self._versions: dict[bytes, object] = {}
        self._paths: list[bytes] = []
        self._next = 0

    def note(self, path: bytes) -> None:
        if path not in self._versions:
            self._versions[path] = settled_version(path)
            self._paths.append(path)

    def are_current(self, most: int | None = None) -> bool:
        """Looks at no more than `most` files, and at the next ones the next time."""
        start, end = self._next, self._next + (most or len(self._paths))
        paths, self._next = self._paths[start:end], end if end < len(self._paths) else 0
        return all(_version(path) == self._versions[path] for path in paths)


def settled_version(path: bytes) -> object:
    """The file's version. While that could yet hide a change, a value that equals no other."""
    version = _version(path)
    return object() if version and abs(time.time_ns() - version[1]) < _CLOCK_STEP_NS else version


def _version(path: bytes) -> Signature | None:
    try:
        return signature(path)
    except (OSError, ValueError):
        return None
