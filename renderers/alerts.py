"""The `Alerts:` line."""

from collections.abc import Iterator

from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.line import ESSENTIAL, Line, Slot, most_items
from ambient_awareness.state import State
from ambient_awareness.state.subjects.alerts import held_back
from ambient_awareness.state.subjects.problems import Alert, has_untracked, is_silenced, standing
from ambient_awareness.state.subjects.remedies import is_exhausted


def ranked_alerts(state: State, user: str | None) -> list[Alert]:
    return sorted(
        standing(state, user),
        key=lambda alert: (
            alert.severity != "critical",
            not alert.escalated,
            alert.since,
            alert.key,
        ),
    )


def alerts_lines(state: State, user: str | None) -> Iterator[Line]:
    alerts = ranked_alerts(state, user)
    notes = []
    if state.silences:
        loud = [alert for alert in alerts if not is_silenced(state, alert.key)]
        if silenced := len(alerts) - len(loud):
            notes.append(f"{silenced} silenced")
        alerts = loud
    if alerts and (held := sum(alert.user in (None, user) for alert in held_back(state))):
        notes.append(f"{held} held back by the hourly investigation limit")
    if has_untracked(state):
        notes.append("too many problems to track")
    if alerts or notes:
        items = [_alert(state, alert) for alert in alerts[: most_items(state)]]
        tail = "".join(f" | {note}" for note in notes).removeprefix("" if items else " | ")
        more = len(alerts) - len(items)
        yield Line("alerts", "Alerts", items=items, separator="; ", more=more, tail=tail)


def _alert(state: State, alert: Alert) -> str:
    notes = []
    if alert.state == "escalated":
        notes.append("escalated")
    if state.now < alert.acknowledged_until:
        notes.append("acknowledged")
    if (fix := state.fixes.get(alert.key)) and fix.stage != "over":
        stage = f"needs approval: {clean(fix.id)}" if fix.stage == "asked" else fix.stage
        notes.append(f"remedy {clean(fix.remedy.name, 40)} {stage}")
    elif is_exhausted(state, alert.key):
        notes.append("no remedy attempts left")
    if alert.deadline is not None:
        notes.append("investigating")
    if alert.recommendation:
        notes.append(f"advice: {clean(alert.recommendation, 160)}")
    text = clean(alert.text, 120) or clean(alert.key)
    if alert.severity == "critical":
        text = f"[critical] {text}"
    return f"{text} ({', '.join(notes)})" if notes else text


SLOTS = [Slot("alerts", alerts_lines, place=10, priority=ESSENTIAL + 3, varies="for_owners")]
