"""Whether each backend answers."""

from collections.abc import Sequence

from ambient_awareness.events import BackendHealth
from ambient_awareness.events.base import owner_of
from ambient_awareness.state.alerts.crashes import note_if_new
from ambient_awareness.state.alerts.problems import clear_problem, report_problem
from ambient_awareness.state.by_user import NONE_OWNED, Owned, scoped
from ambient_awareness.state.core.keeping import keep_owned
from ambient_awareness.state.subject import FieldsOf, State, Subject

SUBJECT = Subject(
    "backends",
    samples={"backends": "llm"},
    listed={"backends": "llm"},
    private=["backends"],
    polled=True,
)


class Fields(FieldsOf, subject=SUBJECT):
    backends: Owned[str, BackendHealth] = NONE_OWNED


def models_failed(names: Sequence[str]) -> str:
    """llama.cpp does not say whether a model failed as it loaded, or later."""
    which = f"model {names[0]}" + (f" and {len(names) - 1} more" if len(names) > 1 else "")
    return f"{which} failed to load or crashed"


@SUBJECT.folds(BackendHealth)
def _backend(state: State, event: BackendHealth, at: float) -> State:
    user, key = owner_of(event), f"backend:{event.name}"
    state = keep_owned(state, "backends", scoped(event.name, user), event, section="llm")
    if event.ok and event.failed_models:
        text = f"backend {event.name} is up, but {models_failed(event.failed_models)}"
        return report_problem(state, key, text, "warning", at, user=user)
    if event.ok:
        return clear_problem(state, scoped(key, user), at, f"backend {event.name} is back up")
    state = note_if_new(state, scoped(key, user), at)
    text = f"backend {event.name} is down" + (f": {event.detail}" if event.detail else "")
    return report_problem(state, key, text, "warning", at, user=user)
