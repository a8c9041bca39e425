"""The machine that a workspace is on."""

from ambient_awareness.events.base import WorkspaceReport
from ambient_awareness.events.fields import Count


class WorkspaceHost(WorkspaceReport):
    """`cores` are those that this process may use. `machine` tells one machine from another.

    `is_known` is for a reader who has been told the folder and the system in another way.
    """

    system: str
    cores: Count | None = None
    root: bool = False
    container: bool = False
    machine: str = ""
    is_known: bool = False
