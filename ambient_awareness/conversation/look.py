"""One look at the state for a turn, and the one decision of whether it is worth telling."""

from typing import Any, NamedTuple, Protocol

from ambient_awareness.conversation.marks import IN_PART, Mark, seen
from ambient_awareness.conversation.reading import Facts, Reading
from ambient_awareness.events.fields import UNNAMED
from ambient_awareness.events.told import Told
from ambient_awareness.renderers.page import Page
from ambient_awareness.renderers.slots import section_of
from ambient_awareness.state.core.news import run_of
from ambient_awareness.state.core.news_log import LOW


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
        """At a turn's start any change is. In its middle, only what may bear on the next step."""
        reading = self.reading
        if reading.since is None or reading.is_another_day():
            return True
        if self.is_update:
            return _is_urgent(reading, reading.since)
        return not reading.is_quiet or _is_time_due(reading, reading.since)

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


def _is_urgent(reading: Reading, since: Mark) -> bool:
    """Jitter, low-priority news and what the agent itself stirs up are not."""
    view = reading.view
    if view.interrupts or any(item.importance > LOW for item in view.news):
        return True
    for line in reading.lines:
        before = since.lines.get(line.label)
        is_same = before and (before is IN_PART or not seen(line).says_more_than(before))
        if line.urgent and line.label in reading.fitted.shown and not is_same:
            return True
    return any(view.page.is_urgent(section_of(label)) for label in reading.gone(since.lines))


def _is_time_due(reading: Reading, since: Mark) -> bool:
    minutes = reading.now // 60 - since.minute  # Negative after the clock was set back.
    most = reading.view.audience.profile.time_lasts / 60
    return not -1 <= minutes <= most
