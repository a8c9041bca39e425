"""The load of each GPU."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ambient_awareness.events import GpuLoad
from ambient_awareness.events.frozen import EMPTY, FrozenDict
from ambient_awareness.state.mappings import keep
from ambient_awareness.state.subject import FieldsOf, Subject

if TYPE_CHECKING:
    from ambient_awareness.state.model import State


SUBJECT = Subject("gpu", samples=["gpus"], listed=["gpus"], polled=True)


class Fields(FieldsOf, subject=SUBJECT):
    gpus: FrozenDict[str, GpuLoad] = EMPTY


@SUBJECT.folds(GpuLoad)
def _gpu(state: State, event: GpuLoad, at: float) -> State:
    return keep(state, "gpus", str(event.index), event)
