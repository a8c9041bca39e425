"""What listens in a workspace."""

from typing import Annotated

from annotated_types import Ge, Le

from ambient_awareness.events.base import Internal, Record
from ambient_awareness.events.fields import Count


class OpenPort(Record):
    port: Annotated[int, Ge(1), Le(65535)]
    program: str


class PortsStatus(Internal):
    """The lowest TCP ports of the workspace's processes, and how many `more` there are."""

    workspace: str
    ports: tuple[OpenPort, ...] = ()
    more: Count = 0
