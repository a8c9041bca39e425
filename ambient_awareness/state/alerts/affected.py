"""Whose problems a change is about, so that deciding on it costs nothing for other users."""

from collections import Counter
from collections.abc import Iterable

from ambient_awareness.state.subject import State

Owners = tuple[str | None, ...]  # Users, and `None` for what is shared.


def affected(before: State, after: State) -> Owners:
    """The owners of each problem, pain, fix or silence that changed. A tick affects everyone."""
    is_for_all = (
        after.ticks != before.ticks
        or after.investigators is not before.investigators
        or after.remedies is not before.remedies
    )
    if not (
        is_for_all
        or after.alerts is not before.alerts
        or after.fixes is not before.fixes
        or after.pains is not before.pains
        or after.silences is not before.silences
    ) or not (after.alerts or after.remedies or before.alerts or before.fixes):
        return ()
    silenced = after.silences.owners_changed_since(before.silences)
    return in_order(
        everyone(after) if is_for_all or None in silenced else silenced,
        after.alerts.owners_changed_since(before.alerts),
        after.fixes.owners_changed_since(before.fixes),
        after.pains.owners_changed_since(before.pains),
    )


def everyone(state: State) -> Owners:
    return in_order([None], state.alerts.users(), state.fixes.users(), state.pains.users())


def in_order(*groups: Iterable[str | None]) -> Owners:
    """Each once, and in the same order in every process."""
    return tuple(sorted(set().union(*groups), key=lambda user: user or ""))


def exchanged(
    times: tuple[float, ...], old: Iterable[float | None], new: Iterable[float | None]
) -> tuple[float, ...]:
    """Everyone's deadlines, with some users' `old` ones replaced by their `new` ones."""
    gone, come = ([each for each in group if each and each > 0] for group in (old, new))
    if gone == come:
        return times
    return tuple(sorted((Counter(times) - Counter(gone) + Counter(come)).elements()))
