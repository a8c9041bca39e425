"""What listens in a workspace."""

from typing import Annotated

from ambient_awareness.events.base import Internal, Record
from ambient_awareness.events.constraints import Limit
from ambient_awareness.events.fields import Count


class OpenPort(Record):
    port: Annotated[int, Limit(ge=1, le=65535)]
    program: str


class PortsStatus(Internal):
    """The lowest TCP ports of the workspace's processes, and how many `more` there are."""

    workspace: str
    ports: tuple[OpenPort, ...] = ()
    more: Count = 0
