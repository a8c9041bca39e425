"""What listens in a workspace."""

from typing import Annotated

from pydantic import Field

from ambient_awareness.events.base import Record, WorkspaceReport
from ambient_awareness.events.fields import Count


class OpenPort(Record):
    port: Annotated[int, Field(ge=1, le=65535)]
    program: str


class PortsStatus(WorkspaceReport):
    """The lowest TCP ports of the workspace's processes, and how many `more` there are."""

    ports: tuple[OpenPort, ...] = ()
    more: Count = 0
