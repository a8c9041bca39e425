"""The library's one internal interface: what stands behind a conversation's public calls."""

import itertools
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from blinker import Signal

from ambient_awareness.conversation.blocks import History, LocalHistory, RecentTurns
from ambient_awareness.conversation.briefing import Briefing
from ambient_awareness.conversation.look import LocalLook, Look, Request
from ambient_awareness.conversation.marks import Mark
from ambient_awareness.conversation.reader import Reader, user_name
from ambient_awareness.conversation.recent import Recent
from ambient_awareness.conversation.turn import message_of
from ambient_awareness.conversation.waiting import EVERYONE, OPERATORS
from ambient_awareness.conversation.worth import IsOwn, by_last_turn, newest_to_wake_for
from ambient_awareness.events import Event, TurnCommitted, UserMessage
from ambient_awareness.events.core import Settings
from ambient_awareness.events.entry import Entry
from ambient_awareness.events.masking import MASK, safe_text
from ambient_awareness.events.masking.names import is_secret_entry
from ambient_awareness.events.masking.structures import scrubbed
from ambient_awareness.events.origin import ACTOR
from ambient_awareness.renderers.profiles import profile_named
from ambient_awareness.renderers.sections import slot_of
from ambient_awareness.renderers.slots import check_sections, section_names
from ambient_awareness.state import State
from ambient_awareness.state.core.news import run_of
from ambient_awareness.state.people.section import Section

T = TypeVar("T")


class MissingUser(ValueError):
    """A turn in the profile `customer` named no user."""


class Engine(ABC):
    """Checks what turns ask for, looks for them, and takes their events. Any thread.

    A live loop, a simulation and a client each have one as `engine`.
    """

    def __init__(
        self, now: Callable[[], float], settings: Settings, extensions: Sequence[Section[Any]]
    ) -> None:
        self.now = now
        self.entry = Entry(each for section in extensions for each in section.events)
        self.reader = Reader(now, [slot_of(section) for section in extensions])
        self.extensions = extensions
        self.sections = section_names(extensions)  # Every name that a turn may ask for.
        check_sections(settings.sections or (), self.sections)
        self.updates: Recent[str] = Recent()  # Blocks that a framework's history does not store.
        self.forget_turns()

    def forget_turns(self) -> None:
        # Ids must differ from those of other runs, whose turns may be in a restored state.
        # With more than 15 digits, each would be searched for a credential.
        self.turn_ids = itertools.count(int.from_bytes(os.urandom(6)))
        self.recent_turns = RecentTurns()
        self.unanswered: Recent[tuple[object, str]] = Recent(16)  # See `Injection`.

    def erase_turns(self, user: str) -> None:
        self.updates.erase(user)
        self.unanswered.erase(user)

    @abstractmethod
    def emit(self, event: Event | Mapping[str, Any]) -> None: ...

    def post(self, event: UserMessage | TurnCommitted) -> None:
        """Take a turn's own event, whose text has yet to pass the entry step."""
        self.emit(event)

    def emit_unless_erased(self, event: Event, since: float) -> None:
        """Not if its user has been erased `since`, by the wall clock."""
        self.emit(event)

    def refresh(self) -> None:  # noqa: B027
        """Bring the reader up to date, where no actor does."""

    async def off_the_loop(self, look: Callable[[], T]) -> T:
        """Makes a look for an async host. One that may wait for a server needs a thread."""
        return look()

    def request(
        self,
        user: str,
        sections: Iterable[str] | None = None,
        profile: str | None = None,
        facts: Mapping[str, object] | None = None,
        human: bool = True,
    ) -> Request:
        self.refresh()
        settings, user = self.reader.page.state.settings, user_name(user)
        is_anonymous = settings.is_anonymous(user)
        if is_anonymous and profile_named(profile or settings.profile).only_own:
            raise MissingUser(
                "a turn in the profile 'customer' must name its user; "
                "a program with one user may set the config key 'default_user'"
            )
        return Request(
            settings.user_for(user),
            None if sections is None else self.check_sections(sections),
            None if profile is None else profile_named(profile).name,
            None if facts is None else _checked(facts),
            human and not ACTOR.get(),
            is_anonymous,
        )

    def stirred_under(self, request: Request) -> list[str]:
        """The names of a waiter. A customer is not stirred by what only an operator is told."""
        profile = profile_named(request.profile or self.reader.page.state.settings.profile)
        return [request.user, EVERYONE, *([] if profile.only_own else [OPERATORS])]

    def check_sections(self, sections: Iterable[str]) -> tuple[str, ...]:
        return check_sections(sections, self.sections)

    @property
    @abstractmethod
    def state(self) -> State: ...

    @abstractmethod
    def briefing(self, user: str, profile: str | None) -> Briefing: ...

    @abstractmethod
    def explain(self, key: str, request: Request) -> str: ...

    @abstractmethod
    def history(self, request: Request) -> History: ...

    @abstractmethod
    def look(
        self,
        turn: str,
        request: Request,
        since: Mark | str | None,
        *,
        message: str | None = None,
        is_update: bool = False,
    ) -> Look:
        """What a history lacks `since` its mark. The user's `message` is posted after the look."""

    def is_current(self, look: Look) -> bool:
        """Whether another look is known to find the same."""
        return False

    def record(self, turn: str, look: Look, **how: Any) -> None:  # noqa: B027
        """Put what a turn was told on record, unless a server has. `how` has fields of `Told`."""

    def commit(self, event: TurnCommitted, shown: Look | None) -> None:
        self.post(event)


class LocalEngine(Engine):
    """Reads a page that is published in this process."""

    def __init__(
        self, now: Callable[[], float], settings: Settings, extensions: Sequence[Section[Any]]
    ) -> None:
        super().__init__(now, settings, extensions)
        self.told = Signal()  # For a `Told`, which is made only when something receives it.

    def await_notes(self) -> None:
        """Before an update: let what a tool has just emitted for the model be published."""

    @property
    def state(self) -> State:
        return self.reader.page.state

    def briefing(self, user: str, profile: str | None) -> Briefing:
        return self.reader.briefing(user, profile)

    def newest_news(
        self, request: Request, since: str | None, is_own: IsOwn | None = None
    ) -> int | None:
        """A waiter's look."""
        asked = since, request.sections, request.profile
        view, mark = self.reader.view(request.reader, self.now(), *asked)
        newest = newest_to_wake_for(view, mark, is_own or by_last_turn(view))
        return None if view.page.is_doubted and not newest else newest

    def explain(self, key: str, request: Request) -> str:
        from ambient_awareness.renderers.explaining import explain

        reading = self.reader.read(
            request.reader, self.now(), None, request.sections, request.profile
        )
        return explain(reading.view, key)

    def history(self, request: Request) -> LocalHistory:
        return LocalHistory(self, request)

    def look(
        self,
        turn: str,
        request: Request,
        since: Mark | str | None,
        *,
        message: str | None = None,
        is_update: bool = False,
    ) -> LocalLook:
        self.refresh()
        now, published = self.now(), self.reader.page
        asked = request.sections, request.profile, request.facts
        if since is None and request.sections is None and request.facts is None:
            reading = self.reader.briefing(request.reader, request.profile).reading  # It is ready.
        else:
            reading = self.reader.read(request.reader, now, since, *asked, is_update=is_update)
        if message is not None and request.human:
            self.post(message_of(turn, request, message, now))
        return LocalLook(reading, now, published, is_update=is_update)

    def is_current(self, look: Look) -> bool:
        """It is, while the page and the second are still its own."""
        self.await_notes()
        self.refresh()
        return (
            isinstance(look, LocalLook)
            and (self.reader.lookup is None or self.reader.lookup.is_current())
            and look.published is self.reader.page
            and 0 <= self.now() - look.reading.now < 1
        )

    def record(self, turn: str, look: Look, **how: Any) -> None:
        if self.told.receivers and isinstance(look, LocalLook):
            self.told.send(look.as_told(turn)._replace(**how))

    def commit(self, event: TurnCommitted, shown: Look | None) -> None:
        """The very next read sees the drain, although the event is folded later."""
        if isinstance(shown, LocalLook) and event.run == run_of(self.reader.page.state):
            self.reader.drain(event, shown.reading.drained())
        self.post(event)


def _fact_text(value: object) -> str:
    return safe_text(value if isinstance(value, str) else str(scrubbed(value)))


def _checked(facts: Mapping[str, object]) -> dict[str, str] | None:
    if not isinstance(facts, Mapping):
        raise TypeError(f"facts must be a mapping of names to texts, not {type(facts).__name__}")
    checked = {
        safe_text(str(name)): MASK if is_secret_entry(name, str(text)) else _fact_text(text)
        for name, text in facts.items()
        if text is not None
    }
    return checked or None
