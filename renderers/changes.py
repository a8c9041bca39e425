"""The `Changes:` line. It says when something changed, and never that it was the cause."""

from collections.abc import Iterator

from ambient_awareness.events import Change
from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.line import Line, Slot, joined
from ambient_awareness.renderers.profiles import Audience
from ambient_awareness.state import State
from ambient_awareness.state.alerts.incidents import start_of
from ambient_awareness.state.alerts.problems import standing
from ambient_awareness.state.durations import HOUR, duration

BEFORE = HOUR  # How long before a problem a change is still shown.
_MOST_LISTED = 6


def changes_around(state: State, start: float) -> list[Change]:
    """The nearest to a problem's start first. Later ones matter too, such as a rollback."""
    recent = [each for each in state.changes if (each.at or 0) >= start - BEFORE]
    nearest: dict[str, Change] = {}
    for each in sorted(recent, key=lambda each: abs((each.at or 0) - start)):
        nearest.setdefault(change_words(each), each)
    return list(nearest.values())


def change_words(change: Change, limit: int = 60) -> str:
    old, new = (None if each is None else clean(each, limit) for each in (change.old, change.new))
    values = f"{old or 'none'} → {new or 'none'}" if old or new else None
    return joined([clean(change.what, 2 * limit), values], " ")


def when(change: Change, start: float) -> str:
    earlier = start - (change.at or 0)
    return f"{duration(earlier)} before" if earlier > -1 else f"{duration(-earlier)} after"


def changes_lines(state: State, audience: Audience) -> Iterator[Line]:
    starts = [start_of(each) for each in standing(state, None)] if state.changes else []
    if not (starts and (changes := changes_around(state, start := min(starts)))):
        return
    items, last = [], ("", "")
    for each in changes[:_MOST_LISTED]:
        time, words = when(each, start), change_words(each)
        file, colon, rest = words.partition(": ")
        # Neither a time nor a file's name is said twice in a row.
        items.append(
            f"{time}: {words}" if time != last[0] else rest if colon and file == last[1] else words
        )
        last = time, file
    yield Line("changes", "Changes", items=items, separator="; ", more=len(changes) - len(items))


SLOTS = [Slot("changes", changes_lines, place=12, priority=93)]
