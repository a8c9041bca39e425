"""The machine's load, and the health of the host and its services."""

from ambient_awareness.events.base import Expiring, Ownable, Sample
from ambient_awareness.events.fields import Amount, Health, Name, Percent
from ambient_awareness.events.frozen import EMPTY, FrozenDict


class SystemLoad(Sample):
    """`disks` maps a mount to its use. `unread_disks` are mounts that did not answer."""

    cpu: Percent
    ram: Percent
    disks: FrozenDict[str, Percent] = EMPTY
    unread_disks: tuple[str, ...] = ()
    uptime_s: Amount | None = None


class Orchestrator(Sample, Ownable):
    mood: str | None = None
    uptime_s: Amount | None = None
    status: Health | None = None


class ServiceHealth(Expiring):
    name: Name
    status: Health
    detail: str | None = None
