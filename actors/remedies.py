"""Running the host's remedies. Part of the alert actor; the fold judges how they did."""

from collections import deque
from collections.abc import Callable
from functools import partial

from ambient_awareness.actors.runtime.runner import Runner
from ambient_awareness.actors.runtime.wiring import Wiring
from ambient_awareness.events import Event, RemedyFinished, RemedyStarted
from ambient_awareness.events.alerts import ClaimAnswered, ClaimAsked
from ambient_awareness.events.base import LIBRARY, owned_by
from ambient_awareness.events.frozen import evolve
from ambient_awareness.events.log import describe
from ambient_awareness.state import State
from ambient_awareness.state.alerts.problems import Alert, slot_for

MAX_THREADS = 16


class Remedies:
    def __init__(self, wiring: Wiring, emit: Callable[[Event], object]) -> None:
        self._wiring, self._emit = wiring, emit
        self._remedies, self._reader, self._faults = wiring.remedies, wiring.reader, wiring.faults
        self._runner = Runner("remedy")
        self._stopped = False
        self.cures: deque[tuple[str, Event]] = deque()  # Those that the fleet has yet to hear of.

    def claim(self, event: ClaimAsked) -> None:
        """Ask the fleet whether this loop is the one to make an attempt."""

        def ended(answer: ClaimAnswered | None, error: BaseException | None) -> None:
            self._faults.update("remedy claims", error)
            void = ClaimAnswered(key=event.key, outcome="void", **owned_by(event.user))
            self._emit(evolve(answer or void, source=LIBRARY))

        if ask := self._wiring.claim:
            self._runner.start(
                event.remedy, event, partial(ask, event, lambda: self._stopped), ended
            )

    def share_cures(self) -> None:
        """One that fails waits for the next call."""

        def ended(cure: tuple[str, Event], _: None, error: BaseException | None) -> None:
            self._faults.update("remedy cures", error)
            if error:
                self.cures.append(cure)

        share = self._wiring.share_cure
        for cure in [self.cures.popleft() for _ in range(len(self.cures))]:
            if share and cure[0] in self._reader.page.state.fixes:  # Those are kept for an hour.
                call = partial(share, *cure, lambda: self._stopped)
                self._runner.start("cure", cure, call, partial(ended, cure))

    def start(self, event: RemedyStarted, state: State) -> None:
        slot = slot_for(state, event.key, event.user)
        if slot not in state.fixes:
            return
        running = self._runner.running()
        if slot in running or len(running) >= MAX_THREADS:
            self._finish(event, "an earlier attempt has not returned")
            return
        remedy = state.fixes[slot].remedy
        alert = state.alerts.get(slot) or Alert(
            key=event.key,
            user=event.user,
            text=f"pain on {event.key}",
            severity="warning",
            since=state.now,
        )

        def given_up() -> bool:
            latest = self._reader.page.state
            fix = latest.fixes.get(slot)
            return self._stopped or not fix or latest.now > fix.deadline

        def attempt() -> object:
            callback = self._remedies[remedy]
            return callback(*callback.arguments(alert), given_up=given_up)

        def ended(result: object, error: BaseException | None) -> None:
            self._faults.update(f"remedy {remedy.name}", error, is_private=event.user is not None)
            refusal = "it returned False" if result is False else None
            self._finish(event, refusal if error is None else describe(error))

        self._runner.start(remedy.name, slot, attempt, ended)

    def _finish(self, event: RemedyStarted, error: str | None) -> None:
        self._emit(
            RemedyFinished(
                key=event.key, id=event.id, error=error, source=LIBRARY, **owned_by(event.user)
            )
        )

    def join(self, deadline: float) -> None:
        self._stopped = True
        self._runner.join(deadline)
        for callback in list(self._remedies.values()):
            callback.close()
