"""The life of an alert.

    problem -> raised -> (remedy) -> investigating -+- advice, or problem gone -> resolved
                                                    +- third tick -> escalated + pain -> resolved

A problem that outlasts its advice is raised again, and from then on no advice resolves it.

`decide` reads the state and returns the next steps as events, and the handlers below fold them.
Whoever drives the fold asks again until there is nothing left to decide.
"""

from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from typing import Any

from ambient_awareness import events
from ambient_awareness.events import Event
from ambient_awareness.events.alerts import AlertDecision, Investigator
from ambient_awareness.events.base import LIBRARY, owned_by, owner_of
from ambient_awareness.events.clipping import head
from ambient_awareness.events.fields import LAST_TIME, Instant
from ambient_awareness.events.frozen import evolve
from ambient_awareness.events.origin import RESPONDERS, came_from_fleet
from ambient_awareness.state.alerts import remedies
from ambient_awareness.state.alerts.affected import Owners, affected, everyone, exchanged
from ambient_awareness.state.alerts.incidents import CALM
from ambient_awareness.state.alerts.interrupts import interrupt
from ambient_awareness.state.alerts.problems import (
    Alert,
    is_silenced,
    put_alert,
    slot_for,
    specificity,
    tell_of,
)
from ambient_awareness.state.durations import HOUR
from ambient_awareness.state.subject import AT_ONCE, FieldsOf, State, Subject
from ambient_awareness.state.trie import NO_ENTRIES, Trie

MAX_RUNNING = 2
MAX_PER_HOUR = 20
KEPT_FOR_CRITICAL = 5  # Of those, so that warnings cannot use them all.
ADVICE_HOLDS = 600
EFFORT = {"warning": 5, "critical": 7}
TIMED_OUT = "timed out"
STOPPED = "the loop stopped"


SUBJECT = Subject("alerts", per_user=["unsettled"])


class Fields(FieldsOf, subject=SUBJECT):
    alerts_raised: int = 0
    investigation_starts: tuple[Instant, ...] = ()
    investigation_deadlines: tuple[Instant, ...] = ()  # Of those that run, the soonest first.
    # By user, the tick of a recent change to their problems, of which a message may yet be due.
    unsettled: Trie[str, int] = NO_ENTRIES


def alert_of(state: State, event: AlertDecision | events.InvestigationFinished) -> Alert | None:
    return state.alerts.get(slot_for(state, event.key, owner_of(event)))


def to_decide_for(before: State, after: State) -> Owners:
    """Those whom a change affects. Anyone may have waited for an investigation to end."""
    if len(before.investigation_deadlines) >= MAX_RUNNING > len(after.investigation_deadlines):
        return everyone(after)
    return affected(before, after)


def decide(state: State, now: float, owners: Owners) -> list[Event]:
    """A remedy comes before any investigator."""
    return (
        transitions(state, now, owners)
        or remedies.steps(state, now, owners)
        or list(_investigations(state, now, owners))
    )


def transitions(state: State, now: float, owners: Owners) -> list[Event]:
    """The decisions that start no work."""
    return list(_transitions(state, now, owners))


def after_fold(before: State, after: State, event: Event, owners: Owners) -> State:
    """What follows from any change to the problems, whichever event made it."""
    if event.source and event.source.startswith(RESPONDERS):
        for key, alert in after.alerts.items_of(owners):
            old = before.alerts.get(key)
            # A remedy that finds its own problem worse is to go on with it.
            is_update = old and old.standing and event.source.startswith("remedy:")
            if alert.due and alert is not old and not is_update:
                after = put_alert(after, alert, self_inflicted=True)
    if came_from_fleet(event):
        for key, alert in after.alerts.items_of(owners):
            if alert.due and alert is not before.alerts.get(key):
                after = put_alert(after, alert, from_fleet=True)
    if after.alerts is not before.alerts:
        old_ends, ends = (
            [a.deadline for _, a in s.alerts.items_of(owners)] for s in (before, after)
        )
        deadlines = exchanged(after.investigation_deadlines, old_ends, ends)
        after = evolve(after, investigation_deadlines=deadlines)
    return remedies.keep_in_step(before, _with_unsettled(before, after, owners), owners)


def _with_unsettled(before: State, after: State, owners: Owners) -> State:
    changed = [
        (user, after.ticks)
        for user in (owners if after.has_store else ())
        if user and user in after.users and after.unsettled.get(user) != after.ticks
        if after.alerts.of(user) is not before.alerts.of(user)
        or (after.alerts.of(user) and after.silences.of(user) is not before.silences.of(user))
    ]
    return evolve(after, unsettled=after.unsettled.updated(changed)) if changed else after


def recounted(state: State) -> State:
    """For a state that the fold did not make: what runs is found by a look at every problem."""
    ends = exchanged((), (), (each.deadline for each in state.alerts.values()))
    busy = exchanged((), (), (each.busy_until for each in state.fixes.values()))
    return evolve(state, investigation_deadlines=ends, remedy_deadlines=busy)


def standing_escalations(state: State) -> list[events.AlertEscalated]:
    """For a listener that came too late: those that nobody has acknowledged or silenced."""
    return [
        events.AlertEscalated(**_about(alert, state.now), again=True)
        for alert in sorted(state.alerts.values(), key=lambda alert: alert.id)
        if alert.standing and alert.escalated and state.now >= alert.acknowledged_until
        if not is_silenced(state, alert.slot, alert.user)
    ]


def _transitions(state: State, now: float, owners: Owners) -> Iterator[Event]:
    raised, has_silences = state.alerts_raised, bool(state.silences)
    for _, alert in state.alerts.items_of(owners):
        if not alert.standing:
            yield events.AlertResolved(
                **_about(alert, now), reason="expired" if alert.expired else "cleared"
            )
        elif (has_silences or alert.silenced_until) and is_silenced(state, alert.slot, alert.user):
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
    may_resolve = alert.advice_resolves and state.settings.advice_resolves and not alert.lapses
    return bool(alert.recommendation and may_resolve)


def _advice_has_lapsed(alert: Alert, now: float) -> bool:
    if alert.resolved_at is None or now < alert.acknowledged_until:
        return False
    return now - alert.resolved_at >= ADVICE_HOLDS


def _is_overdue(state: State, alert: Alert, now: float) -> bool:
    if alert.escalated or now < alert.acknowledged_until:
        return False
    return state.ticks - alert.raised_tick >= state.settings.escalate_ticks


def _investigations(state: State, now: float, owners: Owners) -> Iterator[Event]:
    room = MAX_RUNNING - len(state.investigation_deadlines)
    if room <= 0 or not state.investigators:
        return
    left = _hourly_room(state, now)
    alerts = (alert for _, alert in state.alerts.items_of(owners) if _has_room(alert, left))
    for alert, investigator in _waiting(state, alerts)[:room]:
        if _has_room(alert, left):
            left -= 1
            yield events.InvestigationStarted(
                **_about(alert, now),
                investigator=investigator.name,
                effort=EFFORT[alert.severity],
                timeout=investigator.timeout,
            )


def _hourly_room(state: State, now: float) -> int:
    return MAX_PER_HOUR - sum(0 <= now - start < HOUR for start in state.investigation_starts)


def _has_room(alert: Alert, left: int) -> bool:
    return left > (0 if alert.severity == "critical" else KEPT_FOR_CRITICAL)


def _waiting(state: State, alerts: Iterable[Alert]) -> list[tuple[Alert, Investigator]]:
    """Open alerts that have had no investigation and could have one, critical first."""
    pairs = [
        (alert, investigator)
        for alert in alerts
        if not (alert.investigator or alert.recommendation or alert.self_inflicted or alert.due)
        and not (alert.slot in state.fixes and state.fixes[alert.slot].is_in_hand(state.now))
        and not is_silenced(state, alert.slot, alert.user)
        and (investigator := investigator_for(state.investigators, alert.key, alert.severity))
    ]
    return sorted(pairs, key=lambda pair: (pair[0].severity != "critical", pair[0].id))


def held_back(state: State, user: str | None) -> list[Alert]:
    """Of the alerts that this user may see, those that only the hourly limit keeps waiting."""
    if (left := _hourly_room(state, state.now)) > KEPT_FOR_CRITICAL:
        return []
    waiting = _waiting(state, state.alerts.visible_to(user or None))
    return [alert for alert, _ in waiting if not _has_room(alert, left)]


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
        began=old.began,
        reported_at=old.reported_at,
        stale_after=old.stale_after,
        lapses=old.lapses + (not old.due),
        from_fleet=old.from_fleet,
        evidence=old.evidence,
        silenced_until=old.silenced_until,
        is_polled=old.is_polled,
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
    verb = "resolved" if has_resolving_advice(state, state.alerts[alert.slot]) else "advised on"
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
    return tell_of(state, alert, f"alert escalated: {alert.text}", at, role="escalation")


@SUBJECT.folds(events.Tick)
def _settle(state: State, event: events.Tick, at: float) -> State:
    """Paging sees a change by the next tick, and may hold its message back for `CALM` more."""
    calm_ticks = CALM / state.settings.tick_seconds + 2
    settled = [
        user
        for user, tick in state.unsettled.items()
        if state.ticks - tick > calm_ticks
        if not any(
            at - CALM < each.acknowledged_until < LAST_TIME
            for each in state.alerts.of(user).values()
        )
    ]
    return evolve(state, unsettled=state.unsettled.without(*settled)) if settled else state


@SUBJECT.due("unsettled")
def _due_while_unsettled(state: State, tick: int) -> Iterator[float]:
    yield AT_ONCE


@SUBJECT.due("alerts")
def _due(state: State, alert: Alert) -> Iterator[float | None]:
    """Its user stays in memory until a person has been told, and has nothing more to be told."""
    is_heeded = alert.acknowledged_until == LAST_TIME
    is_last_step = alert.escalated and alert.severity == "warning" and alert.resolved_at is None
    is_busy = alert.due or not alert.standing or alert.deadline or alert.cut_short
    is_sections = any(alert.slot in each.problems for each in state.sections.values())
    if not (is_heeded or is_last_step) or is_busy or is_sections or _waiting(state, [alert]):
        yield AT_ONCE
    yield from (alert.expires_at, alert.silenced_until)
