"""A user's local time."""

from datetime import datetime
from functools import lru_cache

from ambient_awareness.events.fields import offset_of, zone_named
from ambient_awareness.state import State
from ambient_awareness.state.durations import HOUR
from ambient_awareness.state.people.presence import zone_of

_DAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")  # `strftime` would follow the locale.
_PERIODS = ["night"] * 5 + ["morning"] * 7 + ["afternoon"] * 5 + ["evening"] * 5 + ["night"] * 2


def local(state: State, user: str, at: float) -> datetime:
    return datetime.fromtimestamp(at, zone_named(zone_of(state, user)))


def date_and_time(moment: datetime) -> str:
    return f"{_DAYS[moment.weekday()]} {moment:%Y-%m-%d %H:%M}"


def time_of_day(state: State, user: str, at: float) -> str:
    """With its date, when it is so long ago that the time alone could mislead."""
    moment = local(state, user, at)
    return f"{moment:%H:%M}" if state.now - at < 12 * HOUR else date_and_time(moment)


def local_time(state: State, user: str, now: float, *, with_period: bool = True) -> str:
    return _minute(int(now // 60), zone_of(state, user), with_period)


def day_and_offset(state: State, user: str, now: float) -> str:
    _, day, _, offset = local_time(state, user, now, with_period=False).split()
    return day + offset


@lru_cache(maxsize=256)  # Each turn asks several times.
def _minute(minute: int, zone: str, with_period: bool) -> str:
    moment = datetime.fromtimestamp(minute * 60, zone_named(zone))
    period = f" ({_PERIODS[moment.hour]})" if with_period else ""
    return f"{date_and_time(moment)}{period} UTC{offset_of(moment)}"
