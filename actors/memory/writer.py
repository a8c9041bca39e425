"""The writer that turns what was folded into exchanges, for one run."""

import os

from ambient_awareness import events
from ambient_awareness.actors.location.locator import Locator
from ambient_awareness.actors.memory.hosted import Hosted
from ambient_awareness.actors.memory.memories import Memories
from ambient_awareness.actors.memory.system import KeptFrom, Message, Recollection, Reply
from ambient_awareness.actors.runtime.wiring import Wiring
from ambient_awareness.actors.storage.writer import Writer
from ambient_awareness.events.base import LIBRARY
from ambient_awareness.events.bus import Elsewhere
from ambient_awareness.events.frozen import FrozenDict
from ambient_awareness.events.log import warn_once
from ambient_awareness.state import State
from ambient_awareness.state.people.retention import kept_from, words_kept_from

_RECOUNT = (events.Configured, events.JobFinished, events.UserErased)


def kept_from_in(state: State) -> KeptFrom:
    days = state.settings.fade_days or state.settings.retain_days
    return KeptFrom(words_kept_from(state), kept_from(state.now, days))


class MemoryWriter(Writer):
    def __init__(
        self,
        database: Memories,
        hosted: Hosted | None,
        locator: Locator,
        remember: bool,
        wiring: Wiring,
    ) -> None:
        super().__init__("memory", wiring.faults)
        self._database, self._hosted, self._locator = database, hosted, locator
        self._remember, self._wiring = remember, wiring
        self._visits_due: State | None = None  # As of when their ages are to be looked at.
        self._counts: dict[str, int] = {}
        self._run, self._serial = os.urandom(6).hex(), 0

    def queue(self, folded: tuple[events.Event, ...], state: State) -> bool:
        database, hosted, has_aged = self._database, self._hosted, False
        is_own = not isinstance(folded, Elsewhere)
        for event in folded:
            if type(event) in (events.Tick, events.Configured):
                has_aged = self._age(state, is_tick=type(event) is events.Tick) or has_aged
            elif type(event) is events.UserErased:
                self._erase(event.user, is_own=is_own)
            elif self._remember and (entry := self._exchange(event)):
                if hosted:
                    hosted.add(entry, is_own=is_own)
                elif is_own:
                    database.add(entry)
        recount = self._needs_recount(folded, state)
        return has_aged or bool(hosted and hosted.needs_thread) or database.has_work() or recount

    def _needs_recount(self, folded: tuple[events.Event, ...], state: State) -> bool:
        return self._database.is_stored and any(isinstance(each, _RECOUNT) for each in folded)

    def _age(self, state: State, *, is_tick: bool) -> bool:
        """Whether something may have expired. Visits wait for a tick, as they take many files."""
        database, limits = self._database, kept_from_in(state)
        earlier, database.kept_from = database.kept_from, limits
        if is_tick and self._locator.has_aged(state):
            self._visits_due = state
        return self._visits_due is not None or (limits != earlier and not database.is_empty)

    def gather(self) -> None:
        if not self._hosted:
            super().gather()

    def _erase(self, user: str, *, is_own: bool) -> None:
        if is_own:
            self._database.erasing.add(user)
            self._database.add(user)
        if self._hosted:
            self._hosted.add(user, is_own=is_own)

    def _key(self, event: events.UserMessage) -> str:
        self._serial += 1
        return f"{self._run}-{self._serial}"

    def _exchange(self, event: events.Event) -> Message | Reply | None:
        if type(event) is events.UserMessage and not event.unnamed:
            key = self._key(event)
            entry = Recollection(user=event.user, key=key, at=event.at or 0, text=event.text)
            return Message(entry, event.turn)
        if type(event) is events.TurnCommitted and event.reply:
            return Reply(event.user, event.turn, event.reply)
        return None

    def write(self) -> None:
        database = self._database
        if state := self._visits_due:
            self._visits_due = None
            for event in self._locator.expire(state):
                self._emit(event)
        if self._hosted:
            self._hosted.start()
        if database.is_empty:
            return
        try:
            counts = database.write()
        except Exception:
            if not database.damage:
                raise
            counts = database.write()
        self._faults.update("memory file", database.damage)
        if database.lost:
            self._faults.report(
                "memory backlog", f"{database.lost} messages or replies were not kept"
            )
        if database.trimmed and database.is_stored:
            warn_once("a user has more entries than max_memories, so their oldest are removed")
        if database.is_stored and counts != self._counts and not self._hosted:
            self._counts = counts
            self._emit(events.Memory(layers=FrozenDict(counts), source=LIBRARY))

    def _emit(self, event: events.Event) -> None:
        self._wiring.emit(event)
        self.emitted += 1

    def wait_handled(self, deadline: float) -> bool:
        written = super().wait_handled(deadline)
        return (not self._hosted or self._hosted.settle(deadline)) and written

    def unwritten(self) -> int:
        if self._hosted:
            return self._hosted.unfinished
        return super().unwritten() if self._database.is_stored else 0

    def finish(self) -> None:
        self._database.close()
        if self._hosted:
            self._hosted.close()
