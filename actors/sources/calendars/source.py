"""One calendar, kept in step with its commitments."""

import threading
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from ambient_awareness.actors.sources.base import Context, LiveSource, Reason, Unavailable
from ambient_awareness.actors.sources.builtin import Surroundings
from ambient_awareness.actors.sources.calendars.blocks import Unreadable, read
from ambient_awareness.actors.sources.calendars.fetching import Feed, File
from ambient_awareness.config.extras import needs_extra
from ambient_awareness.config.tables import Calendar
from ambient_awareness.events import Event, Fact
from ambient_awareness.events.base import owned_by
from ambient_awareness.events.fields import zone_named
from ambient_awareness.events.masking import safe_name
from ambient_awareness.state import State
from ambient_awareness.state.by_user import scoped
from ambient_awareness.state.durations import HOUR
from ambient_awareness.state.people.presence import zone_of

if TYPE_CHECKING:
    from ambient_awareness.actors.sources.calendars.agenda import Agenda

_ERASING = 2.0  # Seconds for which the state may still have a user who has been erased.


class CalendarSource(LiveSource):
    """A failed source is named to everyone, so a user's own calendar tells them by a `Fact`."""

    def __init__(
        self, name: str, calendar: str, table: Calendar, room: int, around: Surroundings
    ) -> None:
        super().__init__(name, around.config.tick_seconds)
        self._calendar, self._user, self._room = calendar, table.user, room
        self._id, self._users = table.id, around.users
        self._origin = File(table.path) if table.path else Feed(table)
        self._stopped = threading.Event()
        self._asked_at: float | None = None
        self._agenda: Agenda | None = None
        self._error: str | None = None

    def poll(self, context: Context) -> Iterator[Event]:
        since = time.time() - _ERASING
        if self._is_erased(self._state(context), since):
            self._asked_at, self._agenda = None, None
            raise Unavailable("its user was erased")
        events: list[Event] = []
        doubt = None
        try:
            if agenda := self._read(context):
                events, doubt = self._plan(agenda, self._state(context), context.now())
        except Unreadable as error:
            self._error = str(error)
        self.note, state = doubt, self._state(context)
        if self._error and self._user:
            doubt = f"possibly out of date ({self._error})"
        for event in (*events, *self._telling(doubt, state, context.now())):
            if self._is_erased(state, since):
                return
            yield event
        if self._error:
            raise (Unavailable if self._user else Unreadable)(self._error)

    def _state(self, context: Context) -> State:
        return self._users.state_with(self._user) if self._user else context.state()

    def _is_erased(self, state: State, since: float) -> bool:
        """And not back since. Their calendar alone must not bring them back."""
        if self._user is None:
            return False
        return self._users.is_erased(self._user, since if self._user in state.users else 1.0)

    def _read(self, context: Context) -> "Agenda | None":
        """`None` for as long as the last attempt's failure stands."""
        with needs_extra("calendar"):
            from ambient_awareness.actors.sources.calendars.agenda import Agenda

        now, asked, agenda = context.now(), self._asked_at, self._agenda
        contents = agenda.contents if agenda else None
        # After another replica has led, the state may know of a newer version than this one.
        is_forced = context.reason is Reason.FORCED or context.must_resend
        if asked is None or is_forced or not 0 <= now - asked < self._origin.every:
            self._asked_at = now
            # A download may have been cut short, though the feed itself is as it was.
            afresh = asked is None or bool(self._error and isinstance(self._origin, Feed))
            if (data := self._origin.read(afresh=afresh)) is not None:
                contents, self._error = read(data), None
        if self._error or not contents:
            return None
        today = datetime.fromtimestamp(now, UTC).date()
        if not (agenda and (agenda.contents.version, agenda.today) == (contents.version, today)):
            self._agenda = Agenda(contents, today, self._stopped.is_set)
        return self._agenda

    def _plan(self, agenda: "Agenda", state: State, now: float) -> tuple[list[Event], str | None]:
        """What to send, and what is missing from it."""
        from ambient_awareness.actors.sources.calendars.planning import Plan

        zone = zone_named(zone_of(state, self._user or ""))
        plan = Plan(self._id, self._user, self._room, zone, now)
        events = list[Event](plan.changes(agenda, state.commitments.of(self._user).values()))
        doubts = []
        if agenda.unreadable:
            doubts.append(f"{len(agenda.unreadable)} of its events cannot be read")
        if plan.left_out:
            doubts.append("it has more events than can be listed")
        return events, "; ".join(doubts) or None

    def _telling(self, doubt: str | None, state: State, now: float) -> Iterator[Fact]:
        """The fact lapses unless it is renewed, so that it does not outlive its calendar."""
        name = safe_name(f"calendar {self._calendar}")
        told = state.facts.get(scoped(name, self._user))
        if doubt != (told and told.text) or (told and now - (told.at or 0) > HOUR):
            yield Fact(name=name, text=doubt, ttl=2 * HOUR + self.every, **owned_by(self._user))

    def interrupt(self) -> None:
        self._stopped.set()
        self._origin.abort()
