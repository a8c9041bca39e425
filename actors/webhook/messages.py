"""What the webhook is sent: one JSON object that Slack, Discord and a program can each read."""

import html
from collections.abc import Callable
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Literal

import orjson

from ambient_awareness.events.fields import Timestamp
from ambient_awareness.renderers.escaping import legible

LONGEST_PROBLEM = 400
LONGEST_ADVICE = 1000
_LONGEST_TEXT = 2000  # Discord refuses more.
_LATE = 600


@dataclass(frozen=True, kw_only=True, eq=False)
class Message:
    kind: Literal["alert_escalated", "advice"]
    key: str
    alert: int
    severity: str
    problem: str
    recommendation: str | None
    at: Timestamp
    user: str | None = None

    @property
    def is_critical(self) -> bool:
        return self.severity == "critical"

    @property
    def rank(self) -> tuple[bool, bool]:
        """When too many wait, the lowest goes."""
        return self.is_critical, self.kind == "alert_escalated"

    def body(self, now: float) -> bytes:
        """Slack reads `text` and Discord `content`, and each ignores the other's fields."""
        fields = {
            "text": self._text(now, lambda text: html.escape(text, quote=False)),
            "content": self._text(now, str),
            "allowed_mentions": {"parse": []},
            **asdict(self),
        }
        if self.user is None:
            del fields["user"]
        return orjson.dumps(fields)

    def _text(self, now: float, escape: Callable[[str], str]) -> str:
        label = "Alert escalated" if self.kind == "alert_escalated" else "Alert"
        when = f", at {datetime.fromtimestamp(self.at, UTC):%Y-%m-%d %H:%M} UTC"
        head = f"{label} ({self.severity}{when if now - self.at > _LATE else ''})"
        limit = LONGEST_ADVICE
        while True:
            text = f"{head}: {_inert(escape(legible(self.problem, limit)))}"
            if self.recommendation:
                text += f" Advice: {_inert(escape(legible(self.recommendation, limit)))}"
            if len(text.encode("utf-16-le")) <= 2 * _LONGEST_TEXT:  # An emoji may count as two.
                return text
            limit = limit * 3 // 4


def _inert(text: str) -> str:
    """Outside text as a code span that no chat service reads a mention, link or markup in."""
    return "`" + text.replace("`", "'").replace("@", "\N{FULLWIDTH COMMERCIAL AT}") + "`"
