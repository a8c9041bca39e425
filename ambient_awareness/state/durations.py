"""Lengths of time, as they are written in briefings and in files."""

import re

HOUR = 3600
DAY = 24 * HOUR

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": HOUR, "d": DAY, "w": 7 * DAY}
_PART = r"(\d+(?:\.\d+)?) *(ms|[smhdw]) *"


def duration(seconds: float) -> str:
    """12s, 25m, 4h23m or 3d4h, rounded down."""
    seconds = max(0, int(seconds))
    if seconds < 60:
        return f"{seconds}s"
    if seconds < HOUR:
        return f"{seconds // 60}m"
    if seconds < DAY:
        hours, minutes = divmod(seconds // 60, 60)
        return f"{hours}h{minutes}m" if minutes else f"{hours}h"
    days, hours = divmod(seconds // HOUR, 24)
    return f"{days}d{hours}h" if hours else f"{days}d"


def parse_duration(text: str) -> float | None:
    """The seconds in "90", "90s" or "1h30m"; `None` when the text is no duration."""
    text = text.strip().lower()
    if re.fullmatch(r"\d+(\.\d+)?", text):
        return float(text)
    if not re.fullmatch(f"(?:{_PART})+", text):
        return None
    return sum(float(number) * _UNITS[unit] for number, unit in re.findall(_PART, text))
