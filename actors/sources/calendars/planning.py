"""What must be sent to bring the commitments that are held in line with an agenda."""

from collections.abc import Iterable, Iterator
from datetime import date, datetime, tzinfo
from typing import Any

from ambient_awareness.actors.runtime.gil import yielding_gil
from ambient_awareness.actors.sources.calendars.agenda import HORIZON_DAYS, Agenda
from ambient_awareness.actors.sources.calendars.instances import Instance
from ambient_awareness.events import Commitment, CommitmentCancelled
from ambient_awareness.events.base import owned_by
from ambient_awareness.events.frozen import evolve
from ambient_awareness.events.masking import safe_text
from ambient_awareness.state.durations import DAY
from ambient_awareness.state.people.commitments import calendar_prefix

HORIZON = HORIZON_DAYS * DAY
_MAX_TEXT = 120


class Plan:
    """It goes by the state alone, so it does not matter who read the feed last, or when."""

    def __init__(self, id: str, user: str | None, room: int, zone: tzinfo, now: float) -> None:
        self._prefix = calendar_prefix(id)
        self._user, self._room, self._zone, self._now = user, room, zone, now
        self.left_out = 0  # Coming events that there is no room for.

    def changes(
        self, agenda: Agenda, commitments: Iterable[Commitment]
    ) -> Iterator[Commitment | CommitmentCancelled]:
        held = {
            each.id.removeprefix(self._prefix): each
            for each in commitments
            if each.id and each.id.startswith(self._prefix)
        }
        coming = self._coming(agenda)
        # Half of the room is for what is held already, and has since been pushed back.
        nearest = coming[: max(1, self._room // 2)]
        new = [self._commitment(key, agenda.near[key]) for key in nearest if key not in held]
        self.left_out = sum(key not in held for key in coming[len(nearest) :])
        free = self._room - len(held)
        for key, old in yielding_gil(held.items()):
            if instance := agenda.find(key):
                current = self._commitment(key, instance)
            elif twin := self._twin(old, new):
                new.remove(twin)
                current = evolve(twin, id=old.id)
            else:
                if self._is_called_off(old, agenda) and not agenda.is_unreadable(key):
                    free += 1
                    yield CommitmentCancelled(id=self._prefix + key, **owned_by(self._user))
                continue
            if self._said(current) != self._said(old):
                yield current
        self.left_out += len(new[max(0, free) :])
        yield from new[: max(0, free)]

    def _coming(self, agenda: Agenda) -> list[str]:
        """The keys of those within the horizon, the nearest first."""
        coming = []
        for key, each in yielding_gil(agenda.near.items()):
            start = each.starts_at(self._zone)
            if self._is_ahead(start, each.all_day) and start <= self._now + HORIZON:
                coming.append((start, key))
        return [key for _, key in sorted(coming)]

    def _is_ahead(self, start: float, all_day: bool) -> bool:
        return start + DAY * all_day > self._now

    def _is_called_off(self, old: Commitment, agenda: Agenda) -> bool:
        """Of one whose key is gone. After an outage, it must not be told as missed if it was."""
        if self._is_ahead(old.starts_at, old.all_day):
            return True
        near = (self._commitment(key, each) for key, each in yielding_gil(agenda.near.items()))
        return (
            not old.all_day
            and agenda.would_list(old.starts_at)
            and not any((each.title, each.starts_at) == (old.title, old.starts_at) for each in near)
        )

    def _day(self, each: Commitment) -> date:
        """A whole day goes by its noon, as it may have begun in a zone that the user has left."""
        return datetime.fromtimestamp(each.starts_at + DAY / 2 * each.all_day, self._zone).date()

    def _said(self, each: Commitment) -> tuple[object, ...]:
        when = self._day(each) if each.all_day else each.starts_at
        return each.title, when, each.place, each.remind

    def _twin(self, old: Commitment, new: list[Commitment]) -> Commitment | None:
        """The edit of a series gives its instances new keys, and some feeds do so at each fetch."""
        is_ahead = self._is_ahead(old.starts_at, old.all_day)
        twins = [
            each
            for each in new
            if is_ahead and (each.title, self._day(each)) == (old.title, self._day(old))
        ]
        return min(twins, key=lambda each: abs(each.starts_at - old.starts_at), default=None)

    def _commitment(self, key: str, instance: Instance) -> Commitment:
        title, place = _one_line(instance.title), _one_line(instance.place)
        if instance.is_private and self._user is None:
            title, place = "Private event", ""
        remind: dict[str, Any] = {"remind": min(instance.lead, HORIZON)} if instance.lead else {}
        return Commitment(
            id=self._prefix + key,
            title=title or "Untitled event",
            place=place or None,
            starts_at=max(0.0, instance.starts_at(self._zone)),
            all_day=instance.all_day,
            **remind,
            **owned_by(self._user),
        )


def _one_line(text: str) -> str:
    return " ".join(safe_text(text, _MAX_TEXT).split())
