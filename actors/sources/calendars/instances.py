"""When each event of one series takes place."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time, tzinfo
from typing import Any, NamedTuple

import recurring_ical_events
from icalendar import Calendar, Event, vDDDTypes, vDuration
from icalendar.parser import Contentline

from ambient_awareness.actors.runtime.gil import yielding_gil
from ambient_awareness.actors.sources.calendars.blocks import (
    OUTLOOK_ALL_DAY,
    TIMES,
    Block,
    Series,
    value_of,
)
from ambient_awareness.actors.sources.calendars.rules import checked, with_last_day
from ambient_awareness.actors.sources.calendars.zones import known_zone, zone_in

_MAX_TEXT = 1 << 19  # Of the lines that are kept of one event.
_MAX_RULES = 4
_OUTLOOKS_WORD = re.compile("(Cancell?ed|Declined): ")  # It may leave the status as it was.
_LEAD = "X-LEAD"


class Instance(NamedTuple):
    """`original` tells it from the others of its series, and stays when it is moved."""

    original: str
    start: date  # A date alone is a whole day. A time with no zone is in the reader's.
    title: str
    place: str
    lead: float | None  # Seconds from its alarm to its start.
    is_private: bool

    @property
    def all_day(self) -> bool:
        return not isinstance(self.start, datetime)

    def starts_at(self, zone: tzinfo) -> float:
        start = self.start
        moment = start if isinstance(start, datetime) else datetime.combine(start, time())
        return moment.replace(tzinfo=moment.tzinfo or zone).timestamp()


def repeats(series: Series) -> bool:
    return any(event.lines.keys() & {"RRULE", "RDATE", "RECURRENCE-ID"} for event, _ in series)


def instances(series: Series, first: date, last: date, step: Callable[[], None]) -> list[Instance]:
    """Those from about one day to about another. A bad event may raise anything.

    `step` is called before each event is parsed, and may raise to end the work.
    """
    # The versions of one instance go together, as the latest may be the one that lies outside.
    near = {e.value("RECURRENCE-ID") for e, _ in yielding_gil(series) if _is_near(e, first, last)}
    if not near:
        return []
    chosen = [each for each in series if each[0].value("RECURRENCE-ID") in near | {""}]
    events = []
    # Of two with the same sequence the library takes the first, and the later one is newer.
    for each in yielding_gil(chosen[::-1]):
        step()
        events.append(_event(*each, last))
    if wholes := [each for each in events if "RECURRENCE-ID" not in each]:
        whole = max(wholes, key=lambda each: each.get("SEQUENCE", -1))
        if whole["STATUS"] == "CANCELLED":
            return []
        for each in events:
            _name_by_time(each, whole["DTSTART"].dt)
    calendar, is_repeating = Calendar(), repeats(series)
    calendar.subcomponents.extend(events)
    is_private = any(each.get("CLASS", "PUBLIC").upper() != "PUBLIC" for each in events)
    found = []
    for event in recurring_ical_events.of(calendar).between(first, last):
        if event["STATUS"] == "CONFIRMED":
            start, original = event["DTSTART"].dt, event["RECURRENCE-ID"].dt
            if isinstance(start, datetime) and event.get(OUTLOOK_ALL_DAY) == "TRUE":
                start = start.date()
            if isinstance(original, datetime) and original.tzinfo:
                original = original.astimezone(UTC)
            title, place = (str(event.get(name, "")) for name in ("SUMMARY", "LOCATION"))
            stamp = f"{original:%Y%m%dT%H%M}" if is_repeating else ""
            found.append(Instance(stamp, start, title, place, event[_LEAD], is_private))
    return found


def _name_by_time(event: Any, start: date) -> None:
    """Some feeds name an instance of a timed series by its date alone."""
    original = event.get("RECURRENCE-ID")
    if original and isinstance(start, datetime) and not isinstance(original.dt, datetime):
        original.dt = datetime.combine(original.dt, start.timetz())


def _is_near(event: Block, first: date, last: date) -> bool:
    """By its text alone, which spares the parsing of nearly all. In doubt it is."""
    since, until = (each.isoformat().replace("-", "") for each in (first, last))
    if "RDATE" in event.lines or "RANGE=" in "".join(event.lines.get("RECURRENCE-ID", ())).upper():
        return True
    if "RRULE" in event.lines:
        end = re.search(r"UNTIL=(\d{8})", event.value("RRULE"))
        return not end or end[1] >= since or len(event.lines["RRULE"]) > 1
    days = [event.value(name)[:8] for name in ("DTSTART", "RECURRENCE-ID") if name in event.lines]
    return not days or any(since <= day <= until or not day.isdecimal() for day in days)


def _event(block: Block, calendar: Block, last: date) -> Any:
    size = sum(len(line) for lines in block.lines.values() for line in lines)
    if size > _MAX_TEXT or len(block.lines.get("RRULE", ())) > _MAX_RULES:
        raise ValueError("too large")
    names = ("SUMMARY", "LOCATION", "CLASS", OUTLOOK_ALL_DAY)
    plain = [block.lines[name][0] for name in names if name in block.lines]
    event: Any = Event.from_ical("\n".join(["BEGIN:VEVENT", "UID:one", *plain, "END:VEVENT"]))
    event["STATUS"], event[_LEAD] = _status(block, calendar), _lead(block)
    if block.value("SEQUENCE").isdecimal():
        event.add("SEQUENCE", int(block.value("SEQUENCE")))
    for name in TIMES:
        for line in yielding_gil(block.lines.get(name, ())):
            _, params, text = Contentline(line).parts()
            times = list(_times(text, params.get("TZID"), calendar))
            if name in ("RDATE", "EXDATE"):
                for each in times:
                    event.add(name, [each])
            else:
                event[name] = vDDDTypes(times[0])
                event[name].params.update({"RANGE": params["RANGE"]} if "RANGE" in params else {})
    if event["STATUS"] != "CONFIRMED":  # A cancellation need not say when it was.
        event.setdefault("DTSTART", event.get("RECURRENCE-ID", vDDDTypes(last)))
    start = event["DTSTART"].dt
    for line in block.lines.get("RRULE", ()):
        text = value_of(line)
        if block.says(OUTLOOK_ALL_DAY, "TRUE") and not isinstance(start, datetime):
            text = with_last_day(text)
        if text and (rule := checked(text, start, last)):
            event.add("RRULE", rule)
    return event


def _times(text: str, zone_name: str | None, calendar: Block) -> Iterator[date]:
    """With `X-WR-TIMEZONE`, a series in UTC keeps to that zone's daylight saving."""
    usual = known_zone(calendar.value("X-WR-TIMEZONE"))
    for each in yielding_gil(filter(None, text.split(","))):
        moment: Any = vDDDTypes.from_ical(each.strip().partition("/")[0])
        if not isinstance(moment, date):
            raise ValueError("not a time")
        if isinstance(moment, datetime) and moment.tzinfo:
            moment = moment.astimezone(usual or UTC)
        elif isinstance(moment, datetime):
            moment = moment.replace(tzinfo=zone_in(calendar, zone_name) if zone_name else usual)
        yield moment


def _status(event: Block, calendar: Block) -> str:
    """A series that is cancelled takes all its instances along. One that is declined does not."""
    if (
        event.says("STATUS", "CANCELLED")
        or calendar.says("METHOD", "CANCEL")
        or _OUTLOOKS_WORD.match(event.value("SUMMARY"))
    ):
        return "CANCELLED"
    # Google names a person's own calendar by their address.
    owner = f"mailto:{calendar.value('X-WR-CALNAME')}".lower()
    is_declined = any(value_of(line).lower() == owner for line in event.lines.get("ATTENDEE", ()))
    return "DECLINED" if is_declined else "CONFIRMED"


def _lead(event: Block) -> float | None:
    """Of the last alarm that shows or sounds before the start."""
    leads = []
    for alarm in event.inner:
        is_relative = re.fullmatch(r"-P[\dWDTHMS]{2,20}", alarm.value("TRIGGER"))
        is_noticed = alarm.says("ACTION", "DISPLAY") or alarm.says("ACTION", "AUDIO")
        if is_relative and is_noticed and "RELATED=END" not in alarm.lines["TRIGGER"][0].upper():
            with suppress(ValueError, OverflowError):
                leads.append(-vDuration.from_ical(alarm.value("TRIGGER")).total_seconds())
    return min(filter(None, leads), default=None)
