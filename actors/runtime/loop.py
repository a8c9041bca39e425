"""One run of the actors, from a start to its stop."""

import os
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ambient_awareness.actors.aggregator import Aggregator
from ambient_awareness.actors.alerts import AlertActor
from ambient_awareness.actors.jobs import JobActor
from ambient_awareness.actors.runtime.clock import Timers
from ambient_awareness.actors.runtime.faults import HUNG
from ambient_awareness.actors.runtime.guard import Watchdog
from ambient_awareness.actors.runtime.listener import Listener, Receiver
from ambient_awareness.actors.runtime.mailbox import is_vital
from ambient_awareness.actors.runtime.pace import TurnPace
from ambient_awareness.actors.runtime.polling import SourceActor
from ambient_awareness.actors.runtime.wiring import Wiring
from ambient_awareness.actors.sources.base import Source
from ambient_awareness.actors.storage.opening import Storage
from ambient_awareness.actors.storage.spool import Intake
from ambient_awareness.actors.storage.writer import Writer
from ambient_awareness.actors.webhook import OUTBOX_FILE
from ambient_awareness.config.loading import Config
from ambient_awareness.events import Event, FilesTouched, Problem, ProblemCleared, Tick
from ambient_awareness.events.base import LIBRARY
from ambient_awareness.events.core import ExpiryDue, ZoneChanged
from ambient_awareness.events.entry import from_spool
from ambient_awareness.state import State
from ambient_awareness.state.core.sources import RULE_SOURCE

if TYPE_CHECKING:
    from ambient_awareness.actors.webhook.outbox import Outbox
    from ambient_awareness.actors.webhook.sending import WebhookActor
    from ambient_awareness.actors.webhook.shared_outbox import SharedOutbox

POLL_WAIT = 2.0
_STOP_WAIT = 1.0  # Each step of a stop gets a multiple of this.
_BACKLOG_WAITS = 5.0
_STORE_WAIT = 5.0
_HUNG_AFTER = 30.0


class Loop:
    """Actors start from the consumers to the producers, and stop in reverse."""

    def __init__(
        self,
        wiring: Wiring,
        aggregator: Aggregator,
        writers: Sequence[Writer],
        config: Config,
        storage: Storage,
    ) -> None:
        store, self._is_replica = storage.folder, bool(storage.shared)
        self._wiring, self._writers, self._config = wiring, list(writers), config
        self._spool = Intake(store, self._emit_spooled, self._wait_stored) if store else None
        self._timers = Timers(wiring.clock, self._settle)
        self._webhook: WebhookActor | None = None
        self._shared_outbox: SharedOutbox | None = None
        self._open_outbox(storage)
        self._pace = TurnPace(self._timers)
        self._alerts = AlertActor(wiring, self._timers)
        self._jobs = JobActor(wiring.jobs, wiring.faults, wiring.leads)
        self._listeners: list[Listener] = [self._alerts, self._jobs, *self._writers]
        self._aggregator, aggregator.decide = aggregator, self._alerts.decide
        self._users_lost = wiring.reader.page.state.users_lost
        self._watchdog = Watchdog(
            self._aggregator, self._aggregator.take_over, wiring.bus.emit, wiring.faults
        )
        self._sources: list[SourceActor] = []
        self._is_shedding = False
        self._expiries: set[float] = set()  # Those that have a timer, less the clock's steps.
        self._stop_clock: Callable[[], None] = lambda: None

    def _open_outbox(self, storage: Storage) -> None:
        """Even with no webhook, as an erasure must reach what an earlier run left waiting."""
        hook, faults, folder = self._config.webhook, self._wiring.faults, storage.folder
        outbox: Outbox
        if storage.shared:
            from ambient_awareness.actors.webhook.shared_outbox import SharedOutbox

            outbox = self._shared_outbox = SharedOutbox(storage.shared, hook, faults)
        elif hook or (folder and os.path.exists(folder / OUTBOX_FILE)):
            from ambient_awareness.actors.webhook.folder_outbox import FolderOutbox

            outbox = FolderOutbox(folder, hook, self._wiring.reader.page.state, faults)
            self._writers.insert(0, outbox)
        if hook:
            from ambient_awareness.actors.webhook.sending import WebhookActor

            self._webhook = WebhookActor(hook, outbox, self._timers, faults)

    def _receivers(self) -> Iterator[Receiver]:
        bus = self._wiring.bus
        for actor in self._listeners:
            yield from actor.receivers(bus)
        yield bus.folded, self._look_at_touched_files
        yield bus.folded, self._time_next_expiry
        yield bus.folded, self._pace.hear
        yield bus.folded, self._poll_on_taking_the_lead
        yield bus.folded, self._report_lost_users
        if self._shared_outbox:
            yield bus.folded, self._shared_outbox.hear

    def start(self, sources: Iterable[Source]) -> None:
        """Raises `RuntimeError` when the system has too few threads. `stop` is then still due."""
        wiring, config = self._wiring, self._config
        for actor in self._listeners:
            actor.start()
        for signal, receiver in self._receivers():
            signal.connect(receiver)
        if self._shared_outbox:
            wiring.name_lists.append(self._shared_outbox.users)
        if self._webhook:
            self._webhook.start()
        wiring.subscriptions.start()
        if wiring.extensions:
            self._watchdog.start()
        wiring.aggregator, wiring.guard.watchdog = self._aggregator, self._watchdog
        self._aggregator.start()
        self.take_spool()
        for source in sources:
            self.add_source(source)
        slack = config.stale_seconds - config.tick_seconds
        self._timers.every(config.tick_seconds, self.tick, slack)
        self._stop_clock = wiring.clock.drive(self._timers, wiring.faults)

    def add_source(self, source: Source) -> None:
        """In place of any with its name."""
        for actor in self._sources:
            if actor.source.name == source.name:
                actor.stop()
        self._sources = [actor for actor in self._sources if not actor.stopped]
        wiring = self._wiring
        actor = SourceActor(
            source,
            wiring.emit,
            wiring.faults,
            wiring.clock.now,
            lambda: wiring.reader.page.state,
            self._timers,
            wiring.leads,
        )
        self._sources.append(actor)
        self._timers.every(source.every, actor.poll_if_idle)
        self._pace.add(actor)
        actor.start_when_possible()

    def _emit_spooled(self, given: Any) -> bool:
        return self._wiring.emit(from_spool(given, self._wiring.clock.now()))

    def take_spool(self) -> None:
        if self._spool:
            self._spool.take()

    def empty_spool(self) -> bool:
        """Takes it in, and waits until its files are gone. `False` if some are left."""
        return self._spool is None or (self._spool.take() and self._spool.remove_stored())

    def tick(self, gap: float | None = None) -> None:
        if not self._wiring.leads():
            self.report_hangs()
            return
        self.take_spool()
        if (zone := self._wiring.clock.zone()) != self._wiring.reader.page.state.machine_zone:
            self._wiring.emit(ZoneChanged(machine_zone=zone, source=LIBRARY))
        if not self._is_replica:  # Its word of a failure could only be stored once that is over.
            self._check_store()
        self._wiring.emit(Tick(gap=gap, source=LIBRARY))
        if gap is None:
            self.report_hangs()
        else:
            for actor in self._sources:
                actor.poll_if_idle()

    def _check_store(self) -> None:
        """A loop that runs in memory would lose everything at its stop, so that is a problem."""
        faults, key = self._wiring.faults.current(), "store:failing"
        if cause := faults.get("store") or faults.get("memory file"):
            text = f"the store is not being written ({cause})"
            self._wiring.emit(Problem(key=key, text=text, source=LIBRARY))
        elif key in self._wiring.reader.page.state.alerts:
            self._wiring.emit(ProblemCleared(key=key, source=LIBRARY))

    def _look_at_touched_files(self, folded: tuple[Event, ...], **_: object) -> None:
        """The sooner a turn's own edits are seen, the sooner another's count as news again."""
        if any(type(event) is FilesTouched and event.final for event in folded):
            for actor in self._sources:
                if actor.source.name.partition("[")[0] == "files":
                    actor.poll_soon()

    def _poll_on_taking_the_lead(self, folded: tuple[Event, ...], **_: object) -> None:
        for actor in self._sources:
            if actor.was_skipped and self._wiring.leads():
                actor.poll_soon()

    def _report_lost_users(self, folded: tuple[Event, ...], state: State) -> None:
        if state.users_lost > self._users_lost:
            self._users_lost = state.users_lost
            cause = "the store cannot be written" if state.has_store else "there is no store"
            text = f"{state.users_lost} forgotten beyond max_users, as {cause}"
            self._wiring.faults.report("users", text)

    def _time_next_expiry(self, folded: tuple[Event, ...], state: State) -> None:
        if not state.expiries:
            return
        # A timer moves with a step of the clock, so a date then needs another.
        if (steady := state.expiries[0] - self._wiring.clock.stepped()) not in self._expiries:
            self._expiries.add(steady)
            self._timers.at(state.expiries[0], lambda _: self._expire(steady))

    def _expire(self, steady: float) -> None:
        self._expiries.discard(steady)
        if self._wiring.leads():
            self._wiring.emit(ExpiryDue(source=LIBRARY))

    def report_hangs(self, after: float = _HUNG_AFTER) -> None:
        faults = self._wiring.faults
        for actor in (
            self._aggregator,
            *self._listeners,
            *self._sources,
            *self._wiring.subscriptions.actors(),
        ):
            if (since := actor.busy_since) is not None and time.monotonic() - since >= after:
                faults.report(actor.name, HUNG)
            elif faults.current().get(actor.name) == HUNG and since is None:
                faults.recover(actor.name)

    def poll_now(self) -> None:
        """Every source, and then the rules on what those found. Waits for a short while."""
        deadline = time.monotonic() + POLL_WAIT
        rules = [actor for actor in self._sources if actor.source.name.startswith(RULE_SOURCE)]
        for actor in self._sources:
            if actor not in rules:
                actor.poll_soon()
        self.wait_polled(POLL_WAIT)
        if rules:
            self.wait_published(deadline + POLL_WAIT)
            for actor in rules:
                actor.poll_soon()
            for actor in rules:
                actor.wait_polled(max(deadline, time.monotonic() + 0.1), POLL_WAIT)

    def catch_up(self, timeout: float, *, insists: bool) -> bool:
        deadline = (now := time.monotonic()) + timeout
        self.take_spool()
        asked = [(a, a.catch_up(now, deadline - time.monotonic())) for a in self._sources]
        for actor in (a for a, ok in asked if insists and ok is False):
            actor.poll_soon()
        asked = [(a, ok or insists) for a, ok in asked if ok is not None]
        late = [a for a, _ in asked if not a.wait_polled(deadline, timeout)]
        for actor in late:  # The rest may be reading again, but for a caller who came later.
            actor.report_behind()
        is_done = not late and all(ok for _, ok in asked)
        return self.wait_published(max(deadline, time.monotonic() + 0.1)) and is_done

    def expect_edit(self, paths: Collection[str]) -> None:
        for actor in self._sources:
            if actor.live:
                actor.live.expect_edit(paths)

    def wait_polled(self, timeout: float) -> None:
        deadline = time.monotonic() + timeout
        for actor in self._sources:
            actor.wait_polled(deadline, timeout)

    def wait_published(self, deadline: float) -> bool:
        self._aggregator.wake()
        if not self._aggregator.can_be_awaited:
            return False
        barrier = self._wiring.mailbox.barrier()
        self._aggregator.wake()
        return barrier.wait(deadline - time.monotonic())

    def _wait_handled(self, listeners: Sequence[Listener], deadline: float) -> bool:
        """Published and handled by these, and then the same for what they emitted meanwhile."""
        for _ in range(2):
            emitted = sum(each.emitted for each in listeners)
            if not self.wait_published(deadline):
                return False
            handled = [each.wait_handled(deadline) for each in listeners]
            if emitted == sum(each.emitted for each in listeners):
                break
        return all(handled)

    def flush(self, timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        handled = self._wait_handled(self._listeners, deadline)
        if self._wiring.subscriptions.wait_delivered(deadline) and handled:
            return self._aggregator.wait_seen(deadline) and not self._is_shedding
        self.report_hangs(after=max(timeout / 2, 0.1))
        return False

    def store(self, events: Iterable[Event | Mapping[str, Any]]) -> str | None:
        """Emit these, and wait for the store but for no subscriber. Says why that failed."""
        self.take_spool()  # So that they overtake nothing.
        if not all([self._wiring.emit(each) for each in events]):  # noqa: C419  (each is emitted)
            return "too many events are waiting"
        is_handled = self.wait_for_store(_STORE_WAIT) and self._aggregator.wait_seen(_within(1))
        cause = self._wiring.faults.current().get("store")
        return cause or (None if is_handled and not self._is_shedding else "writing has not ended")

    def wait_for_store(self, timeout: float) -> bool:
        stores = [each for each in self._writers if each.is_of_store]
        return self._wait_handled(stores, time.monotonic() + timeout)

    def _wait_stored(self) -> bool:
        written = self._wait_handled(self._writers, time.monotonic() + 2 * _STOP_WAIT)
        return written and not self._is_shedding and "store" not in self._wiring.faults.current()

    def _settle(self) -> None:
        self.wait_polled(POLL_WAIT)
        deadline = time.monotonic() + 30
        self._alerts.wait_handled(deadline)
        self._wait_handled([self._alerts, self._jobs], deadline)
        if self._jobs.wait_for_quick_ones():
            self._wait_handled([self._alerts, self._jobs], deadline)

    def stop(self) -> bool:
        """Returns within a few seconds, whatever hangs. Whether nothing was left undone."""
        wiring, aggregator = self._wiring, self._aggregator
        self._stop_clock()
        for source in self._sources:
            source.stop()
        self._alerts.close(_within(0.5))
        self._jobs.close(_within(0.5))
        dropped = wiring.mailbox.dropped
        self._fold_backlog()
        if self._spool:
            self._spool.remove_stored()
        wiring.aggregator = None
        aggregator.stop()
        aggregator.join(_within(1))
        if not aggregator.is_caller:
            aggregator.abandon()
        self._watchdog.stop()
        for signal, receiver in self._receivers():
            signal.disconnect(receiver)
        if self._shared_outbox and self._shared_outbox.users in wiring.name_lists:
            wiring.name_lists.remove(self._shared_outbox.users)
        if self._webhook:
            self._webhook.stop()
            self._webhook.join(_within(1))  # Or the next run would send that message again.
        for writer in self._writers:
            writer.wait_handled(_within(5))
            writer.stop()
            writer.join(_within(5))
        for actor in self._listeners:
            actor.stop()
        wiring.subscriptions.wait_delivered(_within(1))
        subscribers = wiring.subscriptions.stop()
        deadline = _within(0.5)
        for ending in (self._watchdog, self._jobs, *subscribers, *self._sources, self._alerts):
            ending.join(deadline)
        return self._account_for(wiring.mailbox.dropped - dropped)

    def _fold_backlog(self) -> None:
        """All that there is time for, then only what is vital, and then word of the rest."""
        if self.wait_published(_within(_BACKLOG_WAITS)) or not self._aggregator.can_be_awaited:
            return
        self._is_shedding = True
        for spares in (is_vital, lambda event: False):
            self._aggregator.spares = spares
            if self.wait_published(_within(1)):
                self.wait_published(_within(1))
                return

    def _account_for(self, unfolded: int) -> bool:
        wiring = self._wiring
        unwritten = {writer.name: writer.unwritten() for writer in self._writers}
        wiring.unwritten += max(unwritten.values(), default=0)
        left = {"the fold": unfolded} | unwritten | wiring.subscriptions.undelivered()
        told = ", ".join(f"{name} ({count})" for name, count in left.items() if count)
        wiring.faults.update("stop", f"some events did not reach {told}" if told else None)
        return not told


def _within(waits: float) -> float:
    return time.monotonic() + waits * _STOP_WAIT
