"""How many names of tests an event carries."""

from collections.abc import Iterable

from ambient_awareness.events.tests import MAX_NAMES

MAX_LENGTH = 200
_MAX_BYTES = 18_000  # An event has three lists, and the spool takes 64 KiB.


def bounded(names: Iterable[str]) -> tuple[str, ...]:
    kept: dict[str, None] = {}
    room = _MAX_BYTES
    for name in names:
        room -= len(ascii(name[:MAX_LENGTH])) + 1
        if room < 0 or len(kept) == MAX_NAMES:
            break
        kept[name[:MAX_LENGTH]] = None
    return tuple(kept)
