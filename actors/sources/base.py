"""What a source is: one `poll()` that reads the world and returns events."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any

from ambient_awareness.events import Event


class Unavailable(Exception):
    """There is nothing to read here, such as a GPU. That is not a failure."""


class Source(ABC):
    """Reads one subject. `poll`, `forget` and `close` run on the source's own thread.

    `poll` may raise, hang or exit: the source's actor reports that, and the last good values
    stay. Import the source's library inside `poll`, so that only those who run it pay for it.
    """

    def __init__(self, name: str, every: float) -> None:
        self.name = name
        self.every = every

    @abstractmethod
    def poll(self) -> Iterable[Event | Mapping[str, Any]]:
        """Return what is new since the last poll."""

    @property
    def needs_caller(self) -> bool:
        """Whether a poll runs on the asking thread's event loop, which then cannot wait for it."""
        return False

    def forget(self) -> None:  # noqa: B027
        """An event was dropped, so the next poll must return the whole state again."""

    def close(self) -> None:  # noqa: B027
        """Release what `poll` opened."""
