"""A mark says what a model has been shown, so that the next turn can send only the changes.

It holds a digest of each line's gist, and its gauges, and needs no other memory. Format:
`1`, then for each line `~KEY.DIGEST[.GAUGES]`, then `~CHECKSUM`. Anything else is unreadable.
"""

import base64
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote, unquote
from zlib import crc32

from ambient_awareness.renderers.line import Line

_VERSION = "1"
_MAX_LENGTH = 20_000
_JITTER = 10  # A gauge must move this many points. Those that swing, like CPU, are halved.

# A shorter key for each common label. Marks are stored by hosts, so these never change.
_LABELS = {
    label[:3]: label
    for label in (
        *("Alerts", "Interrupts", "Possibly out of date", "System", "User", "Git", "Files"),
        *("Tasks", "Insights", "Processes", "Affect", "Inner", "Scheduler", "Routines", "Goals"),
        *("Agents", "GPU", "LLM", "Remediation", "Baseline", "Memory"),
    )
}


class Seen(NamedTuple):
    digest: str
    gauges: bytes

    def differs(self, other: "Seen") -> bool:
        if self.digest != other.digest or len(self.gauges) != len(other.gauges):
            return True
        return any(abs(a - b) >= _JITTER for a, b in zip(self.gauges, other.gauges, strict=True))


IN_PART = Seen("-", b"")


def fullness(percent: float) -> int:
    """A gauge for something that can run out, which moves faster near the top."""
    return round(min(percent, 100) + 2 * max(0, min(percent, 100) - 90))


def seen(line: Line) -> Seen:
    return Seen(_digest(line.signature()), bytes(line.gauges))


def _base64(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


@lru_cache(maxsize=512)
def _digest(text: str) -> str:
    return _base64(crc32(text.encode(errors="replace")).to_bytes(4))[:5]


def _key(label: str) -> str:
    if _LABELS.get(label[:3]) == label:
        return label[:3]
    return "_" + quote(label, safe="").replace(".", "%2E").replace("~", "%7E")


def write_mark(lines: Mapping[str, Seen]) -> str:
    entries = [
        f"{_key(label)}.{each.digest}.{_base64(each.gauges)}".rstrip(".")
        for label, each in lines.items()
    ]
    body = "~".join([_VERSION, *entries])
    return f"{body}~{_digest(body)}"


def read_mark(mark: object) -> Mapping[str, Seen] | None:
    """`None` for anything that is not a whole mark of this version."""
    return _read(mark) if isinstance(mark, str) and len(mark) <= _MAX_LENGTH else None


@lru_cache(maxsize=64)
def _read(mark: str) -> Mapping[str, Seen] | None:
    body, _, checksum = mark.rpartition("~")
    version, *entries = body.split("~")
    if version != _VERSION or checksum != _digest(body):
        return None
    lines = {}
    try:
        for entry in entries:
            key, digest, *gauges = entry.split(".")
            label = unquote(key[1:]) if key.startswith("_") else _LABELS[key]
            lines[label] = Seen(digest, base64.urlsafe_b64decode("".join(gauges) + "=="))
    except (KeyError, ValueError):
        return None
    return lines
