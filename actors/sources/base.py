"""What a source is: one `poll()` that reads the world and returns events."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ambient_awareness.events import Event
from ambient_awareness.state import State

SECOND_LOOK_S = 0.5  # The pause before a source confirms that something has just failed.


class Unavailable(Exception):
    """There is nothing to read here, such as a GPU. That is not a failure."""


class Source(ABC):
    """Reads one subject. Its methods run on the source's own thread.

    `poll` may raise, hang or exit: the source's actor reports that, and the last good values
    stay. Import the source's library inside `poll`, so that only those who run it pay for it.
    """

    note: str | None = None  # For `status()`: how it is getting by, such as without notifications.
    # A quicker pace while a turn is open. Each step is a `wake`, and the first comes at once.
    every_in_turn: float | None = None
    # Seconds for which a `wake` may go unanswered, before the source is named as out of date.
    behind_after: float | None = None

    def __init__(self, name: str, every: float) -> None:
        self.name = name
        self.every = every
        # Asks for a `refresh`, from any thread. The source's actor sets it.
        self.wake: Callable[[], None] = lambda: None
        # Sends events before the poll ends. The source's actor sets it.
        self.send_ahead: Callable[[list[Any]], None] = lambda events: None
        # The published state. The loop sets it.
        self.state: Callable[[], State] = State
        # The time by the loop's clock. The loop sets it.
        self.now: Callable[[], float] = time.time

    @abstractmethod
    def poll(self) -> Iterable[Event | Mapping[str, Any]]:
        """Return what is new since the last poll, having looked at everything."""

    def refresh(self, periodic: bool) -> Iterable[Event | Mapping[str, Any]]:
        """The same after `wake`, or for the timer (`periodic`), when looking at less may do."""
        return self.poll()

    @property
    def needs_caller(self) -> bool:
        """Whether a poll runs on the asking thread's event loop, which then cannot wait for it."""
        return False

    def catch_up(self, timeout: float) -> bool | None:
        """From another thread: have it woken if anything may have changed, and say if that is so.

        `None` is for a source that keeps its own pace, and is not waited for.
        """
        if self.every_in_turn is None:
            return None
        self.wake()
        return True

    def forget(self) -> None:  # noqa: B027
        """An event was dropped, so the next poll must return the whole state again."""

    def resume(self, state: State) -> None:  # noqa: B027
        """Before the first poll: what is known already, perhaps from a store."""

    def interrupt(self) -> None:  # noqa: B027
        """From another thread, as the source is stopped: end a poll that is under way."""

    def close(self) -> None:  # noqa: B027
        """Release what `poll` opened."""
