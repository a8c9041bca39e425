"""Clustering stays into places, and finding the hours at which each is usual."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from math import ceil, floor
from typing import NamedTuple

from ambient_awareness.actors.location.geometry import Point
from ambient_awareness.actors.location.visits import KEPT_DAYS, Visit
from ambient_awareness.state.durations import DAY

MAX_HABITS = 8
FEWEST_DAYS = 3
USUAL_SHARE = 0.6


class Habit(NamedTuple):
    """From the hour `start` to the hour `end`, on the user's clock, perhaps over midnight."""

    place: str
    point: Point
    weekend: bool
    start: int
    end: int

    @property
    def all_day(self) -> bool:
        return self.end - self.start == 24

    def __str__(self) -> str:
        hours = "all day" if self.all_day else f"{self.start:02}-{self.end:02}"
        return f"usually at {self.place} on {'weekends' if self.weekend else 'weekdays'} {hours}"


def habits_in(visits: Sequence[Visit]) -> tuple[Habit, ...]:
    places = _clusters(each for each in visits if each.is_stay)
    hours_at = [{hour for stay in stays for hour in _hours(stay)} for stays in places]
    days = {hour // 24 for hours in hours_at for hour in hours}
    found: list[Habit] = []
    names: Counter[str] = Counter()
    for stays, hours in zip(places, hours_at, strict=True):
        spans = [
            (weekend, *span)
            for weekend in (False, True)
            for span in _spans(_usual(hours, {d for d in days if _is_weekend(d) == weekend}))
        ]
        if spans:
            best = max(stays, key=lambda stay: (stay.named, stay.fixes))
            names[best.name] += 1
            name = best.name + (f" ({names[best.name]})" if names[best.name] > 1 else "")
            found += [Habit(name, best.point, *span) for span in spans]
    return tuple(found[:MAX_HABITS])


def _clusters(stays: Iterable[Visit]) -> list[list[Visit]]:
    """Each begins with its longest stay, whose position is the surest."""
    places: list[list[Visit]] = []
    for stay in sorted(stays, key=lambda stay: stay.start - stay.end):
        if place := next((each for each in places if each[0].is_at(stay)), None):
            place.append(stay)
        else:
            places.append([stay])
    return places


def _hours(stay: Visit) -> range:
    """The local hours since the epoch whose middle falls in the stay."""
    start = max(stay.start, stay.end - KEPT_DAYS * DAY)
    first, last = ((at + stay.offset) / 3600 - 0.5 for at in (start, stay.end))
    return range(ceil(first), floor(last) + 1)


def _is_weekend(day: int) -> bool:
    return (day + 3) % 7 >= 5  # The epoch was a Thursday.


def _usual(hours: set[int], days: set[int]) -> set[int]:
    counts = Counter(hour % 24 for hour in hours if hour // 24 in days)
    needed = max(FEWEST_DAYS, USUAL_SHARE * len(days))
    return {hour for hour, count in counts.items() if count >= needed}


def _spans(hours: set[int]) -> Iterator[tuple[int, int]]:
    if len(hours) == 24:
        yield 0, 24
    for start in sorted(hours):
        if (start - 1) % 24 not in hours:
            end = next(hour for hour in range(start, start + 24) if hour % 24 not in hours)
            yield start, end if end <= 24 else end - 24
