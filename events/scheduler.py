"""The host's scheduler and routines."""

from ambient_awareness.events.base import Sample
from ambient_awareness.events.fields import Count


class Scheduler(Sample):
    iteration: Count
    active: Count
    queued: Count | None = None


class Routines(Sample):
    enabled: Count
    total: Count
    executing: Count | None = None
