"""The quicker pace of some sources while a turn is open."""

import threading

from ambient_awareness.actors.runtime.clock import Timers
from ambient_awareness.actors.runtime.polling import SourceActor
from ambient_awareness.events import Event, TurnCommitted, UserMessage

# A turn that is aborted says nothing, so each counts as open for this long at most.
LONGEST_TURN = 900.0
# `inject` and hooks commit before the agent's tools run. A commit with no reply may be such a one.
BETWEEN_CALLS = 60.0
_MAX_OPEN = 1024


class TurnPace:
    """Wakes each source that has an `every_in_turn`. With no turn open, it sets no timer.

    `hear` runs on the aggregator's thread, and the timers on the clock's.
    """

    def __init__(self, timers: Timers) -> None:
        self._timers = timers
        self._lock = threading.Lock()
        self._open: dict[str, float] = {}  # Until when, by the turn's id.
        self._between_calls = 0.0  # Until when any turn may be.
        self._resting: list[tuple[SourceActor, float]] = []  # Those with no timer, and their pace.
        self._is_needed = False

    def add(self, actor: SourceActor) -> None:
        every = actor.live.every_in_turn if actor.live else None
        if every is not None and every < actor.source.every:
            with self._lock:
                self._resting.append((actor, every))
                self._is_needed = True

    def hear(self, folded: tuple[Event, ...], **_: object) -> None:
        if not self._is_needed:
            return
        now, is_stirred = self._timers.steady(), False
        with self._lock:
            for event in folded:
                if type(event) is UserMessage and event.turn is not None:
                    self._open[event.turn], is_stirred = now + LONGEST_TURN, True
                    if len(self._open) > _MAX_OPEN:
                        del self._open[next(iter(self._open))]
                elif type(event) is TurnCommitted:
                    self._open.pop(event.turn, None)
                    if event.reply is None:
                        self._between_calls, is_stirred = now + BETWEEN_CALLS, True
            if not is_stirred:
                return
            resting, self._resting = self._resting, []
        for actor, every in resting:
            self._step(actor, every)

    def _step(self, actor: SourceActor, every: float) -> None:
        if actor.stopped:
            return
        now = self._timers.steady()
        with self._lock:
            self._open = {turn: until for turn, until in self._open.items() if now < until}
            if not self._open and now >= self._between_calls:
                self._resting.append((actor, every))
                return
        self._timers.at(self._timers.now() + every, lambda due: self._step(actor, every))
        # A poll that fails or finds nothing to read is recorded, so those keep to their own pace.
        record = actor.state().sources.get(actor.source.name)
        if not (record and (record.error or record.unavailable)):
            actor.wake_source()
