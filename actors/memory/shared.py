"""The memory of replicas. Exchanges are written with their events, so none waits here.

Every change takes the lock of the head row, as the events' do, so no two can deadlock.
"""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

from ambient_awareness.actors.memory.memories import Memories
from ambient_awareness.actors.memory.queries import Rows
from ambient_awareness.actors.memory.shared_queries import SharedQueries
from ambient_awareness.actors.memory.system import Change, KeptFrom
from ambient_awareness.actors.storage.opening import Storage
from ambient_awareness.actors.storage.postgres.address import Address
from ambient_awareness.actors.storage.postgres.database import Away, Database

RECALL_WITHIN = 2.0
_WORK_WITHIN = 5.0
_EXPIRED_AT_ONCE = 2000


class SharedMemories(Memories):
    def __init__(self, storage: Storage, address: Address, most: int) -> None:
        super().__init__()
        self._storage, self._address, self._most = storage, address, most
        self._spoken: deque[str] = deque()  # Users who may now have too many entries.
        self._expired_to: KeptFrom | None = None
        self._is_expiring = False
        self._is_running = False

    def start(self) -> None:
        self._is_running = True

    def add(self, item: Change) -> None:
        if isinstance(item, str):
            self.erasing.discard(item)
        else:
            self._spoken.append(item.user)

    def has_work(self) -> bool:
        return bool(self._spoken) or self._is_expiring

    def write(self) -> dict[str, int]:
        spoken = {self._spoken.popleft() for _ in range(len(self._spoken))}
        store, kept_from, self._is_expiring = self._storage.shared, self.kept_from, False
        if spoken:  # If this fails, their next message makes up for it.
            with self._open(_WORK_WITHIN, is_fenced=False) as queries:
                owners = queries.owners_who_may_exceed(spoken, self._most)
                trimmed = queries.trim(owners, self._most)
            self.trimmed += trimmed
        if store and store.lease.is_held() and kept_from != self._expired_to:
            with self.open() as queries:
                has_expired = queries.expire(kept_from, _EXPIRED_AT_ONCE)
            self._is_expiring, self._expired_to = has_expired, None if has_expired else kept_from
        with self.open() as queries:
            return queries.counts()

    def open(self) -> AbstractContextManager[SharedQueries]:
        return self._open(_WORK_WITHIN)

    def open_to_read(self) -> AbstractContextManager[SharedQueries]:
        return self._open(RECALL_WITHIN)

    @contextmanager
    def _open(self, timeout: float, *, is_fenced: bool = True) -> Iterator[SharedQueries]:
        """The changes go as one request, so that a replica that is paused holds no lock."""
        deadline = time.monotonic() + timeout
        store = self._storage.shared if self._is_running else None
        changes: list[tuple[str, dict[str, Any]]] = []

        def run(sql: str, **values: object) -> list[Rows]:
            while not (store and store.failure):
                try:
                    with database.session(max(0.001, deadline - time.monotonic())) as session:
                        return session.run(sql, **values)
                except Away:  # The connection may have been cut while it lay in the pool.
                    if time.monotonic() >= deadline or not (store and self._is_running):
                        raise
            raise Away(store.failure)

        with ExitStack() as stack:
            database = store.database if store else Database(self._address)
            if not store:
                stack.callback(database.close)
                database.connect()
            yield SharedQueries(run, lambda sql, **values: changes.append((sql, values)))
        if changes:
            if not store:
                raise Away("the loop has stopped")
            with database.session(timeout) as session:
                session.queue("BEGIN ISOLATION LEVEL READ COMMITTED")
                leader = store.lease.id if is_fenced else None
                session.queue("SELECT {}lock_as(%(leader)s)", leader=leader)
                for sql, values in changes:
                    session.queue(sql, **values)
                session.run("COMMIT")

    def close(self) -> None:
        self._is_running = False
