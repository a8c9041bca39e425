"""A mark says all that a history has been shown, so that it can be sent only what it lacks.

It needs no other memory. Its parts are joined by `~`:

    2 ~ READER ~ LOG ~ POSITION ~ MINUTE.DAY ~ KEY.DIGEST[.GAUGES[.TIME]...] ~ ... ~ CHECKSUM

There is one entry for each line. A mark of version 1 has only those and the checksum. Anything
else is unreadable.
"""

import base64
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote, unquote
from zlib import crc32

from ambient_awareness.events.frozen import FrozenDict
from ambient_awareness.renderers.line import Line
from ambient_awareness.renderers.profiles import Audience
from ambient_awareness.state import State
from ambient_awareness.state.core.news import end_of_run
from ambient_awareness.state.core.news_log import Cursor

_MAX_LENGTH = 20_000
_JITTER = 10  # A gauge must move this many points. Those that swing, like CPU, are halved.

# A shorter key for each common label. Marks are stored by hosts, so these never change.
_LABELS = {
    label[:3]: label
    for label in (
        *("Alerts", "Interrupts", "Possibly out of date", "System", "User", "Git", "Files"),
        *("Tasks", "Insights", "Processes", "Affect", "Inner", "Scheduler", "Routines", "Goals"),
        *("Agents", "GPU", "LLM", "Remediation", "Baseline", "Memory"),
        *("Facts", "Services"),
    )
}


class Seen(NamedTuple):
    """`origins` is as in a `Line`. A mark keeps only the later time of each."""

    digest: str
    gauges: bytes
    origins: tuple[tuple[int, int], ...] = ()

    def says_more_than(self, before: "Seen") -> bool:
        """Apart from its gauges."""
        pairs = zip(self.origins, before.origins, strict=False)
        return self.digest != before.digest or any(new[0] > old[1] for new, old in pairs)

    def differs(self, before: "Seen") -> bool:
        if self.says_more_than(before) or len(self.gauges) != len(before.gauges):
            return True
        return any(abs(a - b) >= _JITTER for a, b in zip(self.gauges, before.gauges, strict=True))


IN_PART = Seen("-", b"")
ALL_LOST: Mapping[str, Seen] = {}  # The lines of a history that must be sent a whole briefing.


class Position(NamedTuple):
    """How far a history has read. Of the interrupts up to `last`, it lacks only `undelivered`."""

    cursor: Cursor
    last: int
    undelivered: tuple[int, ...]


NO_POSITION = Position(Cursor(-1), 0, ())  # Of a history that has not been told any news.


class Mark(NamedTuple):
    """`reader` and `log` are digests. `minute` and `day` say when the history last had the time."""

    lines: Mapping[str, Seen]
    reader: str = ""
    log: str = ""
    position: Position | None = None
    minute: int = 0
    day: str = ""

    def is_for(self, audience: Audience) -> bool:
        """One of version 1 names no reader, and is from before there were profiles."""
        return self.reader == reader_key(audience) if self.reader else not audience.profile.is_plain

    def cursor_in(self, state: State, user: str) -> Cursor | None:
        """`None` when it has no position in this state's news."""
        runs = (run for run, _ in reversed(state.runs or [("", 0)]) if digest(run) == self.log)
        run, position = next(runs, None), self.position
        if run is None or position is None or position == NO_POSITION:
            return None
        if (end := end_of_run(state, run)) is None:
            return None
        if not run and position.last > end:
            return None  # Simulations have no run to tell them apart by.
        delivered = tuple(
            sorted(
                each.number
                for each in state.interrupts.visible_to(user)
                if each.number <= position.last and each.number not in position.undelivered
            )
        )
        cursor = position.cursor._replace(interrupts=delivered)
        return cursor.up_to(end) if position.last > end else cursor


def reader_key(audience: Audience) -> str:
    return digest(f"{audience.profile.name} {audience.user}")


def seen(line: Line) -> Seen:
    return Seen(digest(line.signature()), bytes(line.gauges), line.origins)


def _base64(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


@lru_cache(maxsize=512)
def digest(text: str) -> str:
    return _base64(crc32(text.encode(errors="replace")).to_bytes(4))[:5]


def _quoted(name: str) -> str:
    return quote(name, safe="").replace(".", "%2E").replace("~", "%7E")


def label_key(label: str) -> str:
    return label[:3] if _LABELS.get(label[:3]) == label else f"_{_quoted(label)}"


def _label(key: str) -> str:
    return unquote(key[1:]) if key.startswith("_") else _LABELS[key]


def write_entry(label: str, each: Seen) -> str:
    times = (f"{latest:x}" for _, latest in each.origins)
    return ".".join([label_key(label), each.digest, _base64(each.gauges), *times]).rstrip(".")


def write_head(mark: Mark) -> list[str]:
    """Its position and its time."""
    assert mark.position
    cursor, last, undelivered = mark.position
    position = [
        str(cursor.read),
        *(f"{_quoted(name)}:{number}" for name, number in cursor.sections.items()),
        *(f"{_quoted(name)}:{first}-{end}" for name, first, end in cursor.owed),
        *([f"+{last}"] if last != cursor.read else []),
        *(f"!{number}" for number in undelivered),
    ]
    return [",".join(position), f"{_base64((mark.minute % 2**32).to_bytes(4))}.{mark.day}"]


def write_mark(mark: Mark) -> str:
    entries = (write_entry(label, each) for label, each in mark.lines.items())
    body = "~".join(["2", mark.reader, mark.log, *write_head(mark), *entries])
    return f"{body}~{digest(body)}"


def read_mark(mark: object) -> Mark | None:
    """`None` for anything that is not a whole mark."""
    return _read(mark) if isinstance(mark, str) and len(mark) <= _MAX_LENGTH else None


@lru_cache(maxsize=64)
def _read(mark: str) -> Mark | None:
    body, _, checksum = mark.rpartition("~")
    version, *parts = body.split("~")
    if version not in ("1", "2") or checksum != digest(body):
        return None
    try:
        if version == "1":
            return Mark(with_entries({}, parts))
        reader, log, position, time, *entries = parts
        return Mark(with_entries({}, entries), reader, log, *read_head(position, time))
    except (KeyError, ValueError):
        return None


def read_head(position: str, time: str) -> tuple[Position, int, str]:
    read, *parts = position.split(",")
    last, sections, owed, undelivered = int(read), {}, [], []
    for part in parts:
        name, _, numbers = part.partition(":")
        if part.startswith("+"):
            last = int(part)
        elif part.startswith("!"):
            undelivered.append(int(part[1:]))
        elif "-" in numbers:
            first, end = numbers.split("-")
            owed.append((unquote(name), int(first), int(end)))
        else:
            sections[unquote(name)] = int(numbers)
    minute, day = time.split(".")
    cursor = Cursor(int(read), FrozenDict(sections), (), tuple(owed))
    return Position(cursor, last, tuple(undelivered)), int.from_bytes(_bytes(minute)), day


def with_entries(lines: Mapping[str, Seen], entries: Iterable[str]) -> dict[str, Seen]:
    """An entry that is only a key takes its line away."""
    lines = dict(lines)
    for entry in entries:
        key, *parts = entry.split(".")
        if not parts:
            lines.pop(_label(key), None)
        elif parts == [IN_PART.digest]:
            lines[_label(key)] = IN_PART
        else:
            origins = tuple((int(each, 16), int(each, 16)) for each in parts[2:])
            lines[_label(key)] = Seen(parts[0], _bytes("".join(parts[1:2])), origins)
    return lines


def _bytes(text: str) -> bytes:
    return base64.urlsafe_b64decode(text + "==")
