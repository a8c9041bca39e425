"""How much is remembered."""

from ambient_awareness.events.base import Ownable, Sample
from ambient_awareness.events.fields import Count
from ambient_awareness.events.frozen import FrozenDict


class Memory(Sample, Ownable):
    layers: FrozenDict[str, Count]
