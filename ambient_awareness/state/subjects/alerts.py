"""The life of an alert.

    problem -> raised -> (remedy) -> investigating -+- advice, or problem gone -> resolved
                                                    +- third tick -> escalated + pain -> resolved

`decide` reads the state and returns the next steps as events, and the handlers below fold them.
Whoever drives the fold asks again until there is nothing left to decide.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any

from ambient_awareness import events
from ambient_awareness.events import Event
from ambient_awareness.events.alerts import AlertDecision, Investigator
from ambient_awareness.events.base import LIBRARY, owned_by, owner_of
from ambient_awareness.events.clipping import head
from ambient_awareness.events.fields import Instant
from ambient_awareness.events.frozen import evolve
from ambient_awareness.events.origin import RESPONDERS
from ambient_awareness.state.durations import DAY, HOUR
from ambient_awareness.state.subject import FieldsOf, Subject
from ambient_awareness.state.subjects import remedies
from ambient_awareness.state.subjects.interrupts import interrupt
from ambient_awareness.state.subjects.problems import (
    Alert,
    is_silenced,
    put_alert,
    slot_for,
    specificity,
    tell_of,
)

if TYPE_CHECKING:
    from ambient_awareness.state.model import State


MAX_RUNNING = 2
MAX_PER_HOUR = 20
ADVICE_HOLDS = 4 * HOUR  # At first. It doubles each time that the problem outlasts it.
LONGEST_HOLD = 7 * DAY
EFFORT = {"warning": 5, "critical": 7}
TIMED_OUT = "timed out"
STOPPED = "the loop stopped"


SUBJECT = Subject("alerts")


class Fields(FieldsOf, subject=SUBJECT):
    alerts_raised: int = 0
    investigation_starts: tuple[Instant, ...] = ()


def alert_of(state: State, event: AlertDecision | events.InvestigationFinished) -> Alert | None:
    return state.alerts.get(slot_for(state, event.key, owner_of(event)))


def needs_deciding(before: State, after: State) -> bool:
    """After a tick, a registration, or a change to a problem, a pain, a fix or a silence."""
    return (
        after.alerts is not before.alerts
        or after.ticks != before.ticks
        or after.fixes is not before.fixes
        or after.pains is not before.pains
        or after.silences is not before.silences
        or after.investigators is not before.investigators
        or after.remedies is not before.remedies
    ) and bool(after.alerts or after.remedies)


def decide(state: State, now: float) -> list[Event]:
    """A remedy comes before any investigator."""
    return (
        list(_transitions(state, now))
        or remedies.steps(state, now)
        or list(_investigations(state, now))
    )


def after_fold(before: State, after: State, event: Event) -> State:
    """What follows from any change to the problems, whichever event made it."""
    if event.source and event.source.startswith(RESPONDERS):
        for key, alert in after.alerts.items():
            old = before.alerts.get(key)
            # A remedy that finds its own problem worse is to go on with it.
            is_update = old and old.standing and event.source.startswith("remedy:")
            if alert.due and alert is not old and not is_update:
                after = put_alert(after, alert, self_inflicted=True)
    return remedies.keep_in_step(after) if after.fixes else after


def _transitions(state: State, now: float) -> Iterator[Event]:
    raised = state.alerts_raised
    for alert in state.alerts.values():
        if not alert.standing:
            yield events.AlertResolved(
                **_about(alert, now), reason="expired" if alert.expired else "cleared"
            )
        elif state.silences and is_silenced(state, alert.slot, alert.user):
            continue
        elif alert.due or _advice_has_lapsed(alert, now):
            raised += 1
            yield events.AlertRaised(**_about(evolve(alert, id=raised), now))
        elif alert.resolved_at is not None:
            continue
        elif has_resolving_advice(state, alert):
            advice = alert.recommendation
            yield events.AlertResolved(
                **_about(alert, now), reason="advised", recommendation=advice, standing=True
            )
        elif _is_overdue(state, alert, now):
            yield events.AlertEscalated(**_about(alert, now))
            yield events.Pain(service=alert.key, at=now, source=LIBRARY, **owned_by(alert.user))


def has_resolving_advice(state: State, alert: Alert) -> bool:
    return bool(alert.recommendation and alert.advice_resolves and state.settings.advice_resolves)


def _advice_has_lapsed(alert: Alert, now: float) -> bool:
    if alert.resolved_at is None or now < alert.acknowledged_until:
        return False
    return now - alert.resolved_at >= min(ADVICE_HOLDS << min(alert.lapses, 10), LONGEST_HOLD)


def _is_overdue(state: State, alert: Alert, now: float) -> bool:
    if alert.escalated or now < alert.acknowledged_until:
        return False
    return state.ticks - alert.raised_tick >= state.settings.escalate_ticks


def _investigations(state: State, now: float) -> Iterator[Event]:
    if not state.investigators:
        return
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
        if not (alert.investigator or alert.recommendation or alert.self_inflicted or alert.due)
        and not (alert.slot in state.fixes and state.fixes[alert.slot].is_under_way)
        and not is_silenced(state, alert.slot, alert.user)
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
        key=lambda each: (specificity(each.match), each.severity is not None),
        default=None,
    )


def _about(alert: Alert, now: float) -> dict[str, Any]:
    fields = {"key": alert.key, "alert": alert.id, "text": alert.text, "severity": alert.severity}
    return {**fields, "at": now, "source": LIBRARY, **owned_by(alert.user)}


def time_out(key: str, user: str | None, alert: int, deadline: float) -> Event:
    """What ends an investigation that is still running at its deadline."""
    return events.InvestigationFinished(
        key=key, alert=alert, error=TIMED_OUT, at=deadline, source=LIBRARY, **owned_by(user)
    )


@SUBJECT.folds(events.AlertRaised)
def _raised(state: State, event: events.AlertRaised, at: float) -> State:
    old = alert_of(state, event)
    if old is None:
        return state
    alert = Alert(
        key=old.key,
        text=old.text,
        severity=old.severity,
        since=old.since,
        user=old.user,
        expires_at=old.expires_at,
        is_scoped=old.is_scoped,
        public=old.public,
        has_ttl=old.has_ttl,
        is_told=old.is_told,
        lapses=0 if old.due else old.lapses + 1,
        due=False,
        self_inflicted=old.self_inflicted,
        id=event.alert,
        raised_tick=state.ticks,
    )
    state = put_alert(evolve(state, alerts_raised=event.alert), alert)
    return state if old.due else tell_of(state, alert, f"alert again: {alert.text}", at)


@SUBJECT.folds(events.InvestigationStarted)
def _started(state: State, event: events.InvestigationStarted, at: float) -> State:
    if (alert := alert_of(state, event)) is None:
        return state
    starts = (*state.investigation_starts[1 - MAX_PER_HOUR :], at)
    state = evolve(state, investigation_starts=starts)
    return put_alert(state, alert, investigator=event.investigator, deadline=at + event.timeout)


@SUBJECT.folds(events.InvestigationFinished)
def _finished(state: State, event: events.InvestigationFinished, at: float) -> State:
    alert = alert_of(state, event)
    if alert is None or event.alert not in (None, alert.id) or alert.recommendation:
        return state
    advice = (event.recommendation or "").strip() or None
    state = put_alert(
        state,
        alert,
        deadline=None,
        recommendation=advice,
        advice_resolves=event.resolves,
        cut_short=event.error == STOPPED,
    )
    if advice is None:
        return state
    verb = "resolved" if event.resolves and state.settings.advice_resolves else "advised on"
    news = f"{alert.investigator or 'an investigator'} {verb} '{head(alert.text, 80)}': {advice}"
    state = tell_of(state, alert, news, at)
    if alert.severity == "warning":
        return state
    text = f"advice on '{head(alert.text, 80)}': {advice}"
    return interrupt(
        state,
        events.Interrupt(
            id=f"advice:{alert.key}", text=text, priority="high", at=at, **owned_by(alert.user)
        ),
        of_alert=True,
    )


@SUBJECT.folds(events.Configured)
def _take_up_again(state: State, event: events.Configured, at: float) -> State:
    """An investigation that a stop cut short is owed another, once the loop runs again."""
    for alert in state.alerts.values():
        if alert.cut_short:
            state = put_alert(state, alert, investigator=None, cut_short=False)
    return state


@SUBJECT.folds(events.AlertResolved)
def _resolved(state: State, event: events.AlertResolved, at: float) -> State:
    if (alert := alert_of(state, event)) is None:
        return state
    if event.reason == "advised":
        return put_alert(state, alert, resolved_at=at)
    return evolve(state, alerts=state.alerts.without(alert.slot))


@SUBJECT.folds(events.AlertEscalated)
def _escalated(state: State, event: events.AlertEscalated, at: float) -> State:
    if (alert := alert_of(state, event)) is None:
        return state
    state = put_alert(state, alert, escalated=True)
    return tell_of(state, alert, f"alert escalated: {alert.text}", at)
