"""The `Run:` line of each workspace: what is wrong, then the commands, then the rest."""

from collections.abc import Iterator, Sequence

from ambient_awareness.events.workspace import Command, Packages, ProjectStatus, Runtime
from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.line import Line, Slot, joined
from ambient_awareness.renderers.profiles import FULL, Audience
from ambient_awareness.renderers.workspace import workspace_label
from ambient_awareness.state import State
from ambient_awareness.state.workspace.workspaces import workspace_at

_NAMES, _FOLDERS, _RUNTIMES = 4, 3, 4
_ALL = 10_000


def run_lines(state: State, audience: Audience) -> Iterator[Line]:
    for path in dict.fromkeys((*state.workspaces, *state.projects)):
        status = state.projects.get(path)
        # What is on PATH, in a folder that is no project, matters only to a coding agent.
        if status and (status.is_project or audience.profile.name != FULL.name):
            label = workspace_label("Run", workspace_at(state, path))
            if (line := run_line(status, label)).items:
                yield line


def run_line(status: ProjectStatus, label: str = "Run", *, whole: bool = False) -> Line:
    """With `whole`, it has all that the event has."""
    names, folders, runtimes = (_ALL,) * 3 if whole else (_NAMES, _FOLDERS, _RUNTIMES)
    shown = sorted(status.runtimes, key=lambda each: not is_wrong(each))[:runtimes]
    commands = _commands(status.commands, whole)
    said = " ".join(commands[:folders] + [r.packages.install or "" for r in shown if r.packages])
    programs = {word.rpartition("/")[2] for word in said.split()} | {*status.needed_tools}
    absent = _listed("not on PATH:", status.needed_tools + status.absent_tools, _ALL)
    # A bare `rust` says nothing beside `cargo test`.
    fine = [(_runtime(each, names), each) for each in shown if not is_wrong(each)]
    lacking = {name for each in status.runtimes for name in each.has_not}
    managers = [each for each in status.managers if each not in lacking]
    items = [
        *(_runtime(each, names) for each in shown if is_wrong(each)),
        absent if status.needed_tools else "",
        _listed("cannot read", status.unreadable, names),
        *commands[:folders],
        ", ".join(clean(each, 20) for each in managers if each not in programs),
        *(text for text, each in fine if whole or text != each.name or not commands),
        "" if status.needed_tools else absent,
    ]
    more = len(commands[folders:]) + len(status.runtimes) - len(shown) + status.unread_folders
    return Line("run", label, items=[item for item in items if item], separator=" | ", more=more)


def _commands(commands: Sequence[Command], whole: bool) -> list[str]:
    """One item for each folder."""
    by_folder: dict[str, list[str]] = {}
    for each in commands:
        by_folder.setdefault(each.folder, []).append(clean(each.text, 60))
    return [
        _place(folder) + ", ".join(texts if whole else texts[:6])
        for folder, texts in by_folder.items()
    ]


def _place(folder: str) -> str:
    return f"{clean(folder, 40)}/: " if folder else ""


def is_wrong(runtime: Runtime) -> bool:
    packages = runtime.packages or Packages()
    return bool(
        runtime.fault
        or runtime.needs
        or not runtime.active
        or packages.lacks_count
        or packages.mismatched_count
        or packages.stale_lock
    )


def _runtime(runtime: Runtime, most: int) -> str:
    head = [
        clean(runtime.name, 20),
        runtime.version and clean(runtime.version, 20),
        runtime.environment and f"in {clean(runtime.environment, 60)}",
        runtime.fault,
        runtime.unknown and f"unknown ({clean(runtime.unknown, 60)})",
        runtime.needs and f"(needs {clean(runtime.needs, 40)})",
    ]
    packages = runtime.packages or Packages()
    parts = [
        joined(head, " "),
        None if runtime.active else "not active",
        _listed("has", runtime.has, most, separator=" and "),
        _listed("no", runtime.has_not, most, separator=" or "),
        *_packages(packages, most),
    ]
    install = packages.install and f"; install: {clean(packages.install, 200)}"
    return _place(runtime.folder) + joined(parts, ", ") + (install or "")


def _packages(packages: Packages, most: int) -> list[str]:
    others = [
        f"{clean(each.name, 40)} {clean(each.installed, 20)} (needs {clean(each.needs, 30)})"
        for each in packages.mismatched[: most // 2]
    ]
    if rest := packages.mismatched_count - len(others):
        others.append(f"{rest} more at a wrong version")
    if packages.stale_lock:
        how = "newer than" if packages.lock_is_newer else "differs from"
        others.append(f"{clean(packages.stale_lock, 40)} {how} install")
    if not packages.lacks_count:
        return others or (["deps installed"] if packages.declared and packages.whole else [])
    if packages.lacks_count == packages.declared > most:
        count = f"all {packages.declared}" if packages.whole else f"{packages.declared}+"
        return [f"lacks {count} deps"]
    return [*others, _listed("lacks", packages.lacks, most, packages.lacks_count)]


def _listed(
    lead: str, names: Sequence[str], most: int, count: int = 0, separator: str = ", "
) -> str:
    shown = [clean(name, 60) for name in names[:most]]
    rest = max(count, len(names)) - len(shown)
    return f"{lead} {separator.join(shown)}{f' and {rest} more' if rest else ''}" if shown else ""


SLOTS = [Slot("run", run_lines, place=65, priority=5)]
