"""Feeds in the shapes that calendars write, and a loop that reads them."""

from datetime import UTC, datetime

MONDAY = "2026-03-23T08:00:00+01:00"  # Europe's clocks go forward on Sunday the 29th.


def event(*lines, uid="one", title="Review"):
    return "\n".join(["BEGIN:VEVENT", f"UID:{uid}", f"SUMMARY:{title}", *lines, "END:VEVENT"])


def feed(*parts):
    return "\n".join(["BEGIN:VCALENDAR", "VERSION:2.0", *parts, "END:VCALENDAR", ""])


def own_zone(name, winter, summer):
    """As Outlook writes one."""
    return f"""BEGIN:VTIMEZONE
TZID:{name}
BEGIN:STANDARD
DTSTART:16010101T030000
TZOFFSETFROM:{summer}
TZOFFSETTO:{winter}
RRULE:FREQ=YEARLY;INTERVAL=1;BYDAY=-1SU;BYMONTH=10
END:STANDARD
BEGIN:DAYLIGHT
DTSTART:16010101T020000
TZOFFSETFROM:{winter}
TZOFFSETTO:{summer}
RRULE:FREQ=YEARLY;INTERVAL=1;BYDAY=-1SU;BYMONTH=3
END:DAYLIGHT
END:VTIMEZONE"""


def held(aware, user="dana"):
    return sorted(aware.state.commitments.of(user).values(), key=lambda e: (e.starts_at, e.title))


def listed(aware, user="dana"):
    """Each as its day of the month, its time in UTC and its title."""
    return [
        f"{datetime.fromtimestamp(each.starts_at, UTC):%d %H:%M} {each.title}"
        for each in held(aware, user)
    ]


def news(aware, user="dana"):
    """What a turn tells of commitments that were moved or cancelled."""
    with aware.turn("hello", user=user) as turn:
        return [line for line in turn.context.split("\n") if "' " in line]


def tick(aware):
    """`tick` itself waits for a source only a short while."""
    aware.tick()
    aware.engine.loop.wait_polled(60)
    assert aware.flush(60)
