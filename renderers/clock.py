"""A user's local time, for the header."""

from datetime import datetime
from functools import lru_cache

from ambient_awareness.events.fields import offset_of, zone_named
from ambient_awareness.state import State
from ambient_awareness.state.subjects.presence import zone_of

_DAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")  # `strftime` would follow the locale.
_PERIODS = ["night"] * 5 + ["morning"] * 7 + ["afternoon"] * 5 + ["evening"] * 5 + ["night"] * 2


def local_time(state: State, user: str, now: float) -> str:
    return _minute(int(now // 60), zone_of(state, user))


@lru_cache(maxsize=256)
def _minute(minute: int, zone: str) -> str:
    moment = datetime.fromtimestamp(minute * 60, zone_named(zone))
    day, period = _DAYS[moment.weekday()], _PERIODS[moment.hour]
    return f"{day} {moment:%Y-%m-%d %H:%M} ({period}) UTC{offset_of(moment)}"
