"""The containers source."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from ambient_awareness.actors.sources.base import Context, LiveSource, Reason
from ambient_awareness.actors.sources.builtin import Surroundings
from ambient_awareness.actors.sources.containers.compose import Project
from ambient_awareness.actors.sources.containers.deploys import Deploys
from ambient_awareness.actors.sources.containers.engine import Engine, Stream, naming_the_cause
from ambient_awareness.actors.sources.containers.following import Logs
from ambient_awareness.actors.sources.containers.inventory import Inventory
from ambient_awareness.actors.sources.containers.roster import Roster, recall
from ambient_awareness.actors.sources.containers.troubles import Judge
from ambient_awareness.config.tables import Containers
from ambient_awareness.events import ContainersStatus, Event

_GATHER = 0.25  # Seconds for which events and lines pile up before a poll takes them.


class ContainersSource(LiveSource):
    def __init__(self, table: Containers, around: Surroundings) -> None:
        super().__init__("containers", around.config.tick_seconds)
        self._table, self._workspaces = table, [each.path for each in around.workspaces]
        self._deploys = None if around.config.changes is None else Deploys()
        self._inventory = Inventory(lambda labels: self._project.is_ours(labels))
        self._logs, self._roster = Logs(), Roster()
        self._engine: Engine | None = None
        self._events: Stream | None = None
        self._sent: ContainersStatus | None = None
        self._strangers: list[str] = []
        self._retry = _GATHER
        self._is_stopped = self._may_reconnect = False
        self._timer: threading.Timer | None = None
        self._timer_due, self._lock = 0.0, threading.Lock()
        self._wake: Callable[[], None] = lambda: None

    def poll(self, context: Context) -> Iterator[Event]:
        self._wake = context.wake
        yield from self._logs.reports()
        try:
            host = self._table.host or os.environ.get("DOCKER_HOST") or "its default socket"
            with naming_the_cause(host):
                yield from self._look(context)
            self._retry = _GATHER
        except Exception:
            self._disconnect()
            self._retry = min(2 * self._retry, self.every)
            if self._retry < self.every:
                self._wake_in(self._retry)
            raise

    def _look(self, context: Context) -> Iterator[Event]:
        inventory, is_listing = self._inventory, context.reason is not Reason.WOKEN
        # Once between listings, as an engine may end every stream of events at once.
        is_deaf = not (self._events and self._events.is_open)
        if not self._engine or (is_deaf and (is_listing or self._may_reconnect)):
            self._may_reconnect = not self._engine
            self._disconnect()
            self._engine, is_listing = Engine(self._table.host), True
            self._events = self._engine.events(self._hear, lambda: self._wake_in(1))
            inventory.due |= inventory.containers.keys()
        engine = self._engine
        self._may_reconnect |= context.reason is not Reason.WOKEN
        if is_listing:
            self._project = Project(self._table.project, self._workspaces)
            listing = engine.api.containers(all=True)
            unhealthy = engine.api.containers(quiet=True, filters={"health": "unhealthy"})
            inventory.compare(listing, {each["Id"] for each in unhealthy})
            self._strangers = self._project.of_other_worktrees(listing)
        now = context.now()
        has_news = inventory.refresh(engine, now, lambda: self._is_stopped)
        if self._is_stopped or not (has_news or is_listing or context.must_resend):
            return
        services = inventory.services(now)
        if self._deploys:
            for name, replicas in services.items():
                yield from self._deploys.changes(name, replicas, now)
        running = [(name, e) for name, replicas in services.items() for e in replicas if e.is_up]
        yield from self._logs.follow(engine, running, self._wake_in, is_listing)
        if self._sent is None:
            recall(context.state().containers, services, now)
        judge = Judge(inventory.containers.values(), now, engine.is_podman)
        remarks = [*self._project.faults, *self._strangers]
        remarks += [*self._project.ports(running), *self._logs.gaps(len(running))]
        if inventory.unreadable:
            remarks.insert(0, f"{len(inventory.unreadable)} cannot be inspected")
        status = self._roster.status(engine, judge, services, self._project.services, remarks)
        if judge.unsettled:
            inventory.due |= judge.unsettled
            self._wake_in(1)
        if status != self._sent or context.must_resend:
            self._sent = status
            yield status

    def _hear(self, event: Any) -> None:
        if self._inventory.hear(event):
            self._wake_in()

    def _wake_in(self, seconds: float = _GATHER) -> None:
        """Any thread. One timer stands, for the earliest that was asked for."""
        with self._lock:
            now = time.monotonic()
            if self._is_stopped or now < self._timer_due <= now + seconds:
                return
            if self._timer and now < self._timer_due:
                self._timer.cancel()
            self._timer, self._timer_due = threading.Timer(seconds, self._wake), now + seconds
            self._timer.daemon = True
            self._timer.start()

    def _disconnect(self) -> None:
        if self._events:
            self._events.close()
        if self._engine:
            self._engine.api.close()
        self._engine = self._events = None

    def interrupt(self) -> None:
        with self._lock:
            self._is_stopped = True
            if self._timer:
                self._timer.cancel()

    def close(self) -> None:
        self.interrupt()
        self._logs.close()
        self._disconnect()
