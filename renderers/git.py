"""The `Git:` line of each workspace."""

from collections.abc import Iterator

from ambient_awareness.events.git import Checkout
from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.line import Line, Slot, joined
from ambient_awareness.renderers.profiles import Audience
from ambient_awareness.renderers.workspaces import (
    path_lists,
    read_fault,
    workspace_label,
)
from ambient_awareness.state import State
from ambient_awareness.state.durations import duration


def git_lines(state: State, audience: Audience) -> Iterator[Line]:
    """Lines of the section "git", as of `state.now`."""
    for workspace in state.workspaces.values():
        label, fault = workspace_label("Git", workspace), read_fault(state, workspace, "git")
        checkout = workspace.git and workspace.git.checkout
        if not checkout:
            if fault:
                yield Line("git", label, fault)
            continue
        status = joined([fault, _position(checkout), _changes(checkout, current=not fault)])
        if checkout.commits:
            last = checkout.commits[0]
            ending = f"last commit {duration(state.now - last.time)} ago: {clean(last.subject, 60)}"
        else:
            ending = "" if checkout.head else "no commits yet"
        yield Line("git", label, joined([status, ending]), gist=f"{status} {checkout.head}")


def _position(checkout: Checkout) -> str:
    detached = f"detached at {clean(checkout.head or '')[:7]}"
    parts = [
        clean(checkout.branch, 60) if checkout.branch else detached,
        f"{checkout.ahead} ahead" if checkout.ahead else None,
        f"{checkout.behind} behind" if checkout.behind else None,
        f"{checkout.operation} in progress" if checkout.operation else None,
    ]
    return joined(parts, ", ")


def _changes(checkout: Checkout, *, current: bool) -> str:
    counts = (
        f"{paths.count} {name}" for name, paths in path_lists(checkout).items() if paths.count
    )
    return ", ".join(counts) or ("clean" if current else "")


SLOTS = [Slot("git", git_lines, place=70, priority=90)]
