"""How many names of tests an event carries."""

from collections.abc import Iterable

from ambient_awareness.events.masking import safe_text
from ambient_awareness.events.workspace import MAX_NAMES

MAX_LENGTH = 200
_MAX_BYTES = 18_000  # An event has three lists, and the spool takes 64 KiB.


def last_part(name: str) -> str:
    """The same for a test's name in a report, and for that name behind its class or file."""
    return name.rpartition(":")[2].rpartition("#")[2].strip()


def bounded(names: Iterable[str]) -> tuple[str, ...]:
    kept: dict[str, None] = {}
    room = _MAX_BYTES
    for name in names:
        kept_name = safe_text(name, MAX_LENGTH)
        room -= len(ascii(kept_name)) + 1
        if room < 0 or len(kept) == MAX_NAMES:
            break
        kept[kept_name] = None
    return tuple(kept)
