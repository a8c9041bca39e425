"""Problems: what stands until it clears. `alerts.py` decides what to do about them."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any, Literal

from ambient_awareness.events import Configured, Event, Problem, ProblemCleared, Tick
from ambient_awareness.events.base import RESTORED, expiry_of, is_public, owner_of
from ambient_awareness.events.clipping import head
from ambient_awareness.events.core import ExpiryDue
from ambient_awareness.events.fields import Instant, Severity
from ambient_awareness.events.frozen import evolve
from ambient_awareness.events.origin import came_from_fleet
from ambient_awareness.events.values import Value
from ambient_awareness.state.by_user import NONE_OWNED, Owned, owned, scoped, unscoped
from ambient_awareness.state.core.expiry import schedule
from ambient_awareness.state.core.keeping import MAX_KEPT, latest
from ambient_awareness.state.core.news import tell
from ambient_awareness.state.core.news_log import CRITICAL, HIGH, NORMAL
from ambient_awareness.state.core.users import with_user
from ambient_awareness.state.durations import HOUR
from ambient_awareness.state.subject import FieldsOf, State, Subject

MAX_PROBLEMS = 1024

_WILDCARD = re.compile(r"[*?]|\[.+?\]")


class Alert(Value, kw_only=True):
    """A problem, and how far its alert has come."""

    key: str
    text: str
    severity: Severity
    since: Instant
    user: str | None = None
    expires_at: Instant | None = None
    standing: bool = True  # False from its clearing until that has resolved the alert.
    due: bool = True  # It is new or has got worse, and is yet to be raised.

    self_inflicted: bool = False  # An investigator or a remedy reported it.
    acknowledged_until: Instant = 0.0

    id: int = 0
    raised_tick: int = 0
    investigator: str | None = None
    deadline: Instant | None = None  # Set while an investigation runs.
    cut_short: bool = False
    recommendation: str | None = None
    escalated: bool = False
    resolved_at: Instant | None = None

    is_scoped: bool = False  # It is known by its user and its key together.
    public: bool = False
    has_ttl: bool = False
    expired: bool = False
    advice_resolves: bool = True
    is_told: bool = True  # False while a silence has kept all news of it back.
    lapses: int = 0  # How often it has outlasted its advice.
    began: float | None = None  # By its reporter's clock.
    stale_after: float | None = None
    reported_at: Instant | None = None  # Kept only with `stale_after`.
    from_fleet: bool = False  # So the fleet's other loops have it too.
    evidence: str | None = None
    silenced_until: float | None = None  # By its reporter, beside any silence that was made here.
    is_polled: bool = False  # The Alertmanager that we poll has it.

    @property
    def slot(self) -> str:
        """Its key in `State.alerts`, and that of its pain and its fix."""
        return scoped(self.key, self.user) if self.is_scoped else self.key

    @property
    def is_for_operator(self) -> bool:
        return self.key.startswith("remediation:")

    @property
    def state(self) -> Literal["raised", "investigating", "escalated", "resolved"]:
        if self.resolved_at is not None:
            return "resolved"
        if self.escalated:
            return "escalated"
        return "raised" if self.deadline is None else "investigating"


SUBJECT = Subject("problems", private=["alerts"])


class Fields(FieldsOf, subject=SUBJECT):
    alerts: Owned[str, Alert] = NONE_OWNED


def slot_for(state: State, key: str, user: str | None) -> str:
    """Where the problem, pain or fix that an event names is kept."""
    if user is None:
        return key
    unscoped_ones = (each.get(key) for each in (state.alerts, state.fixes, state.pains))
    return key if any(each and each.user == user for each in unscoped_ones) else scoped(key, user)


def standing(state: State, user: str | None) -> Iterator[Alert]:
    """The problems that this user may see."""
    return (a for a in state.alerts.visible_to(user) if a.standing)


def has_untracked(state: State) -> bool:
    """Whether a problem was turned away within the hour, and so may stand unseen."""
    turned_away = state.overflowed.get("alerts")
    return turned_away is not None and state.now - turned_away < HOUR


def health(state: State, user: str | None = None) -> str:
    """Never better than what the host reported, and never healthy without evidence."""
    levels: set[str | None] = {alert.severity for alert in standing(state, user)}
    if host := latest(state, "orchestrator", user):
        levels.add(host.status)
    if "critical" in levels:
        return "CRITICAL"
    if "warning" in levels or "degraded" in levels or has_untracked(state):
        return "DEGRADED"
    reports = (state.load, host, *state.services.visible_to(user))
    return "HEALTHY" if any(each and each.source != RESTORED for each in reports) else "UNKNOWN"


def is_silenced(state: State, slot: str, user: str | None) -> bool:
    if (alert := state.alerts.get(slot)) and alert.silenced_until:
        return True
    return bool(state.silences and silences_of(state, slot, user))


def silences_of(state: State, slot: str, user: str | None) -> list[str]:
    """Their keys in `State.silences`. A shared one does not reach what is known by user and key."""
    key, scope = unscoped(slot)
    globs = [(each, unscoped(each)[0]) for each in state.silences.of(user)] if user else []
    globs += ((each, each) for each in state.silences.of(None)) if scope is None else ()
    return [each for each, glob in globs if key == glob or fnmatchcase(key, glob)]


def specificity(pattern: str) -> tuple[int, bool]:
    """Of two globs that match a key, the one with the longer literal part says more."""
    return len(_WILDCARD.sub("", pattern)), "*" not in pattern


def put_alert(state: State, alert: Alert, **changes: object) -> State:
    return evolve(state, alerts=state.alerts.replace(alert.slot, evolve(alert, **changes)))


def tell_of(state: State, alert: Alert, text: str, at: float, **details: Any) -> State:
    """News of one problem merges, so that a user hears how it stands now."""
    if is_silenced(state, alert.slot, alert.user):
        return state
    if not alert.is_told:
        state = put_alert(state, state.alerts[alert.slot], is_told=True)
    return _tell_of(state, alert, text, at, HIGH, **details)


def _tell_of(
    state: State, alert: Alert, text: str, at: float, importance: int, **details: Any
) -> State:
    importance += alert.severity == "critical"
    details |= {"subject": alert.slot, "user": alert.user, "public": alert.public}
    return tell(state, "alerts", text, at, importance=importance, **details)


def report_problem(
    state: State,
    key: str,
    text: str,
    severity: Severity,
    at: float,
    *,
    user: str | None = None,
    expires_at: float | None = None,
    like: Event | None = None,
    is_scoped: bool = True,
    evidence: str | None = None,
    began: float | None = None,
) -> State:
    """Open a problem or bring it up to date. Only a new or a worse one is due to be raised.

    `like` is what it is drawn from. It expires with that, and is public or the fleet's if that is.
    """
    slot = slot_for(state, key, user) if is_scoped else key
    ends, public = expiry_of(like) if like else None, bool(like and is_public(like))
    reach: dict[str, Any] = {
        "expires_at": ends or expires_at,
        "has_ttl": bool(ends),
        "public": public,
        "evidence": evidence or None,
    }
    alert, state = state.alerts.get(slot), schedule(state, ends)
    if began and not (alert and alert.standing):
        reach["began"] = began
    if isinstance(like, Problem):
        reach |= {"stale_after": like.stale_after, "reported_at": like.stale_after and at}
        if alert and like.began and like.began > (alert.began or alert.since):
            alert = evolve(alert, standing=False)
        if like.began and not (alert and alert.standing and alert.began):
            reach["began"] = like.began
        if (until := like.silenced_until) is not None:
            reach["silenced_until"] = until if until > at else None
    if alert and alert.standing:
        if evolve(alert, text=text, severity=severity, **reach) == alert:
            return state
        worse = (alert.severity, severity) == ("warning", "critical")
        milder = (alert.severity, severity) == ("critical", "warning") and alert.text != text
        due, was_silenced = alert.due or worse, alert.silenced_until
        alert = evolve(
            alert,
            text=text,
            severity=severity,
            due=due,
            self_inflicted=alert.self_inflicted and not worse,
            **reach,
        )
        if not (worse or milder or (was_silenced and not alert.silenced_until)):
            return put_alert(state, alert)
    else:
        if user is not None:
            state = with_user(state, user)
        most = MAX_PROBLEMS if user is None else MAX_KEPT
        if not alert and len(state.alerts.of(user)) >= most:
            state = _make_room(state, severity, user, at)
            if len(state.alerts.of(user)) >= most:
                return state
        alert = Alert(
            key=key,
            text=text,
            severity=severity,
            since=at,
            user=user,
            is_scoped=slot != key,
            is_told=not (reach.get("silenced_until") or is_silenced(state, slot, user)),
            from_fleet=came_from_fleet(like),
            **reach,
        )
    return tell_of(put_alert(state, alert), alert, f"alert: {text}", at)


def _make_room(state: State, severity: Severity, user: str | None, at: float) -> State:
    """A critical problem displaces the oldest warning, so that no flood can bury it."""
    if severity == "critical":
        warnings = (k for k, alert in state.alerts.of(user).items() if alert.severity == "warning")
        state = evolve(state, alerts=state.alerts.without(next(warnings, "")))
    if user is None:
        state = evolve(state, overflowed=state.overflowed.put("alerts", at))
    text, plural = "1 problem report not tracked", "problem reports not tracked"
    section = "system" if user is None else "notes"
    return tell(
        state, section, text, at, subject="untracked", importance=CRITICAL, plural=plural, user=user
    )


def clear_problem(
    state: State, slot: str, at: float, news: str | None = None, *, expired: bool = False
) -> State:
    alert = state.alerts.get(slot)
    if not alert or not alert.standing:
        return state
    if pain := state.pains.get(slot):
        state = evolve(state, pains=state.pains.replace(slot, evolve(pain, answered=True)))
    aside = ""
    if alert.recommendation:
        advice = head(alert.recommendation, 400)
        aside = f" ({alert.investigator or 'an investigator'} advised: {advice})"
    news, role = news or f"cleared: {alert.text}", "" if alert.is_for_operator else "outcome"
    # Whoever heard of it hears of its end, even under a silence.
    is_owed = alert.is_told and not state.is_first_release
    if is_owed or not is_silenced(state, slot, alert.user):
        state = _tell_of(state, alert, news, at, NORMAL, aside=aside, role=role)
    advice = owned(f"advice:{alert.key}", alert.user)
    state = evolve(state, interrupts=state.interrupts.without(advice))
    if alert.id and alert.resolved_at is None:
        return put_alert(state, alert, standing=False, expired=expired)
    return evolve(state, alerts=state.alerts.without(slot))


@SUBJECT.folds(Problem)
def _problem(state: State, event: Problem, at: float) -> State:
    text, user = event.text.strip() or event.key, owner_of(event)
    return report_problem(
        state, event.key, text, event.severity, at, user=user, like=event, evidence=event.evidence
    )


@SUBJECT.folds(ProblemCleared)
def _cleared(state: State, event: ProblemCleared, at: float) -> State:
    slot = slot_for(state, event.key, owner_of(event))
    if event.began and slot in state.alerts and (state.alerts[slot].began or 0) > event.began:
        return state
    return clear_problem(state, slot, at)


@SUBJECT.folds(Tick, ExpiryDue, Configured)
def _expire(state: State, event: Event, at: float) -> State:
    for alert in state.alerts.values():
        if alert.expires_at is None or alert.expires_at > at:
            continue
        if alert.has_ttl:
            news = f"expired, with no word of how it ended: {alert.text}"
            state = clear_problem(state, alert.slot, at, news, expired=True)
        elif isinstance(event, Tick):
            state = clear_problem(
                state, alert.slot, at, f"an hour ago, and not since: {alert.text}"
            )
    return state
