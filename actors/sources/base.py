"""What a source is: a name, an interval, and a `poll` that reads the world and gives events."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from ambient_awareness.events import Event
from ambient_awareness.state import State

SECOND_LOOK_S = 0.5  # The pause before a source confirms that something has just failed.


class Unavailable(Exception):
    """There is nothing to read here, such as a GPU. That is not a failure."""


class Reason(IntEnum):
    """Why a source is polled. Each does the work of those before it."""

    WOKEN = 1
    PERIODIC = 2
    FORCED = 3  # Only this one must look at everything.


@dataclass(frozen=True, kw_only=True)
class Context:
    """What the loop gives each poll. A source may keep the functions, and call them anywhere."""

    reason: Reason = Reason.FORCED
    is_first: bool = False  # Of this run. What the state holds may then come from a store.
    must_resend: bool = False  # An event was dropped, so all that is known must be sent again.
    state: Callable[[], State] = State  # The published state.
    now: Callable[[], float] = time.time  # By the loop's clock.
    wake: Callable[[], None] = lambda: None  # Asks for one more poll.


class Source(ABC):
    """Reads one subject, every `every` seconds, on a thread of its own."""

    note: str | None = None  # For `status()`: how it is getting by, such as without notifications.

    def __init__(self, name: str, every: float) -> None:
        self.name = name
        self.every = every

    @abstractmethod
    def poll(self, context: Context) -> Iterable[Event | Mapping[str, Any]]:
        """What is new since the last poll. An event that is yielded is sent at once.

        It may raise, hang or exit: the source's actor reports that, and the last good values
        stay. Import the source's library in here, so that only those who run it pay for it.
        """


class LiveSource(Source):
    """One that the loop also deals with between polls. Override only what it needs."""

    # A quicker pace while a turn is open. Each step is a wake, and the first comes at once.
    every_in_turn: float | None = None
    # Seconds for which a wake may go unanswered, before the source is named as out of date.
    behind_after: float | None = None

    @property
    def needs_caller(self) -> bool:
        """Whether a poll runs on the asking thread's event loop, which then cannot wait for it."""
        return False

    def catch_up(self, asked: float, timeout: float, wake: Callable[[], None]) -> bool | None:
        """From another thread: have it woken if anything may have changed, and say if that is so.

        Changes after `asked`, a `time.monotonic()`, need not be among them. `None` is for a source
        that keeps its own pace, and is not waited for.
        """
        if self.every_in_turn is None:
            return None
        wake()
        return True

    def expect_edit(self, paths: Collection[str]) -> None:
        """From another thread: these files are about to be written, and a catch-up will follow."""

    def interrupt(self) -> None:
        """From another thread, as the source is stopped: end a poll that is under way."""

    def close(self) -> None:
        """After the last poll, on its thread: release what the polls opened."""
