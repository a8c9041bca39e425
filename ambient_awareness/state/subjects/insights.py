"""Insights: worth attention for an hour, without being a problem."""

from __future__ import annotations

from typing import TYPE_CHECKING
from zlib import crc32

from ambient_awareness.events import Insight, Tick
from ambient_awareness.events.frozen import EMPTY, FrozenDict, evolve
from ambient_awareness.state.mappings import keep
from ambient_awareness.state.subject import FieldsOf, Subject
from ambient_awareness.state.subjects.problems import HOUR, report_problem

if TYPE_CHECKING:
    from ambient_awareness.state.model import State

INSIGHT_LASTS = HOUR


SUBJECT = Subject("insights", listed=["insights"])


class Fields(FieldsOf, subject=SUBJECT):
    insights: FrozenDict[str, Insight] = EMPTY


@SUBJECT.folds(Insight)
def _insight(state: State, event: Insight, at: float) -> State:
    key = f"insight:{crc32(event.text.encode(errors='replace')):08x}"
    if event.severity == "critical":
        return report_problem(state, key, event.text, "critical", at, expires_at=at + HOUR)
    return keep(state, "insights", key, event)


@SUBJECT.folds(Tick)
def _fade(state: State, event: Tick, at: float) -> State:
    old = [key for key, each in state.insights.items() if at - (each.at or 0) >= INSIGHT_LASTS]
    return evolve(state, insights=state.insights.without(*old)) if old else state
