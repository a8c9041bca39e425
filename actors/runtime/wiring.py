"""The parts of an instance that outlast a run, and the way of an event onto the bus."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from ambient_awareness.actors.jobs import Jobs
from ambient_awareness.actors.runtime.callbacks import Callback
from ambient_awareness.actors.runtime.clock import Clock
from ambient_awareness.actors.runtime.faults import Faults
from ambient_awareness.actors.runtime.guard import Guard
from ambient_awareness.actors.runtime.mailbox import Mailbox
from ambient_awareness.actors.runtime.subscriptions import Subscriptions
from ambient_awareness.actors.runtime.supervision import Actor
from ambient_awareness.actors.storage.database import StoreError
from ambient_awareness.conversation.reader import Reader
from ambient_awareness.events import Event
from ambient_awareness.events.alerts import ClaimAnswered, ClaimAsked, Investigator, Remedy
from ambient_awareness.events.base import Expiring
from ambient_awareness.events.bus import Bus
from ambient_awareness.events.codec import UnknownKind
from ambient_awareness.events.entry import Entry
from ambient_awareness.events.frozen import evolve
from ambient_awareness.events.log import warn_once
from ambient_awareness.events.origin import ACTOR
from ambient_awareness.state import State
from ambient_awareness.state.lateness import noting_date
from ambient_awareness.state.people.section import Section


class Wiring:
    """Any thread."""

    def __init__(
        self,
        clock: Clock,
        entry: Entry,
        reader: Reader,
        faults: Faults,
        guard: Guard,
        extensions: Sequence[Section[Any]],
    ) -> None:
        self.clock, self.entry, self.reader, self.faults = clock, entry, reader, faults
        self.guard, self.extensions = guard, extensions
        self.investigators: dict[Investigator, Callback] = {}
        self.remedies: dict[Remedy, Callback] = {}
        self.claim: Callable[[ClaimAsked, Callable[[], bool]], ClaimAnswered] | None = None
        self.share_cure: Callable[[str, Event, Callable[[], bool]], None] | None = None
        self.jobs = Jobs(self.emit, faults)
        self.bus, self.mailbox = Bus(faults.report), Mailbox()
        self.subscriptions = Subscriptions(self.bus, faults, lambda: reader.page.state)
        self.aggregator: Actor | None = None
        # Among replicas, only the leader ticks, polls, investigates, mends, pages and runs jobs.
        self.leads: Callable[[], bool] = lambda: True
        # Each lists users of whom a part keeps something, so that it hears of their erasure.
        self.name_lists: list[Callable[[], Iterable[str]]] = []
        self.ignored = 0
        self.unwritten = 0  # Events that were folded, and that a stop left some writer without.
        self.has_word_for_a_model = False  # Such as a note, since an update last looked.
        self.bus.emitted.connect(self._queue, weak=False)

    def emit(self, given: Event | Mapping[str, Any], source: str | None = None) -> bool:
        """Through the entry step and onto the bus. `False` when the mailbox was full."""
        try:
            event = self.admit(given, source)
        except UnknownKind as error:
            warn_once(f"events of an {error} are ignored")
            self.ignored += 1
            return True
        taken = self.bus.emit(event)
        if isinstance(event, Expiring):
            self.has_word_for_a_model = True
        return taken

    def admit(self, given: Event | Mapping[str, Any], source: str | None = None) -> Event:
        event = self.entry.admit(given, self.clock.now(), source)
        if actor := ACTOR.get():
            event = evolve(event, source=actor)
        return noting_date(given, event)

    def state_with(self, user: str) -> State:
        """The published state, with this user in it even if they are put away."""
        page = self.reader.page
        if self.reader.lookup and user not in page.state.users:
            page = self.reader.lookup.page_for(user)
        if page.lacks_user:
            raise StoreError("a user cannot be read from the store")
        return page.state

    def _queue(self, event: Event) -> bool:
        taken = self.mailbox.put(event)
        if aggregator := self.aggregator:
            aggregator.wake()
        return taken
