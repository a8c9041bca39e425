"""Pain: a sign of trouble in a service, which fades."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ambient_awareness.events import Pain, Tick
from ambient_awareness.events.base import LIBRARY
from ambient_awareness.events.frozen import EMPTY, FrozenDict, evolve
from ambient_awareness.events.origin import RESPONDERS
from ambient_awareness.state.mappings import keep
from ambient_awareness.state.subject import FieldsOf, Subject
from ambient_awareness.state.subjects.news import tell

if TYPE_CHECKING:
    from ambient_awareness.state.model import State


PAIN_LASTS = 600


@dataclass(frozen=True)
class PainRecord:
    at: float
    intensity: float | None
    user: str | None
    number: int = 0
    escalation: bool = False  # The library's own, or its responders': no remedy answers it.
    answered: bool = False  # A problem of the same key has cleared since.


SUBJECT = Subject("pain", private=["pains"])


class Fields(FieldsOf, subject=SUBJECT):
    pains: FrozenDict[str, PainRecord] = EMPTY


@SUBJECT.folds(Pain)
def _pain(state: State, event: Pain, at: float) -> State:
    service, own = event.service, (event.source or "").startswith((LIBRARY, *RESPONDERS))
    user = state.alerts[service].user if service in state.alerts else None
    state = keep(
        state, "pains", service, PainRecord(at, event.intensity, user, state.news_number + 1, own)
    )
    text, plural = f"pain event on {service}", f"pain events on {service}"
    return tell(state, "system", text, at, subject=f"pain:{service}", plural=plural, user=user)


@SUBJECT.folds(Tick)
def _heal(state: State, event: Tick, at: float) -> State:
    healed = [key for key, pain in state.pains.items() if at - pain.at >= PAIN_LASTS]
    return evolve(state, pains=state.pains.without(*healed)) if healed else state
