"""The machine's load, and the health of the host and its services."""

from typing import Literal

from ambient_awareness.events.base import Expiring, Ownable, Sample
from ambient_awareness.events.fields import Amount, Health, Name, Percent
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
