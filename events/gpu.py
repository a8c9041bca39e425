"""The load of one GPU."""

from collections.abc import Hashable

from ambient_awareness.events.base import Sample
from ambient_awareness.events.fields import Amount, Count, Percent
from ambient_awareness.events.frozen import EMPTY, FrozenDict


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
