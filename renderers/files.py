"""The `Files:` line of each workspace."""

from collections.abc import Iterator

from ambient_awareness.renderers.escaping import path_end
from ambient_awareness.renderers.line import Line, Slot, joined
from ambient_awareness.renderers.profiles import Audience
from ambient_awareness.renderers.workspaces import read_fault, workspace_label
from ambient_awareness.state import State
from ambient_awareness.state.durations import duration

_FILES_NAMED = 2
_PATH_LIMIT = 60


def files_lines(state: State, audience: Audience) -> Iterator[Line]:
    """Lines of the section "files", as of `state.now`."""
    for workspace in state.workspaces.values():
        label, fault = workspace_label("Files", workspace), read_fault(state, workspace, "files")
        files = workspace.files
        if not files:
            if fault:
                yield Line("files", label, fault)
            continue
        cut = f" | truncated at {files.files + files.dirs} entries" if files.truncated else ""
        if not files.recent:
            yield Line("files", label, joined([fault, f"{files.files or 'none'} seen"]), tail=cut)
            continue
        named = files.recent[: min(max(files.burst, 1), _FILES_NAMED)]
        yield Line(
            "files",
            label,
            joined([fault, f"changed {duration(state.now - named[0].time)} ago: "]),
            items=[path_end(file.path, _PATH_LIMIT) for file in named],
            more=max(0, files.burst - len(named)),
            tail=cut,
            gist=f"{fault} {named} {files.burst} {files.truncated}",
        )


SLOTS = [Slot("files", files_lines, place=80, priority=55)]
