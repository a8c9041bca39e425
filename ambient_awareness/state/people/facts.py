"""Facts: what the host says is so, until it says otherwise."""

from ambient_awareness.events import Fact
from ambient_awareness.events.base import expiry_of, owner_of
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state.by_user import NONE_OWNED, Owned, scoped
from ambient_awareness.state.core.expiry import schedule
from ambient_awareness.state.core.keeping import keep_owned
from ambient_awareness.state.subject import FieldsOf, State, Subject

SUBJECT = Subject("facts", listed=["facts"], private=["facts"], expiring=["facts"])


class Fields(FieldsOf, subject=SUBJECT):
    facts: Owned[str, Fact] = NONE_OWNED


@SUBJECT.folds(Fact)
def _fact(state: State, event: Fact, at: float) -> State:
    key = scoped(event.name, owner_of(event))
    if event.text is None:
        return evolve(state, facts=state.facts.without(key))
    return keep_owned(schedule(state, expiry_of(event)), "facts", key, event, section="facts")
