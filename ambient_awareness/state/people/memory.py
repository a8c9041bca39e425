"""How much is remembered."""

from ambient_awareness.events import Memory
from ambient_awareness.events.base import LIBRARY, RESTORED
from ambient_awareness.state.by_user import NONE_OWNED, Owned
from ambient_awareness.state.core.keeping import keep_latest
from ambient_awareness.state.subject import FieldsOf, State, Subject

SUBJECT = Subject(
    "memory",
    samples=["memory", "own_memory"],
    listed=["memory", "own_memory"],
    private=["own_memory"],
)


class Fields(FieldsOf, subject=SUBJECT):
    memory: Memory | None = None
    own_memory: Owned[str, Memory] = NONE_OWNED


@SUBJECT.folds(Memory)
def _memory(state: State, event: Memory, at: float) -> State:
    """A host's own report wins over the library's counts."""
    if event.source == LIBRARY and state.memory and state.memory.source not in (LIBRARY, RESTORED):
        return state
    return keep_latest(state, "memory", event)
