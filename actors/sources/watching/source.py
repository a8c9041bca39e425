"""A source that reads only the hinted paths where it can, and else the whole workspace."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator

from ambient_awareness.actors.sources.base import Context, LiveSource, Reason
from ambient_awareness.actors.sources.watching.pacer import Pacer
from ambient_awareness.actors.sources.watching.watcher import Hints, Subscription, Watcher
from ambient_awareness.events import Event


class WatchedSource(LiveSource):
    behind_after = 2.0

    def __init__(self, name: str, every: float, watcher: Watcher | None) -> None:
        super().__init__(name, every)
        self._watcher, self._subscription = watcher, Subscription(self, watcher)
        self._pacer = Pacer()
        self._needs_pass = True  # Until one has succeeded, hints have nothing to build on.

    @abstractmethod
    def _full_pass(self) -> Iterable[Event]: ...

    @abstractmethod
    def _update(self, hints: set[bytes]) -> Iterable[Event] | None:
        """`None` when only a full pass can tell."""

    @property
    def _hears_all(self) -> bool:
        return self._watcher is not None and self.note is None

    def _look(self, context: Context, hints: Hints) -> Iterator[Event]:
        is_periodic, found = context.reason is Reason.PERIODIC, None
        is_due = (
            self._needs_pass
            or context.must_resend
            or context.reason is Reason.FORCED
            or (is_periodic and self._pacer.due(self._hears_all))
        )
        if hints is None and is_periodic and not (is_due or self._hears_all):
            return  # Polling keeps to its share of a core.
        self._needs_pass = True
        if hints is not None and not is_due:
            found = self._update(hints)
        if found is None:
            with self._pacer.timing():
                yield from self._full_pass()
        else:
            yield from found
        self._needs_pass = False

    def catch_up(self, asked: float, timeout: float, wake: Callable[[], None]) -> bool:
        """With no notifications it takes a pass, if the pace allows one."""
        if self._watcher and self._watcher.hurry(timeout, asked):
            return True
        if is_due := self._pacer.due(watching=False):
            # On a share some hints come, but they are not all that changed.
            self._subscription.add(None)
            if not self._subscription.is_listening:
                wake()
        return is_due

    def expect_edit(self, paths: Collection[str]) -> None:
        if self._watcher:
            self._watcher.expect(paths)

    def close(self) -> None:
        self._subscription.close()
