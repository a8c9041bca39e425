"""A source's tie to its workspace's watcher."""

from collections.abc import Callable

from ambient_awareness.actors.sources.base import Source
from ambient_awareness.actors.sources.watching.hints import Hints
from ambient_awareness.actors.sources.watching.pacer import Pacer
from ambient_awareness.actors.sources.watching.watcher import Watcher


class Subscription:
    """Listens from the first `take` until `close`, both on the source's thread."""

    def __init__(self, source: Source, watcher: Watcher | None) -> None:
        self._source, self._watcher = source, watcher
        self._hints: Hints | None = None

    @property
    def listening(self) -> bool:
        return self._hints is not None

    def take(self, wake: Callable[[], None]) -> set[bytes] | None:
        """As `Hints.take`, or `None` with no watcher. It also sets the source's `note`.

        Call it before looking, so that a change made meanwhile leaves a hint for next time.
        """
        if self._watcher is None:
            return None
        if self._hints is None:
            self._hints = self._watcher.listen(wake)
        self._source.note = self._hints.note
        return self._hints.take()

    def catch_up(self, timeout: float, pacer: Pacer, wake: Callable[[], None]) -> bool:
        """As `LiveSource.catch_up`. With no notifications it takes a pass, if one is due."""
        if self._watcher and self._watcher.hurry(timeout):
            return True
        if is_due := pacer.due(watching=False):
            if hints := self._hints:
                hints.add(None)  # On a share some hints come, but they are not all that changed.
            else:
                wake()
        return is_due

    def close(self) -> None:
        if self._hints:
            self._hints.close()
            self._hints = None
