"""Everything that the briefing and the decisions are made from, and the list of subjects."""

from dataclasses import dataclass

from ambient_awareness.events.fields import Instant
from ambient_awareness.events.frozen import EMPTY, FrozenDict
from ambient_awareness.state.alerts import (
    alerts,
    claims,
    crashes,
    insights,
    interrupts,
    pain,
    problems,
    remedies,
    rules,
    silences,
    topic_times,
    unmatched_rules,
)
from ambient_awareness.state.core import (
    clock,
    expiry,
    held_notes,
    news,
    restarts,
    retries,
    settings,
    sources,
    users,
)
from ambient_awareness.state.evidence import alertmanager, changes, containers, kubernetes, logs
from ambient_awareness.state.machine import (
    backends,
    baseline,
    forecasts,
    gpu,
    hardware,
    processes,
    system,
)
from ambient_awareness.state.people import (
    affect,
    agents,
    commitments,
    facts,
    goals,
    inner,
    jobs,
    location,
    memory,
    presence,
    retention,
    scheduler,
    sections,
    turns,
    user_sections,
)
from ambient_awareness.state.subject import subjects_of
from ambient_awareness.state.workspace import (
    files,
    forge,
    git,
    here,
    ports,
    project,
    tasks,
    tests,
    workspaces,
)
from ambient_awareness.state.workspace.world import World


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class State(
    # The list of subjects. Each event is folded by them in this order.
    clock.Fields,  # It notes a tick's gap, so it comes before all that judge a silence.
    settings.Fields,
    sources.Fields,
    expiry.Fields,
    workspaces.Fields,
    system.Fields,
    gpu.Fields,
    hardware.Fields,
    processes.Fields,
    files.Fields,
    git.Fields,
    here.Fields,
    project.Fields,
    ports.Fields,
    forge.Fields,
    backends.Fields,
    logs.Fields,
    containers.Fields,
    kubernetes.Fields,
    changes.Fields,
    affect.Fields,
    inner.Fields,
    scheduler.Fields,
    memory.Fields,
    alerts.Fields,
    pain.Fields,
    insights.Fields,
    interrupts.Fields,
    baseline.Fields,
    crashes.Fields,
    forecasts.Fields,
    silences.Fields,
    jobs.Fields,
    presence.Fields,
    commitments.Fields,
    location.Fields,
    problems.Fields,
    alertmanager.Fields,
    remedies.Fields,
    claims.Fields,
    restarts.Fields,
    rules.Fields,
    unmatched_rules.Fields,
    goals.Fields,
    tasks.Fields,
    tests.Fields,
    agents.Fields,
    facts.Fields,
    topic_times.Fields,
    held_notes.Fields,
    news.Fields,
    users.Fields,
    turns.Fields,
    retries.Fields,
    retention.Fields,
    sections.Fields,
    user_sections.Fields,
):
    """Immutable, and bounded in every collection. Times are seconds since the epoch.

    Each subject declares its own fields. One that the host reports is kept as its latest event.
    """

    overflowed: FrozenDict[str, Instant] = EMPTY  # When each collection last lost an entry.

    @property
    def world(self) -> World:
        """The workspaces as resources and edges."""
        return World(self.workspaces, [name for name, each in self.sources.items() if each.error])


SUBJECTS = subjects_of(State)
