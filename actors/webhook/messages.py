"""What the webhook is sent: one JSON object that Slack, Discord and a program can each read."""

import html
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from hashlib import blake2s
from typing import Literal, cast

import orjson

from ambient_awareness.actors.webhook.paging import Notice, Reason
from ambient_awareness.events.fields import Timestamp
from ambient_awareness.renderers.escaping import legible
from ambient_awareness.state.alerts.problems import Alert

_LONGEST_PROBLEM = 400
_LONGEST_ADVICE = 1000
_LONGEST_TEXT = 2000  # Discord refuses more.
_MOST_LISTED, _MOST_IN_TEXT = 50, 10
_LATE = 600
_RUNBOOK = re.compile(r"^runbook_url: (https?://[!-~]{1,300})$", re.MULTILINE)

Kind = Literal["alert_escalated", "advice", "reminder", "alert_ended"]
_KINDS: dict[Reason, tuple[Kind, str]] = {
    "escalated": ("alert_escalated", "Alert escalated"),
    "worse": ("alert_escalated", "Alert got worse"),
    "flapping": ("alert_escalated", "Alert keeps coming back"),
    "more": ("alert_escalated", "Also escalated"),
    "advice": ("advice", "Alert"),
    "reminder": ("reminder", "Still not acknowledged"),
    "cleared": ("alert_ended", "Alert cleared"),
    "expired": ("alert_ended", "Alert expired, with no word of how it ended"),
}


@dataclass(frozen=True, kw_only=True, eq=False)
class Entry:
    key: str
    alert: int
    severity: str
    problem: str
    recommendation: str | None

    @property
    def is_critical(self) -> bool:
        return self.severity == "critical"


@dataclass(frozen=True, kw_only=True, eq=False)
class Message(Entry):
    """As an entry, it is the earliest of its worst alerts. What is left empty is not sent."""

    kind: Kind
    at: Timestamp
    user: str | None = None
    reason: Reason | None = None  # Where the kind does not say it.
    alerts: tuple[Entry, ...] = ()  # When there are several, the earliest first.
    more: int = 0
    runbook: str | None = None

    @property
    def id(self) -> str:
        """The same at each try, by whichever process."""
        about = [self.kind, self.reason, self.user, self.key, self.alert, float(self.at)]
        return blake2s(orjson.dumps(about), digest_size=12).hexdigest()

    @property
    def rank(self) -> tuple[bool, bool]:
        """When too many wait, the lowest goes."""
        is_page = self.kind == "alert_escalated"
        return self.is_critical and (is_page or self.kind == "advice"), is_page

    def body(self, now: float) -> bytes:
        """Slack reads `text` and Discord `content`, and each ignores the other's fields."""
        fields = {
            "text": self._text(now, lambda text: html.escape(text, quote=False)),
            "content": self._text(now, str),
            "allowed_mentions": {"parse": []},
            "id": self.id,
            **asdict(self),
        }
        for name in ("user", "reason", "alerts", "more", "runbook"):
            if not fields[name]:
                del fields[name]
        return orjson.dumps(fields)

    def _text(self, now: float, escape: Callable[[str], str]) -> str:
        reason = self.reason or ("escalated" if self.kind == "alert_escalated" else self.kind)
        label = _KINDS[cast(Reason, reason)][1]
        total, shown = len(self.alerts) + self.more, _worst(self.alerts, _MOST_IN_TEXT)
        count = f", {total} alerts" if total else ""
        when = f", at {datetime.fromtimestamp(self.at, UTC):%Y-%m-%d %H:%M} UTC"
        head = f"{label} ({self.severity}{count}{when if now - self.at > _LATE else ''}):"
        limit = _LONGEST_ADVICE

        def quoted(text: str) -> str:
            return _inert(escape(legible(text, limit)))

        while True:
            text, unsaid = head, Counter(each.recommendation for each in self.alerts or [self])
            for each in shown or [self]:
                text += f"\n• {'critical: ' * each.is_critical}" if shown else " "
                text += quoted(each.problem)
                if (advice := each.recommendation) and (times := unsaid.pop(advice, 0)):
                    text += f" Advice{f' for {times} of these' * (times > 1)}: {quoted(advice)}"
            text += f"\n(+{total - len(shown)} more)" if total > len(shown) else ""
            text += f"\nRunbook: {quoted(self.runbook)}" if self.runbook else ""
            if len(text.encode("utf-16-le")) <= 2 * _LONGEST_TEXT:  # An emoji may count as two.
                return text
            limit = limit * 3 // 4


def message_for(notice: Notice) -> Message:
    entries = [_entry(each) for each in notice.alerts]
    listed, kind = _worst(entries, _MOST_LISTED), _KINDS[notice.reason][0]
    lead = max(notice.alerts, key=lambda each: each.severity == "critical")
    runbook = _RUNBOOK.search(lead.evidence or "") if lead.key.startswith("prometheus:") else None
    return Message(
        **asdict(_entry(lead)),
        kind=kind,
        at=notice.at,
        user=notice.alerts[0].user,
        reason=None if notice.reason in ("escalated", kind) else notice.reason,
        alerts=tuple(listed) if len(entries) > 1 else (),
        more=len(entries) - len(listed),
        runbook=runbook[1] if runbook else None,
    )


def _entry(alert: Alert) -> Entry:
    return Entry(
        key=alert.key,
        alert=alert.id,
        severity=alert.severity,
        problem=legible(alert.text, _LONGEST_PROBLEM),
        recommendation=alert.recommendation and legible(alert.recommendation, _LONGEST_ADVICE),
    )


def _worst(entries: Sequence[Entry], most: int) -> list[Entry]:
    """In their order. The first is the likeliest cause, and of the rest the warnings go first."""
    kept = {*entries[:1], *sorted(entries[1:], key=lambda each: not each.is_critical)[: most - 1]}
    return [each for each in entries if each in kept]


def _inert(text: str) -> str:
    """Outside text as a code span that no chat service reads a mention, link or markup in."""
    return "`" + text.replace("`", "'").replace("@", "\N{FULLWIDTH COMMERCIAL AT}") + "`"
