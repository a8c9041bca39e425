"""One run of the actors, from a start to its stop."""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ambient_awareness.actors.aggregator import Aggregator
from ambient_awareness.actors.callbacks import Callback
from ambient_awareness.actors.clock import Clock, Timers
from ambient_awareness.actors.deciding import Decider
from ambient_awareness.actors.faults import Faults
from ambient_awareness.actors.investigations import Investigations
from ambient_awareness.actors.jobs import Jobs
from ambient_awareness.actors.mailbox import Mailbox
from ambient_awareness.actors.polling import SourceActor
from ambient_awareness.actors.remedies import Remedies
from ambient_awareness.actors.sources.base import Source
from ambient_awareness.actors.spool import Intake
from ambient_awareness.actors.storage.writer import Writer
from ambient_awareness.actors.subscriptions import Subscriptions
from ambient_awareness.config import Config
from ambient_awareness.events import Event, FilesTouched, Tick
from ambient_awareness.events.base import LIBRARY
from ambient_awareness.events.bus import Bus
from ambient_awareness.events.codec import UnknownKind
from ambient_awareness.events.entry import Entry
from ambient_awareness.events.frozen import evolve
from ambient_awareness.events.loop import Investigator
from ambient_awareness.events.origin import ACTOR
from ambient_awareness.events.responses import Remedy
from ambient_awareness.reading import Reader
from ambient_awareness.state import alerts, jobs
from ambient_awareness.state.section import Section
from ambient_awareness.state.sources import RULE_SOURCE

HUNG = "has not returned"
POLL_WAIT = 2.0
_STOP_WAIT = 1.0
_HUNG_AFTER = 30.0


@dataclass
class Wiring:
    """The parts of an instance that outlast a run. Any thread."""

    clock: Clock
    entry: Entry
    reader: Reader
    faults: Faults
    extensions: Sequence[Section[Any]]
    investigators: dict[Investigator, Callback] = field(default_factory=dict)
    remedies: dict[Remedy, Callback] = field(default_factory=dict)
    bus: Bus = field(default_factory=Bus)
    mailbox: Mailbox = field(default_factory=Mailbox)
    aggregator: Aggregator | None = None
    ignored: int = 0

    def __post_init__(self) -> None:
        self.subscriptions = Subscriptions(self.bus, self.faults)
        self.jobs = Jobs(self.emit, self.faults)
        self.bus.emitted.connect(self._wake)

    def emit(self, given: Event | Mapping[str, Any], source: str | None = None) -> bool:
        """`False` when the mailbox was full."""
        try:
            event = self.entry.admit(given, self.clock.now(), source)
        except UnknownKind:
            self.ignored += 1
            return True
        if actor := ACTOR.get():
            event = evolve(event, source=actor)
        return self.send(event)

    def send(self, event: Event) -> bool:
        """Queue an admitted event. The bus is told once a burst, as a signal costs half a fold."""
        taken = self.mailbox.put(event)
        if (aggregator := self.aggregator) and not aggregator.is_woken:
            self.bus.emitted.send(event)
        return taken

    def _wake(self, event: Event) -> None:
        if aggregator := self.aggregator:
            aggregator.wake()

    def queue(self, event: Event) -> bool:
        """The same for a turn, which cannot spare even that."""
        taken = self.mailbox.put(event)
        if aggregator := self.aggregator:
            aggregator.wake()
        return taken


class Loop:
    """Actors start from the consumers to the producers, and stop in reverse."""

    def __init__(
        self,
        wiring: Wiring,
        sources: Iterable[Source],
        writers: Sequence[Writer],
        config: Config,
        store: Path | None = None,
    ) -> None:
        self._wiring = w = wiring
        self._spool = store and Intake(store, w.emit, self._wait_stored)
        self._timers = Timers(w.clock.now, self._settle)
        self._deciders = (
            Decider("alerts", lambda *asked: alerts.decide(*asked), w.faults),
            Decider("jobs", jobs.decide, w.faults),
        )
        self._aggregator = Aggregator(
            w.bus, w.mailbox, w.entry, w.reader, self._deciders, w.extensions, w.faults
        )
        self._investigations = Investigations(
            w.investigators, w.reader, self._timers, w.emit, w.faults
        )
        self._remedies = Remedies(w.remedies, w.emit, w.faults)
        self._sources: list[SourceActor] = []

        self._writers = writers
        for writer in writers:
            w.bus.folded.connect(writer.hear)
            writer.start()
        w.subscriptions.start()
        w.bus.folded.connect(self._investigations.hear)
        w.bus.folded.connect(self._look_at_touched_files)
        self._webhook = None
        if webhook := config.webhook:
            from ambient_awareness.actors.webhook import WebhookActor

            self._webhook = WebhookActor(webhook, self._timers, w.faults)
            self._webhook.start()
            w.bus.folded.connect(self._webhook.hear)
        w.bus.folded.connect(self._remedies.hear)
        w.bus.folded.connect(w.jobs.hear)
        for decider in self._deciders:
            decider.start()
        w.aggregator = self._aggregator
        self._aggregator.start()
        if self._spool:
            self._spool.take()
        for source in sources:
            self.add_source(source)
        slack = config.stale_seconds - config.tick_seconds
        self._timers.every(config.tick_seconds, self.tick, slack)
        self._stop_clock = w.clock.drive(self._timers, w.faults)

    def add_source(self, source: Source) -> None:
        source.resume(self._wiring.reader.page.state)
        source.state = lambda: self._wiring.reader.page.state
        actor = SourceActor(source, self._wiring.emit, self._wiring.faults, self._wiring.clock.now)
        self._sources.append(actor)
        self._timers.every(source.every, actor.poll_if_idle)
        actor.start()

    def tick(self, gap: float | None = None) -> None:
        if self._spool:
            self._spool.take()
        self._wiring.emit(Tick(gap=gap, source=LIBRARY))
        if gap is None:
            self.report_hangs()
        else:
            for actor in self._sources:
                actor.poll_if_idle()

    def _look_at_touched_files(self, folded: tuple[Event, ...], **_: object) -> None:
        """The sooner a turn's own edits are seen, the sooner another's count as news again."""
        if any(type(event) is FilesTouched and event.final for event in folded):
            for actor in self._sources:
                if actor.source.name.partition("[")[0] == "files":
                    actor.poll_soon()

    def report_hangs(self, after: float = _HUNG_AFTER) -> None:
        faults = self._wiring.faults
        for actor in (
            self._aggregator,
            *self._writers,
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

    def wait_polled(self, timeout: float) -> None:
        deadline = time.monotonic() + timeout
        for actor in self._sources:
            actor.wait_polled(deadline, timeout)

    def wait_published(self, deadline: float) -> bool:
        if self._aggregator.is_caller:
            return False
        barrier = self._wiring.mailbox.barrier()
        self._aggregator.wake()
        return barrier.wait(deadline - time.monotonic())

    def flush(self, timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        emitted = sum(writer.emitted for writer in self._writers)
        if self.wait_published(deadline):
            written = [writer.wait_written(deadline) for writer in self._writers]
            if emitted != sum(writer.emitted for writer in self._writers):
                written.append(self.wait_published(deadline))
                written += [writer.wait_written(deadline) for writer in self._writers]
            if self._wiring.subscriptions.wait_delivered(deadline) and all(written):
                return True
        self.report_hangs(after=max(timeout / 2, 0.1))
        return False

    def _wait_stored(self) -> bool:
        deadline = time.monotonic() + 2 * _STOP_WAIT
        return (
            self.wait_published(deadline)
            and all(writer.wait_written(deadline) for writer in self._writers)
            and "store" not in self._wiring.faults.current()
        )

    def _settle(self) -> None:
        self.wait_polled(POLL_WAIT)
        self.wait_published(time.monotonic() + 30)
        if self._wiring.jobs.wait_for_quick_ones():
            self.wait_published(time.monotonic() + 30)

    def stop(self) -> None:
        """Returns within a few seconds, whatever hangs."""
        wiring = self._wiring
        self._stop_clock()
        for actor in self._sources:
            actor.stop()
        wiring.bus.folded.disconnect(self._remedies.hear)
        wiring.bus.folded.disconnect(wiring.jobs.hear)
        wiring.jobs.stop(time.monotonic() + _STOP_WAIT / 2)
        self._investigations.cancel_all()
        self.wait_published(time.monotonic() + 5 * _STOP_WAIT)
        if self._spool:
            self._spool.remove_stored()
        wiring.bus.folded.disconnect(self._investigations.hear)
        self._investigations.cancel_all()
        wiring.bus.folded.disconnect(self._look_at_touched_files)
        if self._webhook:
            wiring.bus.folded.disconnect(self._webhook.hear)
            self._webhook.stop()
        wiring.aggregator = None
        self._aggregator.stop()
        for decider in self._deciders:
            decider.stop()
        for writer in self._writers:
            wiring.bus.folded.disconnect(writer.hear)
            writer.wait_written(time.monotonic() + 5 * _STOP_WAIT)
            writer.stop()
            writer.join(time.monotonic() + 5 * _STOP_WAIT)
        wiring.subscriptions.wait_delivered(time.monotonic() + _STOP_WAIT)
        subscribers = wiring.subscriptions.stop()
        deadline = time.monotonic() + _STOP_WAIT / 2
        for ending in (self._aggregator, *self._deciders, *subscribers, *self._sources):
            ending.join(deadline)
        self._investigations.join(deadline)
        self._remedies.join(deadline)
