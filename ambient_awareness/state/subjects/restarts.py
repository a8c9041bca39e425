"""Samples from before a restart: out of date until reported again, and then forgotten."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ambient_awareness.events import Event, Tick
from ambient_awareness.events.base import RESTORED
from ambient_awareness.events.frozen import FrozenDict, evolve
from ambient_awareness.state.mappings import folds
from ambient_awareness.state.subjects.problems import HOUR

if TYPE_CHECKING:
    from ambient_awareness.state.model import State


# The fields that hold samples, and what to call each while it is out of date.
SAMPLES = {"load": "system", "gpus": "gpu", "backends": "llm"} | {
    name: name
    for name in (
        "orchestrator",
        "services",
        "processes",
        "affect",
        "inner",
        "scheduler",
        "routines",
        "baseline",
        "memory",
    )
}
SAMPLES["process_load"] = "processes"


def _reports(state: State, field: str) -> list[Event]:
    value = getattr(state, field)
    return list(value.values()) if isinstance(value, dict) else [value] if value else []


def restored_samples(state: State) -> Iterator[tuple[str, float]]:
    """The subjects that have not been reported again since a restart, and when they last were."""
    if state.restored_at is not None:
        for field, name in SAMPLES.items():
            if times := [e.at or 0 for e in _reports(state, field) if e.source == RESTORED]:
                yield name, min(times)


@folds(Tick)
def _forget_restored(state: State, event: Tick, at: float) -> State:
    """A sample that nobody has reported again within an hour is no longer about anything."""
    if state.restored_at is None or at - state.restored_at < HOUR:
        return state
    changes: dict[str, object] = {}
    for field in SAMPLES:
        value = getattr(state, field)
        if isinstance(value, FrozenDict):
            changes[field] = value.without(
                *(
                    k
                    for k, v in value.items()
                    if v.source == RESTORED and not _backs_alert(state, k)
                )
            )
        elif value and value.source == RESTORED:
            changes[field] = None
    state = evolve(state, **changes)
    return state if any(restored_samples(state)) else evolve(state, restored_at=None)


def _backs_alert(state: State, name: str) -> bool:
    """Such a report stays, so that its alert stays marked as possibly out of date."""
    return any(f"{kind}:{name}" in state.alerts for kind in ("service", "backend", "process"))
