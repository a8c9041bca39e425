"""The outbox of replicas, which is only in their database.

A message is written in the transaction of the events that call for it, from the incidents as they
are under that lock. So no death can part the two, and no replica has a copy that could be out of
date, or outlast an erasure. Only the leader is given messages to send.
"""

import time
from collections.abc import Callable, Container, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeVar

from ambient_awareness.actors.runtime.faults import Faults
from ambient_awareness.actors.storage.database import StoreError
from ambient_awareness.actors.storage.postgres.database import MAX_CONNECTIONS, Session
from ambient_awareness.actors.storage.postgres.store import SharedStore
from ambient_awareness.actors.webhook import tables
from ambient_awareness.actors.webhook.messages import Message
from ambient_awareness.actors.webhook.outbox import LOSSES, Pager, may_page, stands
from ambient_awareness.config.tables import Webhook
from ambient_awareness.events import Configured, Event, Tick
from ambient_awareness.state import State

T = TypeVar("T")

_ANSWER_WITHIN = 3.0


class SharedOutbox:
    """`join` and `hear` run on the aggregator's thread, and the rest on the sender's."""

    def __init__(self, store: SharedStore, webhook: Webhook | None, faults: Faults) -> None:
        self.on_message: Callable[[], None] = lambda: None
        self._store, self._webhook, self._faults = store, webhook, faults
        self._pager = Pager(faults)
        self._done: set[str] = set()  # Those that are yet to be removed.
        self._has_looked = False  # The last look for messages was answered.
        store.joiners.append(self.join)

    def users(self) -> list[str]:
        return self._pager.flaps.users()

    def join(self, session: Session, events: Sequence[Event], state: State) -> None:
        if not may_page(events):
            return
        if not self._webhook:
            if any(type(each) is Tick for each in events):
                # Nobody follows these, and one that is out of date would hold a later page back.
                tables.drop_incidents(session, list(state.unsettled))
            return
        flaps = self._pager.flaps
        flaps.note(events, state)
        flapping = (each.user for each in flaps.flapping(state) if each.user)
        users = {*state.alerts.users(), *state.unsettled, *flapping}
        before = tables.read(session, users, self._report_damage)
        try:
            tables.write(session, before, self._pager.page(before, state, self._webhook))
        except Exception as error:  # It must not keep the events from being stored.
            self._faults.report("webhook outbox", error)
        else:
            self._faults.recover("webhook outbox")

    def _report_damage(self) -> None:
        self._faults.report(LOSSES, "a row of the outbox cannot be read, so what it held is lost")

    def hear(self, folded: tuple[Event, ...], state: State) -> None:
        """A replica that does not lead counts flaps too, so that it can take over."""
        if self._webhook:
            self._pager.flaps.note(folded, state)
        is_takeover = any(type(each) is Configured for each in folded)
        if self._store.lease.is_held() and (
            is_takeover or not self._has_looked or may_page(folded)
        ):
            self.on_message()

    def next(self, resting: Container[str]) -> Message | None:
        lease = self._store.lease
        waiting = self._waiting() if lease.is_held() else None
        # The answer may be from before a pause.
        self._has_looked = waiting is not None and lease.is_held()
        return self._pager.choose(waiting if waiting and self._has_looked else (), resting)

    def _waiting(self) -> list[Message] | None:
        ask = partial(tables.waiting_for, leader=self._store.lease.id, done=self._done)
        if (waiting := self._ask(ask)) is not None:
            self._done.clear()
        return waiting

    def stands(self, message: Message) -> bool:
        users = [message.user] if message.user else []
        contents = self._ask(lambda session: tables.read(session, users, self._report_damage))
        return contents is None or stands(message, self._store.state, contents.incidents)

    def done(self, message: Message, *, delivered: bool) -> None:
        self._done.add(message.id)
        self._waiting()
        if not delivered:
            self._pager.lose(1)

    def _ask(self, question: Callable[[Session], T]) -> T | None:
        """`None` when the database is away. Each connection in the pool may have been cut."""
        deadline = time.monotonic() + _ANSWER_WITHIN
        for _ in range(MAX_CONNECTIONS + 1):
            if (left := deadline - time.monotonic()) > 0:
                with suppress(StoreError), self._store.database.session(left) as session:
                    return question(session)
        return None
