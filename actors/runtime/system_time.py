"""What the system knows of time, beside the time of day: its zone, and how long it has run."""

import os
import sys
import time
from contextlib import suppress
from datetime import datetime
from functools import cache
from zoneinfo import ZoneInfo

from ambient_awareness.events.fields import offset_of, zone_named

LOCALTIME = "/etc/localtime"
# Kernels of virtual machines that are paused, unknown to themselves, while their laptop sleeps.
_PAUSED_GUESTS = ("microsoft", "linuxkit", "orbstack")


def uptime() -> float:
    """Seconds on a clock that is never stepped, and runs on during a suspend."""
    if sys.platform == "win32":
        return time.monotonic()
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


@cache
def uptime_counts_sleep() -> bool:
    """Where it does not, a clock that jumps forward is catching up with time that has passed."""
    release = os.uname().release.lower() if sys.platform == "linux" else ""
    return not any(name in release for name in _PAUSED_GUESTS)


def machine_zone() -> str:
    """Read anew each time, as the C library keeps the zone that the process began with."""
    given = os.environ.get("TZ", "").lstrip(":") or LOCALTIME
    offset = offset_of(datetime.now().astimezone())
    if os.path.isabs(given):
        # A container may have another zone's file mounted over the one that the link names.
        with suppress(OSError, ValueError), open(given, "rb") as file:
            offset = offset_of(datetime.now(ZoneInfo.from_file(file)))
        name = os.path.realpath(given).rpartition("zoneinfo/")[2]
        with suppress(ValueError):
            return name if offset_of(datetime.now(zone_named(name))) == offset else offset
    elif not given.startswith(("+", "-")):
        with suppress(ValueError):
            zone_named(given)
            return given
    return offset
