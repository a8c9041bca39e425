"""The writer of a replica, for one run."""

from collections.abc import Sequence

from ambient_awareness import events
from ambient_awareness.actors.memory.index_terms import hashed
from ambient_awareness.actors.memory.shared_queries import SharedQueries
from ambient_awareness.actors.memory.writer import MemoryWriter
from ambient_awareness.actors.storage.postgres.database import Session
from ambient_awareness.events.base import LIBRARY
from ambient_awareness.events.bus import Elsewhere
from ambient_awareness.state import State


class SharedWriter(MemoryWriter):
    """Its own thread only tidies and counts, so it holds nothing that a stop could lose."""

    _told: events.Memory | None = None

    def join_write(self, session: Session, lasting: Sequence[events.Event], state: State) -> None:
        """Queue the exchanges into the transaction of their events."""
        if self._remember and not self._hosted:
            items = filter(None, map(self._exchange, lasting))
            SharedQueries(session.run, session.queue).add(items)

    def _key(self, event: events.UserMessage) -> str:
        """The same on every replica, as the reply may reach a host's memory from another."""
        if self._hosted and event.turn is not None:
            return hashed(b"", f"{event.turn} {float(event.at or 0)} {event.text}")
        return super()._key(event)

    def _needs_recount(self, folded: tuple[events.Event, ...], state: State) -> bool:
        """Each counts after its own changes. Two counts may cross, so the leader checks others'."""
        if (told := state.memory) is not self._told and told and told.source == LIBRARY:
            self._told, self._counts = told, dict(told.layers)
        kinds = set(map(type, folded))
        if not isinstance(folded, Elsewhere):
            return events.Tick in kinds or super()._needs_recount(folded, state)
        return self._failing or (events.Memory in kinds and self._wiring.leads())

    def write(self) -> None:
        super().write()
        if self._database.has_work():
            self.handle_soon()

    def unwritten(self) -> int:
        return self._hosted.unfinished if self._hosted else 0
