"""A pykka actor that carries on after it fails, and keeps out of the host's way.

Work waits in each actor's own bounded queue, and `wake` sends one message however often it is
called, so pykka's unbounded mailbox never grows.
"""

import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import pykka

from ambient_awareness.actors.runtime.back_off import back_off
from ambient_awareness.actors.runtime.faults import Faults

FIRST_BACK_OFF = 0.05
MAX_BACK_OFF = 30.0
WELL_AFTER = 2 * MAX_BACK_OFF  # Seconds without a failure.


class Replaced(BaseException):
    """Unwinds a thread that has come back from a hang to find that another took its place."""


class Actor:
    """Subclasses define `work`. After a failure it pauses and runs again, on the same thread."""

    def __init__(self, name: str, faults: Faults) -> None:
        self.name = name
        self._faults = faults
        self._ref: pykka.ActorRef[_Thread] | None = None
        self._thread: threading.Thread | None = None
        self._lifecycle = threading.RLock()
        self._stopping = threading.Event()
        self._failures_in_a_row = 0
        self._pause = self._failed_at = 0.0
        self._wants_thread = self._is_woken = self.stopped = False
        self.busy_since: float | None = None  # Set by actors that run foreign code.

    def work(self) -> None:
        """Do whatever is waiting. Runs on the actor's thread, at start and after each `wake`."""

    def finish(self) -> None:
        """Release what the actor holds. Runs after `stop`, on its thread if it has one."""

    def start(self) -> None:
        """Raises `RuntimeError` when the system has no thread to give."""
        with self._lifecycle:
            if self.stopped or self._ref:
                return
            self._ref, self._is_woken, self._wants_thread = self._new_thread(), False, False
        self.wake()

    def _new_thread(self) -> "pykka.ActorRef[_Thread]":
        ref = _Thread(self._finish_if_stopped).start_unregistered()
        self._thread = ref.ask(threading.current_thread, block=True)
        self._thread.name = f"ambient {self.name}"
        return ref

    def start_when_possible(self) -> None:
        """With no thread to be had, that is a fault, and each `wake` tries again."""
        try:
            self.start()
        except RuntimeError as error:
            self._wants_thread = True
            self._faults.report(f"actor {self.name}", error)
        else:
            self._faults.recover(f"actor {self.name}")

    def replace_thread(self, prepare: Callable[[], None]) -> bool:
        """Leave a hung thread behind, if another can be started, which works after `prepare`.

        Should the old one come back after that, it must raise `Replaced`.
        """
        with self._lifecycle:
            if (old := self._ref) is None:
                return False
            try:
                new = self._new_thread()
            except RuntimeError:
                return False
            prepare()
            self._ref, self._is_woken = new, False
        old.stop(block=False)
        self.wake()
        return True

    def wake(self) -> None:
        if (ref := self._ref) is None:
            if self._wants_thread:
                self.start_when_possible()
        elif not self._is_woken:
            self._is_woken = True
            try:
                ref.tell(self._work_when_due)
            except pykka.ActorDeadError:
                pass
            except BaseException:  # A Ctrl-C here must not leave the actor asleep for good.
                self._is_woken = False
                raise

    def ask(self, question: Callable[[], Any], timeout: float) -> Any:
        """Run `question` on the actor's thread. `None` when the actor is down or fails."""
        if (ref := self._ref) and not self._pause:
            with suppress(pykka.ActorDeadError, pykka.Timeout):
                return ref.ask(partial(self._supervise, question), timeout=timeout)
        return None

    def stop(self) -> None:
        """Ask the actor to end, without waiting."""
        with self._lifecycle:
            was_stopped, self.stopped, self._wants_thread = self.stopped, True, False
            ref, self._ref = self._ref, None
        self._stopping.set()
        if ref:
            ref.stop(block=False)
        elif not was_stopped:
            self._supervise(self.finish)

    def join(self, deadline: float) -> None:
        """Wait for the end until `deadline`, a `time.monotonic()`. A hung thread is left behind."""
        if (thread := self._thread) and not self.is_caller:
            thread.join(max(0.0, deadline - time.monotonic()))

    @property
    def is_caller(self) -> bool:
        return self._thread is threading.current_thread()

    @property
    def can_be_awaited(self) -> bool:
        """Whether it has a thread, and that is not the one that would wait."""
        return self._ref is not None and not self.is_caller

    def _work_when_due(self) -> None:
        if not self.is_caller:
            return  # This thread was replaced.
        if self._pause:
            self._stopping.wait(self._pause)
            self._pause = 0.0
        elif self._failures_in_a_row and time.monotonic() - self._failed_at > WELL_AFTER:
            self._failures_in_a_row = 0
            self._faults.recover(f"actor {self.name}")
        self._is_woken = False
        self._supervise(self.work)

    def _finish_if_stopped(self) -> None:
        if self.stopped and self.is_caller:
            self._supervise(self.finish)

    def _supervise(self, work: Callable[[], Any]) -> Any:
        try:
            return work()
        except Replaced:
            pass
        except BaseException as error:  # pykka answers `SystemExit` by stopping every actor.
            self._faults.report(f"actor {self.name}", error)
            self._failed_at = time.monotonic()
            self._failures_in_a_row += 1
            self._pause = back_off(self._failures_in_a_row, FIRST_BACK_OFF, MAX_BACK_OFF)
            self.wake()
        return None


class _Thread(pykka.ThreadingActor):
    """Each message is a function to call."""

    use_daemon_thread = True  # A host that forgets `stop()` can still exit.

    def __init__(self, at_stop: Callable[[], None]) -> None:
        super().__init__()
        self._at_stop = at_stop

    @staticmethod
    def _create_actor_inbox() -> Any:
        return queue.SimpleQueue()  # Unlike the default, safe in a signal handler.

    def start_unregistered(self) -> "pykka.ActorRef[_Thread]":
        """In the global registry, the host's `stop_all` would stop it, or wait on a hung poll."""
        self._start_actor_loop()
        return self.actor_ref

    def on_receive(self, message: Callable[[], Any]) -> Any:
        return message()

    def on_stop(self) -> None:
        self._at_stop()
