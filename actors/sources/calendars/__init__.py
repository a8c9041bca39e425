"""iCalendar files and feeds, whose coming events become commitments."""

from collections import Counter

from ambient_awareness.actors.sources.base import Source
from ambient_awareness.actors.sources.builtin import Surroundings
from ambient_awareness.state.core.keeping import MAX_KEPT


def sources(around: Surroundings) -> list[Source]:
    if not (calendars := around.config.calendars):
        return []
    from ambient_awareness.actors.sources.calendars.source import CalendarSource

    owned = Counter(each.user for each in calendars.values())
    return [
        CalendarSource(
            # Everyone may see a source's name, so that of a user's calendar is only its number.
            f"calendars[{number if table.user else name}]",
            name,
            table,
            room=MAX_KEPT * 3 // 4 // owned[table.user],  # The rest is for the host's commitments.
            around=around,
        )
        for number, (name, table) in enumerate(calendars.items(), 1)
    ]
