"""Running the host's investigators against a deadline. Part of the alert actor."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from ambient_awareness.actors.runtime.runner import Flag, Runner
from ambient_awareness.actors.runtime.wiring import Wiring
from ambient_awareness.conversation.briefing import Briefing
from ambient_awareness.conversation.reading import Reading
from ambient_awareness.events import Event, InvestigationFinished, InvestigationStarted
from ambient_awareness.events.base import LIBRARY, owned_by
from ambient_awareness.events.log import describe
from ambient_awareness.events.thinking import without_thinking
from ambient_awareness.renderers.alerts import ADVICE_SHOWN
from ambient_awareness.renderers.explaining import evidence_on
from ambient_awareness.renderers.profiles import PROFILES, Audience
from ambient_awareness.renderers.tokens import weigh
from ambient_awareness.state import State
from ambient_awareness.state.alerts.alerts import STOPPED, TIMED_OUT, investigator_for, time_out
from ambient_awareness.state.alerts.problems import Alert, slot_for
from ambient_awareness.state.core.news import MAX_NOTE
from ambient_awareness.state.core.news_log import Cursor

_PER_CHARACTER = weigh("A")  # More than ordinary prose weighs.
_REPEAT = 260
# These may need a moment to see the cause of what another source has just reported.
_OF_EVIDENCE, _GATHERING = ("logs", "containers", "kubernetes", "changes"), 2.0
MAX_STUCK = 8  # Threads of one investigator that may hang before it is given no more work.


@dataclass(frozen=True)
class Advice:
    """An investigator's answer. With `resolves=False` it is recorded, and the alert escalates."""

    text: str
    resolves: bool = True


@dataclass(frozen=True)
class Investigation:
    """What an investigator is given.

    `cancelled` becomes true, and can be waited on, when the time is up, the problem has cleared
    or the loop stops. An `async def` investigator is cancelled then. `advice_limit` is how many
    characters of advice the briefing has room for as things stand.
    """

    alert: Alert
    effort: int
    briefing: Briefing
    cancelled: Flag = field(default_factory=Flag)
    advice_limit: int = ADVICE_SHOWN
    evidence: str = ""


class _Running(NamedTuple):
    event: InvestigationStarted
    alert: Alert
    cancelled: Flag


class Investigations:
    """Whoever takes an investigation out of `_open` ends it: its own thread, or the actor's."""

    def __init__(self, wiring: Wiring, emit: Callable[[Event], object]) -> None:
        self._investigators, self._reader = wiring.investigators, wiring.reader
        self._now, self._faults, self._emit = wiring.clock.now, wiring.faults, emit
        self._open: dict[int, _Running] = {}
        self._runner = Runner("investigator")

    def start(self, event: InvestigationStarted, state: State) -> None:
        slot = slot_for(state, event.key, event.user)
        if not _is_running(state, slot, event.alert):
            return
        alert = state.alerts[slot]
        named = [each for each in list(self._investigators) if each.name == event.investigator]
        investigator = investigator_for(named, event.key, event.severity)
        assert investigator
        if self._runner.running().count(investigator) >= MAX_STUCK:
            self._finish(alert, error=f"{MAX_STUCK} earlier investigations never returned")
            return
        cancelled = Flag()
        self._open[alert.id] = _Running(event, alert, cancelled)
        has_evidence = any(name in state.sources for name in _OF_EVIDENCE)
        callback, fault = self._investigators[investigator], f"investigator {investigator.name}"

        def investigate() -> Advice | None:
            if has_evidence and cancelled.wait(min(_GATHERING, event.timeout / 10)):
                return None
            answer = callback(self._look(alert, event.effort, cancelled), given_up=cancelled.is_set)
            advice = answer if isinstance(answer, Advice) else Advice(answer)
            text = without_thinking(str(advice.text or ""))
            return Advice(text, bool(advice.resolves)) if text else None

        def ended(advice: Advice | None, error: BaseException | None) -> None:
            if self._take(event):
                self._faults.update(fault, error, is_private=alert.user is not None)
                self._finish(alert, advice, None if error is None else describe(error))
            elif advice:  # Too late, and still worth having.
                self._finish(alert, advice)

        self._runner.start(investigator.name, investigator, investigate, ended)

    def _look(self, alert: Alert, effort: int, cancelled: Flag) -> Investigation:
        """On the investigator's thread."""
        page, now = self._reader.page, self._now()
        all_read = Cursor(page.state.news_number)  # News is for users, who have a last chat.
        view = page.at(now).view(Audience(alert.user or "", PROFILES["ops"]), all_read)
        latest = page.state.alerts.get(alert.slot) or alert  # Its evidence may have grown.
        reading = Reading(view, now)
        room, evidence = _room_for_advice(reading, alert), evidence_on(view, [latest], "")
        return Investigation(alert, effort, Briefing(reading), cancelled, room, evidence)

    def time_out(self, event: InvestigationStarted) -> None:
        if running := self._take(event):
            self._faults.report(f"investigator {event.investigator}", TIMED_OUT)
            self._emit(time_out(event.key, event.user, event.alert, deadline_of(event)))
            running.cancelled.set()

    def _take(self, event: InvestigationStarted) -> _Running | None:
        """After a change of leader and back, its alert may have a second investigation."""
        running = self._open.get(event.alert)
        return self._open.pop(event.alert, None) if running and running.event is event else None

    def cancel_needless(self, state: State) -> None:
        """Those whose problem has cleared, or has been answered some other way."""
        for number, (_, alert, cancelled) in list(self._open.items()):
            if not _is_running(state, alert.slot, number):
                self._open.pop(number, None)
                cancelled.set()

    def give_up_all(self) -> None:
        """The new leader begins each again, so word of their end would end its own."""
        for number in list(self._open):
            if running := self._open.pop(number, None):
                running.cancelled.set()

    def cancel_all(self) -> None:
        for number, (_, alert, cancelled) in list(self._open.items()):
            if self._open.pop(number, None):
                self._finish(alert, error=STOPPED)
                cancelled.set()

    def join(self, deadline: float) -> None:
        self._runner.join(deadline)
        for callback in list(self._investigators.values()):
            callback.close()

    def _finish(self, alert: Alert, advice: Advice | None = None, error: str | None = None) -> None:
        self._emit(
            InvestigationFinished(
                key=alert.key,
                alert=alert.id,
                recommendation=advice.text if advice else None,
                resolves=advice is None or advice.resolves,
                error=error,
                source=LIBRARY,
                **owned_by(alert.user),
            )
        )


def _room_for_advice(reading: Reading, alert: Alert) -> int:
    """The news, and for a critical problem an interrupt, will each repeat the start of it."""
    spare = (reading.budget - weigh(reading.fitted.text)) // _PER_CHARACTER
    repeats = 2 if alert.severity == "critical" else 1
    return max(ADVICE_SHOWN, min(MAX_NOTE, spare - _REPEAT * repeats))


def deadline_of(event: InvestigationStarted) -> float:
    return (event.at or 0) + event.timeout


def _is_running(state: State, key: str, number: int) -> bool:
    alert = state.alerts.get(key)
    return alert is not None and alert.id == number and alert.deadline is not None
