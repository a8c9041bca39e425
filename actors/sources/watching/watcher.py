"""One workspace's notifications, shared by its sources."""

import os
import threading
from collections.abc import Callable, Iterable
from math import inf
from pathlib import Path

from ambient_awareness.actors.sources.base import Source
from ambient_awareness.actors.sources.watching.batch import MAX_HINTS
from ambient_awareness.actors.sources.watching.inotify import NoNotifications
from ambient_awareness.actors.sources.watching.session import Session

# The real paths that were touched. A folder stands for all that is, or was, under it.
# `None` means that anything may have changed.
Hints = set[bytes] | None


class Watcher:
    """Runs while anyone listens. Writes to `own`, the library's own files, give no hints."""

    def __init__(self, path: Path, own: Iterable[Path] = ()) -> None:
        self._path, self._own = path, tuple(own)
        self._lock = threading.Lock()
        self._listeners: tuple[Callable[[Hints], None], ...] = ()
        self._session: Session | None = None
        self.note: str | None = None  # Why notifications cannot be relied on.
        self.is_blind = False  # None come at all.
        # The git source's answer for an absolute path. It is called on the watcher's thread.
        self.is_shown_modified: Callable[[bytes], bool] = lambda path: False

    def listen(self, listener: Callable[[Hints], None]) -> None:
        """Returns once the watches are in place. `listener` is called on the watcher's thread."""
        with self._lock:
            if not self._listeners:
                self._start()
            self._listeners += (listener,)

    def leave(self, listener: Callable[[Hints], None]) -> None:
        with self._lock:
            self._listeners = tuple(each for each in self._listeners if each != listener)
            if self._session and not self._listeners:
                self._session.stop()
                self._session = None

    def hurry(self, timeout: float, until: float = inf) -> bool:
        """Any thread. Whether its listeners now have a hint of every change so far.

        `until` is a `time.monotonic()`, after which changes do not matter to the caller.
        """
        if not (session := self._session) or self.is_blind:
            return False
        return (until < session.delivered_until or session.hurry(timeout)) and not self.note

    def expect(self, paths: Iterable[str]) -> None:
        """Any thread. A write to one of these real paths is delivered without the usual wait."""
        if session := self._session:
            session.expected = frozenset(map(os.fsencode, paths))

    def _start(self) -> None:
        path, *own = (os.path.realpath(os.fsencode(each)) for each in (self._path, *self._own))
        try:
            self._session = Session(
                path, frozenset(own), self._explain, self._deliver, self.is_shown_modified
            )
        except NoNotifications as reason:
            self._explain(str(reason), True)
        else:
            self._session.ready.wait()

    def _explain(self, gap: str | None, is_blind: bool) -> None:
        self.note, self.is_blind = gap and f"polling: {gap}", is_blind

    def _deliver(self, hints: Hints) -> None:
        for listener in self._listeners:
            listener(hints)


class Subscription:
    """The hints that a source has yet to look at. It listens from the first `take` to `close`."""

    def __init__(self, source: Source, watcher: Watcher | None) -> None:
        self._source, self._watcher = source, watcher
        self._lock = threading.Lock()
        self._hints: Hints = set()
        self._wake: Callable[[], None] | None = None

    @property
    def is_listening(self) -> bool:
        return self._wake is not None

    def take(self, wake: Callable[[], None]) -> Hints:
        """Those since the last call. It also sets the source's `note`.

        Call it before looking, so that a change made meanwhile leaves a hint for next time.
        """
        if self._watcher is None:
            return None
        if self._wake is None:
            self._watcher.listen(self.add)
        self._wake, self._source.note = wake, self._watcher.note
        with self._lock:
            hints, self._hints = self._hints, set()
        return None if self._watcher.is_blind else hints

    def add(self, hints: Hints) -> None:
        """Any thread."""
        with self._lock:
            if hints is not None and self._hints is not None:
                self._hints |= hints
            if hints is None or len(self._hints or ()) > MAX_HINTS:
                self._hints = None
        if self._wake:
            self._wake()

    def close(self) -> None:
        if self._watcher:
            self._watcher.leave(self.add)
