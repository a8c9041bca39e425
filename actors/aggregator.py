"""The one writer: folds events in order, and publishes after each burst.

Its order is the order of record. The decisions that an event calls for are folded before the next
event, so they never race the fold. The page is published before the bus hears of a burst, so a
briefing that a callback reads already has its event.
"""

import time
from collections import deque
from collections.abc import Callable, Sequence

from ambient_awareness.actors.runtime.clock_steps import ClockSteps
from ambient_awareness.actors.runtime.mailbox import Barrier
from ambient_awareness.actors.runtime.supervision import Actor, Replaced
from ambient_awareness.actors.runtime.wiring import Wiring
from ambient_awareness.actors.storage.database import StoreError
from ambient_awareness.actors.storage.shelf import READING, Shelf
from ambient_awareness.actors.user_cache import UserCache
from ambient_awareness.events import Event, EventsDropped, TurnCommitted, UserMessage
from ambient_awareness.events.bus import Elsewhere
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state import State
from ambient_awareness.state.alerts import alerts
from ambient_awareness.state.alerts.affected import Owners
from ambient_awareness.state.folding import Decide, step
from ambient_awareness.state.lateness import in_its_turn

_PUBLISH_EVERY = 0.05  # Seconds, within a long burst.


class Aggregator(Actor):
    """With a `shelf`, it reads users as they are needed, and puts away those beyond the cache."""

    def __init__(self, wiring: Wiring, shelf: Shelf | None = None) -> None:
        super().__init__("aggregator", wiring.faults)
        self._bus, self._mailbox, self._reader = wiring.bus, wiring.mailbox, wiring.reader
        self._entry, self._extensions = wiring.entry, wiring.extensions
        self.decide: Decide = alerts.decide
        self._state = wiring.reader.page.state
        sections = [each.key for each in self._extensions]
        self._users = UserCache(shelf, self._state, sections) if shelf else None
        self._taken: deque[Event | Barrier] = deque()
        self._in_hand: list[Event] = []  # The event being folded, and its decisions so far.
        self._folded: list[Event] = []  # Those that are yet to be published.
        self._failures = 0
        self._steps = ClockSteps(wiring.clock)
        self._is_abandoned = False
        self.spares: Callable[[Event], bool] | None = None  # If set, other events are dropped.

    def work(self) -> None:
        taken = self._taken
        if self.stopped and not taken:
            return  # What waits in the mailbox is the next run's.
        if taken:
            self.wake()  # A restart: finish the old burst first.
        else:
            taken += self._steps.applied(self._mailbox.take(), self._state.now)
        self.busy_since = time.monotonic()
        self._put_away_surplus()
        while taken:
            item = taken[0]
            if isinstance(item, Barrier):
                self._publish()
                item.set()
            elif not self._is_shed(item):
                try:
                    self._fold(item)
                except StoreError as error:  # Folding it would have replaced its user's data.
                    self._faults.report(READING, error)
                    self._mailbox.count_dropped(1)
            if self._is_abandoned:
                raise Replaced
            taken.popleft()
            if time.monotonic() >= self.busy_since + _PUBLISH_EVERY:
                self._publish()
                self._mailbox.overtake(taken)
                self._put_away_surplus()
                self.busy_since = time.monotonic()
        self._publish()
        self.busy_since = None

    def _is_shed(self, event: Event) -> bool:
        if is_shed := bool(
            self.spares and not (type(event) is EventsDropped or self.spares(event))
        ):
            self._mailbox.count_dropped(1)
        return is_shed

    def _put_away_surplus(self) -> None:
        for event in self._users.surplus(self._state) if self._users else ():
            self._step(event)

    def _fold(self, event: Event) -> None:
        if (users := self._users) is None:
            self._step(self._prepared(event))
            return
        for read in users.needed_for(self._state, event):
            self._step(read)
        before, count = self._state, len(self._folded)
        self._step(event := self._prepared(event))
        after, self._state = self._state, before
        folded, self._folded[count:] = self._folded[count:], []
        if reads := users.missed_by(before, after, event):
            for each in (*reads, event):
                self._step(each)
        else:
            self._state = after
            self._folded += folded
        if folded:  # A retry is not.
            users.note(self._state, event)

    def _prepared(self, event: Event) -> Event:
        if event.at is None:
            return evolve(event, at=self._state.now)
        if type(event) in (UserMessage, TurnCommitted):
            # Masked here, so that a turn's cost does not grow with its text.
            return self._entry.read(evolve(event, at=float(event.at)))
        return in_its_turn(self._state, event)

    def _decide(self, state: State, now: float, owners: Owners) -> list[Event]:
        return self.decide(state, now, owners)

    def _step(self, event: Event) -> None:
        failures = self._failures
        try:
            self._state = step(
                self._state, event, self._extensions, self._note, self._report, self._decide
            )
        except Exception as error:
            self._report(event, error)
        else:
            self._folded += self._in_hand
        self._in_hand.clear()
        if failures and failures == self._failures:
            self._faults.recover(f"fold of {event.kind}")

    def abandon(self) -> None:
        """After a stop that it did not heed: count all that it has not published as dropped."""
        if self.busy_since is None or self._is_abandoned:
            return
        self._is_abandoned = True
        left = [*self._folded, *self._taken.copy(), *self._mailbox.take()]
        counted = sum(each.count for each in left if type(each) is EventsDropped)
        lost = sum(not isinstance(each, Barrier | EventsDropped) for each in left)
        self._mailbox.count_dropped(lost, again=counted)

    def _report(self, event: Event, error: Exception) -> None:
        self._failures += 1
        self._faults.report(f"fold of {event.kind}", error)

    def take_over(self, stuck: Event) -> bool:
        """From the watchdog. What the hung thread was doing is done again, after `stuck`."""

        def prepare() -> None:
            self._in_hand.clear()
            self._put_first(stuck)
            self._faults.recover(self.name)

        return self.replace_thread(prepare)

    def _put_first(self, stuck: Event) -> None:
        self._taken.appendleft(stuck)

    def wait_seen(self, deadline: float) -> bool:
        """Any thread. Wait until every replica's turns have what is published here."""
        return True

    def _note(self, event: Event, state: State) -> None:
        self._in_hand.append(event)

    def _publish(self) -> None:
        if self._is_abandoned or not self._folded:
            return
        self._show([tuple(self._folded)])
        self._folded = []

    def _show(self, bursts: Sequence[tuple[Event, ...]]) -> None:
        # A turn has just been read when its message comes, and its commit changes the page again.
        prepare = any(type(event) is not UserMessage for folded in bursts for event in folded)
        self._reader.publish(self._state, prepare=prepare)
        for folded in bursts:
            for event in () if isinstance(folded, Elsewhere) else folded:
                if type(event) is TurnCommitted:
                    self._reader.settle(event)
            self._bus.publish(folded, self._state)
