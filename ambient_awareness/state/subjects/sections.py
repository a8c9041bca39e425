"""What is kept for the host's own sections."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ambient_awareness.events.frozen import evolve
from ambient_awareness.events.sections import SectionStuck
from ambient_awareness.state.mappings import folds, keep

if TYPE_CHECKING:
    from ambient_awareness.state.model import State


@dataclass(frozen=True, kw_only=True)
class SectionRecord:
    """What is known of a section besides its value."""

    stuck: tuple[str, ...] = ()  # Its functions that have not returned.


NO_RECORD = SectionRecord()


@folds(SectionStuck)
def _stuck(state: State, event: SectionStuck, at: float) -> State:
    record = state.sections.get(event.section, NO_RECORD)
    stuck = {*record.stuck, event.function} if event.stuck else {*record.stuck} - {event.function}
    return keep(state, "sections", event.section, evolve(record, stuck=tuple(sorted(stuck))))
