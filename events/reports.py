"""Reports: each states how something is now, and replaces the last on that subject."""

from collections.abc import Hashable
from typing import Annotated, Literal

from annotated_types import Ge, Le

from ambient_awareness.events.base import Event, Sample
from ambient_awareness.events.fields import Amount, Count, Fraction, Health, Name, Percent
from ambient_awareness.events.frozen import EMPTY, FrozenDict


class SystemLoad(Sample):
    """`disks` maps a mount to its use. `unread_disks` are mounts that did not answer."""

    cpu: Percent
    ram: Percent
    disks: FrozenDict[str, Percent] = EMPTY
    unread_disks: tuple[str, ...] = ()
    uptime_s: Amount | None = None


class GpuLoad(Sample):
    index: Count
    util: Percent | None = None
    vram_used_gb: Amount | None = None
    vram_total_gb: Amount | None = None
    holders: FrozenDict[str, Amount | None] = EMPTY  # GB of its memory, by process name.

    @property
    def vram_percent(self) -> float | None:
        if self.vram_used_gb is None or not self.vram_total_gb:
            return None
        return 100 * self.vram_used_gb / self.vram_total_gb

    def merge_key(self) -> Hashable:
        return self.kind, self.index


class BackendHealth(Event):
    name: Name
    ok: bool
    detail: str | None = None


class Orchestrator(Sample):
    mood: str | None = None
    uptime_s: Amount | None = None
    status: Health | None = None


class ServiceHealth(Event):
    name: Name
    status: Health
    detail: str | None = None


class Affect(Sample):
    valence: Annotated[float, Ge(-1), Le(1)] | None = None
    arousal: Fraction | None = None
    confidence: Fraction | None = None
    openness: Fraction | None = None
    pain: Fraction | None = None
    pleasure: Fraction | None = None
    intensity: Fraction | None = None
    sensation: str | None = None


class InnerLife(Sample):
    thinking: str | None = None
    focus: str | None = None
    mood: str | None = None
    background: Count | None = None


class Scheduler(Sample):
    iteration: Count
    active: Count
    queued: Count | None = None


class Routines(Sample):
    enabled: Count
    total: Count
    executing: Count | None = None


class Goal(Event):
    """A goal with no `user` is everyone's."""

    name: Name
    user: Name | None = None
    progress: Fraction | None = None
    status: Literal["on_track", "at_risk", "done", "dropped"] = "on_track"


class Task(Event):
    """A build, test or training run. Running and silent for `stall_after` seconds is a problem."""

    name: Name
    status: Literal["running", "passed", "failed"]
    detail: str | None = None
    user: Name | None = None
    stall_after: Amount | None = None


class AgentActivity(Event):
    """`activity` is `None` when the agent has finished."""

    agent: Name
    activity: str | None

    def merge_key(self) -> Hashable:
        return self.kind, self.agent


class Baseline(Sample):
    cycle: Count
    loss: Amount | None = None
    anomalies_24h: Count | None = None


class Memory(Sample):
    layers: FrozenDict[str, Count]
