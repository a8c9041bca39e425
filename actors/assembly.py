"""What a loop is put together from: its sources, its jobs and its place in a fleet."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from ambient_awareness.actors.runtime.callbacks import Callback
from ambient_awareness.actors.runtime.wiring import Wiring
from ambient_awareness.actors.sources.base import Source
from ambient_awareness.actors.sources.builtin import Users, builtin_sources
from ambient_awareness.actors.storage.opening import Storage
from ambient_awareness.config.loading import Config
from ambient_awareness.events import Configured
from ambient_awareness.events.base import LIBRARY
from ambient_awareness.events.core import JobPlan
from ambient_awareness.events.frozen import FrozenDict, evolve
from ambient_awareness.events.masking import safe_text
from ambient_awareness.state import State

if TYPE_CHECKING:
    from ambient_awareness.actors.fleet.agent import Agent


class Assembly:
    """The engine says when, and holds its lock while the sources change."""

    def __init__(
        self, config: Config, workspaces: Mapping[Path, str], wiring: Wiring, storage: Storage
    ) -> None:
        self._config, self._workspaces = config, workspaces
        self._wiring, self._storage = wiring, storage
        self._added: list[Source] = []
        self._agent: Agent | None = None
        self.is_one_pass = False  # Of a command or a hook.
        self.renew_builtin()

    @property
    def sources(self) -> list[Source]:
        return [*self.builtin, *self._added]

    def renew_builtin(self) -> None:
        """Each run has its own."""
        config, wiring = self._config, self._wiring
        own = [path for path in (self._storage.folder, self._storage.file) if path]
        users = Users(wiring.state_with, self._storage.erasures.covers)
        sources = list(builtin_sources(config, self._workspaces, own, users))
        if (nats := config.nats) and nats.role == "aggregator":
            from ambient_awareness.actors.fleet.intake import FleetSource

            kinds = wiring.entry.kinds
            sources.append(FleetSource(nats, config.tick_seconds, kinds, wiring.clock.now))
        elif nats:
            import ambient_awareness.actors.fleet.link  # noqa: F401  (says now if the extra is missing)
        replaced = {each.name for each in self._added}
        self.builtin = [each for each in sources if each.name not in replaced]

    def add_source(self, source: Source) -> None:
        """It replaces a built-in one of its name, so that a new one breaks no program."""
        if any(each.name == source.name for each in self._added):
            raise ValueError(f"there is already a source named {source.name!r}")
        self.builtin = [each for each in self.builtin if each.name != source.name]
        self._added.append(source)

    def add_job(self, plan: JobPlan, function: Callable[..., Any]) -> None:
        jobs = self._wiring.jobs.registered
        if plan.name in jobs and not jobs[plan.name][0].builtin:
            raise ValueError(f"there is already a job named {plan.name!r}")
        jobs[plan.name] = plan, Callback(function)

    def weight(self) -> int:
        """How much only this host could do. Among replicas, one with the most is the leader."""
        wiring = self._wiring
        added = [each for each in self._added if not each.name.startswith("location:")]
        callbacks = [*wiring.investigators, *wiring.remedies, *wiring.jobs.registered]
        return len([*callbacks, *wiring.extensions, *added]) + bool(self._config.webhook)

    def join_fleet(self, state: State) -> None:
        wiring = self._wiring
        if (nats := self._config.nats) and nats.role == "agent":
            from ambient_awareness.actors.fleet.agent import Agent

            self._agent = Agent(nats, state, wiring.faults)
            wiring.bus.folded.connect(self._agent.hear)
        elif nats:
            from ambient_awareness.actors.fleet.claims import Claims

            claims = Claims(nats, wiring.reader, wiring.clock.now)
            wiring.claim, wiring.share_cure = claims.ask, claims.share_cure

    def leave_fleet(self) -> None:
        agent, self._agent = self._agent, None
        if agent:
            self._wiring.bus.folded.disconnect(agent.hear)
            agent.stop()

    def configured(self, run: str | None) -> Configured:
        """The event that tells the fold of all this."""
        config, wiring = self._config, self._wiring
        event = Configured(
            settings=evolve(config.settings(), **self._storage.retention),
            machine_zone=wiring.clock.zone(),
            workspaces=FrozenDict(
                {safe_text(str(path)): name for path, name in self._workspaces.items()}
            ),
            sources=FrozenDict({each.name: each.every for each in self.sources}),
            investigators=tuple(wiring.investigators),
            jobs=tuple(plan for plan, _ in list(wiring.jobs.registered.values())),
            remedies=tuple(wiring.remedies),
            run=run,
            follows_fleet=bool(config.nats and config.nats.role == "aggregator"),
            has_store=bool(self._storage.folder or self._storage.address or self._storage.copy_of),
            calendars=self._calendars(),
            at=wiring.clock.now(),
            source=LIBRARY,
        )
        return cast(Configured, wiring.entry.read(event))

    def _calendars(self) -> tuple[str, ...] | None:
        """One that only looks in and has none may just lack the host's config."""
        ids = tuple(sorted(each.id for each in self._config.calendars.values()))
        if self.is_one_pass or self._storage.copy_of:
            return ids or None
        return ids if "calendars" in self._config.sources else ()
