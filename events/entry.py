"""The one way in, live and in replay: validate, stamp, name places, mask credentials."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ambient_awareness.events.base import Decision, Event, InvalidEvent, UserMoved
from ambient_awareness.events.codec import builtin_kinds, from_fields, kinds_with
from ambient_awareness.events.core import (
    ClockStepped,
    Configured,
    Note,
    NoteHeld,
    SectionStuck,
    Settings,
    UserMessage,
)
from ambient_awareness.events.evidence import Change
from ambient_awareness.events.fields import UNNAMED
from ambient_awareness.events.frozen import evolve
from ambient_awareness.events.masking import MASK
from ambient_awareness.events.masking.names import Says, is_secret_entry, said_by
from ambient_awareness.events.masking.structures import scrubbed_fields
from ambient_awareness.events.people import Fact, Heartbeat

LIBRARY_ONLY = (Decision, ClockStepped, Configured, SectionStuck, UserMoved)
_CLOCK_AHEAD = 1.0  # Seconds. A note that is dated no further ahead is meant for now.


class Entry:
    """Turns what a host or a file gives into an event that is safe to fold. Any thread."""

    def __init__(
        self, classes: Iterable[type[Event]] = (), settings: Settings | None = None
    ) -> None:
        """With no `settings`, an event that names no user is left for the loop's own entry."""
        self.kinds, self.settings = kinds_with(classes), settings
        self._replaced = set(builtin_kinds().values()) - set(self.kinds.values())
        self.locate: Callable[[Heartbeat], Heartbeat] = lambda heartbeat: heartbeat

    def admit(
        self, given: Event | Mapping[str, Any], now: float, source: str | None = None
    ) -> Event:
        """Take a host's event. Raises `InvalidEvent`, or its subclass `UnknownKind`."""
        return self.admit_valid(self.validate(given), now, source)

    def admit_valid(self, event: Event, now: float, source: str | None = None) -> Event:
        """The rest of `admit`, for an event that `validate` gave."""
        if isinstance(event, LIBRARY_ONLY):
            raise InvalidEvent(f"{event.kind}: only the library makes this kind")
        if type(event) in self._replaced:  # A recording would give it back as the host's class.
            raise InvalidEvent(
                f"{event.kind}: your class {self.kinds[event.kind].__name__} has taken this "
                "built-in kind; rename it, or give it a `kind` of its own"
            )
        if self.settings and getattr(event, "user", None) == UNNAMED:
            event = _with_default_user(event, self.settings)
        if type(event) is Note and event.at is not None and event.at > now + _CLOCK_AHEAD:
            event = NoteHeld.from_fields(vars(event) | {"at": None, "until": event.at})
        # A time in the future would make every age after it wrong.
        if event.at is None or event.at > now or (source and not event.source):
            at = now if event.at is None else min(event.at, now)
            event = evolve(event, at=at, source=event.source or source)
        return _scrubbed(self.locate(event) if isinstance(event, Heartbeat) else event)

    def read(self, given: Event | Mapping[str, Any]) -> Event:
        """Validate and scrub our own event, or a stored one, leaving its time as it is."""
        event = self.validate(given, is_stored=True)
        return event if isinstance(event, UserMoved) else _scrubbed(event)

    def validate(self, given: Event | Mapping[str, Any], *, is_stored: bool = False) -> Event:
        if isinstance(given, Event):
            # A `@dataclass` on the host's class replaces the constructor that validates.
            is_checked = type(given).__init__ is Event.__init__
            return given if is_checked else given.from_fields(vars(given))
        if type(given) is dict or isinstance(given, Mapping):
            return from_fields(given, self.kinds, is_stored=is_stored)
        raise InvalidEvent(f"expected an event or a dict, not {type(given).__name__}")


def from_spool(given: Any, now: float) -> Any:
    """It was stamped by another clock, which may be ahead. That is no date to hold a note for."""
    at = given.get("at") if isinstance(given, dict) else None
    return given | {"at": now} if isinstance(at, float) and at > now else given


def _with_default_user(event: Event, settings: Settings) -> Event:
    if settings.is_anonymous(UNNAMED):
        if settings.profile == "customer":
            raise InvalidEvent(f"{event.kind}: field 'user' is required in the profile 'customer'")
        if isinstance(event, UserMessage):
            event = evolve(event, text="", unnamed=True)
    return evolve(event, user=settings.user_for(UNNAMED))


def _scrubbed(event: Event) -> Event:
    if "lat" in event.__dict__ and "lon" in event.__dict__:
        event = evolve(event, lat=None, lon=None)
    changes = scrubbed_fields(event)
    if type(event) is Fact and event.text and is_secret_entry(event.name, event.text):
        changes["text"] = MASK
    if isinstance(event, Change) and _is_of_a_secret(event):
        changes |= {"old": event.old and MASK, "new": event.new and MASK}
    return evolve(event, **changes) if changes else event


def _is_of_a_secret(change: Change) -> bool:
    name, values = change.what.rpartition(" ")[2], filter(None, (change.old, change.new))
    is_named = max(said_by(change.what), said_by(name)) >= Says.LIKELY
    return is_named or any(is_secret_entry(name, each) for each in values)
