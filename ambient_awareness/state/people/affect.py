"""How the host says that it feels."""

from ambient_awareness.events import Affect
from ambient_awareness.state.by_user import NONE_OWNED, Owned
from ambient_awareness.state.core.keeping import keep_latest
from ambient_awareness.state.subject import FieldsOf, State, Subject

SUBJECT = Subject(
    "affect",
    samples=["affect", "own_affect"],
    listed=["affect", "own_affect"],
    private=["own_affect"],
)


class Fields(FieldsOf, subject=SUBJECT):
    affect: Affect | None = None
    own_affect: Owned[str, Affect] = NONE_OWNED


@SUBJECT.folds(Affect)
def _affect(state: State, event: Affect, at: float) -> State:
    return keep_latest(state, "affect", event)
