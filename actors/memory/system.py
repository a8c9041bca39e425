"""What a memory holds, and what a host's own must be able to do."""

from collections.abc import Awaitable, Iterable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

EXCHANGE, DIGEST = "exchange", "digest"


@dataclass(frozen=True, kw_only=True)
class Recollection:
    """`kind` is `exchange`, `digest`, `pattern`, `fact`, `reflection` or `research`."""

    user: str
    key: str
    at: float
    text: str
    reply: str | None = None
    kind: str = EXCHANGE


class Message(NamedTuple):
    """What a user said, with the turn whose reply may follow."""

    entry: Recollection
    turn: str | None

    @property
    def user(self) -> str:
        return self.entry.user


class Reply(NamedTuple):
    user: str
    turn: str
    text: str


class Owner(NamedTuple):
    """A user who has memories. The id is never used again once they are erased."""

    id: int
    name: str
    serial: int  # That of their newest entry.
    salt: bytes = b""


class KeptFrom(NamedTuple):
    """The oldest that is kept: of words, and of what jobs have made of them."""

    words: float
    results: float

    def of(self, kind: str) -> float:
        return {EXCHANGE: self.words, DIGEST: max(self)}.get(kind, self.results)


Change = Message | Reply | str  # A string is a user to erase.


class MemorySystem(Protocol):
    """Each method may be `def` or `async def`, and is called off the turn path."""

    def remember(self, entry: Recollection, /) -> object:
        """Keep it, in place of any with the same `user` and `key`: a reply follows its message."""

    def recall(
        self, query: str, /, *, user: str, limit: int
    ) -> Iterable[Recollection] | Awaitable[Iterable[Recollection]]:
        """That user's best matches, the best first."""

    def erase(self, user: str, /) -> object:
        """Remove all that is kept about the user."""
