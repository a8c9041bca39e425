"""The `Alerts:`, `Insights:` and `Possibly out of date:` lines."""

from collections.abc import Iterator

from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.line import ESSENTIAL, Line
from ambient_awareness.state import State
from ambient_awareness.state.alerts import held_back
from ambient_awareness.state.durations import duration
from ambient_awareness.state.problems import Alert, has_untracked, is_silenced, standing
from ambient_awareness.state.remedies import is_exhausted
from ambient_awareness.state.restoring import restored_samples
from ambient_awareness.state.sources import SourceRecord, condition

STALE = "Possibly out of date"


def most_items(state: State) -> int:
    """More items than this could never fit, so they are not rendered."""
    return state.settings.max_tokens // 8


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
        notes += [f"{len(alerts) - len(loud)} silenced"] * (len(loud) < len(alerts))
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
    text = "[critical] " * (alert.severity == "critical") + (
        clean(alert.text, 120) or clean(alert.key)
    )
    return f"{text} ({', '.join(notes)})" if notes else text


def insights_lines(state: State, user: str | None) -> Iterator[Line]:
    if state.insights:
        ranked = sorted(state.insights.values(), key=lambda e: (e.severity == "info", -(e.at or 0)))
        items = [clean(each.text, 120) for each in ranked[:8]]
        yield Line(
            "insights", "Insights", items=items, separator="; ", more=len(ranked) - len(items)
        )


def _doubtful(state: State, now: float) -> dict[str, SourceRecord]:
    found = {name: SourceRecord(read_at=at) for name, at in restored_samples(state)}
    for name, source in state.sources.items():
        if condition(state, source, now) in ("failed", "stale"):
            found[name] = source
    return dict(sorted(found.items()))


def stale_sources(state: State, now: float) -> list[str]:
    return list(_doubtful(state, now))


def stale_line(state: State, now: float) -> Line | None:
    """By the reader's clock, so it is true even when every actor has stopped."""
    doubtful = _doubtful(state, now)
    if not doubtful:
        return None
    items = [f"{clean(name, 40)} ({_staleness(each, now)})" for name, each in doubtful.items()]
    gist = repr([(name, each.error) for name, each in doubtful.items()])
    return Line("stale", STALE, items=items, gist=gist, priority=ESSENTIAL + 2)


def _staleness(source: SourceRecord, now: float) -> str:
    if source.read_at is None:
        return "not read yet" if source.error is None else f"never read: {clean(source.error, 70)}"
    age = duration(now - source.read_at // 1)
    return age if source.error is None else f"{age}, failing: {clean(source.error, 70)}"
