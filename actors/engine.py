"""The engine behind an `Awareness`: a run's start and stop, and what may be asked of it."""

import os
import threading
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from ambient_awareness.actors.assembly import Assembly
from ambient_awareness.actors.location.service import LiveLocator
from ambient_awareness.actors.memory.service import Memory
from ambient_awareness.actors.memory.system import MemorySystem, Recollection
from ambient_awareness.actors.runtime.clock import Clock, SystemClock
from ambient_awareness.actors.runtime.faults import Faults
from ambient_awareness.actors.runtime.guard import Guard
from ambient_awareness.actors.runtime.loop import Loop
from ambient_awareness.actors.runtime.process import (
    LeftInParent,
    call_after_fork,
    renew_locks,
    uninterrupted,
)
from ambient_awareness.actors.runtime.subscriptions import Subscriptions
from ambient_awareness.actors.runtime.wiring import Wiring
from ambient_awareness.actors.sources.base import Source
from ambient_awareness.actors.sources.builtin import Workspaces, label_workspaces
from ambient_awareness.actors.sources.function import SectionSource
from ambient_awareness.actors.status import Status
from ambient_awareness.actors.storage.opening import Location, Storage
from ambient_awareness.config.loading import ConfigLike, load_config
from ambient_awareness.config.plugins import load_plugins
from ambient_awareness.conversation.briefing import Briefing
from ambient_awareness.conversation.engine import LocalEngine
from ambient_awareness.conversation.waiting import Waiters, stirred_by
from ambient_awareness.events import Configured, Event, UserErased
from ambient_awareness.events.base import owner_of
from ambient_awareness.events.core import JobPlan
from ambient_awareness.events.fields import UNNAMED
from ambient_awareness.events.log import warn_once
from ambient_awareness.link import folders, journal
from ambient_awareness.renderers.slots import section_names
from ambient_awareness.state import State, fold
from ambient_awareness.state.core.sources import condition
from ambient_awareness.state.people.section import Section

T = TypeVar("T")

_CATCH_UP = 0.05  # The most seconds that an update waits for what a tool has just emitted.


class LiveEngine(LocalEngine):
    """All that the server, the daemon and the hooks need of an `Awareness` is here."""

    def __init__(
        self,
        workspace: Workspaces,
        config: ConfigLike,
        store: Location,
        record: Location,
        extensions: Iterable[Section[Any]],
        clock: Clock | None,
        memory: MemorySystem | None,
        complete: Callable[[str], Any] | None,
    ) -> None:
        workspaces = label_workspaces(workspace)
        clock, faults = clock or SystemClock(), Faults()
        guard = Guard(faults, is_live=True)
        guarded = [guard.around(section) for section in extensions]
        self.config = load_config(config, sections=(*section_names(guarded), "hosts"))
        guarded += map(guard.around, load_plugins(self.config, guarded, workspaces))
        if self.config.nats and self.config.nats.role == "aggregator":
            from ambient_awareness.actors.fleet.hosts import SECTIONS

            guarded += map(guard.around, SECTIONS)
        super().__init__(clock.now, self.config.settings(), guarded)
        self.wiring = Wiring(clock, self.entry, self.reader, faults, guard, guarded)
        self.folded, self.told = self.wiring.bus.folded, self.wiring.bus.told
        self.reader.on_fault, self.reader.on_recovery = faults.report, faults.recover
        self.storage = Storage(store, record, self.config, self.wiring)
        self.locator = LiveLocator(self.config, self.storage, self.wiring, self._follow_users)
        self.entry.locate, self.entry.settings = self.locator.locate, self.config
        self.erasures = self.storage.erasures
        self.assembly = Assembly(self.config, workspaces, self.wiring, self.storage)
        self.loop: Loop | None = None
        self._run: str | None = None
        self._waiters, self._stirred_at = Waiters(), State()
        self.folded.connect(self._stir, weak=False)
        self._lock = threading.RLock()
        self._has_threads = False  # From the beginning of `start` to the end of `stop`.
        self._stopped_whole = True  # The last stop left nothing unfolded, unwritten or undelivered.
        self.memory = Memory(self.storage, self.config, self.wiring, memory, self.locator)
        self.memory.add_jobs(self.add_job, complete)
        for section in guarded:
            if section.source:
                self.add_source(SectionSource(section, self.entry.kinds))
        self.reader.publish(fold(State(), self._configured()))
        call_after_fork(self._after_fork)

    def start(self, timeout: float) -> None:
        deadline, was_running = time.monotonic() + timeout, self.loop is not None
        try:
            loop = self._running_loop()
            if shared := self.storage.shared:
                if shared.failure:
                    return
                loop.wait_published(deadline)  # Until it is known whether the polls are ours.
            loop.wait_polled(max(0.0, deadline - time.monotonic()))
            loop.wait_published(max(deadline, time.monotonic() + 0.25))
        except BaseException:
            if not was_running:
                self.stop()
            raise

    def _running_loop(self) -> Loop:
        with self._lock, uninterrupted():
            if self.loop is None:
                self._has_threads = True
                self.assembly.renew_builtin()
                self._run, self._waiters = os.urandom(8).hex(), Waiters()
                state, writers = self.storage.open(
                    self.state, self._configured(), self.assembly.weight
                )
                configured = self._configured()  # With what the store has had to say.
                try:
                    writers.append(self.memory.open())
                except BaseException:
                    self.storage.abandon(writers)
                    raise
                writers += self.locator.open()
                self.erasures.open()
                self.reader.publish(state, prepare=False)
                if not self.storage.shared:  # A replica's is folded when it takes the lead.
                    self.wiring.bus.emit(configured)
                    self.wiring.mailbox.begin_with(configured)
                aggregator = self.storage.aggregator(self._configured)
                self.loop = Loop(self.wiring, aggregator, writers, self.config, self.storage)
                self.assembly.join_fleet(state)
                self.loop.start(self.assembly.sources)
            return self.loop

    def stop(self) -> None:
        if not isinstance(self.loop, LeftInParent):
            with uninterrupted():
                self._stop()

    def _stop(self) -> None:
        with self._lock:
            loop, self.loop = self.loop, None
            if loop:
                self._stopped_whole = False
        if loop:
            self._waiters.end()
            self.locator.settle()
        is_whole = bool(loop and loop.stop())
        self.assembly.leave_fleet()
        if loop:
            self._stopped_whole = is_whole
            self.locator.close()
            self.memory.close()
            self.storage.close()
        with self._lock:
            self._has_threads = self.loop is not None

    def _after_fork(self) -> None:
        """Parts are swapped here, so that no call has to check which process it is in."""
        if isinstance(self.loop, LeftInParent):
            return
        wiring = self.wiring
        renew_locks(self, self.reader, self.erasures, wiring.mailbox, wiring.faults)
        self.locator.renew_locks()
        if self._has_threads:
            self.storage.leave_to_parent()
            for name in ("loop", "_lock", "wiring", "memory", "locator", "turn_ids", "_waiters"):
                setattr(self, name, LeftInParent(getattr(self, name)))
        else:
            wiring.subscriptions.renew_locks()
            self.memory.renew_locks()
            self.forget_turns()

    def emit(self, event: Event | Mapping[str, Any]) -> None:
        self.wiring.emit(event)

    def emit_unless_erased(self, event: Event, since: float) -> None:
        with self.erasures.lock:
            if not self.is_erased(event, since):
                self.emit(event)

    def is_erased(self, event: Event, since: float) -> bool:
        user = owner_of(event)
        return user is not None and self.erasures.covers(self.config.user_for(user), since)

    async def off_the_loop(self, look: Callable[[], T]) -> T:
        if self.storage.shared is None:
            return look()
        import asyncio

        return await asyncio.to_thread(look)

    def waiters(self) -> Waiters:
        if self.loop is None:
            raise RuntimeError("waiting for news needs a running loop: call start() first")
        return self._waiters

    def _stir(self, folded: tuple[Event, ...], state: State) -> None:
        before, self._stirred_at = self._stirred_at, state
        if self._waiters:
            self._waiters.stir(stirred_by(before, state))

    def await_notes(self) -> None:
        wiring = self.wiring
        if wiring.has_word_for_a_model:
            wiring.has_word_for_a_model = False
            self.await_published(_CATCH_UP)

    def await_published(self, timeout: float) -> None:
        if loop := self.loop:
            loop.wait_published(time.monotonic() + timeout)

    def post(self, event: Event) -> None:
        if self._run is None:
            warn_once("a turn was taken before start(), so its briefing lacks what was emitted")
        self.wiring.bus.emit(event)

    def flush(self, timeout: float = 5) -> bool:
        if loop := self.loop:
            return loop.flush(timeout)
        return self._stopped_whole and not self.wiring.mailbox

    @property
    def is_running(self) -> bool:
        return self.loop is not None

    @property
    def has_store(self) -> bool:
        """Whether it is running, and its store is being written."""
        store = self.storage.status()["store"]
        return bool(self.loop and store and store["state"] == "ok")

    def catch_up(self, timeout: float, *, insists: bool = False) -> bool:
        """Publish what has happened in the workspaces by now. Whether that is all of it.

        Where notifications may miss something, one who `insists` gets a pass beyond the pace.
        """
        return bool((loop := self.loop) and loop.catch_up(timeout, insists=insists))

    def expect_edit(self, paths: Collection[str]) -> None:
        """A tool is about to write these. Its change is read and stored while its hook starts."""
        if loop := self.loop:
            loop.expect_edit(paths)
            self.storage.expect_news()

    def take_spool(self) -> None:
        if loop := self.loop:
            loop.take_spool()

    def store(self, events: Sequence[Event | Mapping[str, Any]]) -> str | None:
        """Emit these and wait for the store. Says why they are not stored."""
        return loop.store(events) if (loop := self.loop) else "the loop is stopped"

    def store_news(self, timeout: float) -> None:
        """Wait that long at most for the published news to be stored."""
        if (loop := self.loop) and self.storage.lacks_news_of(self.state):
            loop.wait_for_store(timeout)

    def tick(self) -> None:
        loop = self.loop
        if loop is None:
            raise RuntimeError("tick() needs a running loop: call start() first")
        loop.poll_now()
        loop.tick()
        self.flush()

    def status(self) -> Status:
        wiring, now = self.wiring, self.now()
        briefing = Briefing(self.reader.read(UNNAMED, now, may_wait=not self.storage.shared))
        state, faults = self.state, wiring.faults.current()
        notes = {source.name: source.note for source in self.assembly.builtin}
        files = self.storage.status()
        return {
            "running": self.loop is not None,
            "ticks": state.ticks,
            "age_s": briefing.age,
            "populated": list(briefing.data["sections"]),
            "ignored": wiring.ignored,
            "late": state.late_events,
            "merged": wiring.mailbox.merged,
            "dropped": wiring.mailbox.dropped + wiring.subscriptions.dropped + wiring.unwritten,
            "users_lost": state.users_lost,
            "memories_lost": self.memory.lost,
            "sources": {
                name: {
                    "state": condition(state, source, now),
                    "age_s": None if source.read_at is None else max(0.0, now - source.read_at),
                    "error": source.error or source.unavailable or faults.get(f"source {name}"),
                    "note": notes.get(name),
                }
                for name, source in sorted(state.sources.items())
            },
            "store": files["store"],
            "recording": files["recording"],
            "faults": faults,
        }

    def erase(self, user: str, timeout: float) -> bool:
        if self.loop is None:
            raise RuntimeError("erase() needs a running loop: call start() first")
        event = UserErased(user=user)
        is_noted = self.erasures.add(event.user, time.time())
        is_spool_empty = self.loop.empty_spool()  # What waits there would bring the user back.
        self.locator.erase(event.user)
        erased = self.memory.erase(event, self.flush, timeout)
        has_failed = self.wiring.faults.current().keys() & {"store", "recording purge"}
        is_log_gone = self._erase_told_logs(event.user)
        return erased and is_noted and is_spool_empty and is_log_gone and not has_failed

    def _erase_told_logs(self, user: str) -> bool:
        """A hook names no user, so what it was told may be private to the default one."""
        state = self.state
        if user != state.settings.user_for(UNNAMED):
            return True
        try:
            for path in state.workspaces:
                journal.remove(folders.told_log_of(folders.project_of(path)))
        except OSError:
            return False
        return True

    @property
    def subscriptions(self) -> Subscriptions:
        return self.wiring.subscriptions

    def recall(self, query: str, user: str, limit: int) -> list[Recollection]:
        return self.memory.recall(query, user, limit)

    def _follow_users(self) -> None:
        from ambient_awareness.actors.sources.departures import DeparturesSource
        from ambient_awareness.actors.sources.weather import WeatherSource

        every = self.config.tick_seconds
        self.add_source(DeparturesSource(self.locator, every))
        if service := self.config.weather:
            self.add_source(WeatherSource(self.locator, service, every))

    def add_job(self, name: str, function: Callable[..., Any], **options: Any) -> None:
        self.assembly.add_job(JobPlan(name=name, **options), function)
        self.reconfigure()

    def reconfigure(self) -> None:
        """Tell the fold of a new registration."""
        with self._lock:
            if self.loop:
                self.wiring.bus.emit(self._configured())

    def add_source(self, source: Source) -> None:
        with self._lock:
            self.assembly.add_source(source)
            self.reconfigure()
            if self.loop:
                self.loop.add_source(source)

    def _configured(self) -> Configured:
        return self.assembly.configured(self._run)
