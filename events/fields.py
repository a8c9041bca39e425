"""The types of event fields."""

from datetime import datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field

from ambient_awareness.events.masking import safe_name

UNNAMED = "(unnamed)"  # Where no user was named. `Settings.user_for` says whose that is.
DEFAULT_USER = "default"
LAST_TIME = 2e11  # About the year 8300, so that every zone can still show the date.
_TIMES = (datetime, str)


def parse_time(time: datetime | str) -> datetime:
    """Read ISO 8601 with an offset; `Z`, lower case and a space for `T` are fine."""
    try:
        moment = datetime.fromisoformat(str(time).strip().upper())
    except ValueError:
        raise ValueError("must be an ISO 8601 time, like 2026-03-05T14:00:00+01:00") from None
    if moment.tzinfo is None:
        raise ValueError("needs a UTC offset, like +01:00 or Z")
    return moment


@lru_cache(maxsize=1024)
def zone_named(name: str) -> tzinfo:
    """The zone for an IANA name or an offset like `+01:00`. Cached, so readers do no I/O."""
    try:
        if name == "UTC" or name.startswith(("+", "-")):
            offset = datetime.strptime(name.replace("UTC", "Z"), "%z").utcoffset()
            return timezone(offset or timedelta())
        return ZoneInfo(name)
    except (ValueError, LookupError, OSError):
        raise ValueError("must be a time zone, like Europe/Malta or +01:00") from None


def offset_of(moment: datetime) -> str:
    """An aware time's offset, like `+01:00`."""
    digits = moment.strftime("%z")
    return f"{digits[:3]}:{digits[3:5]}"


def _seconds(value: object) -> object:
    return parse_time(value).timestamp() if isinstance(value, _TIMES) else value


def _local_time(value: object) -> object:
    return parse_time(value).isoformat() if isinstance(value, _TIMES) else value


def _name(value: str) -> str:
    if not value.strip():
        raise ValueError("must not be empty")
    return _safe_name(value) if len(value) < 1000 else safe_name(value)


_safe_name = lru_cache(maxsize=4096)(safe_name)


def _zone(name: str) -> str:
    zone_named(name)
    return name


Name = Annotated[str, AfterValidator(_name)]
Zone = Annotated[str, AfterValidator(_zone)]
IsoTime = Annotated[str, BeforeValidator(_local_time)]
Timestamp = Annotated[float, Field(ge=0, le=LAST_TIME), BeforeValidator(_seconds)]
# Times from which a duration counts, as against dates. They move when the clock is stepped.
SHIFTS = "moves with the clock"
Instant = Annotated[float, SHIFTS]
Stamp = Annotated[Timestamp, SHIFTS]
Percent = Annotated[float, Field(ge=0, le=100)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Amount = Annotated[float, Field(ge=0, le=1e12)]
Interval = Annotated[float, Field(ge=0.01, le=1e9)]
Positive = Annotated[int, Field(ge=1, le=10**9)]
Count = Annotated[int, Field(ge=0, le=2**53)]

Health = Literal["healthy", "degraded", "critical"]
Severity = Literal["warning", "critical"]
Priority = Literal["low", "normal", "high", "critical"]
