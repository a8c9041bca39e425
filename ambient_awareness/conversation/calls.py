"""The public calls that a live loop, a client and a simulation share."""

from collections.abc import Iterable, Mapping
from typing import Any

from ambient_awareness.conversation.briefing import Briefing
from ambient_awareness.conversation.engine import Engine
from ambient_awareness.conversation.injection import Injection
from ambient_awareness.conversation.messages import Api, Messages
from ambient_awareness.conversation.turn import Turn
from ambient_awareness.events import (
    AlertAcknowledged,
    AlertSilenced,
    Event,
    RemedyApproved,
)
from ambient_awareness.events.base import owned_by
from ambient_awareness.events.fields import UNNAMED
from ambient_awareness.state import State


class Conversation:
    engine: Engine  # For the library's own use.

    def emit(self, event: Event | Mapping[str, Any]) -> None:
        """Does not wait. A bad field raises `InvalidEvent`; an unknown kind is only counted."""
        self.engine.emit(event)

    @property
    def state(self) -> State:
        """The state behind the published briefing."""
        return self.engine.state

    def briefing(self, user: str = UNNAMED, profile: str | None = None) -> Briefing:
        """The published briefing. Drains nothing."""
        return self.engine.briefing(user, profile)

    def explain(self, key: str = "", *, user: str = UNNAMED, profile: str | None = None) -> str:
        """The evidence on a problem, for a model. Raises `ValueError` when none matches.

        `key` may also be a word of a problem or an error. With none, it is the worst problem.
        """
        return self.engine.explain(key or "", self.engine.request(user, None, profile))

    def turn(
        self,
        text: str | None,
        *,
        user: str = UNNAMED,
        since: str | None = None,
        sections: Iterable[str] | None = None,
        human: bool = True,
        profile: str | None = None,
        facts: Mapping[str, object] | None = None,
    ) -> Turn:
        """A context manager, sync or async, around one exchange with the model.

        `text` is the user's message, or `None` when the agent speaks first.
        `since` is an earlier turn's `mark`, and limits the context to what that history lacks.
        `sections` limits it to those sections and their news, and `facts` are shown in this turn
        alone. With `human=False` the turn only looks, as does any turn that an investigator, a
        remedy or a job takes.
        """
        if not isinstance(text, str | None):
            raise TypeError(f"a turn's text must be a string, not {type(text).__name__}")
        since = since if isinstance(since, str) else None
        request = self.engine.request(user, sections, profile, facts, human)
        return Turn(self.engine, request, str(next(self.engine.turn_ids)), since, text)

    def engage(self, text: str, *, user: str = UNNAMED, profile: str | None = None) -> str:
        """A whole turn in one call. Returns its context."""
        with self.turn(text, user=user, profile=profile) as turn:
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
        request = self.engine.request(user, sections, profile, facts, human)
        return Injection(self.engine, messages, request, api)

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
