"""Problems that keep coming back. Each may clear before it escalates, so paging counts them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

from ambient_awareness import events
from ambient_awareness.events.base import owner_of
from ambient_awareness.events.fields import LAST_TIME
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state import State
from ambient_awareness.state.alerts.incidents import CALM
from ambient_awareness.state.alerts.problems import MAX_PROBLEMS, Alert, is_silenced, slot_for
from ambient_awareness.state.core.users import NOBODY

_TIMES = 3
_COMES_OR_GOES = (events.AlertRaised, events.AlertResolved, events.ProblemCleared)


@dataclass
class _Run:
    """The times that one problem has stood with no `CALM` between them."""

    alert: Alert
    first_number: int  # Its user's, which one who comes back after an erasure does not share.
    times: int = 1
    gone_at: float | None = None
    acknowledged_until: float = 0.0  # An alert's own ends when it clears.


class Flaps:
    """Used by one thread at a time."""

    def __init__(self) -> None:
        self._runs: dict[str | None, dict[str, _Run]] = {}  # By user and key.

    def note(self, folded: Iterable[events.Event], state: State) -> None:
        for event in folded:
            if isinstance(event, events.Tick):
                self._look_at_all(state)
            elif isinstance(event, _COMES_OR_GOES):
                self._look(state, event.key, owner_of(event))
            elif isinstance(event, events.UserErased):
                self._runs.pop(event.user, None)
            elif isinstance(event, events.AlertAcknowledged) and (
                run := self._look(state, event.key, owner_of(event))
            ):
                seconds = event.seconds
                run.acknowledged_until = LAST_TIME if seconds is None else state.now + seconds

    def flapping(self, state: State) -> Iterator[Alert]:
        """As escalated alerts. One that went since the last tick counts, or ticks could miss it."""
        for run in chain.from_iterable(each.values() for each in self._runs.values()):
            gone_for = 0 if run.gone_at is None else abs(state.now - run.gone_at)
            is_theirs = run.first_number == _first_number(state, run.alert.user)
            if run.times >= _TIMES and gone_for <= state.settings.tick_seconds and is_theirs:
                until = max(run.acknowledged_until, run.alert.acknowledged_until)
                yield evolve(run.alert, escalated=True, acknowledged_until=until)

    def users(self) -> list[str]:
        return [user for user in self._runs if user is not None]

    def _look_at_all(self, state: State) -> None:
        for user, runs in list(self._runs.items()):
            for key in list(runs):
                if (run := self._look(state, key, user)) and _is_over(run, state.now):
                    del runs[key]
            if not runs:
                del self._runs[user]

    def _look(self, state: State, key: str, user: str | None) -> _Run | None:
        run = self._runs.get(user, {}).get(key)
        if is_away(state, user):
            return run
        alert = state.alerts.get(slot_for(state, key, user))
        if not (alert and alert.standing and alert.user == user):
            if run and run.gone_at is None:
                run.gone_at = state.now
            return run
        first_number = _first_number(state, user)
        if (
            not run
            or run.first_number != first_number
            or _is_over(run, state.now)
            or is_silenced(state, alert.slot, user)
        ):
            runs = self._runs.setdefault(user, {})
            run = runs[key] = _Run(alert, first_number)
            if len(runs) > 2 * MAX_PROBLEMS:
                del runs[min(runs, key=lambda each: runs[each].times)]
        if (run.alert.severity, alert.severity) == ("warning", "critical"):
            run.acknowledged_until = 0.0
        run.times += alert.since != run.alert.since
        run.alert, run.gone_at = alert, None
        return run


def is_away(state: State, user: str | None) -> bool:
    """Their problems are in the store, and stand as they did when they were last in memory."""
    return user is not None and state.has_users_away and user not in state.users


def _first_number(state: State, user: str | None) -> int:
    return state.users.get(user or "", NOBODY).first_number if user else 0


def _is_over(run: _Run, now: float) -> bool:
    return run.gone_at is not None and abs(now - run.gone_at) >= CALM
