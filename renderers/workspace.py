"""The `Here:`, `Files:` and `Listening:` lines, and what all the lines of a workspace share."""

from collections.abc import Iterator

from ambient_awareness.events.workspace import FilesStatus, RecentFile, WorkspaceHost
from ambient_awareness.renderers.escaping import clean, path_end
from ambient_awareness.renderers.line import Line, Slot, count_of, joined
from ambient_awareness.renderers.profiles import Audience
from ambient_awareness.state import State
from ambient_awareness.state.durations import duration
from ambient_awareness.state.workspace.workspaces import Workspace, workspace_at

NOT_READ = "not read yet"
_SMALL_PROJECT = 100  # Files. Up to here, the names and counts say how large it is.
_FILES_NAMED = 2
_PATH_LIMIT = 60
_PORTS_NAMED = 8


def workspace_label(name: str, workspace: Workspace) -> str:
    return f"{name}[{clean(workspace.label, 40)}]" if workspace.label else name


def read_fault(state: State, workspace: Workspace, subject: str) -> str | None:
    """Why the subject is unknown, or known only from an earlier read."""
    source = state.sources.get(workspace.qualified(subject))
    if source is None:
        return None
    if source.error is not None:
        return f"unreadable: {clean(source.error, 120)}"
    return None if getattr(workspace, subject) else NOT_READ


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
        is_counted = files.truncated or files.files > _SMALL_PROJECT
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
    system = None if host.is_known else clean(host.system, 40)
    kind = joined([system, "container" if host.container else None], " ")
    cores = count_of(host.cores, "core") if host.cores else None
    return joined([kind, cores, "as root" if host.root else None], ", ")


def files_lines(state: State, audience: Audience) -> Iterator[Line]:
    for path, workspace in state.workspaces.items():
        label, fault = workspace_label("Files", workspace), read_fault(state, workspace, "files")
        files = workspace.files
        if not files:
            if fault:
                yield Line("files", label, fault)
            continue
        cut = f" | truncated at {files.files + files.dirs} entries" if files.truncated else ""
        newest, count = _last_changed(workspace, files)
        if named := newest[: min(max(count, 1), _FILES_NAMED)]:
            yield Line(
                "files",
                label,
                joined([fault, f"changed {duration(state.now - named[0].time)} ago: "]),
                items=[path_end(file.path, _PATH_LIMIT) for file in named],
                more=max(0, count - len(named)),
                tail=cut,
                gist=f"{fault} {named} {count} {files.truncated}",
            )
        elif fault or cut or not (path in state.here and files.outline):  # Else `Here:` says it.
            yield Line("files", label, joined([fault, f"{files.files or 'none'} seen"]), tail=cut)


def _last_changed(workspace: Workspace, files: FilesStatus) -> tuple[tuple[RecentFile, ...], int]:
    """The newest of the files that were changed last, and how many those are."""
    if not files.burst >= files.files > 0:
        return files.recent, files.burst
    # All were written together, as by a clone or a copy, so only a change that was seen is one.
    seen = {name for name in workspace.history if name in files.entries}
    return tuple(file for file in files.recent if file.path in seen), len(seen)


def listening_lines(state: State, audience: Audience) -> Iterator[Line]:
    for path, status in sorted(state.open_ports.items()):
        if shown := status.ports[:_PORTS_NAMED]:
            yield Line(
                "listening",
                workspace_label("Listening", workspace_at(state, path)),
                items=[f"{each.port} {clean(each.program, 30)}" for each in shown],
                more=status.more + len(status.ports) - len(shown),
                reports=[status],
            )


SLOTS = [
    Slot("here", here_lines, place=60, priority=6),
    Slot("files", files_lines, place=80, priority=55),
    # Urgent, as news that an open turn has read may be taken back, and the line must correct it.
    Slot("listening", listening_lines, place=86, priority=3, urgent=True),
]
