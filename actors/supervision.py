"""A pykka actor that is restarted when it fails, and keeps out of the host's way.

Work waits in each actor's own bounded queue, and `wake` sends one message however often it is
called, so pykka's unbounded mailbox never grows.
"""

import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import pykka

from ambient_awareness.actors.faults import Faults

FIRST_BACK_OFF = 0.05
MAX_BACK_OFF = 30.0


class Actor:
    """Subclasses define `work`. Their attributes outlive a restart; the thread does not."""

    def __init__(self, name: str, faults: Faults) -> None:
        self.name = name
        self._faults = faults
        self._ref: pykka.ActorRef[_Shell] | None = None
        self._thread: threading.Thread | None = None
        self._restart: threading.Timer | None = None
        self._lifecycle = threading.RLock()
        self._back_off = FIRST_BACK_OFF
        self.is_woken = False
        self.stopped = False
        self.busy_since: float | None = None  # Set by actors that run foreign code.

    def work(self) -> None:
        """Do whatever is waiting. Runs on the actor's thread, at start and after each `wake`."""

    def finish(self) -> None:
        """Release what the actor holds. Runs on its thread, after `stop`."""

    def start(self) -> None:
        with self._lifecycle:
            if self.stopped:
                return
            running = threading.Event()
            ref = _Shell.start(self, running)
            # In the global registry, the host's `stop_all` would stop it, or wait on a hung poll.
            pykka.ActorRegistry.unregister(ref)
            running.wait()
            self._ref, self.is_woken = ref, False
        self.wake()

    def wake(self) -> None:
        if not self.is_woken and (ref := self._ref):
            self.is_woken = True
            try:
                ref.tell(None)
            except pykka.ActorDeadError:
                pass
            except BaseException:  # A Ctrl-C here must not leave the actor asleep for good.
                self.is_woken = False
                raise

    def ask(self, question: Callable[[], Any], timeout: float) -> Any:
        """Run `question` on the actor's thread. `None` when the actor is down or fails."""
        ref = self._ref
        with suppress(pykka.ActorDeadError, pykka.Timeout):
            return ref and ref.ask(question, timeout=timeout)
        return None

    def stop(self) -> None:
        """Ask the actor to end, without waiting."""
        with self._lifecycle:
            self.stopped = True
            if self._restart:
                self._restart.cancel()
            ref, self._ref = self._ref, None
        if ref:
            ref.stop(block=False)

    def join(self, deadline: float) -> None:
        """Wait for the end until `deadline`, a `time.monotonic()`. A hung thread is left behind."""
        for thread in (self._restart, self._thread):
            if thread and thread is not threading.current_thread():
                thread.join(max(0.0, deadline - time.monotonic()))

    @property
    def is_caller(self) -> bool:
        return self._thread is threading.current_thread()

    def _receive(self, question: Callable[[], Any] | None) -> Any:
        try:
            if question is None:
                self.is_woken = False
                return self.work()
            return question()
        except BaseException as error:  # pykka answers `SystemExit` by stopping every actor.
            self._crashed(error)
            return None

    def _crashed(self, error: BaseException) -> None:
        self._faults.report(f"actor {self.name}", error)
        with self._lifecycle:
            ref, self._ref = self._ref, None
            if ref is None:
                return
            ref.stop(block=False)
            if time.monotonic() - self._started_at > 2 * MAX_BACK_OFF:
                self._back_off = FIRST_BACK_OFF
            self._restart = threading.Timer(self._back_off, self.start)
            self._restart.daemon = True
            self._restart.start()
            self._back_off = min(2 * self._back_off, MAX_BACK_OFF)

    def _adopt_thread(self) -> None:
        self._thread, self._started_at = threading.current_thread(), time.monotonic()
        self._thread.name = f"ambient {self.name}"


class _Shell(pykka.ThreadingActor):
    use_daemon_thread = True  # A host that forgets `stop()` can still exit.

    def __init__(self, owner: Actor, running: threading.Event) -> None:
        super().__init__()
        self._owner, self._running = owner, running

    @staticmethod
    def _create_actor_inbox() -> Any:
        return queue.SimpleQueue()  # Unlike the default, safe in a signal handler, and quicker.

    def on_start(self) -> None:
        self._owner._adopt_thread()
        self._running.set()

    def on_receive(self, message: Callable[[], Any] | None) -> Any:
        return self._owner._receive(message)

    def on_stop(self) -> None:
        if self._owner.stopped:
            self._owner._receive(self._owner.finish)
