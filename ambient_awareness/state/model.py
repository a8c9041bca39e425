"""Everything that the briefing and the decisions are made from."""

from dataclasses import dataclass, field
from typing import Any

from ambient_awareness import events
from ambient_awareness.events.alerts import Investigator
from ambient_awareness.events.frozen import EMPTY, FrozenDict
from ambient_awareness.events.remedies import Remedy
from ambient_awareness.events.settings import Settings
from ambient_awareness.state.news_log import Feed
from ambient_awareness.state.subjects.baseline import Learned, Step
from ambient_awareness.state.subjects.forecasts import Trend
from ambient_awareness.state.subjects.interrupts import Interruption
from ambient_awareness.state.subjects.jobs import JobRecord
from ambient_awareness.state.subjects.pain import PainRecord
from ambient_awareness.state.subjects.problems import Alert
from ambient_awareness.state.subjects.remedies import Fix, Remediations
from ambient_awareness.state.subjects.rules import Streak
from ambient_awareness.state.subjects.sections import SectionRecord
from ambient_awareness.state.subjects.sources import SourceRecord
from ambient_awareness.state.subjects.users import User
from ambient_awareness.state.subjects.workspaces import Workspace
from ambient_awareness.state.world import World


@dataclass(frozen=True, kw_only=True)
class State:
    """Immutable, and bounded in every collection. Times are seconds since the epoch.

    A subject that the host reports is kept as its latest event.
    """

    now: float = 0.0
    observed_at: float | None = None
    ticks: int = 0
    resumed_at: float = 0.0
    restored_at: float | None = None  # Set while samples from before a restart may remain.

    settings: Settings = field(default_factory=Settings)
    machine_zone: str = "UTC"
    investigators: tuple[Investigator, ...] = ()
    sources: FrozenDict[str, SourceRecord] = EMPTY
    workspaces: FrozenDict[str, Workspace] = EMPTY

    load: events.SystemLoad | None = None
    gpus: FrozenDict[str, events.GpuLoad] = EMPTY
    backends: FrozenDict[str, events.BackendHealth] = EMPTY
    processes: FrozenDict[str, events.ProcessHealth] = EMPTY
    process_load: events.ProcessLoad | None = None
    orchestrator: events.Orchestrator | None = None
    services: FrozenDict[str, events.ServiceHealth] = EMPTY
    affect: events.Affect | None = None
    inner: events.InnerLife | None = None
    scheduler: events.Scheduler | None = None
    routines: events.Routines | None = None
    baseline: events.Baseline | None = None
    memory: events.Memory | None = None
    goals: FrozenDict[str, events.Goal] = EMPTY
    tasks: FrozenDict[str, events.Task] = EMPTY
    agents: FrozenDict[str, events.AgentActivity] = EMPTY
    commitments: FrozenDict[str, events.Commitment] = EMPTY
    remediations: Remediations = field(default_factory=Remediations)
    overflowed: FrozenDict[str, float] = EMPTY  # When each collection last lost an entry.

    alerts: FrozenDict[str, Alert] = EMPTY
    alerts_raised: int = 0
    investigation_starts: tuple[float, ...] = ()
    remedies: tuple[Remedy, ...] = ()
    fixes: FrozenDict[str, Fix] = EMPTY
    fixes_begun: int = 0
    silences: FrozenDict[str, float] = EMPTY  # A glob on keys, and when its silence ends.
    streaks: FrozenDict[str, Streak] = EMPTY
    checks: FrozenDict[str, events.RuleChecked] = EMPTY
    crashes: FrozenDict[str, tuple[float, ...]] = EMPTY
    pains: FrozenDict[str, PainRecord] = EMPTY
    insights: FrozenDict[str, events.Insight] = EMPTY
    interrupts: FrozenDict[str, Interruption] = EMPTY

    learned: Learned | None = None  # The machine's own baseline.
    learning: Step | None = None
    trends: FrozenDict[str, Trend] = EMPTY
    trends_read: tuple[float | None, ...] = ()  # The times of the samples that they last took in.

    jobs: FrozenDict[str, JobRecord] = EMPTY
    quiet_since: float | None = None
    messages: int = 0  # From all users.

    users: FrozenDict[str, User] = EMPTY
    news: Feed = ()
    news_number: int = 0

    unsure: FrozenDict[str, float] = EMPTY  # The host's sections whose last fold failed.
    sections: FrozenDict[str, SectionRecord] = EMPTY
    custom: FrozenDict[str, Any] = EMPTY  # The value of each of the host's sections.

    @property
    def world(self) -> World:
        """The workspaces as resources and edges."""
        return World(self.workspaces, [name for name, each in self.sources.items() if each.error])
