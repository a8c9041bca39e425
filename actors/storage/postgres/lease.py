"""The lock that each write takes, and the lease that makes one replica the leader.

The leader is the one that the head row names, for as long as it is heard from. It changes only
under the lock, so a replica that has been paused finds out before it can write anything.
"""

import math
import os
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ambient_awareness.actors.storage.postgres.database import Database, Session
from ambient_awareness.actors.storage.postgres.migrating import refuse_newer

LEASE = 10.0  # Seconds, by the database's clock.
RENEW_EVERY = 1.0
GUEST = -1  # The weight of a command, which never leads.

_LOCK = """SELECT version, format, position, leader FROM {}head FOR UPDATE;
    SELECT id, weight, batch, seen_at > clock_timestamp() - %(lease)s * interval '1s'
        FROM {}replicas;
    SELECT DISTINCT unnest(sections) FROM {}replicas
        WHERE weight >= 0 AND seen_at > clock_timestamp() - %(lease)s * interval '1s';
    SELECT 1 FROM {}spool LIMIT 1"""
_COMMIT = """INSERT INTO {}replicas
        VALUES (%(id)s, %(weight)s, %(batch)s, clock_timestamp(), %(sections)s::text[])
        ON CONFLICT (id) DO UPDATE
        SET weight = excluded.weight, batch = excluded.batch, seen_at = excluded.seen_at;
    UPDATE {}head SET position = %(position)s, leader = %(leader)s;
    COMMIT"""
_LEAVE = """UPDATE {}head SET leader = nullif(leader, %(id)s);
    DELETE FROM {}replicas WHERE id = %(id)s"""


class Locked(NamedTuple):
    """What a replica finds when it has the lock."""

    position: int
    batch: int  # Its own last that was committed.
    leader: str | None  # From this write on.
    leads: bool
    takes_over: bool
    is_alone: bool
    is_only_host: bool
    has_spool: bool
    sections: frozenset[str]  # Those that any host has.


class Lease:
    """`weight` counts what the host has registered. Of those with the most, one leads."""

    def __init__(
        self, database: Database, weight: Callable[[], int], sections: Sequence[str]
    ) -> None:
        self._database, self._weight, self._sections = database, weight, list(sections)
        self.id = os.urandom(8).hex()
        self._renewed_at = self._held_until = -math.inf
        self.replicas = 0  # How many hosts were alive at the last write.

    def is_held(self) -> bool:
        """Any thread. It ends here a little before it does in the database."""
        return time.monotonic() < self._held_until

    def is_due(self) -> bool:
        return time.monotonic() - self._renewed_at >= RENEW_EVERY

    def lock(self, session: Session) -> Locked:
        """Begins the transaction."""
        weight = self._weight()
        session.begin(LEASE / 2)
        head, replicas, sections, spool = session.run(_LOCK, lease=LEASE)
        [(version, format, position, leader)] = head
        refuse_newer(self._database, version, format)
        others = {id: theirs for id, theirs, _, is_alive in replicas if is_alive and id != self.id}
        hosts = [theirs for theirs in others.values() if theirs != GUEST]
        leads = leader not in others and weight >= max(hosts, default=0)
        if leader != self.id or not leads:
            self._held_until = -math.inf
        self.replicas = len(hosts) + (weight != GUEST)
        return Locked(
            position=position,
            batch=next((batch for id, _, batch, _ in replicas if id == self.id), 0),
            leader=self.id if leads else leader if leader in others else None,
            leads=leads,
            takes_over=leads and leader != self.id,
            is_alone=not others,
            is_only_host=weight != GUEST and not hosts,
            has_spool=bool(spool),
            sections=frozenset([*self._sections, *(key for (key,) in sections)]),
        )

    def commit(self, session: Session, locked: Locked, position: int) -> None:
        about = {"id": self.id, "weight": self._weight(), "batch": locked.batch + 1}
        sent_at = time.monotonic()
        session.run(
            _COMMIT, position=position, leader=locked.leader, sections=self._sections, **about
        )
        self._renewed_at = sent_at
        if locked.leads:
            self._held_until = sent_at + 0.9 * LEASE

    def leave(self) -> None:
        """So that another need not wait for the lease to run out."""
        self._held_until = -math.inf
        with self._database.session(1) as session:
            session.run(_LEAVE, id=self.id)
