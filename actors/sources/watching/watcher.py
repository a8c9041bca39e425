"""One workspace's notifications, shared by its sources."""

import os
import threading
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from ambient_awareness.actors.sources.watching.hints import Hints

if TYPE_CHECKING:
    from ambient_awareness.actors.sources.watching.session import Session

AnyPath = str | bytes | os.PathLike[str]


class Watcher:
    """Runs while anyone listens. Writes to `own`, the library's own files, give no hints."""

    def __init__(self, path: AnyPath, own: Iterable[AnyPath] = ()) -> None:
        self._path, self._own = path, tuple(own)
        self._lifecycle, self._telling = threading.Lock(), threading.Lock()
        self._listeners: tuple[Hints, ...] = ()
        self._session: Session | None = None
        self._condition: tuple[str | None, bool] = None, False
        # The git source's answer for an absolute path. It is called on the watcher's thread.
        self.is_shown_modified: Callable[[bytes], bool] = lambda path: False

    def listen(self, wake: Callable[[], None]) -> Hints:
        """Returns once the watches are in place. `wake` is called on the watcher's thread."""
        hints = Hints(wake, self._leave)
        with self._lifecycle:
            if not self._listeners:
                self._start()
            with self._telling:
                hints.explain(*self._condition)
                self._listeners += (hints,)
        return hints

    def hurry(self, timeout: float) -> bool:
        """Any thread. Whether its listeners now have a hint of every change so far."""
        session, (note, blind) = self._session, self._condition
        return session is not None and not blind and session.hurry(timeout) and note is None

    def _start(self) -> None:
        # Imported late: an instance that watches nothing need not load these.
        from ambient_awareness.actors.sources.watching.inotify import NoNotifications
        from ambient_awareness.actors.sources.watching.session import Session

        path, *own = (os.path.realpath(os.fsencode(each)) for each in (self._path, *self._own))
        try:
            self._session = Session(
                path,
                frozenset(own),
                self._explain,
                self._deliver,
                lambda each: self.is_shown_modified(each),
            )
        except NoNotifications as reason:
            self._explain(f"polling: {reason}", True)
        else:
            self._session.ready.wait()

    def _leave(self, hints: Hints) -> None:
        with self._lifecycle:
            self._listeners = tuple(each for each in self._listeners if each is not hints)
            if self._session and not self._listeners:
                self._session.stop()
                self._session = None

    def _explain(self, note: str | None, blind: bool) -> None:
        with self._telling:
            self._condition = note, blind
            for hints in self._listeners:
                hints.explain(note, blind)

    def _deliver(self, paths: set[bytes] | None) -> None:
        for hints in self._listeners:
            hints.add(paths)
