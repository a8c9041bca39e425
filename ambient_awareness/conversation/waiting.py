"""Waiting for news. A waiter sleeps until it is stirred, and only then looks."""

import math
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from ambient_awareness.state import State
from ambient_awareness.state.core.news_log import LOW, items_after

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

# A waiter is stirred under its user's name, or under one of these, which no user can have.
EVERYONE, OPERATORS = "", " "
ANY = "  "  # One who has this is stirred along with anybody.

_LULL, _LONGEST_BURST = 0.1, 1.0  # Seconds without more news that end a burst, and its limit.
_RETRY = 1.0
_LOOKING_THREADS = 2

# Gives the number of the newest news to wake for, or 0. `None` while a store or server is away.
Look = Callable[[], int | None]
Stir = Callable[[Collection[str]], object]  # It is given all the names that were stirred.


def stirred_by(before: State, after: State) -> set[str]:
    """The names under which a waiter may have news that it lacked before."""
    last = before.news_number
    if after.news_number == last:
        return set()
    shared = items_after(after.news, last)
    names = {EVERYONE if item.public else OPERATORS for item in shared if item.importance > LOW}
    found = len(shared)
    for name, _ in after.users.changes_since(before.users):
        if name in after.users and (own := items_after(after.users[name].news, last)):
            names.add(name)
            found += len(own)
    for owner in after.interrupts.owners_changed_since(before.interrupts):
        for each in after.interrupts.of(owner).values():
            if each.number > last:
                names.add(owner or (EVERYONE if each.public else OPERATORS))
                found += 1
    # Other news may be anyone's, such as that of a user whom this replica does not have.
    return names if found == after.news_number - last else {EVERYONE}


class _Wait:
    """Says after each look how long to sleep. Once there is news, it sits out the burst."""

    def __init__(self, timeout: float | None) -> None:
        if timeout is not None and not (isinstance(timeout, int | float) and timeout >= 0):
            raise ValueError("timeout must be a number of seconds, 0 or more, or None")
        self._deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        self._burst_ends = math.inf
        self.newest = 0

    def pause_after(self, newest: int | None) -> float:
        """0 when the wait is over."""
        now, before, self.newest = time.monotonic(), self.newest, newest or 0
        if not newest:
            self._burst_ends, most = math.inf, _RETRY if newest is None else threading.TIMEOUT_MAX
        else:
            self._burst_ends = min(self._burst_ends, now + _LONGEST_BURST)
            most = _LULL if newest != before and now < self._burst_ends else 0
        return max(0, min(most, self._deadline - now))


class Waiters:
    """Those of one run. Any thread."""

    def __init__(self) -> None:
        self._stirs: dict[str, set[Stir]] = {}
        self._lock = threading.Lock()
        self._threads: ThreadPoolExecutor | None = None
        self.has_ended = False

    def __bool__(self) -> bool:
        return bool(self._stirs)

    def stir(self, names: Collection[str]) -> None:
        with self._lock:
            named = (*names, ANY) if names else ()
            stirs = {stir for name in named for stir in self._stirs.get(name, ())}
        for stir in stirs:
            stir(names)

    def end(self) -> None:
        """Each wait ends with what it has found so far."""
        with self._lock:
            self.has_ended = True
            if self._threads:
                self._threads.shutdown(wait=False)
        self.stir([EVERYONE])

    @contextmanager
    def joined(self, names: Collection[str], stir: Stir) -> Iterator[None]:
        """`stir` must not wait, as it is called on the aggregator's thread."""
        with self._lock:
            for name in names:
                self._stirs.setdefault(name, set()).add(stir)
        try:
            yield
        finally:
            with self._lock:
                for name in names:
                    self._stirs[name].discard(stir)
                    if not self._stirs[name]:
                        del self._stirs[name]

    def wait(self, names: Collection[str], look: Look, timeout: float | None) -> bool:
        wait, stirred = _Wait(timeout), threading.Event()
        with self.joined(names, lambda _: stirred.set()):
            while not self.has_ended and (pause := wait.pause_after(look())):
                if wait.newest:
                    time.sleep(pause)
                else:
                    stirred.wait(pause)
                stirred.clear()
        return wait.newest > 0

    async def await_(self, names: Collection[str], look: Look, timeout: float | None) -> bool:
        import asyncio

        wait, stirred, loop = _Wait(timeout), asyncio.Event(), asyncio.get_running_loop()

        def stir(_: object) -> None:
            with suppress(RuntimeError):  # The event loop has closed.
                loop.call_soon_threadsafe(stirred.set)

        with self.joined(names, stir):
            while looking := self._begin(look):
                if not (pause := wait.pause_after(await asyncio.wrap_future(looking))):
                    break
                if wait.newest:
                    await asyncio.sleep(pause)
                else:
                    with suppress(TimeoutError):
                        async with asyncio.timeout(pause):
                            await stirred.wait()
                stirred.clear()
        return wait.newest > 0

    def _begin(self, look: Look) -> "Future[int | None] | None":
        """On threads of its own, as news for thousands would hold up a host's loop or threads."""
        from concurrent.futures import ThreadPoolExecutor

        with self._lock:
            if self.has_ended:
                return None
            self._threads = self._threads or ThreadPoolExecutor(_LOOKING_THREADS, "ambient-look")
            return self._threads.submit(look)
