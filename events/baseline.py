"""A model of the usual load, as it reports on itself."""

from ambient_awareness.events.base import Sample
from ambient_awareness.events.fields import Amount, Count


class Baseline(Sample):
    cycle: Count
    loss: Amount | None = None
    anomalies_24h: Count | None = None
