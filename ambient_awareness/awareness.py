"""`Awareness`: the live loop, as a host sees it."""

import os
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast

from ambient_awareness import released
from ambient_awareness.actors.memory.service import Memory
from ambient_awareness.actors.memory.system import MemorySystem, Recollection
from ambient_awareness.actors.runtime.callbacks import Callback
from ambient_awareness.actors.runtime.clock import Clock, SystemClock
from ambient_awareness.actors.runtime.faults import Faults
from ambient_awareness.actors.runtime.guard import Guard
from ambient_awareness.actors.runtime.loop import POLL_WAIT, Loop
from ambient_awareness.actors.runtime.process import (
    TOLD_OF_FORKS,
    LeftInParent,
    renew_locks,
    uninterrupted,
)
from ambient_awareness.actors.runtime.wiring import Wiring
from ambient_awareness.actors.sources.base import Source
from ambient_awareness.actors.sources.builtin import Workspaces, builtin_sources, label_workspaces
from ambient_awareness.actors.sources.function import SectionSource
from ambient_awareness.actors.storage.opening import Location, Storage
from ambient_awareness.backstage import Backstage
from ambient_awareness.config import ConfigLike, load_config
from ambient_awareness.conversation import Conversation, LiveConversation
from ambient_awareness.events import Configured, Event, UserErased
from ambient_awareness.events.base import LIBRARY
from ambient_awareness.events.fields import UNNAMED
from ambient_awareness.events.frozen import FrozenDict, evolve
from ambient_awareness.events.log import warn_once
from ambient_awareness.events.masking import safe_text
from ambient_awareness.location.locator import Locator
from ambient_awareness.plugins import load_plugins
from ambient_awareness.reading import user_name
from ambient_awareness.registering import Registering
from ambient_awareness.renderers.slots import section_names
from ambient_awareness.state import State, fold
from ambient_awareness.state.section import Section
from ambient_awareness.state.subjects.sources import condition
from ambient_awareness.status import Status

if TYPE_CHECKING:
    from ambient_awareness.fleet.agent import Agent

E = TypeVar("E", bound=Event)


_CATCH_UP = 0.05  # The most seconds that an update waits for what a tool has just emitted.


class Awareness(LiveConversation, Registering):
    """Watches the machine and each `workspace` in the background, and keeps a briefing ready.

    Use it as a context manager, sync or async, or call `start` and `stop`. Every method may be
    called from any thread. Callbacks may be `def` or `async def`. `store` is a folder to keep the
    state in, and `record` a file to record to; both are opened by `start`.
    """

    def __init__(
        self,
        workspace: Workspaces = None,
        *,
        config: ConfigLike = None,
        store: Location = None,
        record: Location = None,
        extensions: Iterable[Section[Any]] = (),
        clock: Clock | None = None,
        memory: MemorySystem | None = None,
        complete: Callable[[str], Any] | None = None,
    ) -> None:
        self._workspaces = label_workspaces(workspace)
        clock, faults = clock or SystemClock(), Faults()
        guard = Guard(faults, is_live=True)
        guarded = [guard.around(section) for section in extensions]
        self._config = load_config(config, sections=(*section_names(guarded), "hosts"))
        guarded += map(guard.around, load_plugins(self._config, guarded, self._workspaces))
        if self._config.nats and self._config.nats.role == "aggregator":
            from ambient_awareness.fleet import SECTIONS

            guarded += map(guard.around, SECTIONS)
        super().__init__(clock.now, self._config.settings(), guarded)
        self._wiring = Wiring(clock, self._entry, self._reader, faults, guard, guarded)
        self._told = self._wiring.bus.told
        self._reader.on_fault, self._reader.on_recovery = faults.report, faults.recover
        self._storage = Storage(store, record, self._config, guarded, clock.now, faults)
        self._locator = Locator(self._config, clock.now, self._storage.folder, self._follow_users)
        self._entry.locate, self._entry.settings = self._locator.locate, self._config
        self._functions: list[Source] = []
        self._builtin = self._new_sources()
        self._loop: Loop | None = None
        self._run: str | None = None
        self._agent: Agent | None = None
        self._lock = threading.RLock()
        self._has_threads = False  # From the beginning of `start` to the end of `stop`.
        self._stopped_whole = True  # The last stop left nothing unfolded, unwritten or undelivered.
        self._memory = Memory(
            self._storage.folder, self._config, self._wiring, memory, self._locator
        )
        self._memory.add_jobs(self._add_job, complete)
        for section in guarded:
            if section.source:
                self._add_source(SectionSource(section, self._entry.kinds))
        self._reader.publish(fold(State(), self._configured()))
        if type(self).briefing is Conversation.briefing:  # One call less, unless it is overridden.
            self.briefing = self._reader.briefing  # type: ignore[method-assign]
        TOLD_OF_FORKS.add(self)

    def start(self, timeout: float = POLL_WAIT) -> Self:
        """Returns once the first pass is published, or after `timeout` with what there is."""
        deadline, was_running = time.monotonic() + timeout, self._loop is not None
        try:
            loop = self._running_loop()
            loop.wait_polled(timeout)
            loop.wait_published(max(deadline, time.monotonic() + 0.25))
        except BaseException:
            if not was_running:
                self.stop()
            raise
        return self

    def _running_loop(self) -> Loop:
        with self._lock, uninterrupted():
            if self._loop is None:
                self._has_threads = True
                self._builtin = self._new_sources()
                self._run = os.urandom(8).hex()
                state, writers = self._storage.open(self.state, self._configured())
                configured = self._configured()  # With what the store has had to say.
                try:
                    writers.append(self._memory.open())
                except BaseException:
                    self._storage.abandon(writers)
                    raise
                with suppress(OSError):  # Saving visits tries again, and reports it.
                    self._locator.open()
                self._reader.publish(state)
                self._wiring.bus.emit(configured)
                self._wiring.mailbox.begin_with(configured)
                self._loop = Loop(self._wiring, writers, self._config, self._storage.folder)
                self._join_fleet(state)
                self._loop.start([*self._builtin, *self._functions])
            return self._loop

    def stop(self) -> None:
        """Fold what is waiting and end the threads. The last briefing stays, and ages."""
        if not isinstance(self._loop, LeftInParent):
            with uninterrupted():
                self._stop()

    def _stop(self) -> None:
        with self._lock:
            loop, self._loop = self._loop, None
            if loop:
                self._stopped_whole = False
        is_whole = bool(loop and loop.stop())
        agent, self._agent = self._agent, None
        if agent:
            self._wiring.bus.folded.disconnect(agent.hear)
            agent.stop()
        if loop:
            self._stopped_whole = self._save_visits() and is_whole
            self._memory.close()
        with self._lock:
            self._has_threads = self._loop is not None

    def _save_visits(self) -> bool:
        try:
            self._locator.save()
        except OSError as error:
            self._wiring.faults.report("visits", error)
            return False
        self._wiring.faults.recover("visits")
        return True

    def _after_fork(self) -> None:
        """Parts are swapped here, so that no call has to check which process it is in."""
        if isinstance(self._loop, LeftInParent):
            return
        wiring = self._wiring
        renew_locks(self, self._reader, self._locator, wiring.mailbox, wiring.faults)
        if self._has_threads:
            self._storage.leave_to_parent()
            for name in ("_loop", "_lock", "_wiring", "_memory", "_locator", "_turn_ids"):
                setattr(self, name, LeftInParent(getattr(self, name)))
        else:
            wiring.subscriptions.renew_locks()
            self._memory.renew_locks()
            self._new_turn_ids()

    def __enter__(self) -> Self:
        try:
            return self.start()
        except BaseException:
            self.stop()
            raise

    def __exit__(self, *exception: object) -> None:
        self.stop()

    async def __aenter__(self) -> Self:
        import asyncio

        starting = asyncio.ensure_future(asyncio.to_thread(self.start))
        try:
            await asyncio.shield(starting)
        except asyncio.CancelledError:
            await asyncio.wait([starting])
            await asyncio.to_thread(self.stop)
            raise
        return self

    async def __aexit__(self, *exception: object) -> None:
        import asyncio

        await asyncio.to_thread(self.stop)

    def emit(self, event: Event | Mapping[str, Any]) -> None:
        """Does not wait. A bad field raises `InvalidEvent`; an unknown kind is only counted."""
        self._wiring.emit(event)

    def _catch_up(self) -> None:
        wiring = self._wiring
        if wiring.has_word_for_a_model:
            wiring.has_word_for_a_model = False
            if loop := self._loop:
                loop.wait_published(time.monotonic() + _CATCH_UP)

    def _post(self, event: Event) -> None:
        if self._run is None:
            warn_once("a turn was taken before start(), so its briefing lacks what was emitted")
        self._wiring.bus.emit(event)

    def flush(self, timeout: float = 5) -> bool:
        """Wait until what was emitted is folded, published, stored and delivered, or say no."""
        if loop := self._loop:
            flushed = loop.flush(timeout)
            return self._save_visits() and flushed
        return self._stopped_whole and not self._wiring.mailbox

    def tick(self) -> None:
        """One tick now: poll every source, decide, flush."""
        loop = self._loop
        if loop is None:
            raise RuntimeError("tick() needs a running loop: call start() first")
        loop.poll_now()
        loop.tick()
        self.flush()

    def status(self) -> Status:
        """How the loop itself is doing."""
        wiring, briefing, now = self._wiring, self.briefing(), self._now()
        state, faults = self.state, wiring.faults.current()
        notes = {source.name: source.note for source in self._builtin}
        files = self._storage.status()
        return {
            "running": self._loop is not None,
            "ticks": state.ticks,
            "age_s": briefing.age,
            "populated": list(briefing.data["sections"]),
            "ignored": wiring.ignored,
            "late": state.late_events,
            "merged": wiring.mailbox.merged,
            "dropped": wiring.mailbox.dropped + wiring.subscriptions.dropped + wiring.unwritten,
            "users_lost": state.users_lost,
            "memories_lost": self._memory.lost,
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

    def subscribe(self, event_class: type[E], callback: Callable[[E], Any]) -> Callable[[], None]:
        """Hear events of a class and its subclasses, in fold order. Returns `unsubscribe`."""
        return self._wiring.subscriptions.subscribe(event_class, Callback(callback))

    def stream(self, event_class: type[E]) -> AsyncIterator[E]:
        """The same as an async iterator: from this call until the loop stops."""
        return self._wiring.subscriptions.stream(event_class)

    def recall(self, query: str, *, user: str = UNNAMED, limit: int = 5) -> list[Recollection]:
        """What is remembered of this user that best matches any text. It reads the disk."""
        return self._memory.recall(query, user_name(user), limit)

    def erase(self, user: str, timeout: float = 60) -> bool:
        """Remove all that is kept about a user. `False` when some of it may remain."""
        if self._loop is None:
            raise RuntimeError("erase() needs a running loop: call start() first")
        event = UserErased(user=user)
        is_spool_empty = self._loop.empty_spool()  # What waits there would bring the user back.
        self._locator.erase(event.user)
        erased = self._memory.erase(event, self.flush, timeout)
        has_failed = self._wiring.faults.current().keys() & {"store", "recording purge"}
        return erased and is_spool_empty and not has_failed

    def coordinates(self, user: str = UNNAMED) -> tuple[float, float] | None:
        """The user's last latitude and longitude. Nothing else gives them out."""
        return self._locator.coordinates(self._config.user_for(user_name(user)))

    def _follow_users(self) -> None:
        from ambient_awareness.actors.sources.departures import DeparturesSource
        from ambient_awareness.actors.sources.weather import WeatherSource

        every = self._config.tick_seconds
        self._add_source(DeparturesSource(self._locator, every))
        if service := self._config.weather:
            self._add_source(WeatherSource(self._locator, service, every))

    def _reconfigure(self) -> None:
        with self._lock:
            if self._loop:
                self._wiring.bus.emit(self._configured())

    def _add_source(self, source: Source) -> None:
        with self._lock:
            kept = [each for each in self._builtin if not _gives_way(each, [source])]
            if any(each.name == source.name for each in (*kept, *self._functions)):
                raise ValueError(f"there is already a source named {source.name!r}")
            self._builtin = kept
            self._functions.append(source)
            self._reconfigure()
            if self._loop:
                self._loop.add_source(source)

    def _new_sources(self) -> list[Source]:
        own = [path for path in (self._storage.folder, self._storage.file) if path]
        sources = list(builtin_sources(self._config, self._workspaces, own))
        if (nats := self._config.nats) and nats.role == "aggregator":
            from ambient_awareness.fleet.intake import FleetSource

            sources.append(
                FleetSource(nats, self._config.tick_seconds, self._entry.kinds, self._now)
            )
        elif nats:
            import ambient_awareness.fleet.link  # noqa: F401  (says now if the extra is missing)
        return [each for each in sources if not _gives_way(each, self._functions)]

    def _join_fleet(self, state: State) -> None:
        if (nats := self._config.nats) and nats.role == "agent":
            from ambient_awareness.fleet.agent import Agent

            self._agent = Agent(nats, state, self._wiring.faults)
            self._wiring.bus.folded.connect(self._agent.hear)
        elif nats:
            from ambient_awareness.fleet.claims import Claims

            claims = Claims(nats, self._reader, self._now)
            self._wiring.claim, self._wiring.share_cure = claims.ask, claims.share_cure

    def _configured(self) -> Configured:
        event = Configured(
            settings=evolve(self._config.settings(), **self._storage.retention),
            machine_zone=self._wiring.clock.zone(),
            workspaces=FrozenDict(
                {safe_text(str(path)): name for path, name in self._workspaces.items()}
            ),
            sources=FrozenDict(
                {each.name: each.every for each in (*self._builtin, *self._functions)}
            ),
            investigators=tuple(self._wiring.investigators),
            jobs=tuple(plan for plan, _ in list(self._wiring.jobs.registered.values())),
            remedies=tuple(self._wiring.remedies),
            run=self._run,
            follows_fleet=bool(self._config.nats and self._config.nats.role == "aggregator"),
            at=self._now(),
            source=LIBRARY,
        )
        return cast(Configured, self._entry.read(event))


def _gives_way(built_in: Source, hosts: Iterable[Source]) -> bool:
    is_later = built_in.name.partition("[")[0] not in released.SOURCES
    return is_later and any(each.name == built_in.name for each in hosts)


def backstage(aware: Awareness) -> Backstage:
    def store_news(timeout: float) -> None:
        if (loop := aware._loop) and aware._storage.lacks_news_of(aware._reader.page.state):
            loop.wait_for_store(timeout)

    return Backstage(
        now=aware._now,
        kinds=aware._entry.kinds,
        sections=aware._section_names,
        catch_up=lambda timeout: bool((loop := aware._loop) and loop.catch_up(timeout)),
        is_running=lambda: aware._loop is not None,
        take_spool=lambda: loop.take_spool() if (loop := aware._loop) else None,
        store=lambda events: loop.store(events) if (loop := aware._loop) else "the loop is stopped",
        store_news=store_news,
        page=lambda: aware._reader.page,
        folded=aware._wiring.bus.folded,
        told=aware._told,
    )
