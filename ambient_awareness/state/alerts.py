"""The life of an alert.

    problem -> raised -> investigating -+- recommendation, or problem gone -> resolved
                                        +- third tick -> escalated + pain -> (the same) -> resolved

`decide` reads the state and returns the next steps as events, and the handlers below fold them.
Whoever drives the fold asks again until there is nothing left to decide.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any

from ambient_awareness import events
from ambient_awareness.events import Event
from ambient_awareness.events.base import LIBRARY
from ambient_awareness.events.frozen import evolve
from ambient_awareness.events.loop import Investigator
from ambient_awareness.state.attention import interrupt
from ambient_awareness.state.handlers import folds
from ambient_awareness.state.problems import HOUR, Alert, put_alert, tell_of

if TYPE_CHECKING:
    from ambient_awareness.state.model import State

MAX_RUNNING = 2
MAX_PER_HOUR = 20
ADVICE_HOLDS = 4 * HOUR
EFFORT = {"warning": 5, "critical": 7}
TIMED_OUT = "timed out"
STOPPED = "the loop stopped"

_WILDCARD = re.compile(r"[*?]|\[.+?\]")


def needs_deciding(before: State, after: State) -> bool:
    """After a tick, a change to a problem, or a registration, while there is any problem."""
    return bool(after.alerts) and (
        after.alerts is not before.alerts
        or after.ticks != before.ticks
        or after.investigators is not before.investigators
    )


def decide(state: State, now: float) -> list[Event]:
    return list(_transitions(state, now)) or list(_investigations(state, now))


def _transitions(state: State, now: float) -> Iterator[Event]:
    raised = state.alerts_raised
    for alert in state.alerts.values():
        if not alert.standing:
            yield events.AlertResolved(**_about(alert, now), reason="cleared")
        elif alert.due or (
            alert.resolved_at is not None and now - alert.resolved_at >= ADVICE_HOLDS
        ):
            raised += 1
            yield events.AlertRaised(**_about(evolve(alert, id=raised), now))
        elif alert.resolved_at is not None:
            continue
        elif alert.recommendation and state.settings.advice_resolves:
            advice = alert.recommendation
            yield events.AlertResolved(
                **_about(alert, now), reason="advised", recommendation=advice
            )
        elif (
            not alert.escalated and state.ticks - alert.raised_tick >= state.settings.escalate_ticks
        ):
            yield events.AlertEscalated(**_about(alert, now))
            yield events.Pain(service=alert.key, at=now, source=LIBRARY)


def _investigations(state: State, now: float) -> Iterator[Event]:
    running = sum(alert.deadline is not None for alert in state.alerts.values())
    room = min(MAX_RUNNING - running, _hourly_room(state, now))
    if room <= 0:
        return
    for alert, investigator in _waiting(state)[:room]:
        yield events.InvestigationStarted(
            **_about(alert, now),
            investigator=investigator.name,
            effort=EFFORT[alert.severity],
            timeout=investigator.timeout,
        )


def _hourly_room(state: State, now: float) -> int:
    return MAX_PER_HOUR - sum(0 <= now - start < HOUR for start in state.investigation_starts)


def _waiting(state: State) -> list[tuple[Alert, Investigator]]:
    """Open alerts that have had no investigation and could have one, critical first."""
    pairs = [
        (alert, investigator)
        for alert in state.alerts.values()
        if not (alert.investigator or alert.recommendation)
        and (investigator := investigator_for(state.investigators, alert.key, alert.severity))
    ]
    return sorted(pairs, key=lambda pair: (pair[0].severity != "critical", pair[0].id))


def held_back(state: State) -> list[Alert]:
    """The alerts that only the hourly limit keeps from being investigated."""
    return [] if _hourly_room(state, state.now) > 0 else [alert for alert, _ in _waiting(state)]


def investigator_for(
    investigators: Iterable[Investigator], key: str, severity: str
) -> Investigator | None:
    """The most specific: by the literal part of its glob, then by naming a severity."""
    return max(
        (
            each
            for each in investigators
            if each.severity in (None, severity) and fnmatchcase(key, each.match)
        ),
        key=lambda each: (
            len(_WILDCARD.sub("", each.match)),
            "*" not in each.match,
            each.severity is not None,
        ),
        default=None,
    )


def _about(alert: Alert, now: float) -> dict[str, Any]:
    fields = {"key": alert.key, "alert": alert.id, "text": alert.text, "severity": alert.severity}
    return fields | {"at": now, "source": LIBRARY}


def time_out(key: str, alert: int, deadline: float) -> Event:
    """What ends an investigation that is still running at its deadline."""
    return events.InvestigationFinished(
        key=key, alert=alert, error=TIMED_OUT, at=deadline, source=LIBRARY
    )


@folds(events.AlertRaised)
def _raised(state: State, event: events.AlertRaised, at: float) -> State:
    old = state.alerts.get(event.key)
    if old is None:
        return state
    alert = Alert(
        key=old.key,
        text=old.text,
        severity=old.severity,
        since=old.since,
        user=old.user,
        expires_at=old.expires_at,
        due=False,
        id=event.alert,
        raised_tick=state.ticks,
    )
    state = put_alert(evolve(state, alerts_raised=event.alert), alert)
    return state if old.due else tell_of(state, alert, f"alert again: {alert.text}", at)


@folds(events.InvestigationStarted)
def _started(state: State, event: events.InvestigationStarted, at: float) -> State:
    if (alert := state.alerts.get(event.key)) is None:
        return state
    starts = (*state.investigation_starts[1 - MAX_PER_HOUR :], at)
    state = evolve(state, investigation_starts=starts)
    return put_alert(state, alert, investigator=event.investigator, deadline=at + event.timeout)


@folds(events.InvestigationFinished)
def _finished(state: State, event: events.InvestigationFinished, at: float) -> State:
    alert = state.alerts.get(event.key)
    if alert is None or event.alert not in (None, alert.id) or alert.recommendation:
        return state
    advice = (event.recommendation or "").strip() or None
    state = put_alert(
        state, alert, deadline=None, recommendation=advice, cut_short=event.error == STOPPED
    )
    if advice is None:
        return state
    verb = "resolved" if state.settings.advice_resolves else "advised on"
    news = f"{alert.investigator or 'an investigator'} {verb} '{alert.text[:80]}': {advice}"
    state = tell_of(state, alert, news, at)
    if alert.severity == "warning":
        return state
    text = f"advice on '{alert.text[:80]}': {advice}"
    return interrupt(
        state,
        events.Interrupt(
            id=f"advice:{alert.key}", text=text, user=alert.user, priority="high", at=at
        ),
    )


@folds(events.Configured)
def _take_up_again(state: State, event: events.Configured, at: float) -> State:
    """An investigation that a stop cut short is owed another, once the loop runs again."""
    for alert in state.alerts.values():
        if alert.cut_short:
            state = put_alert(state, alert, investigator=None, cut_short=False)
    return state


@folds(events.AlertResolved)
def _resolved(state: State, event: events.AlertResolved, at: float) -> State:
    if event.reason == "cleared" or event.key not in state.alerts:
        return evolve(state, alerts=state.alerts.without(event.key))
    return put_alert(state, state.alerts[event.key], resolved_at=at)


@folds(events.AlertEscalated)
def _escalated(state: State, event: events.AlertEscalated, at: float) -> State:
    if (alert := state.alerts.get(event.key)) is None:
        return state
    state = put_alert(state, alert, escalated=True)
    return tell_of(state, alert, f"alert escalated: {alert.text}", at)
