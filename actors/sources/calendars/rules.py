"""Recurrence rules that are safe to expand: nothing can stop `dateutil` once it has begun."""

import re
from calendar import monthrange
from datetime import UTC, date, datetime, time, timedelta

from dateutil.rrule import rrulestr
from icalendar import vRecur

from ambient_awareness.actors.runtime.gil import yielding_gil

_MAX_REPEATS = 50_000
_FURTHEST_EAST = timedelta(hours=13)  # New Zealand's summer.
_FREQUENCIES = ("HOURLY", "DAILY", "WEEKLY", "MONTHLY", "YEARLY")


def checked(text: str, start: date, end: date, most: int = _MAX_REPEATS) -> vRecur | None:
    """`None` for a rule that never matches. Raises `ValueError` if it is too much work by `end`."""
    rule: vRecur = vRecur.from_ical(text.upper().replace(" ", ""))
    is_dense = any(len(rule.get(part, ())) > 1 for part in ("BYMINUTE", "BYSECOND"))
    if is_dense or rule["FREQ"][0] not in _FREQUENCIES or rule.get("INTERVAL", [1])[0] < 1:
        raise ValueError("repeats more often than hourly")
    if rule.get("COUNT", [0])[0] < 0:  # Some feeds say so that there is no end.
        del rule["COUNT"]
    until = rule.pop("UNTIL", [None])[0]
    plain, first = rule.to_ical().decode(), _on_the_wall(start)
    # With no match, the search goes on to the year 9999. So try it first in a like year near that.
    late = next(y for y in range(9970, 0, -1) if monthrange(y, 2) == monthrange(first.year, 2))
    if next(iter(rrulestr(plain, dtstart=first.replace(year=late))), None) is None:
        return None
    last = min(_on_the_wall(each) for each in (end, until) if each)
    for count, each in enumerate(yielding_gil(rrulestr(plain, dtstart=first))):
        if each > last:
            break
        if count > most:
            raise ValueError("repeats too often")
    if until:
        rule["UNTIL"] = [_end_for(start, until)]
    return rule


def with_last_day(text: str) -> str:
    """Outlook ends a series of whole days with the last one's midnight, in UTC and with no zone."""

    def day(until: re.Match[str]) -> str:
        return f"UNTIL={datetime.fromisoformat(until[1]) + _FURTHEST_EAST:%Y%m%d}"

    return re.sub(r"UNTIL=((?!9999)\d{8}T\d{4}00)Z", day, text)


def _on_the_wall(moment: date) -> datetime:
    return datetime.combine(moment, moment.time() if isinstance(moment, datetime) else time())


def _end_for(start: date, until: date) -> date:
    """Some feeds end a timed series with a date or a local time, which counts in its own zone."""
    if not isinstance(start, datetime) or (isinstance(until, datetime) and until.tzinfo):
        return until
    at = until.time() if isinstance(until, datetime) else time(23, 59, 59)
    end = datetime.combine(until, at, start.tzinfo)
    return end.astimezone(UTC) if end.tzinfo and end.year < 9999 else end
