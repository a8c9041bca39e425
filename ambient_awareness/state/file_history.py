"""Which files differ from what they were at an earlier time."""

from ambient_awareness.state.subjects.workspaces import Workspace


def changed_after(workspace: Workspace, time: float) -> tuple[str, ...] | None:
    """The files whose content is not what it was then. `None` when that is not known."""
    if workspace.files is None:
        return None
    entries = workspace.files.entries
    written = [name for name, entry in entries.items() if entry[0] > time]
    return (*written, *(n for n, at in workspace.noticed.items() if at > time and n not in entries))
