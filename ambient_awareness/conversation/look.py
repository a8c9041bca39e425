"""One look at the state for a turn."""

from typing import Any, NamedTuple, Protocol

from ambient_awareness.conversation.marks import Mark
from ambient_awareness.conversation.reading import Facts, Reading
from ambient_awareness.conversation.worth import is_worth_telling
from ambient_awareness.events.fields import UNNAMED
from ambient_awareness.events.told import Told
from ambient_awareness.renderers.page import Page
from ambient_awareness.state.core.news import run_of


class Request(NamedTuple):
    """What a turn is asked for, once that has been checked."""

    user: str
    sections: tuple[str, ...] | None
    profile: str | None
    facts: Facts | None
    human: bool
    is_anonymous: bool  # It named no user, so it keeps no words and is shown none.

    @property
    def reader(self) -> str:
        """The user as the turn gave it."""
        return UNNAMED if self.is_anonymous else self.user


class Look(Protocol):
    """What a turn found, in this process or on a server."""

    @property
    def text(self) -> str: ...

    @property
    def is_quiet(self) -> bool: ...

    def is_worth_telling(self) -> bool: ...

    def mark(self) -> Mark | None:
        """What a history knows once it has been told this."""

    def receipt(self) -> dict[str, Any]:
        """The fields of the `turn_committed` that drains what this shows."""


class LocalLook:
    def __init__(self, reading: Reading, at: float, published: Page, *, is_update: bool) -> None:
        self.reading, self.at, self.published, self.is_update = reading, at, published, is_update
        self.text, self.is_quiet = reading.text, reading.is_quiet

    def is_worth_telling(self) -> bool:
        return is_worth_telling(self.reading, is_update=self.is_update)

    def mark(self) -> Mark:
        return self.reading.mark()

    def receipt(self) -> dict[str, Any]:
        view, drained = self.reading.view, self.reading.drained()
        return {
            "read": view.state.news_number,
            "sections": view.drains,
            "interrupts": drained.interrupts,
            "owed": drained.owed,
            "run": run_of(view.state),
            "as_customer": view.audience.profile.only_own,
        }

    def as_told(self, turn: str) -> Told:
        view, quotes = self.reading.view, self.reading.quotes()
        profile = view.audience.profile.name
        return Told(self.at, turn, view.user, profile, self.text, self.is_update, quotes=quotes)
