"""A host's own memory system, kept at a distance so that it may raise or hang."""

import itertools
import threading
import time
from collections import deque
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

from ambient_awareness.actors.memory.system import Change, MemorySystem, Message, Recollection
from ambient_awareness.actors.runtime.callbacks import Callback
from ambient_awareness.actors.runtime.faults import HUNG, Faults

NAME = "memory system"
PATIENCE = 2.0
MAX_WAITING = 20_000
_MAX_OPEN = 20_000
_MAX_ANSWERED = 1024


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
        self._running: Future[Any] | None = None
        self.erasures: dict[str, Future[Any]] = {}
        # By user and turn. An answered turn may be answered again, as `inject` commits each call.
        self._open: dict[tuple[str, str], Recollection] = {}
        self._answered: dict[tuple[str, str], Recollection] = {}
        self._has_forgotten = False
        self._lost = 0

    def add(self, item: Change) -> None:
        """Only queues the call, for `start`."""
        if isinstance(item, str):
            for turns in (self._open, self._answered):
                for key in [key for key in turns if key[0] == item]:
                    del turns[key]
            erasure = self._submit(lambda: self._system.erase(item))
            if item in self.erasures:
                self.erasures[item] = erasure
        elif isinstance(item, Message):
            if item.turn is not None:
                self._open[item.entry.user, item.turn] = item.entry
                self._has_forgotten |= _trim(self._open, _MAX_OPEN)
            self._remember(item.entry)
        elif asked := self._open.pop(key := (item.user, item.turn), self._answered.get(key)):
            self._answered[key] = asked
            _trim(self._answered, _MAX_ANSWERED)
            self._remember(replace(asked, reply=item.text))
        elif self._has_forgotten:
            self._lose()

    def _remember(self, entry: Recollection) -> None:
        if len(self._calls) < MAX_WAITING:
            self._submit(lambda: self._system.remember(entry))
        else:
            self._lose()

    def _lose(self) -> None:
        self._lost += 1
        self._faults.report("memory backlog", f"{self._lost} messages or replies were not kept")

    @property
    def unfinished(self) -> int:
        with self._lock:
            return len(self._calls) + bool(self._running and not self._running.done())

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

    def settle(self, deadline: float) -> bool:
        """`False` when it is still at work. One that hangs is a fault, and is not waited for."""
        if self._last and not self.needs_thread:
            return self._wait(self._last, deadline) or self._is_hung()
        return True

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
                self._running = future
            try:
                result = self._callback(call)
            except BaseException as error:
                self._faults.report(NAME, error)
                future.set_exception(error)
            else:
                self._faults.recover(NAME)
                future.set_result(result)


def _trim(turns: dict[tuple[str, str], Recollection], most: int) -> bool:
    if is_over := len(turns) > most:
        del turns[next(iter(turns))]
    return is_over
