"""When a person is told of an incident, and of which of its alerts. Time is an argument.

An incident is opened by an escalation or by advice, and takes in the alerts that began with it.
It remembers what a person has been told of each, so only these are worth a message:

    escalated   the first of its alerts has escalated
    worse       a critical one has, and so far it was only warnings
    flapping    as those two or `more`, for alerts that count as escalated as they keep coming back
    reminder    it is critical, and nobody has acknowledged it for `repeat` seconds
    more        alerts that no message has named have escalated, `CALM` after the last message
    advice      the first advice on it; the rest waits for `CALM` too
    cleared     its critical alerts have been gone for `CALM`, so this is no flap
    expired     the same, but with no word of how one of them ended
"""

import math
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from ambient_awareness.actors.webhook.flaps import is_away
from ambient_awareness.state import State
from ambient_awareness.state.alerts.incidents import CALM, TOGETHER, incidents, start_of
from ambient_awareness.state.alerts.problems import Alert, is_silenced

_WARNING, _CRITICAL = 1, 2

Reason = Literal[
    "escalated", "worse", "flapping", "reminder", "more", "advice", "cleared", "expired"
]


@dataclass(frozen=True, kw_only=True)
class Member:
    """An alert as it last stood, and the worst level at which it was paged, or its advice sent."""

    id: int
    text: str
    start: float
    expires_at: float | None = None
    paged: int = 0
    advised: int = 0
    gone_at: float | None = None


@dataclass(frozen=True, kw_only=True)
class Incident:
    user: str | None
    start: float
    members: Mapping[str, Member] = field(default_factory=dict)  # By key.
    sent_at: float = 0.0

    @property
    def is_ending(self) -> bool:
        """So time alone may change it."""
        return any(each.gone_at is not None for each in self.members.values())


class Notice(NamedTuple):
    """`alerts` has the earliest first."""

    reason: Reason
    alerts: Sequence[Alert]
    at: float


def decide(
    before: Iterable[Incident],
    state: State,
    now: float,
    repeat: float,
    flapping: Iterable[Alert] = (),
) -> tuple[list[Incident], list[Notice]]:
    """The incidents that are open now, and what is to be sent."""
    by_user: defaultdict[str | None, dict[str, Alert]] = defaultdict(dict)
    for alert in sorted(state.alerts.values(), key=lambda each: (start_of(each), each.id)):
        if alert.standing:
            by_user[alert.user][alert.key] = alert
    flaps = set()
    for alert in (each for each in flapping if not is_away(state, each.user)):
        by_user[alert.user][alert.key] = alert
        flaps.add((alert.user, alert.key))
    known: defaultdict[str | None, list[Incident]] = defaultdict(list)
    for incident in before:
        known[incident.user].append(incident)
    after: list[Incident] = []
    notices: list[Notice] = []
    for user in {**known, **by_user}:
        alerts = by_user[user]
        audible = {k: a for k, a in alerts.items() if not is_silenced(state, a.slot, user)}
        for incident in _gathered(known[user], audible):
            incident, end = _followed(incident, alerts, now, is_away(state, user))
            live = [audible[key] for key in incident.members if key in audible]
            live.sort(key=lambda each: (start_of(each), each.id))
            back = {each.key for each in live if (user, each.key) in flaps}
            if notice := _due(incident, live, back, now, repeat):
                incident = _told(incident, notice)
            notices += filter(None, (end, notice))
            if incident.members:
                after.append(incident)
    return after, notices


def already_told(state: State) -> list[Incident]:
    """For a store with no incidents: what escalated before they were kept has had its message."""
    return decide([], state, state.now, math.inf)[0]


def _gathered(known: Sequence[Incident], alerts: Mapping[str, Alert]) -> list[Incident]:
    """One user's incidents with their stragglers, and the new ones."""
    taken = {key for each in known for key in each.members}
    free, found = [alert for key, alert in alerts.items() if key not in taken], []
    for incident in known:
        if free and any(key in alerts for key in incident.members):
            near = {
                a.key: _member(a) for a in free if abs(start_of(a) - incident.start) <= TOGETHER
            }
            free = [alert for alert in free if alert.key not in near]
            incident = replace(incident, members={**incident.members, **near})
        found.append(incident)
    for group in incidents(free):
        if any(each.escalated or each.recommendation for each in group):
            members = {each.key: _member(each) for each in group}
            found.append(Incident(user=group[0].user, start=start_of(group[0]), members=members))
    return found


def _member(alert: Alert) -> Member:
    return Member(id=alert.id, text=alert.text, start=start_of(alert))


def _followed(
    incident: Incident, alerts: Mapping[str, Alert], now: float, is_put_away: bool
) -> tuple[Incident, Notice | None]:
    """Notes which members stand, and lets go of those that have been gone for long enough."""
    members, critical = {}, {}
    for key, member in incident.members.items():
        is_over = member.gone_at is not None and _has_passed(CALM, member.gone_at, now)
        if alert := alerts.get(key):
            member = replace(member, paged=0, advised=0) if is_over else member
            member = replace(member, text=alert.text, expires_at=alert.expires_at, gone_at=None)
        elif member.gone_at is None and not is_put_away:
            member = replace(member, gone_at=now)
        if member.gone_at is None or not _has_passed(CALM, member.gone_at, now):
            members[key] = member
        if member.paged == _CRITICAL:
            critical[key] = member
    if not critical or critical.keys() & members.keys():
        # A critical one that has gone stays for the end's message, but is news if it comes back.
        return replace(incident, members=critical | members), None
    ended = [
        Alert(key=key, id=m.id, text=m.text, severity="critical", since=m.start, user=incident.user)
        for key, m in sorted(critical.items(), key=lambda pair: (pair[1].start, pair[1].id))
    ]
    is_unknown = any(m.expires_at and m.expires_at <= (m.gone_at or 0) for m in critical.values())
    at = max(each.gone_at or 0 for each in critical.values())
    end = Notice("expired" if is_unknown else "cleared", ended, at)
    return replace(incident, members=members), end


def _due(
    incident: Incident, live: Sequence[Alert], flapping: Container[str], now: float, repeat: float
) -> Notice | None:
    members = incident.members
    paged = max((each.paged for each in members.values()), default=0)
    advised = max((each.advised for each in members.values()), default=0)
    unheeded = [each for each in live if now >= each.acknowledged_until]
    new = [a for a in unheeded if a.escalated and _level(a) > members[a.key].paged]
    advice = [a for a in live if a.recommendation and _level(a) > members[a.key].advised]
    is_flap = all(each.key in flapping for each in new)
    if any(_level(each) > paged for each in new):
        return Notice("flapping" if is_flap else "worse" if paged else "escalated", unheeded, now)
    critical = [each for each in live if each.severity == "critical"]
    is_heeded = any(now < each.acknowledged_until for each in critical)
    is_pressing = not is_heeded and any(each.escalated for each in critical)
    if is_pressing and _has_passed(repeat, incident.sent_at, now):
        return Notice("reminder", unheeded, now)
    is_calm = _has_passed(CALM, incident.sent_at, now)
    if new and is_calm:
        keys = {each.key for each in (*new, *advice)}
        return Notice("flapping" if is_flap else "more", [a for a in live if a.key in keys], now)
    # Advice on a group that is about to escalate goes with that message.
    will_escalate = not paged and len(live) > 1 and any(a.resolved_at is None for a in unheeded)
    if advice and not will_escalate and (is_calm or any(_level(a) > advised for a in advice)):
        return Notice("advice", advice, now)
    return None


def _told(incident: Incident, notice: Notice) -> Incident:
    members = dict(incident.members)
    for alert in notice.alerts:
        old, level = members[alert.key], _level(alert)
        paged = old.paged if notice.reason == "advice" else max(old.paged, level)
        members[alert.key] = replace(
            old,
            id=alert.id if paged > old.paged else old.id,
            paged=paged,
            advised=max(old.advised, level * bool(alert.recommendation)),
        )
    return replace(incident, members=members, sent_at=notice.at)


def _level(alert: Alert) -> int:
    return _CRITICAL if alert.severity == "critical" else _WARNING


def _has_passed(seconds: float, since: float, now: float) -> bool:
    return abs(now - since) >= seconds  # A clock that is set far back must not hold a page back.
