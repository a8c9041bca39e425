"""A feed's text, cut into its events, with only the lines that a commitment needs.

`icalendar` would parse years of past events, fail as a whole on one bad line, and keep each feed's
zones in a table that the whole process shares. So it is given one event at a time.
"""

import io
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from hashlib import sha256
from typing import NamedTuple

from ambient_awareness.actors.runtime.gil import yielding_gil
from ambient_awareness.config.text_files import as_text

MAX_BYTES = 20 << 20
TOO_LARGE = f"over {MAX_BYTES >> 20} MiB"
_MAX_LINES = 1_000_000

TIMES = ("DTSTART", "RECURRENCE-ID", "RDATE", "EXDATE")
OUTLOOK_ALL_DAY = "X-MICROSOFT-CDO-ALLDAYEVENT"
_OF_EVENT = {*TIMES, "RRULE", "UID", "SEQUENCE", "SUMMARY", "LOCATION", "STATUS", "CLASS"}
_OF_ZONE = {"DTSTART", "RRULE", "RDATE", "TZOFFSETFROM", "TZOFFSETTO"}
_KEPT = {
    "VCALENDAR": {"METHOD", "X-WR-TIMEZONE", "X-WR-CALNAME"},
    "VEVENT": {*_OF_EVENT, OUTLOOK_ALL_DAY, "ATTENDEE"},
    "VALARM": {"ACTION", "TRIGGER"},
    "VTIMEZONE": {"TZID"},
    "STANDARD": _OF_ZONE,
    "DAYLIGHT": _OF_ZONE,
}
_AFTER_NAME = re.compile("[;:]")
_BEFORE_VALUE = re.compile(r'(?:[^:"]++|"[^"]*+")*+:')


class Unreadable(Exception):
    """In our own words, with nothing of the feed or its address."""


@dataclass
class Block:
    """What stands between a `BEGIN` and its `END`: whole lines by their name, and other blocks."""

    kind: str
    lines: dict[str, list[str]] = field(default_factory=dict)
    inner: list["Block"] = field(default_factory=list)

    def value(self, name: str) -> str:
        """Of the first such line, as it is written."""
        return value_of(self.lines[name][0]) if name in self.lines else ""

    def says(self, name: str, word: str) -> bool:
        return self.value(name).upper() == word


Series = list[tuple[Block, Block]]  # The events that have one UID, each with its calendar.


class Contents(NamedTuple):
    """Many servers stamp each download anew. `version` changes only with the lines we keep."""

    version: bytes
    series: dict[str, Series]  # By a digest of their UID.


def value_of(line: str) -> str:
    before = _BEFORE_VALUE.match(line)
    return line[before.end() :].strip() if before else ""


def digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:12]


def read(data: bytes) -> Contents:
    """Raises `Unreadable` unless the feed is whole."""
    events: Series = []
    stack: list[Block] = []
    version, has_calendar = sha256(), False
    for line in _unfolded(data):
        name = _AFTER_NAME.split(line, 1)[0].upper()
        kind = value_of(line).upper() if name in ("BEGIN", "END") else ""
        if (name, kind) == ("BEGIN", "VCALENDAR"):
            if stack:
                raise Unreadable("cut short")
            stack, has_calendar = [Block(kind)], True
        elif not stack:
            continue
        elif (name, kind) == ("BEGIN", "VEVENT"):
            stack[1:] = [Block(kind)]  # An event that lacks its end does not swallow the next.
            events.append((stack[1], stack[0]))
        elif name == "BEGIN":
            stack.append(Block(kind))
            if kind in _KEPT:
                stack[-2].inner.append(stack[-1])
        elif name == "END":
            del stack[0 if kind == "VCALENDAR" else max(1, len(stack) - 1) :]
        elif name in _KEPT.get(stack[-1].kind, ()) and (name != "ATTENDEE" or _declines(line)):
            stack[-1].lines.setdefault(name, []).append(line)
        else:
            continue
        version.update(f"{line}\n".encode())
    if stack or not has_calendar:
        raise Unreadable("cut short" if stack else "not an iCalendar file")
    return Contents(version.digest(), _by_series(events))


def _declines(attendee: str) -> bool:
    return "PARTSTAT=DECLINED" in attendee.upper()


def _by_series(events: Series) -> dict[str, Series]:
    """Some feeds give no UID, and some give the same to events that have nothing else in common."""
    found: dict[str, Series] = {}
    firsts: dict[tuple[str, str], tuple[str, str]] = {}
    for event, calendar in yielding_gil(events):
        uid, start, title = map(event.value, ("UID", "DTSTART", "SUMMARY"))
        if start and "RECURRENCE-ID" not in event.lines:
            first = firsts.setdefault((uid, event.value("SEQUENCE")), (start, title))
            if not uid or (start != first[0] and title != first[1]):
                uid += start + title
        found.setdefault(digest(uid), []).append((event, calendar))
    return found


def _unfolded(data: bytes) -> Iterator[str]:
    parts: list[str] = []
    room = MAX_BYTES
    try:
        text = as_text(io.BufferedReader(io.BytesIO(data)))
        for number, line in enumerate(yielding_gil(iter(lambda: text.readline(room + 1), ""))):
            if (room := room - len(line)) < 0 or number > _MAX_LINES:
                raise Unreadable(TOO_LARGE if room < 0 else f"over {_MAX_LINES:,} lines")
            if line[0] in " \t":
                parts.append(line[1:].rstrip("\n"))
            elif line != "\n":
                yield _joined(parts)
                parts = [line.rstrip("\n")]
    except (OSError, UnicodeError, EOFError, zlib.error):
        raise Unreadable("cut short") from None
    yield _joined(parts)


def _joined(parts: list[str]) -> str:
    """A fold may fall between the bytes of one character."""
    return "".join(parts).encode(errors="surrogateescape").decode(errors="replace")
