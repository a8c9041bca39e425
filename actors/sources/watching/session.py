"""The thread that turns notifications into batches of hints."""

import sys
import threading
import time
from collections.abc import Callable
from math import inf

from ambient_awareness.actors.sources.watching.batch import QUIET_IF_EXPECTED_S, Batch
from ambient_awareness.actors.sources.watching.inotify import Inotify, NoNotifications
from ambient_awareness.actors.sources.watching.sorting import Sorter
from ambient_awareness.actors.sources.watching.throttle import Throttle
from ambient_awareness.actors.sources.watching.watches import Notifier, Watches
from ambient_awareness.actors.sources.watching.watchfiles import Watchfiles
from ambient_awareness.events.log import describe

STEP_S = 0.025  # Between reads the kernel merges repeated writes to a file, at no cost to us.
REST_PER_CPU_SECOND = 20
ALLOWANCE_S = 10.0  # of rest that may be owed, so that one large checkout is not slowed
RETRY_S = 900.0
LOOK_AROUND_S = 30.0
# Where one watch covers a whole tree. Elsewhere `watchfiles` enters every folder, ignored or not,
# while it holds the GIL, and on the BSDs it takes a descriptor for each file.
WATCHFILES_PLATFORMS = ("darwin", "win32")


def open_notifier() -> Notifier:
    return Watchfiles() if sys.platform in WATCHFILES_PLATFORMS else Inotify()


class Session:
    """Calls `explain(gap, is_blind)` and `deliver(paths)` on its own thread."""

    def __init__(
        self,
        workspace: bytes,
        own: frozenset[bytes],
        explain: Callable[[str | None, bool], None],
        deliver: Callable[[set[bytes] | None], None],
        is_shown_modified: Callable[[bytes], bool],
    ) -> None:
        self.ready = threading.Event()
        self._explain, self._deliver = explain, deliver
        self._stop, self._closing = threading.Event(), threading.Lock()
        self._stirred = threading.Event()  # Ends the pause between two reads.
        self._hurried: list[threading.Event] = []
        self.delivered_until = -inf  # All before this `time.monotonic()` has been delivered.
        self.expected: frozenset[bytes] = frozenset()  # It holds for one batch, or until a hurry.
        self._notifier = open_notifier()
        self._watches = Watches(self._notifier, workspace, own, self._stop)
        self._throttle = Throttle(is_shown_modified)
        self._sorter = Sorter(self._watches, own, self._throttle)
        self._thread = threading.Thread(target=self._run, name="ambient watcher", daemon=True)
        try:
            self._thread.start()
        except RuntimeError:
            self._notifier.close()
            raise

    def stop(self) -> None:
        with self._closing:
            self._stop.set()
            self._stirred.set()
            self._notifier.interrupt()
        if self._thread is not threading.current_thread():
            self._thread.join(1)

    def hurry(self, timeout: float) -> bool:
        """Any thread. Deliver all that has happened so far, without waiting for quiet."""
        delivered = threading.Event()
        with self._closing:
            if self._stop.is_set():
                return False
            self._hurried.append(delivered)
            self._stirred.set()
            self._notifier.interrupt()
        return delivered.wait(timeout)

    def _run(self) -> None:
        while not self._stop.is_set():
            try:
                self._watches.renew_all()
                self._explain(self._watches.gap, False)
                self._announce()
                self._follow()
            except Exception as error:
                # Watching a part would use up the user's watches and still leave us polling.
                self._watches.clear()
                reason = str(error) if isinstance(error, NoNotifications) else describe(error)
                self._explain(reason, True)
                self._announce()
                self._stop.wait(RETRY_S)
        self.ready.set()
        with self._closing:
            self._notifier.close()

    def _announce(self) -> None:
        if self.ready.is_set():
            self._deliver(None)
        self.ready.set()

    def _follow(self) -> None:
        batch, rested_at, cpu = Batch(), 0.0, time.thread_time()
        while not self._stop.is_set():
            if batch.began is None and not self._hurried:
                self._notifier.wait(self._throttle.wait(time.monotonic(), LOOK_AROUND_S))
                if self._watches.has_missed_a_change():
                    return
            with self._closing:
                hurried, self._hurried = self._hurried, []
                if not self._stop.is_set():
                    self._stirred.clear()
            began = time.monotonic()
            mattered = [self._sorter.sort(notice, batch) for notice in self._notifier.read()]
            now = time.monotonic()
            if any(mattered):
                batch.heard(now)
            self._throttle.release(batch, now, everything=bool(hurried or self.expected))
            if batch.is_ripe(now, self.expected) or (hurried and batch.began is not None):
                self.expected = frozenset()
                self._throttle.learn(batch, now)
                self._finish(batch)
                batch = Batch()
            if hurried:
                self.delivered_until, self.expected = began, frozenset()
            for each in hurried:
                each.set()
            before, cpu = cpu, time.thread_time()
            rested_at = max(rested_at, now) + (cpu - before) * REST_PER_CPU_SECOND
            if mattered or batch.began is not None:
                step = QUIET_IF_EXPECTED_S if self.expected and batch.began is not None else STEP_S
                self._stirred.wait(max(step, rested_at - now - ALLOWANCE_S))

    def _finish(self, batch: Batch) -> None:
        """Watches come first: what is written to a new folder before them, its hint covers."""
        if batch.rewatch:
            self._watches.renew_all()
        else:
            if batch.folders:
                self._watches.renew(batch.folders)
            if any(path.endswith((b"/index", b"/.gitignore")) for path in batch.paths):
                self._watches.follow_index()
        self._explain(self._watches.gap, False)
        if batch.everything or batch.paths:
            self._deliver(None if batch.everything else batch.paths)
