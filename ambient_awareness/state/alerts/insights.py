"""Insights: worth attention for an hour, without being a problem."""

from collections.abc import Iterator
from zlib import crc32

from ambient_awareness.events import Insight, Tick
from ambient_awareness.events.base import owner_of
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state.alerts.problems import report_problem
from ambient_awareness.state.by_user import NONE_OWNED, Owned, scoped
from ambient_awareness.state.core.keeping import keep_owned
from ambient_awareness.state.durations import HOUR
from ambient_awareness.state.subject import FieldsOf, State, Subject

INSIGHT_LASTS = HOUR


SUBJECT = Subject("insights", listed=["insights"], private=["insights"])


class Fields(FieldsOf, subject=SUBJECT):
    insights: Owned[str, Insight] = NONE_OWNED


@SUBJECT.folds(Insight)
def _insight(state: State, event: Insight, at: float) -> State:
    key = f"insight:{crc32(event.text.encode(errors='replace')):08x}"
    user = owner_of(event)
    if event.severity == "critical":
        return report_problem(
            state, key, event.text, "critical", at, user=user, expires_at=at + HOUR
        )
    return keep_owned(state, "insights", scoped(key, user), event, section="insights")


@SUBJECT.folds(Tick)
def _fade(state: State, event: Tick, at: float) -> State:
    old = [key for key, each in state.insights.items() if at - (each.at or 0) >= INSIGHT_LASTS]
    return evolve(state, insights=state.insights.without(*old)) if old else state


@SUBJECT.due("insights")
def _due(state: State, insight: Insight) -> Iterator[float]:
    yield (insight.at or 0) + INSIGHT_LASTS
