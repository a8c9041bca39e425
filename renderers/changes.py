"""The `Changes:` line. It says when something changed, and never that it was the cause."""

from collections.abc import Iterator, Sequence

from ambient_awareness.events import Change
from ambient_awareness.renderers.clock import time_of_day
from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.line import Line, Slot, joined
from ambient_awareness.renderers.profiles import Audience
from ambient_awareness.state import State
from ambient_awareness.state.alerts.incidents import incidents, start_of
from ambient_awareness.state.alerts.problems import is_silenced, standing
from ambient_awareness.state.durations import HOUR, duration

BEFORE = HOUR  # How long before a problem a change is still shown.
_MOST_LISTED = 6


def changes_around(state: State, starts: Sequence[float]) -> list[tuple[Change, float]]:
    """Each with the start that it came just before, or else last after, as a rollback does.

    Those of the latest start come first, and of those the nearest.
    """
    timed = []
    for change in state.changes:
        at = change.at or 0
        later = [start for start in starts if -1 < start - at <= BEFORE]
        if later or any(start <= at for start in starts):
            timed.append((change, min(later) if later else max(s for s in starts if s <= at)))
    timed.sort(key=lambda pair: (-pair[1], abs((pair[0].at or 0) - pair[1])))
    distinct: dict[str, tuple[Change, float]] = {}
    for pair in timed:
        distinct.setdefault(change_words(pair[0]), pair)
    return list(distinct.values())


def change_words(change: Change, limit: int = 60) -> str:
    old, new = (None if each is None else clean(each, limit) for each in (change.old, change.new))
    values = f"{old or 'none'} → {new or 'none'}" if old or new else None
    return joined([clean(change.what, 2 * limit), values], " ")


def when(change: Change, start: float) -> str:
    earlier = start - (change.at or 0)
    return f"{duration(earlier)} before" if earlier > -1 else f"{duration(-earlier)} after"


def gap_after(state: State, changes: Sequence[Change], user: str) -> str:
    """A value may have been changed back while nothing ran."""
    if any(each.new and (each.at or 0) < state.resumed_at for each in changes):
        return f"later ones may be missing, up to {time_of_day(state, user, state.resumed_at)}"
    return ""


def changes_lines(state: State, audience: Audience) -> Iterator[Line]:
    if not state.changes:
        return
    alerts = [each for each in standing(state, None) if not is_silenced(state, each.slot, None)]
    starts, user = [start_of(group[0]) for group in incidents(alerts)], audience.user or ""
    if not (changes := changes_around(state, starts)):
        return
    items, last, listed = [], ("", ""), changes[:_MOST_LISTED]
    for each, start in listed:
        time, words = when(each, start), change_words(each)
        time += f" the alert of {time_of_day(state, user, start)}" * (len(starts) > 1)
        file, colon, rest = words.partition(": ")
        if time != last[0]:
            items.append(f"{time}: {words}")
        else:  # Neither a time nor a file's name is said twice in a row.
            items.append(rest if colon and file == last[1] else words)
        last = time, file
    gap = gap_after(state, [each for each, _ in listed], user)
    more, tail = len(changes) - len(items), gap and f" | {gap}"
    yield Line("changes", "Changes", items=items, separator="; ", more=more, tail=tail)


SLOTS = [Slot("changes", changes_lines, place=12, priority=93, varies="for_users")]
