"""What is known of each workspace."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ambient_awareness.events import Configured
from ambient_awareness.events.frozen import FrozenDict, evolve
from ambient_awareness.state.handlers import folds

if TYPE_CHECKING:
    from ambient_awareness.state.model import State


@dataclass(frozen=True, kw_only=True)
class Workspace:
    """`label` is empty for an only workspace; its sources are `git[label]` and `files[label]`."""

    label: str = ""


@folds(Configured)
def _configured(state: State, event: Configured, at: float) -> State:
    workspaces = {
        path: evolve(state.workspaces.get(path, Workspace()), label=label)
        for path, label in event.workspaces.items()
    }
    return evolve(state, workspaces=FrozenDict(workspaces))
