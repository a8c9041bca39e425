"""The containers source."""

import os
from collections.abc import Iterator
from typing import Any

from ambient_awareness.actors.sources.base import Context, LiveSource, Reason
from ambient_awareness.actors.sources.builtin import Surroundings
from ambient_awareness.actors.sources.containers.compose import Project
from ambient_awareness.actors.sources.containers.container import Container
from ambient_awareness.actors.sources.containers.deploys import Deploys
from ambient_awareness.actors.sources.containers.engine import Engine, Stream, naming_the_cause
from ambient_awareness.actors.sources.containers.following import Logs
from ambient_awareness.actors.sources.containers.inventory import Inventory
from ambient_awareness.actors.sources.containers.roster import Roster, recall
from ambient_awareness.actors.sources.containers.troubles import Judge
from ambient_awareness.actors.sources.waking import Waker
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
        self._may_reconnect = False
        self._waker = Waker(self.name)

    def poll(self, context: Context) -> Iterator[Event]:
        self._waker.wake = context.wake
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
                self._waker.wake_in(self._retry)
            raise

    def _look(self, context: Context) -> Iterator[Event]:
        before, engine = self._engine, self._connected(context.reason)
        if is_listing := context.reason is not Reason.WOKEN or engine is not before:
            self._list(engine)
        now = context.now()
        has_news = self._inventory.refresh(engine, now, lambda: self._waker.is_stopped)
        if self._waker.is_stopped or not (has_news or is_listing or context.must_resend):
            return
        services = self._inventory.services(now)
        if self._deploys:
            for name, replicas in services.items():
                yield from self._deploys.changes(name, replicas, now)
        running = [(name, e) for name, replicas in services.items() for e in replicas if e.is_up]
        yield from self._logs.follow(engine, running, self._wake_soon, is_listing)
        if self._sent is None:
            recall(context.state().containers, services, now)
        judge = Judge(self._inventory.containers.values(), now, engine.is_podman)
        remarks = self._remarks(running)
        status = self._roster.status(engine, judge, services, self._project.services, remarks)
        if judge.unsettled:
            self._inventory.due |= judge.unsettled
            self._waker.wake_in(1)
        if status != self._sent or context.must_resend:
            self._sent = status
            yield status

    def _connected(self, reason: Reason) -> Engine:
        """It reconnects once between ticks, as an engine may end every stream of events at once."""
        is_tick = reason is not Reason.WOKEN
        is_deaf = not (self._events and self._events.is_open)
        if not self._engine or (is_deaf and (is_tick or self._may_reconnect)):
            self._may_reconnect = not self._engine
            self._disconnect()
            self._engine = Engine(self._table.host)
            self._events = self._engine.events(self._hear, lambda: self._waker.wake_in(1))
            self._inventory.due |= self._inventory.containers.keys()
        self._may_reconnect |= is_tick
        return self._engine

    def _list(self, engine: Engine) -> None:
        self._project = Project(self._table.project, self._workspaces)
        listing = engine.api.containers(all=True)
        unhealthy = engine.api.containers(quiet=True, filters={"health": "unhealthy"})
        self._inventory.compare(listing, {each["Id"] for each in unhealthy})
        self._strangers = self._project.of_other_worktrees(listing)

    def _remarks(self, running: list[tuple[str, Container]]) -> list[str]:
        unreadable = self._inventory.unreadable
        remarks = [f"{len(unreadable)} cannot be inspected"] if unreadable else []
        remarks += [*self._project.faults, *self._strangers]
        return [*remarks, *self._project.ports(running), *self._logs.gaps(len(running))]

    def _hear(self, event: Any) -> None:
        if self._inventory.hear(event):
            self._wake_soon()

    def _wake_soon(self) -> None:
        self._waker.wake_in(_GATHER)

    def _disconnect(self) -> None:
        if self._events:
            self._events.close()
        if self._engine:
            self._engine.api.close()
        self._engine = self._events = None

    def interrupt(self) -> None:
        self._waker.stop()

    def close(self) -> None:
        self.interrupt()
        self._logs.close()
        self._disconnect()
