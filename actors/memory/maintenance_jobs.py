"""The jobs that need no model: consolidation, decay and patterns."""

from collections import Counter
from collections.abc import Callable
from datetime import date, datetime, time, timedelta, tzinfo

from ambient_awareness.actors.jobs import Job
from ambient_awareness.actors.memory.memories import Memories
from ambient_awareness.actors.memory.queries import Queries
from ambient_awareness.actors.memory.system import DIGEST, Owner, Recollection
from ambient_awareness.actors.memory.words import topics_of

_BATCH = 1000
_FEWEST_DAYS = 3


class MaintenanceJobs:
    def __init__(self, database: Memories, zone_of: Callable[[str], tzinfo]) -> None:
        self._database, self._zone_of = database, zone_of

    def _for_each_user(self, job: Job, step: Callable[[Queries, Owner, tzinfo], bool]) -> None:
        """Of those with new exchanges. Each step is short, and says whether there is more."""
        for _, id in self._database.unread_by(job):
            if job.cancelled:
                return
            with self._database.open() as queries:
                owner = queries.owner_numbered(id)
            if owner:
                zone, has_more = self._zone_of(owner.name), True
                while has_more and not job.cancelled:
                    with self._database.open() as queries:
                        has_more = step(queries, owner, zone)

    def consolidation(self, job: Job) -> None:
        self._for_each_user(job, self._digest_next_days)

    def _digest_next_days(self, queries: Queries, owner: Owner, zone: tzinfo) -> bool:
        new = queries.exchanges(owner, _BATCH, after=queries.mark(owner, "consolidation"))
        if not new:
            return False
        for day in sorted({datetime.fromtimestamp(e.at, zone).date() for e in new.values()}):
            start, end = (
                datetime.combine(each, time(), zone).timestamp()
                for each in (day, day + timedelta(1))
            )
            if said := queries.between(owner, start, end):
                # Dated by its oldest words, so that it goes when they do.
                text, at, key = _digest(day, said, zone), said[0].at, f"day {day}"
                queries.put(
                    owner, Recollection(user=owner.name, kind=DIGEST, key=key, at=at, text=text)
                )
        queries.set_mark(owner, "consolidation", max(new))
        return len(new) == _BATCH

    def decay(self, job: Job) -> None:
        """Entries expire by the clock. This gives their room back, which takes a quiet time."""
        with self._database.open() as queries:
            queries.shrink()

    def patterns(self, job: Job) -> None:
        self._for_each_user(job, self._find_active_hours)

    def _find_active_hours(self, queries: Queries, owner: Owner, zone: tzinfo) -> bool:
        if not (said := queries.exchanges(owner, 2 * _BATCH, newest=True)):
            return False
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
            entry = Recollection(user=owner.name, kind="pattern", key="hours", at=at, text=text)
            queries.put(owner, entry)
        return False


def _digest(day: date, said: list[Recollection], zone: tzinfo) -> str:
    words = Counter(word for each in said for word in topics_of(each.text[:500]))
    first, last = (datetime.fromtimestamp(each.at, zone) for each in (said[0], said[-1]))
    topics = ", ".join(word for word, _ in words.most_common(12))
    count = f"{len(said)} exchange{'s' * (len(said) > 1)}"
    return f"{day}: {count}, {first:%H:%M}-{last:%H:%M}" + (topics and f", about {topics}")
