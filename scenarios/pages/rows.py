"""Alerts, turns and events as the pages list them. Text for display is clipped and clean."""

import glob
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from ambient_awareness import events
from ambient_awareness.conversation.reading import Reading
from ambient_awareness.events import Event
from ambient_awareness.events.base import owner_of
from ambient_awareness.events.clipping import tail
from ambient_awareness.events.fields import LAST_TIME, zone_named
from ambient_awareness.events.masking import safe_name
from ambient_awareness.events.told import Told
from ambient_awareness.renderers.escaping import legible, legible_lines
from ambient_awareness.renderers.happenings import in_words, silenced_keys
from ambient_awareness.renderers.tokens import count_tokens
from ambient_awareness.scenarios.turns import tokens_sent
from ambient_awareness.state import State
from ambient_awareness.state.alerts.problems import Alert, health, silences_of
from ambient_awareness.state.alerts.remedies import Fix
from ambient_awareness.state.by_user import unscoped

Row = dict[str, Any]

ADVICE_SHOWN = 600
_STAGES = {"asked": "waits for approval", "running": "is running", "settling": "has run"}


def both_ends(text: str, limit: int = 300) -> str:
    """Its start and its end, which in a traceback is the error, with a count of the rest."""
    if len(text) <= limit + 40:
        return legible(text, limit + 40)
    first, last = legible(text, limit * 2 // 3), legible(tail(text, limit // 3), limit)
    lines = text.count("\n") + 1
    size = f"{lines:,} lines" if lines > 1 else f"{len(text):,} characters"
    return f"{first.removesuffix('…')} … {last} [{size} in all]"


def name_shown(name: str | None) -> str | None:
    return None if name is None else legible(name, 120) or "(unprintable)"


def utc_offset(zone: str, at: float) -> float:
    offset = datetime.fromtimestamp(at, zone_named(zone)).utcoffset()
    return offset.total_seconds() if offset else 0


def briefing_row(reading: Reading) -> Row:
    return {
        "text": reading.text,
        "tokens": count_tokens(reading.text),
        "ceiling": reading.view.state.settings.max_tokens,
        "profile": reading.view.audience.profile.name,
    }


def by_severity(alerts: Iterable[Alert]) -> list[Alert]:
    """A row keeps its place when it is acted on."""
    standing = (each for each in alerts if each.standing)
    return sorted(standing, key=lambda each: (each.severity != "critical", each.since, each.slot))


def health_with(state: State, user: str, listed: Iterable[Alert]) -> str:
    """This user's, but never better than an alert that is listed beside it."""
    own, severities = health(state, user), {each.severity for each in listed}
    if "critical" in severities or own == "CRITICAL":
        return "CRITICAL"
    return "DEGRADED" if severities else own


def alert_row(state: State, alert: Alert) -> Row:
    """`names` are not for display: they name the alert in an event."""
    until, fix = alert.acknowledged_until, state.fixes.get(alert.slot)
    return {
        "id": alert.slot,
        "key": name_shown(alert.key),
        "user": name_shown(alert.user),
        "text": both_ends(alert.text),
        "severity": alert.severity,
        "state": "advised, still open" if alert.state == "resolved" else alert.state,
        "investigator": name_shown(alert.investigator),
        "advice": alert.recommendation and both_ends(alert.recommendation, ADVICE_SHOWN),
        "since": alert.since,
        "advised_at": alert.resolved_at,
        "expires_at": alert.expires_at,
        "acknowledged": until > state.now and (until >= LAST_TIME or until),
        "silences": [
            silence_row(state, each) for each in silences_of(state, alert.slot, alert.user)
        ],
        "silenced_by_reporter": bool(alert.silenced_until),
        "remedy": remedy_row(alert.slot, fix) if fix and fix.stage != "over" else None,
        "names": {"key": alert.key, "pattern": _pattern(alert.key), "user": alert.user},
    }


def _pattern(key: str) -> str:
    """The narrowest glob for it that an event carries unchanged. Escapes can make it too long."""
    globs = glob.escape(key), re.sub(r"[*\[]", "?", key)
    return next((each for each in globs if each == key or safe_name(each) == each), key)


def silence_row(state: State, slot: str) -> Row:
    pattern, user = unscoped(slot)
    names = {"key": pattern, "user": user}
    shown = {"pattern": name_shown(silenced_keys(pattern)), "user": name_shown(user)}
    return shown | {"id": slot, "until": state.silences[slot], "names": names}


def remedy_row(slot: str, fix: Fix) -> Row:
    return {
        "id": slot,
        "key": name_shown(unscoped(slot)[0]),
        "name": name_shown(fix.remedy.name),
        "stage": _STAGES.get(fix.stage, f"is {fix.stage}"),
        "names": {"id": fix.id, "user": fix.user} if fix.stage == "asked" else None,
    }


def turn_row(parts: Sequence[Told], prompt: str | None) -> Row:
    first = parts[0]
    return {
        "id": first.turn,
        "at": first.at,
        "user": name_shown(first.user),
        "profile": name_shown(first.profile),
        "prompt": prompt and legible(prompt, 160),
        "tokens": tokens_sent(parts),
        "updates": sum(each.is_update for each in parts),
    }


def turn_texts(parts: Sequence[Told], prompt: str | None) -> Row:
    """What its row opens to."""
    return {"message": prompt and legible_lines(prompt), "parts": [*map(_part_row, parts)]}


def _part_row(told: Told) -> Row:
    """Its text is exact. The renderers have cleaned what came from outside."""
    tokens = tokens_sent([told])
    return {"at": told.at, "is_update": told.is_update, "text": told.sent, "tokens": tokens}


def event_row(event: Event) -> Row:
    user = None if isinstance(event, events.UserErased) else name_shown(owner_of(event))
    return {
        "at": event.at,
        "text": both_ends(in_words(event), 200),
        "user": user,
        "tone": _tone(event),
    }


def _tone(event: Event) -> str:
    if isinstance(event, events.AlertResolved):
        return "good" if event.reason == "cleared" else event.severity
    if isinstance(event, events.Problem | events.AlertRaised | events.AlertEscalated):
        return event.severity
    return "warning" if isinstance(event, events.SourceFailed | events.EventsDropped) else ""
