"""The machine, its processes and the services on it.

A process is known only by its name, as a command line holds secrets.
"""

from collections.abc import Hashable
from typing import Annotated, Literal

from pydantic import Field

from ambient_awareness.events.base import Event, Expiring, Ownable, Sample
from ambient_awareness.events.fields import Amount, Count, Health, Name, Percent
from ambient_awareness.events.frozen import EMPTY, FrozenDict

DiskFault = Literal["read_only", "shut_down", "not_answering", "gone"]


class SystemLoad(Sample):
    """`disks` and `inodes` map a mount to its use. `unread_disks` did not answer this time."""

    cpu: Percent
    ram: Percent
    disks: FrozenDict[str, Percent] = EMPTY
    unread_disks: tuple[str, ...] = ()
    uptime_s: Amount | None = None
    inodes: FrozenDict[str, Percent] = EMPTY
    disk_faults: FrozenDict[str, DiskFault] = EMPTY


class Orchestrator(Sample, Ownable):
    mood: str | None = None
    uptime_s: Amount | None = None
    status: Health | None = None


class ServiceHealth(Expiring):
    name: Name
    status: Health
    detail: str | None = None


GpuFault = Literal["lost", "thermal", "power_brake", "ecc"]


class GpuLoad(Sample):
    index: Count
    util: Percent | None = None
    vram_used_gb: Amount | None = None
    vram_total_gb: Amount | None = None
    holders: FrozenDict[str, Amount | None] = EMPTY  # GB of its memory, by process name.
    name: str | None = None
    vram_growing: bool | None = None  # False while its holders keep their memory level.
    faults: tuple[GpuFault, ...] = ()

    @property
    def vram_percent(self) -> float | None:
        if self.vram_used_gb is None or not self.vram_total_gb:
            return None
        return 100 * self.vram_used_gb / self.vram_total_gb

    def merge_key(self) -> Hashable:
        return self.kind, self.index


class GpuReleased(Event):
    """Processes of one name hold no memory on `cards` now. `ended` is whether they are gone."""

    name: Name | None = None
    gb: Amount
    cards: Annotated[tuple[Count, ...], Field(min_length=1)]
    ended: bool = False


class ProcessLoad(Sample):
    """The heavy processes, summed by name. In `cpu`, 100 is one core."""

    cpu: FrozenDict[str, Amount] = EMPTY
    ram_gb: FrozenDict[str, Amount] = EMPTY


class ProcessHealth(Event):
    """A watched process. `unwatched` forgets it."""

    name: Name
    status: Literal["running", "gone", "unwatched"]
    pid: Count | None = None


class BackendHealth(Ownable):
    """`failed_models` are those that a server which is otherwise up cannot serve."""

    name: Name
    ok: bool
    detail: str | None = None
    is_llm: bool = True
    failed_models: tuple[Name, ...] = ()


class Baseline(Sample):
    cycle: Count
    loss: Amount | None = None
    anomalies_24h: Count | None = None
