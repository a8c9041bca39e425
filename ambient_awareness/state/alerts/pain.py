"""Pain: a sign of trouble in a service, which fades."""

from collections.abc import Iterator

from ambient_awareness.events import Pain, Tick
from ambient_awareness.events.base import LIBRARY, owner_of
from ambient_awareness.events.fields import Instant
from ambient_awareness.events.frozen import evolve
from ambient_awareness.events.origin import RESPONDERS, came_from_fleet
from ambient_awareness.events.values import Value
from ambient_awareness.state.alerts.problems import slot_for
from ambient_awareness.state.by_user import NONE_OWNED, Owned
from ambient_awareness.state.core.keeping import keep_owned
from ambient_awareness.state.core.news import tell
from ambient_awareness.state.subject import AT_ONCE, FieldsOf, State, Subject

PAIN_LASTS = 600


class PainRecord(Value):
    at: Instant
    intensity: float | None
    user: str | None
    number: int = 0
    escalation: bool = False  # The library's own, or its responders': no remedy answers it.
    answered: bool = False  # A problem of the same key has cleared since.
    from_fleet: bool = False


SUBJECT = Subject("pain", private=["pains"])


class Fields(FieldsOf, subject=SUBJECT):
    pains: Owned[str, PainRecord] = NONE_OWNED


@SUBJECT.folds(Pain)
def _pain(state: State, event: Pain, at: float) -> State:
    service, own = event.service, (event.source or "").startswith((LIBRARY, *RESPONDERS))
    user = owner_of(event)
    slot = slot_for(state, service, user)
    user = state.alerts[slot].user if slot in state.alerts else user
    pain = PainRecord(
        at, event.intensity, user, state.news_number + 1, own, from_fleet=came_from_fleet(event)
    )
    return tell(
        keep_owned(state, "pains", slot, pain),
        "system",
        f"pain event on {service}",
        at,
        subject=f"pain:{slot}",
        plural=f"pain events on {service}",
        user=user,
        role="escalation" if event.source == LIBRARY else "",
    )


@SUBJECT.folds(Tick)
def _heal(state: State, event: Tick, at: float) -> State:
    healed = [key for key, pain in state.pains.items() if at - pain.at >= PAIN_LASTS]
    return evolve(state, pains=state.pains.without(*healed)) if healed else state


@SUBJECT.due("pains")
def _due(state: State, pain: PainRecord) -> Iterator[float]:
    yield AT_ONCE if state.remedies else pain.at + PAIN_LASTS
