"""The `Here:` line of each workspace: its folder, its machine and its layout."""

from collections.abc import Iterator

from ambient_awareness.events.here import WorkspaceHost
from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.line import Line, Slot, joined
from ambient_awareness.renderers.profiles import Audience
from ambient_awareness.renderers.workspaces import workspace_label
from ambient_awareness.state import State
from ambient_awareness.state.subjects.workspaces import workspace_at

_SMALL = 100  # Files. Up to here, the names and counts say how large it is.


def here_lines(state: State, audience: Audience) -> Iterator[Line]:
    for path, host in state.here.items():
        workspace = workspace_at(state, path)
        label, files = workspace_label("Here", workspace), workspace.files
        place = _machine(host) if host.is_known else f"{clean(path, 200)} ({_machine(host)})"
        if not (files and files.outline):
            yield Line("here", label, place)
            continue
        parts = [clean(part, 500) for part in files.outline.parts]
        count = f"{'over ' if files.truncated else ''}{files.files} files"
        is_counted = files.truncated or files.files > _SMALL
        yield Line(
            "here",
            label,
            f"{place}{f', {count}' if is_counted else ''}: {'' if parts else 'no files'}",
            items=parts,
            separator=" ",
            more=files.outline.more,
            # It is said once: the files that come and go after that are news.
            gist=f"{place} {bool(parts)} {files.truncated}",
        )


def _machine(host: WorkspaceHost) -> str:
    cores = host.cores and f"{host.cores} core{'' if host.cores == 1 else 's'}"
    kind = [
        None if host.is_known else clean(host.system, 40),
        "container" if host.container else None,
    ]
    system = joined(kind, " ")
    return joined([system, cores or None, "as root" if host.root else None], ", ")


SLOTS = [Slot("here", here_lines, place=60, priority=6)]
