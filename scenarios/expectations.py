"""`expect` lines: what the briefing must say at an instant."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ambient_awareness.conversation.briefing import Briefing
from ambient_awareness.events.base import did_you_mean
from ambient_awareness.events.fields import UNNAMED
from ambient_awareness.renderers.profiles import profile_named

_KEYS = ("contains", "lacks", "health", "events", "user", "profile")
_HEALTH = ("HEALTHY", "DEGRADED", "CRITICAL", "UNKNOWN")


@dataclass(frozen=True)
class Failure:
    """An expectation that was not met, and the briefing that did not meet it."""

    file: str
    line: int
    unmet: tuple[str, ...]
    briefing: str

    def __str__(self) -> str:
        reasons = [f"{self.file}:{self.line}: expected {each}" for each in self.unmet]
        return "\n".join([*reasons, *(f"    {line}" for line in self.briefing.split("\n"))])


def check_keys(fields: object, known: Collection[str], what: str) -> Mapping[str, Any]:
    if not isinstance(fields, Mapping):
        raise ValueError(f"{what} must be a JSON object")
    for key in fields:
        if key not in known:
            raise ValueError(f"unknown key {key[:60]!r} in {what}{did_you_mean(key, known)}")
    return fields


class Expectation:
    """Raises `ValueError` for anything that could never be checked."""

    def __init__(self, given: object, kinds: Collection[str]) -> None:
        fields = check_keys(given, _KEYS, "'expect'")
        self.user = fields.get("user", UNNAMED)
        if not isinstance(self.user, str):
            raise ValueError("'user' must be a string")
        self.profile = profile_named(fields["profile"]).name if "profile" in fields else None
        self._contains, self._lacks = _texts(fields, "contains"), _texts(fields, "lacks")
        self._health = str(fields["health"]).upper() if "health" in fields else None
        if self._health not in (None, *_HEALTH):
            raise ValueError(f"'health' must be one of {', '.join(_HEALTH)}")
        counts = fields.get("events", {})
        if isinstance(counts, Mapping):
            counts = {kind.lower(): count for kind, count in counts.items()}
        self._counts = check_keys(counts, kinds, "'events'")
        if any(type(count) not in (int, float) for count in self._counts.values()):
            raise ValueError("'events' must map each kind to a number")
        if not (self._contains or self._lacks or self._health or self._counts):
            raise ValueError("'expect' checks nothing")

    def unmet(self, briefing: Briefing, counts: Mapping[str, int]) -> Iterator[str]:
        for text in self._contains:
            if text not in briefing.text:
                yield f"the briefing to contain {text!r}"
        for text in self._lacks:
            if text in briefing.text:
                yield f"the briefing to lack {text!r}"
        if self._health and (health := briefing.data["health"]) != self._health:
            yield f"health {self._health}, not {health}"
        for kind, count in self._counts.items():
            if counts.get(kind, 0) != count:
                yield f"{count} {kind} so far, not {counts.get(kind, 0)}"


def _texts(fields: Mapping[str, Any], key: str) -> list[str]:
    texts = fields.get(key, [])
    texts = [texts] if isinstance(texts, str) else texts
    if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
        raise ValueError(f"{key!r} must be a list of strings")
    return texts
