"""One replica's copy of the state in the database: following the others, and writing its own.

A replica folds its own events, under the lock, and stores the rows that they changed. The others
take those rows and fold nothing again. So they cannot drift apart, even while their code differs.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from ambient_awareness.actors.runtime.wiring import Wiring
from ambient_awareness.actors.storage.database import StoreError
from ambient_awareness.actors.storage.erasures import Erasures
from ambient_awareness.actors.storage.postgres import reading, writing
from ambient_awareness.actors.storage.postgres.address import Address
from ambient_awareness.actors.storage.postgres.database import Away, Database, Session
from ambient_awareness.actors.storage.postgres.lease import GUEST, Lease, Locked
from ambient_awareness.actors.storage.postgres.migrating import check_rights, migrate
from ambient_awareness.actors.storage.postgres.shelf import read_users
from ambient_awareness.actors.storage.section_rows import SectionRows
from ambient_awareness.actors.storage.shelf import digest_of
from ambient_awareness.config.loading import Config
from ambient_awareness.events import Configured, Event, Tick, UserErased
from ambient_awareness.state import State
from ambient_awareness.state.leftovers import has_unread
from ambient_awareness.state.people.user_sections import renew_lines
from ambient_awareness.state.stored_users import changed_users, dump_user

_TRIM_EVERY = 5.0
_LOAD_WITHIN = 30.0
_SILENT = "the database does not answer"
_FOR_RENDERING = 0.05  # Of the time that a turn may take.
_FEWEST_FOLLOWED = 10_000  # Users who changed at once, beyond which a replica starts afresh.


class Heard(NamedTuple):
    """What the other replicas have done. `erased` has the time of each erasure, by digest."""

    events: list[Event]
    users: list[str]
    erased: dict[str, float]


class SharedStore:
    """On the aggregator's thread, but for a turn's calls, `database` and `lease.is_held`.

    Each of `joiners` queues statements of its own for this replica's events, in their transaction.
    """

    def __init__(
        self,
        address: Address,
        config: Config,
        wiring: Wiring,
        erasures: Erasures,
        weight: Callable[[], int],
    ) -> None:
        self.database = Database(address)
        self.lease = Lease(self.database, weight, [each.key for each in wiring.extensions])
        self._is_guest = weight() == GUEST
        self.joiners: list[Callable[[Session, Sequence[Event], State], None]] = []
        self._config, self._wiring, self._erasures = config, wiring, erasures
        self._sections = SectionRows(wiring.extensions, wiring.faults)
        self._decoder = reading.Decoder(wiring.extensions, wiring.entry, wiring.faults)
        self.state = State()  # As of `position`.
        self.position: int | None = None
        self.failure: str | None = None
        self._trimmed_at = 0.0
        self._is_silent = self._is_closed = False

    def connect(self) -> Heard:
        """Also after a failure, as the database may then be an older copy."""
        self.database.connect()
        migrate(self.database, may_create=not self._is_guest)
        check_rights(self.database)
        with self.database.session(_LOAD_WITHIN) as session:
            return self.follow(session, whole=True)

    def fail(self, error: Exception) -> None:
        self.failure = str(error)
        self._wiring.faults.report("store", error)

    def is_cause_of(self, error: str) -> bool:
        return error == _SILENT or error.startswith(self.database.address.shown)

    def recover(self) -> None:
        self.failure, self._is_silent = None, False
        self._wiring.faults.recover("store")

    def close(self) -> None:
        self._is_closed = True
        if not self.failure:
            with suppress(StoreError):
                self.lease.leave()
        self.database.close()

    def read_user(self, name: str, deadline: float) -> str | None:
        """For a turn. A connection that was cut while it lay in the pool costs another try."""
        deadline -= _FOR_RENDERING
        while self.may_answer() and time.monotonic() < deadline:
            with suppress(Away), self.session_for_turn(deadline) as session:
                return read_users(session, [name]).get(name)
        raise Away(_SILENT)

    @contextmanager
    def session_for_turn(self, deadline: float) -> Iterator[Session]:
        """Once one has waited in vain, no other waits until the database answers."""
        if not self.may_answer():
            raise Away(_SILENT)
        try:
            with self.database.session(deadline - time.monotonic()) as session:
                yield session
        except Away:
            if time.monotonic() >= deadline:
                self._is_silent = True
            raise

    def may_answer(self) -> bool:
        return not (self.failure or self._is_silent or self._is_closed)

    def has_unread(self, state: State, configured: Configured) -> bool:
        return has_unread(state, configured, self._config.backends, self._config.processes)

    def is_behind(self, session: Session) -> bool:
        [[(position,)]] = session.run("SELECT position FROM {}head")
        return bool(position != self.position)

    def follow(self, session: Session, *, whole: bool = False, locked: bool = False) -> Heard:
        most = max(self._config.max_users, _FEWEST_FOLLOWED)
        changes = reading.fetch(
            session, self.lease.id, self.position, most, whole=whole, locked=locked
        )
        now, wall = self._wiring.clock.now(), time.time()
        erased = {digest: now - age for digest, age in changes.erased.items()}
        for digest, age in changes.erased.items():
            self._erasures.learn(digest, wall - age)
        known = self._known_names() if erased and self.position is not None else ()
        names = [name for name in known if digest_of(name) in erased]
        state = self._decoder.state(self.state, changes, names)
        events = self._decoder.events(changes)
        self._wiring.unwritten += changes.missed
        self.state, self.position = self._with_lines_renewed(state, events), changes.position
        erasures = [UserErased(user=name, at=state.now) for name in names]
        return Heard([*erasures, *events], [name for name, _ in changes.users], erased)

    def _known_names(self) -> Iterable[str]:
        """The database does not say who was erased, so it is asked of each who is known here."""
        return {*self.state.users, *(name for get in self._wiring.name_lists for name in get())}

    def _with_lines_renewed(self, state: State, events: Sequence[Event]) -> State:
        """The leader's tick has done that only for the users whom it has in memory."""
        tick: Any = next((each for each in events if type(each) is Tick), None)
        for section in self._wiring.extensions if tick else ():
            with suppress(LookupError, TypeError, ValueError):  # The leader reports it.
                state = renew_lines(section, state, tick, state.now)
        return state

    def write(
        self, session: Session, locked: Locked, state: State, folded: Sequence[Event]
    ) -> None:
        """Commits. When it raises, only the next `Locked.batch` can say whether it did."""
        before, remember, position = self.state, self._config.remember, locked.position
        if folded or state is not before:
            events = writing.lasting(folded, state)
            position += max(1, len(events))
            shared = [
                *writing.shared_changes(before, state),
                *self._decoder.placed(self._sections.changes(before, state)),
            ]
            names = changed_users(before, state)
            users = [dump_user(state, name, with_exchanges=remember) for name in names]
            writing.erase(session, {e.user for e in folded if type(e) is UserErased}, position)
            writing.write_shared(session, shared, position)
            writing.write_users(session, users, position)
            writing.write_log(session, events, self.lease.id, locked.position, with_words=remember)
            with_rows = [each for each in events if writing.has_row(each, state)]
            for join in self.joiners:
                join(session, with_rows, state)
        if locked.leads and time.monotonic() - self._trimmed_at >= _TRIM_EVERY:
            self._trimmed_at = time.monotonic()
            writing.trim(session)
        self.lease.commit(session, locked, position)
        self.state, self.position = state, position
