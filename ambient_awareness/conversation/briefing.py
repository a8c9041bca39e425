"""A briefing in its three forms: text, JSON and the telemetry block."""

from datetime import UTC, datetime
from typing import Any, cast

import orjson

from ambient_awareness.conversation.briefing_data import BriefingData, SectionData
from ambient_awareness.conversation.reading import Reading
from ambient_awareness.conversation.workspace_data import workspaces_data
from ambient_awareness.events.base import owner_of
from ambient_awareness.events.codec import writable
from ambient_awareness.renderers.alerts import ranked_alerts
from ambient_awareness.renderers.news import news_text
from ambient_awareness.renderers.presence import telemetry
from ambient_awareness.renderers.staleness import doubtful
from ambient_awareness.renderers.stream import limited_to
from ambient_awareness.renderers.tokens import count_tokens
from ambient_awareness.state.alerts.problems import health
from ambient_awareness.state.core.restarts import reports_in
from ambient_awareness.state.model import SUBJECTS

VERSION = 1


class Briefing:
    """What one user is told in one second. It never changes: ask again for a newer one."""

    __slots__ = ("age", "reading", "text")
    reading: Reading
    text: str
    age: float | None  # Seconds since the newest observation; `None` before the first.

    def __init__(self, reading: Reading) -> None:
        for name, value in (("reading", reading), ("text", reading.text), ("age", reading.age)):
            object.__setattr__(self, name, value)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a briefing is read-only")

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"Briefing({self.text!r})"

    @property
    def telemetry(self) -> str:
        """The short block of device, timing and location."""
        view = self.reading.view
        return telemetry(view.state, view.user, self.reading.now)

    @property
    def data(self) -> BriefingData:
        """A new JSON-ready dict. Unlike the text, it is not held to the token ceiling."""
        reading, view = self.reading, self.reading.view
        state, audience = view.state, view.audience
        is_operator = not audience.profile.only_own
        observed_at = state.observed_at if is_operator else None
        news = [news_text(item, state, audience.profile) for item in view.news]
        data = {
            "version": VERSION,
            "observed_at": None if observed_at is None else iso(observed_at),
            "age_s": self.age if is_operator else None,
            "text": self.text,
            "tokens": count_tokens(self.text),
            "health": health(state, view.user) if is_operator else None,
            "sections": _sections(reading),
            "alerts": [
                {
                    "key": alert.key if is_operator else None,
                    "text": alert.text,
                    "severity": alert.severity,
                    "state": alert.state if is_operator else "raised",
                    "standing": True,  # Also when its state is "resolved", by advice.
                    "recommendation": alert.recommendation if is_operator else None,
                }
                for alert in (ranked_alerts(state, audience) if view.shows("alerts") else ())
            ],
            "since_last_chat": [*news, f"+{view.lost} more"] if view.lost else news,
            "stale": list(doubtful(view, reading.now)),
            "omitted": [line.section for line in reading.fitted.omitted],
            "workspaces": workspaces_data(state) if is_operator else [],
        }
        return cast(BriefingData, data)


def in_form(briefing: Briefing, form: str) -> str:
    """As a command prints it under `--format`."""
    if form == "json":
        return orjson.dumps(briefing.data, option=orjson.OPT_INDENT_2).decode()
    return briefing.telemetry if form == "telemetry" else briefing.text


def iso(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat()


def _sections(reading: Reading) -> dict[str, SectionData]:
    texts: dict[str, list[str]] = {}
    for line in reading.lines:
        texts.setdefault(line.section, []).append(line.text)
    return {
        section: {"text": "\n".join(lines), "reports": _reports(reading, section)}
        for section, lines in texts.items()
    }


def _reports(reading: Reading, section: str) -> list[dict[str, Any]]:
    """The events that a section's line was made from, for programs that want the figures."""
    view = reading.view
    found = [each for line in reading.lines if line.section == section for each in line.reports]
    if not (is_hosts := section in view.page.hosts):
        fields = (f for each in SUBJECTS for f, name in each.listed.items() if name == section)
        listed = (each for field in fields for each in reports_in(view.state, field, view.user))
        found += filter(view.audience.sees, listed)
    reports = list(writable(each for each in found if owner_of(each) in (None, view.user)))
    if is_hosts and view.audience.profile.only_own:  # The host has chosen their other fields.
        return [{name: each[name] for name in each if name != "source"} for each in reports]
    return [limited_to(view.audience, each) for each in reports]
