"""A host's own memory system, kept at a distance so that it may raise or hang."""

import itertools
import threading
import time
from collections import deque
from concurrent.futures import Future
from typing import Any

from ambient_awareness.actors.memory.database import MAX_WAITING
from ambient_awareness.actors.memory.system import MemorySystem, Recollection
from ambient_awareness.actors.runtime.callbacks import Callback
from ambient_awareness.actors.runtime.faults import HUNG, Faults

NAME = "memory system"
PATIENCE = 2.0


class Hosted:
    """Calls run in order on one thread, which lives only while some are waiting."""

    def __init__(self, system: MemorySystem, faults: Faults) -> None:
        for method in ("remember", "recall", "erase"):
            if not callable(getattr(system, method, None)):
                raise TypeError(f"a memory system needs a method named {method}")
        self._system, self._faults = system, faults
        self._callback = Callback(lambda call: call())
        self._calls: deque[tuple[Any, Future[Any]]] = deque()
        self._lock = threading.Lock()
        self._busy_since: float | None = None
        self._last: Future[Any] | None = None
        self.erasures: dict[str, Future[Any]] = {}

    def add(self, item: Recollection | str) -> None:
        """Only queues the call, for `start`."""
        if isinstance(item, str):
            erasure = self._submit(lambda: self._system.erase(item))
            if item in self.erasures:
                self.erasures[item] = erasure
        elif len(self._calls) < MAX_WAITING:
            self._submit(lambda: self._system.remember(item))

    @property
    def needs_thread(self) -> bool:
        return self._busy_since is None and bool(self._calls)

    def start(self) -> None:
        """Raises `RuntimeError` when the system has no thread to give. The calls then wait."""
        with self._lock:
            if self.needs_thread:
                threading.Thread(target=self._work, name=f"ambient {NAME}", daemon=True).start()
                self._busy_since = time.monotonic()

    def recall(self, query: str, user: str, limit: int) -> list[Recollection]:
        if self._is_hung():
            return []
        answer = self._submit(lambda: self._system.recall(query, user=user, limit=limit))
        try:
            self.start()
        except RuntimeError as error:
            self._faults.report(NAME, error)
            return []
        if not self._wait(answer, time.monotonic() + 5 * PATIENCE) or answer.exception():
            return []
        try:
            return list(itertools.islice((e for e in answer.result() if e.user == user), limit))
        except Exception as error:
            self._faults.report(NAME, error)
            return []

    def settle(self, deadline: float) -> None:
        if self._last and not self.needs_thread:
            self._wait(self._last, deadline)

    def close(self) -> None:
        if self._busy_since is None:
            self._callback.close()

    def _is_hung(self) -> bool:
        if (since := self._busy_since) is None or time.monotonic() - since < PATIENCE:
            return False
        self._faults.report(NAME, HUNG)
        return True

    def _wait(self, future: Future[Any], deadline: float) -> bool:
        done = threading.Event()
        future.add_done_callback(lambda _: done.set())
        while not (done.is_set() or self._is_hung()) and time.monotonic() < deadline:
            done.wait(0.05)
        return done.is_set()

    def _submit(self, call: Any) -> Future[Any]:
        future: Future[Any] = Future()
        with self._lock:
            self._calls.append((call, future))
            self._last = future
        return future

    def _work(self) -> None:
        while True:
            with self._lock:
                if not self._calls:
                    self._busy_since = None
                    return
                (call, future), self._busy_since = self._calls.popleft(), time.monotonic()
            try:
                result = self._callback(call)
            except BaseException as error:
                self._faults.report(NAME, error)
                future.set_exception(error)
            else:
                self._faults.recover(NAME)
                future.set_result(result)
