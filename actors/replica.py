"""The aggregator of one replica among several. It publishes nothing before it is committed.

A turn must have all that was flushed anywhere, and yet ask nobody. So a replica looks at the
database every `POLL`, a turn trusts what is at most `FRESH` old, and a flush waits that long.
"""

import math
import threading
import time
from collections.abc import Callable, MutableSequence
from itertools import islice
from typing import NamedTuple

from ambient_awareness.actors.aggregator import Aggregator
from ambient_awareness.actors.runtime.back_off import back_off
from ambient_awareness.actors.runtime.mailbox import Barrier
from ambient_awareness.actors.runtime.supervision import Replaced
from ambient_awareness.actors.runtime.wiring import Wiring
from ambient_awareness.actors.storage.database import StoreError
from ambient_awareness.actors.storage.lookup import Lookup
from ambient_awareness.actors.storage.postgres import spool
from ambient_awareness.actors.storage.postgres.database import Session, Unfit
from ambient_awareness.actors.storage.postgres.lease import Locked
from ambient_awareness.actors.storage.postgres.shelf import DatabaseShelf
from ambient_awareness.actors.storage.postgres.store import Heard, SharedStore
from ambient_awareness.actors.storage.shelf import digest_of
from ambient_awareness.events import (
    Configured,
    Event,
    InvalidEvent,
    InvestigationFinished,
    SourceFailed,
    Tick,
    TurnCommitted,
    UserErased,
)
from ambient_awareness.events.base import LIBRARY, owner_of
from ambient_awareness.events.bus import Elsewhere
from ambient_awareness.events.core import ExpiryDue, SourceReport
from ambient_awareness.events.entry import from_spool
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state import State
from ambient_awareness.state.alerts import alerts
from ambient_awareness.state.alerts.affected import Owners, in_order
from ambient_awareness.state.core.news import run_of
from ambient_awareness.state.core.sources import SourceRecord
from ambient_awareness.state.folding import with_decisions
from ambient_awareness.state.lateness import Dated
from ambient_awareness.state.leftovers import without_lost_sections
from ambient_awareness.state.restoring import with_work_cut_short

POLL, FRESH = 0.04, 0.1  # It polls because a pooler such as PgBouncer passes on no `LISTEN`.
_POLL_WITHIN, _WRITE_WITHIN = 3.0, 10.0
# In one write, as every other replica waits meanwhile.
_FOLD_FOR, _FOLD_AT_MOST, _MOST_AT_ONCE = 0.02, 0.25, 256
_DELAYED = 5.0  # An event that has waited this long gives way to a later one from elsewhere.
_LEADERS_OWN = (Tick, ExpiryDue, Configured, SourceReport)


class _Sent(NamedTuple):
    """A write whose answer has not come."""

    batch: int
    items: list[Event | Barrier]
    folded: tuple[Event, ...]
    place: int  # Among the bursts that are yet to be published.


class Replica(Aggregator):
    """`restore` takes up a stored state, as after a restart."""

    def __init__(
        self,
        wiring: Wiring,
        store: SharedStore,
        configured: Callable[[], Configured],
        restore: Callable[[State, Configured], State],
    ) -> None:
        self._shelf = DatabaseShelf()
        super().__init__(wiring, self._shelf)
        self._wiring, self._store = wiring, store
        self._configured, self._restore = configured, restore
        self._stirred, self._synced = threading.Event(), threading.Condition()
        self._batch: list[Event | Barrier] = []  # Taken for the write that is being folded.
        self._sent: _Sent | None = None
        self._ready: list[tuple[Event, ...]] = []  # Committed, and yet to be published.
        self._barriers: list[Barrier] = []  # Flushes that end when `_ready` is published.
        self._undecided: Owners = ()  # Whose alerts the leader's next write must decide on.
        self._led_for: frozenset[str] | None = None  # The hosts' sections, at its last write.
        self._has_joined = self._leads = self._is_late = False
        self._failures_since_sync = 0
        self._suspects = 0  # The next so many are written one by one, as one of them is unfit.
        self._synced_at = self._seen_by_all_at = -math.inf
        self._read_at: float | None = None  # `_synced_at`, by the loop's clock.

    def wake(self) -> None:
        self._stirred.set()
        super().wake()

    def stop(self) -> None:
        super().stop()
        self._stirred.set()

    def work(self) -> None:
        if self.stopped:
            return
        self._stirred.clear()
        self.busy_since = time.monotonic()
        earlier = self._sent
        try:
            self._exchange()
        except Exception as error:
            is_for_good = isinstance(error, Unfit) or not isinstance(error, StoreError)
            if is_for_good and self._sent and self._sent is not earlier:
                self._single_out(self._sent.items)
            self._fail(error)
        else:
            self.busy_since = None
            if not (self._taken or self._mailbox or self._undecided):
                self._stirred.wait(POLL)
        super().wake()

    def _exchange(self) -> None:
        store, taken = self._store, self._taken
        taken.extendleft(reversed(self._batch))  # Of a write that failed, or whose thread hung.
        self._batch, self._folded, self._state = [], [], store.state
        if store.failure or store.position is None:
            self._hear(store.connect())
        self._put_away_surplus()
        store.state, self._folded = self._state, []
        if not taken:
            taken += self._mailbox.take()
        self._mailbox.overtake(taken)
        has_events = any(not isinstance(each, Barrier) for each in taken)
        if has_events or self._undecided or self._sent or store.failure or store.lease.is_due():
            with store.database.session(_WRITE_WITHIN) as session:
                current_at = self._write(session)
        else:
            current_at = time.monotonic()
            with store.database.session(_POLL_WITHIN) as session:
                if store.is_behind(session):
                    self._hear(store.follow(session))
            while taken and isinstance(first := taken[0], Barrier):  # An erasure may add events.
                self._barriers.append(first)
                taken.popleft()
        if not self._is_abandoned:
            store.recover()
            self._faults.recover(self.name)  # A flush takes a silent database for a hang here.
            self._publish_as_of(current_at)

    def _fail(self, error: Exception) -> None:
        if self._is_abandoned:
            return  # The faults are the next run's by now.
        self._store.fail(error)
        self._failures_since_sync += 1
        self.busy_since = None
        with self._synced:
            self._synced.notify_all()
        self._stopping.wait(back_off(self._failures_since_sync, 0.02, 1.0))

    def _hear(self, heard: Heard) -> None:
        """Take up what the store has just read."""
        if self._is_abandoned:
            raise Replaced  # The mailbox is the next run's by now.
        before, self._state = self._state, self._store.state
        if heard.events or not self._ready:
            self._ready.append(Elsewhere(heard.events))
        assert self._users
        for name in heard.users:
            self._users.touch(name)
        if heard.erased:
            self._drop_events_from_before(heard.erased)
        if self._leads and (owners := alerts.to_decide_for(before, self._state)):
            is_due = alerts.decide(self._state, self._state.now, owners)
            self._undecided = in_order(self._undecided, owners if is_due else ())

    def _drop_events_from_before(self, erased: dict[str, float]) -> None:
        """What has waited here since before a user's erasure would bring them back."""

        def survives(item: Event | Barrier) -> bool:
            if isinstance(item, Barrier | UserErased) or (user := owner_of(item)) is None:
                return True
            return (item.at or math.inf) > erased.get(digest_of(user), -math.inf)

        self._taken += self._mailbox.take()
        self._keep(self._taken, survives)
        if self._sent:
            self._keep(self._sent.items, survives)

    def _keep(
        self, items: MutableSequence[Event | Barrier], is_kept: Callable[[Event | Barrier], bool]
    ) -> None:
        before = list(items)
        items.clear()
        for item in before:
            if is_kept(item):
                items.append(item)
            elif type(item) is TurnCommitted:
                self._reader.settle(item)

    def _write(self, session: Session) -> float:
        """Gives a time at which this replica had all that was committed."""
        store = self._store
        locked = store.lease.lock(session)
        self._leads, locked_at = locked.leads, time.monotonic()
        if earlier := self._sent:
            self._sent = None
            if locked.batch >= earlier.batch:
                self._done(earlier, locked)
            else:
                self._taken.extendleft(reversed(earlier.items))
        if locked.position != store.position:
            self._hear(store.follow(session, locked=True))
        self._fold_batch(session, locked, locked_at)
        folded, current_at = tuple(self._folded), time.monotonic()
        sent = _Sent(locked.batch + 1, self._batch, folded, len(self._ready))
        self._sent, self._batch = sent, []
        store.write(session, locked, self._state, folded)
        self._done(sent, locked)
        self._sent, self._undecided, self._has_joined = None, (), True
        self._led_for = locked.sections if locked.leads else None
        self._suspects = max(0, self._suspects - 1)
        return current_at

    def _single_out(self, items: list[Event | Barrier]) -> None:
        """An event that can never be stored would hold up all later ones, so it alone is lost."""
        self._suspects = len(items)
        if len(items) == 1 and not isinstance(items[0], Barrier):
            self._keep(items, lambda each: False)
            self._mailbox.count_dropped(1)

    def _fold_batch(self, session: Session, locked: Locked, locked_at: float) -> None:
        owners = {owner_of(each) for each in islice(self._taken, _MOST_AT_ONCE)}
        self._shelf.begin(session, [u for u in owners if u and u not in self._state.users])
        if locked.leads:
            self._lead(session, locked)
        # For as long as it took to get here, or a busy replica would do little but catch up.
        now = time.monotonic()
        until = now + min(max(_FOLD_FOR, now - locked_at), _FOLD_AT_MOST)
        while self._taken and len(self._batch) < (1 if self._suspects else _MOST_AT_ONCE):
            self._batch.append(item := self._taken.popleft())
            if not (isinstance(item, Barrier) or self._is_shed(item)):
                self._fold(item)
            if time.monotonic() >= until:
                break
        self._shelf.end()

    def _lead(self, session: Session, locked: Locked) -> None:
        if locked.takes_over:
            configured = self._configured()
            if locked.is_only_host and not self._has_joined and self._state.runs:
                self._state = self._restore(self._state, configured)
            elif self._state.runs:
                if self._store.has_unread(self._state, configured):
                    self._state = self._restore(self._state, configured)
                else:
                    self._state = with_work_cut_short(self._state)
                configured = evolve(configured, run=run_of(self._state))
            super()._fold(configured)
        if locked.takes_over or locked.sections != self._led_for:
            before, now = self._state, self._wiring.clock.now()
            self._state = without_lost_sections(before, locked.sections, now)
            self._undecided = in_order(self._undecided, alerts.to_decide_for(before, self._state))
        if self._undecided:
            about = self._extensions, self._note, self._report, self._decide
            self._state = with_decisions(self._state, self._undecided, *about)
            self._folded += self._in_hand
            self._in_hand.clear()
        for fields in spool.take(session) if locked.has_spool and not self._suspects else ():
            try:
                super()._fold(self._wiring.admit(from_spool(fields, self._wiring.clock.now())))
            except InvalidEvent:
                self._mailbox.count_dropped(1)

    def _fold(self, event: Event) -> None:
        if not self._leads and _is_leaders_own(event):
            return
        if type(event) is SourceFailed and self._store.is_cause_of(event.error):
            return  # It failed for want of the database, which is back by now.
        if type(event) is Configured:
            event = evolve(event, run=run_of(self._state))
        elif event.at is not None and event.at < self._wiring.clock.now() - _DELAYED:
            event = evolve(event, at=Dated(event.at))
        super()._fold(event)

    def _decide(self, state: State, now: float, owners: Owners) -> list[Event]:
        """Only the leader starts work, and only by a write of its own."""
        return (self.decide if self._leads else alerts.transitions)(state, now, owners)

    def _done(self, sent: _Sent, locked: Locked) -> None:
        barriers = [each for each in sent.items if isinstance(each, Barrier)]
        self._barriers += barriers
        if sent.folded:
            self._ready.insert(sent.place, sent.folded)
        # A retry folds to nothing, but what it repeats may be only a moment old.
        if not locked.is_alone and (sent.folded or len(barriers) < len(sent.items)):
            self._seen_by_all_at = time.monotonic() + FRESH

    def _publish_as_of(self, current_at: float) -> None:
        self._state, self._folded = self._store.state, []
        if self._ready or self._state is not self._reader.page.state:
            self._show(self._ready)
            self._ready = []
        with self._synced:
            self._synced_at, self._read_at = current_at, self._wiring.clock.now()
            self._is_late, self._failures_since_sync = False, 0
            self._synced.notify_all()
        while self._barriers:
            self._barriers.pop().set()

    def _put_first(self, stuck: Event) -> None:
        self._batch.insert(0, stuck)

    def abandon(self) -> None:
        """What the database has not taken by the stop is lost, and counted."""
        self._taken += [*self._batch, *(self._sent.items if self._sent else ())]
        self._batch, self._folded, self._sent = [], [], None
        if self._taken or self._store.failure:
            self.busy_since = time.monotonic()
        super().abandon()

    def wait_seen(self, deadline: float) -> bool:
        until = self._seen_by_all_at
        time.sleep(max(0.0, min(until, deadline) - time.monotonic()))
        return until <= deadline

    def is_current(self) -> bool:
        """Any thread."""
        return time.monotonic() - self._synced_at < FRESH

    def catch_up(self, deadline: float) -> SourceRecord | None:
        """Any thread. Once one has waited in vain, no other waits until the database answers."""
        if self.is_current() or not self.can_be_awaited:
            return None
        store, needed = self._store, time.monotonic() - FRESH
        if not (self._is_late or store.failure):
            self.wake()
            with self._synced:
                timeout = (deadline - time.monotonic()) / 2  # The rest is for reading the user.
                self._synced.wait_for(lambda: self._synced_at > needed or store.failure, timeout)
                if self._synced_at > needed:
                    return None
                self._is_late = True
        # The model has no use for an address or a driver's words, which are in the status.
        error = "the database cannot be used" if store.failure else None
        return SourceRecord(read_at=self._read_at, error=error, is_behind=error is None)


def _is_leaders_own(event: Event) -> bool:
    """A deposed leader's investigation that came to nothing must not end its successor's."""
    if type(event) is InvestigationFinished:
        return event.source == LIBRARY and not event.recommendation
    return isinstance(event, _LEADERS_OWN)


class ReplicaLookup(Lookup):
    def __init__(self, wiring: Wiring, store: SharedStore, replica: Replica) -> None:
        super().__init__(wiring.reader, store.read_user, wiring.extensions)
        self._replica = replica

    def is_current(self) -> bool:
        return self._replica.is_current()

    def catch_up(self, deadline: float) -> SourceRecord | None:
        return self._replica.catch_up(deadline)
