"""The jobs that need no model: consolidation, decay and patterns."""

from collections import Counter
from collections.abc import Callable
from datetime import date, datetime, time, timedelta, tzinfo

from ambient_awareness.actors.jobs import Job
from ambient_awareness.actors.memory.database import Database
from ambient_awareness.actors.memory.queries import Queries
from ambient_awareness.actors.memory.system import DIGEST, Recollection
from ambient_awareness.actors.memory.words import topics_of

_BATCH = 1000
_FEWEST_DAYS = 3


class MaintenanceJobs:
    def __init__(self, database: Database, zone_of: Callable[[str], tzinfo]) -> None:
        self._database, self._zone_of = database, zone_of

    def _for_each_user(self, job: Job, step: Callable[[Queries, str], bool]) -> None:
        """Each step is one short transaction, and says whether there is more."""
        with self._database.open() as queries:
            users = queries.users()
        for user in users:
            while not job.cancelled:
                with self._database.open() as queries:
                    if not step(queries, user):
                        break

    def consolidation(self, job: Job) -> None:
        self._for_each_user(job, self._digest_next_day)

    def _digest_next_day(self, queries: Queries, user: str) -> bool:
        owner, zone = queries.owner(user), self._zone_of(user)
        new = queries.exchanges(user, _BATCH, after=queries.mark(owner, "consolidation"))
        if not new:
            return False
        for day in sorted({datetime.fromtimestamp(e.at, zone).date() for e in new.values()}):
            start, end = (
                datetime.combine(each, time(), zone).timestamp()
                for each in (day, day + timedelta(1))
            )
            said = queries.between(user, start, end)
            text = _digest(day, said, zone)
            # Dated by its oldest words, so that it goes when they do.
            queries.put(
                Recollection(user=user, kind=DIGEST, key=f"day {day}", at=said[0].at, text=text)
            )
        queries.set_mark(owner, "consolidation", max(new))
        return True

    def decay(self, job: Job) -> None:
        """Entries expire by the clock. This gives their room back, which takes a quiet time."""
        with self._database.open() as queries:
            queries.shrink()

    def patterns(self, job: Job) -> None:
        self._for_each_user(job, self._find_active_hours)

    def _find_active_hours(self, queries: Queries, user: str) -> bool:
        owner, zone = queries.owner(user), self._zone_of(user)
        if not queries.exchanges(user, 1, after=queries.mark(owner, "patterns")):
            return False
        said = queries.exchanges(user, 2 * _BATCH, newest=True)
        queries.set_mark(owner, "patterns", max(said))
        moments = [datetime.fromtimestamp(each.at, zone) for each in said.values()]
        active = {(each.date(), each.hour) for each in moments}
        enough = max(_FEWEST_DAYS, len({day for day, _ in active}) / 3)
        hours = {hour for hour, n in Counter(hour for _, hour in active).items() if n >= enough}
        if hours:
            starts = sorted(hour for hour in hours if hour - 1 not in hours)
            ends = sorted(hour + 1 for hour in hours if hour + 1 not in hours)
            spans = ", ".join(f"{a:02}-{b:02}" for a, b in zip(starts, ends, strict=True))
            text, at = f"Usually active in the hours {spans}", said[max(said)].at
            queries.put(Recollection(user=user, kind="pattern", key="hours", at=at, text=text))
        return False


def _digest(day: date, said: list[Recollection], zone: tzinfo) -> str:
    words = Counter(word for each in said for word in topics_of(each.text[:500]))
    first, last = (datetime.fromtimestamp(each.at, zone) for each in (said[0], said[-1]))
    topics = ", ".join(word for word, _ in words.most_common(12))
    count = f"{len(said)} exchange{'s' * (len(said) > 1)}"
    return f"{day}: {count}, {first:%H:%M}-{last:%H:%M}" + (topics and f", about {topics}")
