"""Problems: what stands until it clears. `alerts.py` decides what to do about them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Literal

from ambient_awareness.events import Problem, ProblemCleared, Tick
from ambient_awareness.events.base import RESTORED
from ambient_awareness.events.fields import Severity
from ambient_awareness.events.frozen import EMPTY, FrozenDict, evolve
from ambient_awareness.state.mappings import owned
from ambient_awareness.state.news_log import CRITICAL, HIGH, NORMAL
from ambient_awareness.state.subject import FieldsOf, Subject
from ambient_awareness.state.subjects.news import tell

if TYPE_CHECKING:
    from ambient_awareness.state.model import State


HOUR = 3600
MAX_PROBLEMS = 1024

_WILDCARD = re.compile(r"[*?]|\[.+?\]")


@dataclass(frozen=True, kw_only=True)
class Alert:
    """A problem, and how far its alert has come."""

    key: str
    text: str
    severity: Severity
    since: float
    user: str | None = None
    expires_at: float | None = None
    standing: bool = True  # False from its clearing until that has resolved the alert.
    due: bool = True  # It is new or has got worse, and is yet to be raised.

    self_inflicted: bool = False  # An investigator or a remedy reported it.
    acknowledged_until: float = 0.0

    id: int = 0
    raised_tick: int = 0
    investigator: str | None = None
    deadline: float | None = None  # Set while an investigation runs.
    cut_short: bool = False
    recommendation: str | None = None
    escalated: bool = False
    resolved_at: float | None = None

    @property
    def state(self) -> Literal["raised", "investigating", "escalated", "resolved"]:
        if self.resolved_at is not None:
            return "resolved"
        if self.escalated:
            return "escalated"
        return "raised" if self.deadline is None else "investigating"


SUBJECT = Subject("problems", private=["alerts"])


class Fields(FieldsOf, subject=SUBJECT):
    alerts: FrozenDict[str, Alert] = EMPTY


def standing(state: State, user: str | None) -> Iterator[Alert]:
    """The problems that this user may see."""
    return (a for a in state.alerts.values() if a.standing and a.user in (None, user))


def has_untracked(state: State) -> bool:
    """Whether a problem was turned away within the hour, and so may stand unseen."""
    return state.now - state.overflowed.get("alerts", -HOUR) < HOUR


def health(state: State, user: str | None = None) -> str:
    """Never better than what the host reported, and never healthy without evidence."""
    levels: set[str | None] = {alert.severity for alert in standing(state, user)}
    if state.orchestrator:
        levels.add(state.orchestrator.status)
    if "critical" in levels:
        return "CRITICAL"
    if "warning" in levels or "degraded" in levels or has_untracked(state):
        return "DEGRADED"
    reports = (state.load, state.orchestrator, *state.services.values())
    return "HEALTHY" if any(each and each.source != RESTORED for each in reports) else "UNKNOWN"


def is_silenced(state: State, key: str) -> bool:
    return any(key == pattern or fnmatchcase(key, pattern) for pattern in state.silences)


def specificity(pattern: str) -> tuple[int, bool]:
    """Of two globs that match a key, the one with the longer literal part says more."""
    return len(_WILDCARD.sub("", pattern)), "*" not in pattern


def put_alert(state: State, alert: Alert, **changes: object) -> State:
    return evolve(state, alerts=state.alerts.replace(alert.key, evolve(alert, **changes)))


def tell_of(state: State, alert: Alert, text: str, at: float, importance: int = HIGH) -> State:
    """News of one problem merges, so that a user hears how it stands now."""
    if state.silences and is_silenced(state, alert.key):
        return state
    importance += alert.severity == "critical"
    return tell(
        state, "alerts", text, at, subject=alert.key, importance=importance, user=alert.user
    )


def report_problem(
    state: State,
    key: str,
    text: str,
    severity: Severity,
    at: float,
    *,
    user: str | None = None,
    expires_at: float | None = None,
) -> State:
    """Open a problem or bring it up to date. Only a new or a worse one is due to be raised."""
    alert = state.alerts.get(key)
    if alert and alert.standing:
        if (alert.text, alert.severity, alert.expires_at) == (text, severity, expires_at):
            return state
        worse = (alert.severity, severity) == ("warning", "critical")
        milder = (alert.severity, severity) == ("critical", "warning") and alert.text != text
        due = alert.due or worse
        alert = evolve(
            alert,
            text=text,
            severity=severity,
            expires_at=expires_at,
            due=due,
            self_inflicted=alert.self_inflicted and not worse,
        )
        if not (worse or milder):
            return put_alert(state, alert)
    else:
        if not alert and len(state.alerts) >= MAX_PROBLEMS:
            state = _make_room(state, severity, at)
            if len(state.alerts) >= MAX_PROBLEMS:
                return state
        alert = Alert(
            key=key, text=text, severity=severity, since=at, user=user, expires_at=expires_at
        )
    return tell_of(put_alert(state, alert), alert, f"alert: {text}", at)


def _make_room(state: State, severity: Severity, at: float) -> State:
    """A critical problem displaces the oldest warning, so that no flood can bury it."""
    if severity == "critical":
        warnings = (key for key, alert in state.alerts.items() if alert.severity == "warning")
        state = evolve(state, alerts=state.alerts.without(next(warnings, "")))
    state = evolve(state, overflowed=state.overflowed.put("alerts", at))
    text, plural = "1 problem report not tracked", "problem reports not tracked"
    return tell(state, "system", text, at, subject="untracked", importance=CRITICAL, plural=plural)


def clear_problem(state: State, key: str, at: float, news: str | None = None) -> State:
    alert = state.alerts.get(key)
    if not alert or not alert.standing:
        return state
    if key in state.pains:
        state = evolve(
            state, pains=state.pains.replace(key, evolve(state.pains[key], answered=True))
        )
    news = news or f"cleared: {alert.text}"
    if alert.recommendation:
        news += f" ({alert.investigator or 'an investigator'} advised: {alert.recommendation})"
    state = tell_of(state, alert, news, at, NORMAL)
    state = evolve(state, interrupts=state.interrupts.without(owned(f"advice:{key}", alert.user)))
    if alert.id and alert.resolved_at is None:
        return put_alert(state, alert, standing=False)
    return evolve(state, alerts=state.alerts.without(key))


@SUBJECT.folds(Problem)
def _problem(state: State, event: Problem, at: float) -> State:
    return report_problem(state, event.key, event.text.strip() or event.key, event.severity, at)


@SUBJECT.folds(ProblemCleared)
def _cleared(state: State, event: ProblemCleared, at: float) -> State:
    return clear_problem(state, event.key, at)


@SUBJECT.folds(Tick)
def _expire(state: State, event: Tick, at: float) -> State:
    for alert in state.alerts.values():
        if alert.expires_at is not None and alert.expires_at <= at:
            state = clear_problem(state, alert.key, at, f"an hour ago, and not since: {alert.text}")
    return state
