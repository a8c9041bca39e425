"""The host's own sections: what is kept for them, and how each becomes a subject."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from ambient_awareness.events.base import Event, owner_of
from ambient_awareness.events.frozen import EMPTY, FrozenDict, evolve
from ambient_awareness.events.masking import safe_text
from ambient_awareness.events.sections import SectionStuck
from ambient_awareness.state.mappings import keep
from ambient_awareness.state.subject import FieldsOf, Subject
from ambient_awareness.state.subjects.news import tell

if TYPE_CHECKING:
    from ambient_awareness.state.model import State
    from ambient_awareness.state.section import Section

FAILED: Any = object()  # What a guarded function returns in place of raising.


@dataclass(frozen=True, kw_only=True)
class SectionRecord:
    """What is known of a section besides its value."""

    stuck: tuple[str, ...] = ()  # Its functions that have not returned.


NO_RECORD = SectionRecord()


SUBJECT = Subject("sections")


class Fields(FieldsOf, subject=SUBJECT):
    custom: FrozenDict[str, Any] = EMPTY  # The value of each of the host's sections.
    unsure: FrozenDict[str, float] = EMPTY  # Those whose last fold failed, and when.
    sections: FrozenDict[str, SectionRecord] = EMPTY


@SUBJECT.folds(SectionStuck)
def _stuck(state: State, event: SectionStuck, at: float) -> State:
    record = state.sections.get(event.section, NO_RECORD)
    stuck = {*record.stuck, event.function} if event.stuck else {*record.stuck} - {event.function}
    return keep(state, "sections", event.section, evolve(record, stuck=tuple(sorted(stuck))))


def subject_of(section: Section[Any]) -> Subject:
    """It is folded after the built-in subjects, and keeps its value in `State.custom`."""
    subject = Subject(section.key)
    subject.folds(*section.events)(partial(_fold, section))
    return subject


def _fold(section: Section[Any], state: State, event: Event, at: float) -> State:
    key, before = section.key, section.value(state)
    stuck = state.sections.get(key, NO_RECORD).stuck
    after = FAILED if "fold" in stuck else section.fold(before, event)
    if after is FAILED:
        return evolve(state, unsure=state.unsure.put(key, at))
    if after is not before or key in state.unsure:
        state = evolve(state, custom=state.custom.put(key, after), unsure=state.unsure.without(key))
    if section.news and "news" not in stuck and (text := section.news(before, event)):
        state = tell(state, key, safe_text(str(text)), at, user=owner_of(event))
    return state
