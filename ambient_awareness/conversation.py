"""The calls that a live loop, a client and a simulation share. None does I/O."""

import itertools
import os
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from blinker import Signal

from ambient_awareness.blocks import Begun
from ambient_awareness.events import (
    AlertAcknowledged,
    AlertSilenced,
    Event,
    RemedyApproved,
    TurnCommitted,
    UserMessage,
)
from ambient_awareness.events.base import owned_by
from ambient_awareness.events.entry import Entry
from ambient_awareness.events.fields import UNNAMED
from ambient_awareness.events.masking import MASK, safe_text
from ambient_awareness.events.masking.names import is_secret_entry
from ambient_awareness.events.masking.structures import scrubbed
from ambient_awareness.events.origin import ACTOR
from ambient_awareness.events.settings import Settings
from ambient_awareness.injection import Injection
from ambient_awareness.messages import Api, Messages
from ambient_awareness.reading import Reader, user_name
from ambient_awareness.renderers.briefing import Briefing
from ambient_awareness.renderers.profiles import profile_named
from ambient_awareness.renderers.sections import slot_of
from ambient_awareness.renderers.slots import check_sections, section_names
from ambient_awareness.state import State
from ambient_awareness.state.section import Section
from ambient_awareness.turn import Request, Turn


class MissingUser(ValueError):
    """A turn in the profile `customer` named no user."""


class Conversation(ABC):
    def __init__(
        self, now: Callable[[], float], settings: Settings, extensions: Sequence[Section[Any]]
    ) -> None:
        self._now = now
        self._entry = Entry(each for section in extensions for each in section.events)
        self._reader = Reader(now, [slot_of(section) for section in extensions])
        self._section_names = section_names(extensions)
        check_sections(settings.sections or (), self._section_names)
        self._told = Signal()  # For a `Told`, which is made only when something receives it.
        self._new_turn_ids()

    def _new_turn_ids(self) -> None:
        # Ids must differ from those of other runs, whose turns may be in a restored state.
        self._turn_ids = itertools.count(int.from_bytes(os.urandom(3)) * 10**9)
        self._begun: dict[tuple[str, int | None], Begun] = {}  # By reader and prompt.
        self._unanswered: deque[tuple[object, int, str]] = deque(maxlen=16)  # See `Injection`.

    @abstractmethod
    def emit(self, event: Event | Mapping[str, Any]) -> None: ...

    @abstractmethod
    def _post(self, event: UserMessage | TurnCommitted) -> None:
        """Take a turn's own event, whose text has yet to pass the entry step."""

    def _refresh(self) -> None:  # noqa: B027
        """Bring the reader up to date, where no actor does."""

    def _catch_up(self) -> None:  # noqa: B027
        """Before an update: let what a tool has just emitted be published."""

    @property
    def state(self) -> State:
        """The state behind the published briefing."""
        return self._reader.page.state

    def briefing(self, user: str = UNNAMED, profile: str | None = None) -> Briefing:
        """The published briefing. Drains nothing."""
        self._refresh()
        return self._reader.briefing(user, profile)

    def turn(
        self,
        text: str,
        *,
        user: str = UNNAMED,
        since: str | None = None,
        sections: Iterable[str] | None = None,
        human: bool = True,
        profile: str | None = None,
        facts: Mapping[str, object] | None = None,
    ) -> Turn:
        """A context manager, sync or async, around one exchange with the model.

        `since` is an earlier turn's `mark`, and limits the context to what that history lacks.
        `sections` limits it to those sections and their news, and `facts` are shown in this turn
        alone. With `human=False` the turn only looks, as does any turn that an investigator, a
        remedy or a job takes.
        """
        if not isinstance(text, str):
            raise TypeError(f"a turn's text must be a string, not {type(text).__name__}")
        since = since if isinstance(since, str) else None
        return Turn(self, text, since, self._request(user, sections, profile, facts, human))

    def engage(self, text: str, *, user: str = UNNAMED, profile: str | None = None) -> str:
        """A whole turn in one call. Returns its context."""
        # A subclass's `turn` may be from before there were profiles.
        options: dict[str, Any] = {} if profile is None else {"profile": profile}
        with self.turn(text, user=user, **options) as turn:
            return turn.context

    def inject(
        self,
        messages: Messages,
        *,
        user: str = UNNAMED,
        profile: str | None = None,
        human: bool = True,
        sections: Iterable[str] | None = None,
        facts: Mapping[str, object] | None = None,
        api: Api | None = None,
    ) -> Injection:
        """A context manager, sync or async, around one call of a model. It gives the `Turn`.

        It adds what `messages` lacks to the end of the last one, and takes that out again when the
        call raises. `api="responses"` is for OpenAI's Responses API, when a list of plain messages
        cannot show that.
        """
        return Injection(self, messages, self._request(user, sections, profile, facts, human), api)

    def acknowledge(
        self, key: str, seconds: float | None = None, *, user: str | None = None
    ) -> None:
        """Keep an alert from escalating: for a time, or until it gets worse."""
        self.emit(AlertAcknowledged(key=key, seconds=seconds, **owned_by(user)))

    def silence(self, key: str, seconds: float, *, user: str | None = None) -> None:
        """For a time, do and tell nothing about problems whose key matches this glob."""
        self.emit(AlertSilenced(key=key, seconds=seconds, **owned_by(user)))

    def approve(self, id: str) -> None:
        """Let a remedy run that is waiting for approval under this id."""
        asked = (fix for fix in self.state.fixes.values() if (fix.id, fix.stage) == (id, "asked"))
        if (fix := next(asked, None)) is None:
            raise ValueError(f"no remedy is waiting for approval under the id {id!r}")
        self.emit(RemedyApproved(id=id, **owned_by(fix.user)))

    def _request(
        self,
        user: str,
        sections: Iterable[str] | None,
        profile: str | None,
        facts: Mapping[str, object] | None,
        human: bool,
    ) -> Request:
        self._refresh()
        settings, user = self.state.settings, user_name(user)
        is_anonymous = settings.is_anonymous(user)
        if is_anonymous and profile_named(profile or settings.profile).only_own:
            raise MissingUser(
                "a turn in the profile 'customer' must name its user; "
                "a program with one user may set the config key 'default_user'"
            )
        return Request(
            settings.user_for(user),
            None if sections is None else check_sections(sections, self._section_names),
            None if profile is None else profile_named(profile).name,
            None if facts is None else _checked(facts),
            human and not ACTOR.get(),
            is_anonymous,
        )


class LiveConversation(Conversation):
    """One whose events are folded elsewhere, so that there is something to wait for."""

    @abstractmethod
    def flush(self, timeout: float = 5) -> bool: ...

    async def aflush(self, timeout: float = 5) -> bool:
        """`flush` for an async host: the event loop runs on meanwhile."""
        import asyncio

        return await asyncio.to_thread(self.flush, timeout)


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
