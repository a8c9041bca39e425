"""Processes, by name only: a command line holds secrets."""

from typing import Literal

from ambient_awareness.events.base import Event, Sample
from ambient_awareness.events.fields import Amount, Count, Name
from ambient_awareness.events.frozen import EMPTY, FrozenDict


class ProcessLoad(Sample):
    """The heavy processes, summed by name. In `cpu`, 100 is one core."""

    cpu: FrozenDict[str, Amount] = EMPTY
    ram_gb: FrozenDict[str, Amount] = EMPTY


class ProcessHealth(Event):
    """A watched process. `unwatched` forgets it."""

    name: Name
    status: Literal["running", "gone", "unwatched"]
    pid: Count | None = None
