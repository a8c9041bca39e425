"""The load of each GPU, and the news of jobs that leave it."""

from ambient_awareness.events import GpuLoad
from ambient_awareness.events.frozen import EMPTY, FrozenDict
from ambient_awareness.events.machine import GpuReleased
from ambient_awareness.state.core.keeping import keep
from ambient_awareness.state.core.news import tell
from ambient_awareness.state.subject import FieldsOf, State, Subject

SUBJECT = Subject("gpu", samples=["gpus"], listed=["gpus"], polled=True)


class Fields(FieldsOf, subject=SUBJECT):
    gpus: FrozenDict[str, GpuLoad] = EMPTY


@SUBJECT.folds(GpuLoad)
def _gpu(state: State, event: GpuLoad, at: float) -> State:
    return keep(state, "gpus", str(event.index), event)


@SUBJECT.folds(GpuReleased)
def _released(state: State, event: GpuReleased, at: float) -> State:
    who, cards = event.name or "a process", ", ".join(map(str, event.cards))
    held = f"{event.gb:.1f}".removesuffix(".0") + f"GB on GPU {cards}"
    text = f"{who} no longer holds {held}, and may have ended"
    if event.ended:
        text = f"{who}, which held {held}, ended (outcome unknown)"
    # By size too, so that a small job does not replace the news of a large one of its name.
    return tell(state, "gpu", text, at, subject=f"{who} {cards} {event.gb:.0f}")
