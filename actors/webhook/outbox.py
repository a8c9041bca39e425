"""The open incidents and the messages that wait, whichever store keeps them."""

from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass
from typing import Protocol

from ambient_awareness.actors.runtime.faults import Faults
from ambient_awareness.actors.webhook.flaps import Flaps, is_away
from ambient_awareness.actors.webhook.messages import Message, message_for
from ambient_awareness.actors.webhook.paging import Incident, decide
from ambient_awareness.config.tables import Webhook
from ambient_awareness.events import AlertEscalated, Event, InvestigationFinished, Tick
from ambient_awareness.state import State
from ambient_awareness.state.alerts.problems import slot_for

MAX_WAITING = 100
LOSSES = "webhook messages"
_MAY_PAGE = (Tick, AlertEscalated, InvestigationFinished)


@dataclass(frozen=True)
class Contents:
    """Written together, so that no message is kept without the note that it was, or the reverse."""

    waiting: list[Message]
    incidents: list[Incident]


class Outbox(Protocol):
    """What the sender needs, on its own thread. A message stays until it is `done`."""

    on_message: Callable[[], None]

    def next(self, resting: Container[str]) -> Message | None:
        """The one to send now, of those whose ids are not resting."""

    def stands(self, message: Message) -> bool:
        """Whether one of its problems still does."""

    def done(self, message: Message, *, delivered: bool) -> None: ...


class Pager:
    """Decides what goes into an outbox, and what comes out next."""

    def __init__(self, faults: Faults) -> None:
        self.flaps, self._faults = Flaps(), faults
        self._sending: str | None = None
        self._lost = 0

    def page(self, before: Contents, state: State, webhook: Webhook) -> Contents:
        flapping, waiting = self.flaps.flapping(state), list(before.waiting)
        incidents, notices = decide(before.incidents, state, state.now, webhook.repeat, flapping)
        for notice in notices:
            self._put(waiting, message_for(notice))
        return Contents(waiting, incidents)

    def _put(self, waiting: list[Message], message: Message) -> None:
        subjects = ((each.key, each.user) for each in waiting)
        if message.kind == "reminder" and (message.key, message.user) in subjects:
            return
        waiting.append(message)
        if len(waiting) > MAX_WAITING:
            unsent = [each for each in waiting if each.id != self._sending]
            if len(unsent) > MAX_WAITING:
                waiting.remove(min(unsent, key=lambda each: each.rank))
                self.lose(1)

    def choose(self, waiting: Iterable[Message], resting: Container[str]) -> Message | None:
        """The oldest critical one, or else the oldest."""
        ready = (each for each in waiting if each.id not in resting)
        message = max(ready, key=lambda each: each.is_critical, default=None)
        self._sending = message.id if message else None
        return message

    def lose(self, count: int) -> None:
        self._lost += count
        self._faults.report(LOSSES, f"{self._lost} not delivered")


def may_page(folded: Iterable[Event]) -> bool:
    return any(type(event) in _MAY_PAGE for event in folded)


def stands(message: Message, state: State, incidents: Iterable[Incident]) -> bool:
    """Of a user who is put away, only their incidents can say."""
    keys = [each.key for each in message.alerts or [message]]
    if not is_away(state, message.user):
        return any(slot_for(state, key, message.user) in state.alerts for key in keys)
    theirs = (each.members for each in incidents if each.user == message.user)
    return any(key in each and each[key].gone_at is None for each in theirs for key in keys)
