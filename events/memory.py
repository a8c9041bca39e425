"""How much is remembered."""

from ambient_awareness.events.base import Sample
from ambient_awareness.events.fields import Count
from ambient_awareness.events.frozen import FrozenDict


class Memory(Sample):
    layers: FrozenDict[str, Count]
