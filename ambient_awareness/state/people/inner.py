"""What the host says that it is thinking."""

from ambient_awareness.events import InnerLife
from ambient_awareness.state.by_user import NONE_OWNED, Owned
from ambient_awareness.state.core.keeping import keep_latest
from ambient_awareness.state.subject import FieldsOf, State, Subject

SUBJECT = Subject(
    "inner", samples=["inner", "own_inner"], listed=["inner", "own_inner"], private=["own_inner"]
)


class Fields(FieldsOf, subject=SUBJECT):
    inner: InnerLife | None = None
    own_inner: Owned[str, InnerLife] = NONE_OWNED


@SUBJECT.folds(InnerLife)
def _inner(state: State, event: InnerLife, at: float) -> State:
    return keep_latest(state, "inner", event)
