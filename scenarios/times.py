"""Times in a scenario file, and the time that a replay is asked to stop at."""

import math
import re
from contextlib import suppress
from datetime import datetime, time, timedelta

from ambient_awareness.events.fields import parse_time, zone_named
from ambient_awareness.state.durations import parse_duration


def line_time(at: object, start: float) -> float:
    """A line's `at` in epoch seconds."""
    if type(at) is float or type(at) is int:
        return start + at
    if isinstance(at, str):
        if (seconds := parse_duration(at)) is not None:
            return start + seconds
        if at.strip()[:4].isdigit():
            try:
                return parse_time(at).timestamp()
            except ValueError as error:
                raise ValueError(f"'at' {error}") from None
    raise ValueError("'at' must be seconds, a duration like \"1h30m\" or an ISO 8601 time")


def stop_time(at: datetime | str | float, start: float, zone: str) -> float:
    """As `line_time`, and also a time of day or a time with no offset, in the zone of `start`."""
    began = datetime.fromtimestamp(start, zone_named(zone))
    text = at.isoformat() if isinstance(at, datetime) else str(at).strip()
    moment = None
    with suppress(ValueError):
        if (seconds := parse_duration(text)) is not None:
            return start + seconds
        if re.fullmatch(r"\d\d?:\d\d(:\d\d(\.\d+)?)?", text):
            clock = time.fromisoformat(f"0{text}" if text[1] == ":" else text)
            moment = datetime.combine(began.date(), clock, began.tzinfo)
            # The minute in which the file starts is today's, and not tomorrow's.
            if moment < began.replace(second=0, microsecond=0):
                moment += timedelta(days=1)
            moment = max(moment, began)
        else:
            moment = datetime.fromisoformat(text.upper())
            moment = moment.replace(tzinfo=moment.tzinfo or began.tzinfo)
    if moment is None:
        raise ValueError(
            f"{text[:40]!r} is not a time: try 14:32, 90s or 2026-03-05T14:32:00+01:00"
        )
    if moment < began:
        raise ValueError(f"{text} is before the file starts, at {began.isoformat()}")
    return moment.timestamp()


def stretch_of(
    since: datetime | str | float | None,
    until: datetime | str | float | None,
    start: float,
    zone: str,
) -> tuple[float, float]:
    """Both ends, each read as by `stop_time`. One that is not given is open."""
    first = -math.inf if since is None else stop_time(since, start, zone)
    last = math.inf if until is None else stop_time(until, start, zone)
    if first > last:
        raise ValueError(
            f"the stretch would end at {clock_time(last, zone)}, before it begins at "
            f"{clock_time(first, zone)}; the file starts at {clock_time(start, zone)}"
        )
    return first, last


def clock_time(at: float, zone: str) -> str:
    return f"{datetime.fromtimestamp(at, zone_named(zone)):%Y-%m-%d %H:%M:%S}"
