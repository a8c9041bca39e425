"""A host's own memory system, kept at a distance so that it may raise or hang."""

import itertools
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import replace
from functools import partial
from typing import Any

from ambient_awareness.actors.memory.system import Change, MemorySystem, Message, Recollection
from ambient_awareness.actors.runtime.callbacks import Callback
from ambient_awareness.actors.runtime.faults import HUNG, Faults, attempt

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
        self._calls: deque[tuple[Callable[[], Any], Future[Any]]] = deque()  # With the running one.
        self._lock = threading.Lock()
        self._busy_since: float | None = None
        self._erasures: dict[str, Future[Any]] = {}
        # By user and turn. An answered turn may be answered again, as `inject` commits each call.
        self._open: dict[tuple[str, str], Recollection] = {}
        self._answered: dict[tuple[str, str], Recollection] = {}
        self._served: dict[str, None] = {}  # The latest users whose entries went from here.
        self._has_forgotten = False
        self._lost = 0

    def add(self, item: Change, *, is_own: bool) -> None:
        """Only queues the call, for `start`. Another replica has made the calls for its own.

        Those are only noted, as a turn may end here. But what went from here may have overtaken
        that replica's erasure, which is then made again.
        """
        if isinstance(item, str):
            for turns in (self._open, self._answered):
                for key in [key for key in turns if key[0] == item]:
                    del turns[key]
            if is_own or item in self._served:
                outcome = self._erasures.pop(item, None) if is_own else None
                self._submit(lambda: self._system.erase(item), outcome or Future())
            self._served.pop(item, None)
        elif isinstance(item, Message):
            if item.turn is not None:
                self._open[item.entry.user, item.turn] = item.entry
                self._has_forgotten |= _trim(self._open, _MAX_OPEN)
            if is_own:
                self._remember(item.entry)
        elif asked := self._open.pop(key := (item.user, item.turn), self._answered.get(key)):
            self._answered[key] = asked
            _trim(self._answered, _MAX_ANSWERED)
            if is_own:
                self._remember(replace(asked, reply=item.text))
        elif self._has_forgotten and is_own:
            self._lose()

    def users(self) -> list[str]:
        """On the thread that adds: those whose erasure by another replica matters here."""
        return [*self._served, *(user for user, _ in (*self._open, *self._answered))]

    def expect_erasure(self, user: str) -> Future[Any]:
        """How the next one of this user ends."""
        return self._erasures.setdefault(user, Future())

    def _remember(self, entry: Recollection) -> None:
        if len(self._calls) < MAX_WAITING:
            self._served[entry.user] = self._served.pop(entry.user, None)
            _trim(self._served, MAX_WAITING)
            self._submit(lambda: self._system.remember(entry), Future())
        else:
            self._lose()

    def _lose(self) -> None:
        self._lost += 1
        self._faults.report("memory backlog", f"{self._lost} messages or replies were not kept")

    @property
    def unfinished(self) -> int:
        return len(self._calls)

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
        answer: Future[Any] = Future()
        self._submit(lambda: self._system.recall(query, user=user, limit=limit), answer)
        try:
            self.start()
            if self._wait(answer, time.monotonic() + 5 * PATIENCE) and not answer.exception():
                return list(itertools.islice((e for e in answer.result() if e.user == user), limit))
        except Exception as error:
            self._faults.report(NAME, error)
        return []

    def settle(self, deadline: float) -> bool:
        """`False` when it is still at work. One that hangs is a fault, and is not waited for."""
        with self._lock:
            if not self._calls or self.needs_thread:
                return True
            _, last = self._calls[-1]
        return self._wait(last, deadline) or self._is_hung()

    def close(self) -> None:
        if self._busy_since is None:
            self._callback.close()

    def _is_hung(self) -> bool:
        if (since := self._busy_since) is None or time.monotonic() - since < PATIENCE:
            return False
        self._faults.report(NAME, HUNG)
        return True

    def _wait(self, future: Future[Any], deadline: float) -> bool:
        while not (future.done() or self._is_hung()) and time.monotonic() < deadline:
            wait([future], 0.05)
        return future.done()

    def _submit(self, call: Callable[[], Any], outcome: Future[Any]) -> None:
        with self._lock:
            self._calls.append((call, outcome))

    def _work(self) -> None:
        while True:
            with self._lock:
                if not self._calls:
                    self._busy_since = None
                    return
                (call, future), self._busy_since = self._calls[0], time.monotonic()
            result, error = attempt(partial(self._callback, call))
            self._faults.update(NAME, error)
            with self._lock:  # So that a call is unfinished until its future is done.
                self._calls.popleft()
                if error is None:
                    future.set_result(result)
                else:
                    future.set_exception(error)


def _trim(turns: dict[Any, Any], most: int) -> bool:
    if is_over := len(turns) > most:
        del turns[next(iter(turns))]
    return is_over
