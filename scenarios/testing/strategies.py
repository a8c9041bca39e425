"""Hypothesis strategies for events: which kinds to draw, and when they happen."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from ambient_awareness.config.extras import needs_extra
from ambient_awareness.events import Event
from ambient_awareness.events.base import Internal, UserMoved
from ambient_awareness.events.codec import builtin_kinds
from ambient_awareness.events.entry import Entry
from ambient_awareness.events.fields import LAST_TIME
from ambient_awareness.events.frozen import evolve
from ambient_awareness.scenarios.simulation import DEFAULT_START, Start, read_start

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

Classes = type[Event] | Iterable[type[Event]]

_GAPS = (0, 0, 0.25, 1, 1, 5, 30, 30, 90, 600, 3600, 4 * 3600)


def any_event(
    *classes: Classes, only: bool = False, library: bool = False, start: Start = DEFAULT_START
) -> SearchStrategy[Event]:
    """One event, at or after `start`, as the entry step would hand it to the fold.

    It is of a built-in kind that a host reports, or of one of `classes`, which may be given one
    by one or as a list. `only` leaves out the host's built-in kinds, and `library` adds the
    library's own: ticks, settings, decisions and what its sources send.
    """
    sequences = event_sequences(
        *classes, only=only, library=library, start=start, min_size=1, max_size=1
    )
    from ambient_awareness.scenarios.testing.values import converted

    return converted(sequences, lambda events: events[0])


def event_sequences(
    *classes: Classes,
    only: bool = False,
    library: bool = False,
    start: Start = DEFAULT_START,
    min_size: int = 0,
    max_size: int = 30,
) -> SearchStrategy[list[Event]]:
    """Lists of what `any_event` gives, at times that never run backwards."""
    with needs_extra("testing"):
        from hypothesis import strategies as st

        from ambient_awareness.scenarios.testing.values import converted, instances_of

    given: list[type] = _listed(classes)
    entry = Entry(given)
    built_in: list[type] = [
        each
        for each in builtin_kinds().values()
        if (library if issubclass(each, Internal) else not only)
        if not issubclass(each, UserMoved)  # Only a store can make one.
    ]
    # Half the draws go to the given classes, or a few would be lost among the many built in.
    groups = [group for group in (given, built_in) if group]
    if not groups:
        raise ValueError("only=True needs at least one event class")
    weighted = [
        instances_of(each)
        for group in groups
        for each in group * (max(map(len, groups)) // len(group))
    ]
    first, _ = read_start(start)

    def in_time(drawn: list[tuple[Event, float]]) -> list[Event]:
        events, now = [], first
        for event, gap in drawn:
            now = min(now + gap, LAST_TIME)
            events.append(entry.read(evolve(event, at=now)))
        return events

    timed = st.tuples(st.sampled_from(weighted).flatmap(lambda each: each), st.sampled_from(_GAPS))
    return converted(st.lists(timed, min_size=min_size, max_size=max(min_size, max_size)), in_time)


def _listed(classes: Iterable[Classes]) -> list[type]:
    flat: list[type] = []
    for each in classes:
        is_list = isinstance(each, Iterable) and not isinstance(each, type | str)
        flat.extend(each if is_list else [each])  # type: ignore[arg-type, list-item]
    return flat
