"""The load of one GPU, and the jobs that leave it."""

from collections.abc import Hashable
from typing import Annotated, Literal

from pydantic import Field

from ambient_awareness.events.base import Event, Sample
from ambient_awareness.events.fields import Amount, Count, Name, Percent
from ambient_awareness.events.frozen import EMPTY, FrozenDict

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
