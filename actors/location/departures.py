"""When to leave for the next commitment or usual place: a straight line at a constant speed."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime, timedelta
from typing import NamedTuple

from ambient_awareness.actors.location.geometry import Point
from ambient_awareness.actors.location.habits import Habit
from ambient_awareness.actors.location.visits import LONGEST_SILENCE, SAME_PLACE_KM, Visit
from ambient_awareness.config.tables import Place
from ambient_awareness.events import Commitment, DepartureAdvised, DepartureCleared, Event
from ambient_awareness.events.base import LIBRARY
from ambient_awareness.events.fields import zone_named
from ambient_awareness.state import State
from ambient_awareness.state.durations import DAY
from ambient_awareness.state.people.presence import zone_of

NOTICE_SECONDS = 900
_HABIT_HORIZON = 3 * 3600  # Somebody farther away than this is not keeping that habit today.


class Destination(NamedTuple):
    arrive_at: float
    place: str
    point: Point
    title: str | None


def commitments(plans: Iterable[Commitment], places: Mapping[str, Place]) -> list[Destination]:
    known = {name.casefold(): (name, Point(each.lat, each.lon)) for name, each in places.items()}
    return [
        Destination(each.starts_at, *known[each.place.casefold()], each.title)
        for each in plans
        if each.place and each.place.casefold() in known and not each.all_day
    ]


def usual(state: State, user: str, habits: Iterable[Habit], now: float) -> Iterator[Destination]:
    today = datetime.fromtimestamp(now, zone_named(zone_of(state, user)))
    for habit in habits:
        for day in (today, today + timedelta(days=1)):
            at = day.replace(hour=habit.start, minute=0, second=0, microsecond=0).timestamp()
            if (day.weekday() >= 5) == habit.weekend and not habit.all_day:
                yield Destination(at, habit.place, habit.point, None)


def advise(
    state: State, user: str, fix: Visit, ahead: Iterable[Destination], kmh: float, now: float
) -> Event | None:
    """What must change in the user's advisory. It stands until they arrive or the time passes."""
    standing = state.users[user].departure
    coming = [each for each in ahead if each.arrive_at > now]
    coming = [each for each in coming if each.title or each.arrive_at - now <= _HABIT_HORIZON]
    # A commitment says more about today than a habit does.
    if any(each.title and each.arrive_at - now <= _HABIT_HORIZON for each in coming):
        coming = [each for each in coming if each.title]
    for each in sorted(coming, key=lambda each: each[:2]):
        km = fix.point.km_to(each.point)
        if km <= SAME_PLACE_KM or (fix.named and fix.name == each.place):
            continue
        is_standing = standing and (standing.arrive_at, standing.place) == each[:2]
        is_as_far = standing and abs(standing.km - km) <= max(1, standing.km / 3)
        if standing and is_standing and is_as_far and standing.title == each.title:
            return None
        if now >= _notice_at(fix, each, kmh) and now - fix.end <= LONGEST_SILENCE:
            return DepartureAdvised(
                user=user,
                place=each.place,
                title=each.title,
                leave_at=_leave_at(fix, each, kmh),
                arrive_at=each.arrive_at,
                km=max(1, round(km)),
                kmh=kmh,
                wakes=True if each.title and not is_standing else None,
                source=LIBRARY,
            )
    return DepartureCleared(user=user, source=LIBRARY) if standing else None


def next_look(
    state: State, user: str, fix: Visit, ahead: Iterable[Destination], kmh: float, now: float
) -> float | None:
    """When time alone may next change what `advise` says. `None` once the position is too old."""
    standing, old_at = state.users[user].departure, fix.end + LONGEST_SILENCE
    times = [old_at, standing.arrive_at if standing else 0.0]
    for each in ahead if standing or now < old_at else ():
        times += each.arrive_at, each.arrive_at - _HABIT_HORIZON, _notice_at(fix, each, kmh)
    return min((at for at in times if at > now), default=None)


def _leave_at(fix: Visit, to: Destination, kmh: float) -> float:
    return max(0.0, (to.arrive_at - fix.point.km_to(to.point) / kmh * 3600) // 60 * 60)


def _notice_at(fix: Visit, to: Destination, kmh: float) -> float:
    """Within a day of the arrival, as the advice names no date."""
    return max(_leave_at(fix, to, kmh) - NOTICE_SECONDS, to.arrive_at - DAY + 1)
