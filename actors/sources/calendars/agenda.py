"""The instances of one version of a feed, for the days around one date."""

import time
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta

from ambient_awareness.actors.runtime.gil import yielding_gil
from ambient_awareness.actors.sources.calendars.blocks import Contents, Unreadable
from ambient_awareness.actors.sources.calendars.instances import Instance, instances, repeats

HORIZON_DAYS = 3
_SLACK = timedelta(days=2)  # Two zones can be over a day apart.
_YEAR = timedelta(days=366)
_CPU_SECONDS = 10.0


class Agenda:
    """An instance's key is the digest of its series, a dash, and its `original`."""

    def __init__(self, contents: Contents, today: date, is_over: Callable[[], bool]) -> None:
        self.contents, self.today = contents, today
        self.near: dict[str, Instance] = {}
        self.unreadable: set[str] = set()  # Series.
        self._is_over = is_over
        self._far: dict[str, dict[str, Instance]] = {}
        first, last = today - _SLACK, today + timedelta(days=HORIZON_DAYS + 1) + _SLACK
        self._allowed = _CPU_SECONDS
        for series in yielding_gil(contents.series):
            self.near |= self._expand(series, first, last)

    def find(self, key: str) -> Instance | None:
        """Wherever it has been moved to: for one of a series, within a year."""
        series = key.partition("-")[0]
        if key in self.near or series not in self.contents.series or series in self.unreadable:
            return self.near.get(key)
        if series not in self._far:
            reach = _YEAR if repeats(self.contents.series[series]) else 50 * _YEAR
            self._far[series] = self._expand(series, self.today - reach, self.today + reach)
        return self._far[series].get(key)

    def would_list(self, start: float) -> bool:
        """Whether `near` would have a past event of that time. Some feeds drop what is over."""
        day = datetime.fromtimestamp(start, UTC).date()
        return day > self.today - _SLACK and any(
            not repeats(series) and "" < series[0][0].value("DTSTART") < f"{day:%Y%m%d}"
            for series in yielding_gil(self.contents.series.values())
        )

    def is_unreadable(self, key: str) -> bool:
        return key.partition("-")[0] in self.unreadable

    def _expand(self, series: str, first: date, last: date) -> dict[str, Instance]:
        limit = time.thread_time() + self._allowed

        def step() -> None:
            if self._is_over() or time.thread_time() > limit:
                raise Unreadable("takes too long to read")

        try:
            found = instances(self.contents.series[series], first, last, step)
        except Unreadable:
            raise
        except Exception:  # The libraries raise many kinds, and their messages quote the feed.
            self.unreadable.add(series)
            found = []
        finally:
            self._allowed = limit - time.thread_time()
        return {f"{series}-{each.original}": each for each in found}
