"""The source of every log in the config."""

import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from ambient_awareness.actors.sources.base import Context, LiveSource
from ambient_awareness.actors.sources.builtin import Surroundings
from ambient_awareness.actors.sources.logs.following import Follower
from ambient_awareness.actors.sources.logs.paths import Paths
from ambient_awareness.events import ErrorsLogged

_LOOK_S = 0.25  # Looks, unlike notifications, work on every file system and for what is not there.
_PAUSE_S = 0.1  # An error to which nothing is added for so long has ended.
_SHARE = 0.01  # Of a core, which looking at very many files may take.


class LogsSource(LiveSource):
    def __init__(self, around: Surroundings) -> None:
        super().__init__("logs", around.config.tick_seconds)
        folder = around.workspaces[0].path if around.workspaces else Path.cwd()
        own = [each.resolve() for each in around.own]
        self._logs = [
            Follower(name, Paths(log, folder, own)) for name, log in around.config.logs.items()
        ]
        self._stopped = threading.Event()
        self._thread: threading.Thread | None = None

    def poll(self, context: Context) -> Iterator[ErrorsLogged]:
        if self._thread is None:
            yield from (report for log in self._logs for report in log.backlog())
            self._thread = threading.Thread(
                target=self._watch, args=(context.wake,), name="ambient logs", daemon=True
            )
            self._thread.start()
        growing = [log for log in self._logs if log.read() and log.reader.is_waiting]
        if growing and not self._stopped.wait(_PAUSE_S):
            growing = [log for log in growing if log.read(is_glance=True)]
        for log in self._logs:
            if report := log.report(is_idle=log not in growing, must_send=context.must_resend):
                yield report
        if faults := [f"{log.name}: {log.fault}" for log in self._logs if log.fault]:
            raise OSError("; ".join(faults))

    def _watch(self, wake: Callable[[], None]) -> None:
        pause = _LOOK_S
        while not self._stopped.wait(pause):
            began = time.thread_time()
            if any(log.has_changed() for log in self._logs):
                wake()
            pause = max(_LOOK_S, (time.thread_time() - began) / _SHARE)

    def catch_up(self, asked: float, timeout: float, wake: Callable[[], None]) -> bool:
        if any(log.has_changed() for log in self._logs):
            wake()
        return True

    def interrupt(self) -> None:
        self._stopped.set()

    def close(self) -> None:
        self._stopped.set()
        if self._thread:
            self._thread.join()
