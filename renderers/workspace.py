"""The `Git:` and `Files:` lines, and the JSON of each workspace."""

from collections.abc import Iterator
from typing import Any

from ambient_awareness.renderers.line import Line
from ambient_awareness.state import State


def git_lines(state: State, user: str | None) -> Iterator[Line]:
    """Lines of the section "git", as of `state.now`."""
    yield from ()


def files_lines(state: State, user: str | None) -> Iterator[Line]:
    """Lines of the section "files", as of `state.now`."""
    yield from ()


def workspaces_data(state: State) -> list[dict[str, Any]]:
    return [{"path": path, "git": None, "files": None} for path in state.workspaces]
