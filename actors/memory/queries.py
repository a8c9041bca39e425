"""What is asked of memory's tables, which a folder and a database have alike.

In the SQL, `{}` is the prefix of a table, and values are named as `%(name)s`. A change may not
show until the block that opened the queries has ended.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any

from ambient_awareness.actors.memory.search import search
from ambient_awareness.actors.memory.system import EXCHANGE, KeptFrom, Owner, Recollection
from ambient_awareness.actors.memory.whole import Batch

Rows = list[tuple[Any, ...]]

ALL = 2**62  # As a limit.

_PLURALS = {"research": "research notes"}
_OWNERS_AT_ONCE = 1000
_UNREAD = """SELECT id,
        (SELECT serial FROM {}memories WHERE owner = id AND kind = 'exchange'
            ORDER BY serial DESC LIMIT 1) >
        coalesce((SELECT value FROM {}memory_marks WHERE owner = id AND name = %(job)s), 0),
        coalesce((SELECT value FROM {}memory_marks WHERE owner = id AND name = %(served)s), 0)
    FROM {}memory_owners WHERE id > %(after)s ORDER BY id LIMIT %(most)s"""
_SET_MARK = """INSERT INTO {}memory_marks
    SELECT id, %(name)s, %(value)s FROM {}memory_owners WHERE id = %(owner)s
    ON CONFLICT (owner, name) DO UPDATE SET value = excluded.value"""
_SPEND = """INSERT INTO {}model_calls VALUES (%(job)s, %(day)s, 1)
    ON CONFLICT (job) DO UPDATE SET day = excluded.day,
    calls = CASE WHEN {}model_calls.day = excluded.day THEN {}model_calls.calls + 1 ELSE 1 END"""


class Queries(ABC):
    @abstractmethod
    def read(self, sql: str, **values: object) -> Rows: ...

    @abstractmethod
    def change(self, sql: str, **values: object) -> None: ...

    @abstractmethod
    def owner(self, user: str) -> Owner | None: ...

    @abstractmethod
    def owner_numbered(self, id: int) -> Owner | None: ...

    @abstractmethod
    def put(self, owner: Owner, entry: Recollection) -> None:
        """A job's result, in place of any with its key. Nothing, if the owner has been erased."""

    @abstractmethod
    def has(self, owner: Owner, key: str) -> bool:
        """Of a job's results."""

    @abstractmethod
    def select(self, owner: Owner, where: str, **values: object) -> dict[int, Recollection]:
        """By serial."""

    @abstractmethod
    def newest(self, owner: Owner, groups: list[list[str]], most: int) -> list[list[int]]:
        """For each group of terms, the serials of the entries that have them all, newest first."""

    @abstractmethod
    def remove(self, where: str, **values: object) -> None:
        """Of entries."""

    @abstractmethod
    def shrink(self) -> None:
        """Give the room of what was removed back to the disk."""

    @abstractmethod
    def dump(self) -> Iterator[Batch]: ...

    @abstractmethod
    def load(self, batch: Batch) -> None: ...

    def _number(self, sql: str, **values: object) -> int:
        return int(next((row[0] for row in self.read(sql, **values)), 0))

    def recall(self, query: str, user: str, limit: int) -> list[Recollection]:
        if not (owner := self.owner(user)):
            return []
        if not (serials := search(self.newest, owner, query, limit)):
            return []
        found = self.select(owner, f"serial IN ({', '.join(map(str, serials))})")
        return [found[serial] for serial in serials if serial in found]

    def exchanges(
        self, owner: Owner, limit: int, *, after: int = 0, newest: bool = False
    ) -> dict[int, Recollection]:
        """By serial, in the order in which they were said."""
        order = "DESC" if newest else "ASC"
        where = f"serial > %(after)s AND kind = %(kind)s ORDER BY serial {order} LIMIT %(limit)s"
        found = self.select(owner, where, after=after, kind=EXCHANGE, limit=limit)
        return dict(sorted(found.items()))

    def between(self, owner: Owner, start: float, end: float) -> list[Recollection]:
        where = "kind = %(kind)s AND at >= %(start)s AND at < %(end)s ORDER BY at, serial"
        return list(self.select(owner, where, kind=EXCHANGE, start=start, end=end).values())

    def unread(self, job: str, after: int) -> Rows:
        """The next owners: each id, whether the job has exchanges to read, and when it served."""
        about = {"job": job, "served": f"{job} served", "after": after, "most": _OWNERS_AT_ONCE}
        return self.read(_UNREAD, **about)

    def mark(self, owner: Owner, name: str) -> int:
        """A number that a job keeps for an owner."""
        query = "SELECT value FROM {}memory_marks WHERE owner = %(owner)s AND name = %(name)s"
        return self._number(query, owner=owner.id, name=name)

    def set_mark(self, owner: Owner, name: str, value: int) -> None:
        self.change(_SET_MARK, owner=owner.id, name=name, value=value)

    def spend(self, job: str, day: int, budget: int) -> bool:
        """Count a call to the model, if the day has one left."""
        query = "SELECT calls FROM {}model_calls WHERE job = %(job)s AND day = %(day)s"
        if is_left := self._number(query, job=job, day=day) < budget:
            self.change(_SPEND, job=job, day=day)
        return is_left

    def _kinds(self) -> Rows:
        return self.read("SELECT kind, n FROM {}memory_counts WHERE n > 0 ORDER BY n DESC, kind")

    def counts(self) -> dict[str, int]:
        return {k if n == 1 else _PLURALS.get(k, f"{k}s"): n for k, n in self._kinds()}

    def expire(self, kept_from: KeptFrom, most: int = ALL) -> bool:
        """Remove that many of each kind at most. Whether anything was old enough."""
        # The index is on this expression, so that no query about one user can be planned on it.
        old = "FROM {}memories WHERE kind || '' = %(kind)s AND at < %(at)s ORDER BY at"
        has_expired = False
        for kind, _ in self._kinds():
            about = {"kind": kind, "at": kept_from.of(kind), "most": most}
            if self.read(f"SELECT 1 {old} LIMIT 1", **about):
                self.remove(
                    f"(owner, serial) IN (SELECT owner, serial {old} LIMIT %(most)s)", **about
                )
                has_expired = True
        return has_expired

    def trim(self, owners: Iterable[int], most: int) -> int:
        """How many went. A hundredth more than need be, as it takes a count of the owner's."""
        trimmed = 0
        for owner in owners:
            size = self._number("SELECT count(*) FROM {}memories WHERE owner = %(id)s", id=owner)
            if size > most:
                self.keep_newest(owner, kept := most - most // 100)
                trimmed += size - kept
        return trimmed

    def keep_newest(self, owner: int, count: int) -> None:
        """Two replicas that do this at once remove no more than one."""
        older = f"""SELECT serial FROM {{}}memories WHERE owner = %(id)s
            ORDER BY at DESC, serial DESC LIMIT {ALL} OFFSET %(count)s"""
        self.remove(f"owner = %(id)s AND serial IN ({older})", id=owner, count=count)
