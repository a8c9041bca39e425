"""Everything that the briefing and the decisions are made from, and the list of subjects."""

from dataclasses import dataclass

from ambient_awareness.events.fields import Instant
from ambient_awareness.events.frozen import EMPTY, FrozenDict
from ambient_awareness.state.subject import subjects_of
from ambient_awareness.state.subjects import (
    affect,
    agents,
    alerts,
    backends,
    baseline,
    claims,
    clock,
    commitments,
    crashes,
    expiry,
    facts,
    files,
    forecasts,
    forge,
    git,
    goals,
    gpu,
    hardware,
    here,
    inner,
    insights,
    interrupts,
    jobs,
    location,
    memory,
    news,
    pain,
    ports,
    presence,
    problems,
    processes,
    project,
    remedies,
    restarts,
    retention,
    rules,
    scheduler,
    sections,
    settings,
    silences,
    sources,
    system,
    tasks,
    tests,
    topic_times,
    turns,
    unmatched_rules,
    user_sections,
    users,
    workspaces,
)
from ambient_awareness.state.world import World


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
    news.Fields,
    users.Fields,
    turns.Fields,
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
