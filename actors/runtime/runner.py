"""Running a host's investigators, remedies and jobs, each call on a thread of its own."""

import threading
import time
from collections.abc import Callable, Hashable
from typing import TypeVar

from ambient_awareness.actors.runtime.faults import attempt
from ambient_awareness.events.origin import acting_as

T = TypeVar("T")


class Flag(threading.Event):
    """An event that can also be tested as a bool."""

    def __bool__(self) -> bool:
        return self.is_set()


class Runner:
    """One thread starts the calls. What a call emits has the source `ROLE:NAME`."""

    def __init__(self, role: str) -> None:
        self._role = role
        self._keys: dict[threading.Thread, Hashable] = {}
        self._threads: list[threading.Thread] = []

    def start(
        self,
        name: str,
        key: Hashable,
        call: Callable[[], T],
        ended: Callable[[T | None, BaseException | None], None],
    ) -> None:
        """`ended` gets the result or the error, once: at once when no thread can be started."""

        def run() -> None:
            with acting_as(f"{self._role}:{name}"):
                result, error = attempt(call)
            del self._keys[thread]
            ended(result, error)

        thread = threading.Thread(target=run, name=f"ambient {self._role} {name}", daemon=True)
        self._keys[thread] = key
        try:
            thread.start()
        except RuntimeError as error:
            del self._keys[thread]
            ended(None, error)
        else:
            self._threads = [*(each for each in self._threads if each.is_alive()), thread]

    def running(self) -> list[Hashable]:
        """The key of each call that has not returned."""
        return list(self._keys.values())

    def join(self, deadline: float) -> None:
        """Wait until `deadline`, a `time.monotonic()`. A hung thread is left behind."""
        for thread in self._threads:
            if thread is not threading.current_thread():
                thread.join(max(0.0, deadline - time.monotonic()))
