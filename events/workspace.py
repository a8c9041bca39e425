"""What the git and files sources see in a workspace."""

from ambient_awareness.events.base import Event


class GitStatus(Event):
    workspace: str


class FilesStatus(Event):
    workspace: str
