"""What the loop needs of a store's users, whether that is a folder or a database."""

from collections.abc import Mapping
from hashlib import blake2s
from typing import Protocol

from ambient_awareness.state import State

MOST_WOKEN = 5000  # At one tick or expiry. The rest wait for the next, the most overdue first.
READING = "store reads"  # The name of a fault.


class Shelf(Protocol):
    """For the aggregator's thread. A user is the JSON of `dump_user`. Raises `StoreError`."""

    def read(self, name: str) -> str | None: ...

    def due(self, state: State, now: float) -> Mapping[str, str]:
        """By name, those who are not in the state and whom a tick has work to do for."""

    def set_aside(self, name: str, stored: str) -> None:
        """Keep a copy of a row that is damaged, as it is about to be replaced."""

    def forget(self, name: str) -> None:
        """Their erasure has just been folded."""

    def has_saved(self, state: State, name: str) -> bool: ...

    @property
    def is_failing(self) -> bool: ...


def digest_of(name: str) -> str:
    """Stands for a user where their name could outlast their erasure."""
    return blake2s(name.encode(), digest_size=16).hexdigest()
