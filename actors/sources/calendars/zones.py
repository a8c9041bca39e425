"""The time zone that a calendar means by a name."""

from contextlib import suppress
from datetime import date, tzinfo
from functools import lru_cache
from itertools import chain
from typing import Any

from icalendar import Component, Timezone
from icalendar.timezone.windows_to_olson import WINDOWS_TO_OLSON

from ambient_awareness.actors.sources.calendars.blocks import Block
from ambient_awareness.actors.sources.calendars.rules import checked
from ambient_awareness.events.fields import zone_named

_MAX_RULES, _MAX_CHANGES = 20, 1000


def known_zone(name: str) -> tzinfo | None:
    """By its IANA or Windows name, also after a maker's prefix, as in `/x.org/1/Europe/Malta`."""
    endings = ("/".join(name.split("/")[-count:]) for count in (3, 2))
    for each in (WINDOWS_TO_OLSON.get(name, name), *endings):
        with suppress(ValueError):
            return zone_named(each)
    return None


def zone_in(calendar: Block, name: str) -> tzinfo:
    """A known zone is more exact than a calendar's own account of it. Raises `ValueError`."""
    if zone := known_zone(name):
        return zone
    for block in calendar.inner:
        if block.kind == "VTIMEZONE" and block.value("TZID").replace("\\", "") == name:
            parts = ((part.kind, *chain(*part.lines.values())) for part in block.inner)
            return _defined(tuple(parts))
    raise ValueError("unknown time zone")


@lru_cache(maxsize=64)
def _defined(parts: tuple[tuple[str, ...], ...]) -> tzinfo:
    """From each part's kind and lines. A zone that `icalendar` parses, it uses for other feeds."""
    if sum(line.upper().startswith("RRULE") for line in chain(*parts)) > _MAX_RULES:
        raise ValueError("too many rules")
    zone = Timezone()
    for kind, *lines in parts:
        part: Any = Component.from_ical("\n".join([f"BEGIN:{kind}", *lines, f"END:{kind}"]))
        if "RRULE" in part:
            # Each look-up of an offset goes through all of a zone's changes.
            rule, start = part["RRULE"].to_ical().decode(), part["DTSTART"].dt
            if not checked(rule, start, date(2100, 1, 1), most=_MAX_CHANGES):
                del part["RRULE"]
        zone.add_component(part)
    zone.add("TZID", "own")
    own: tzinfo = zone.to_tz(lookup_tzid=False)
    return own
