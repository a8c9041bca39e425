"""What was changed lately. That is no news, and is shown only beside a problem."""

from ambient_awareness.events import Change
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state.subject import FieldsOf, State, Subject

MAX_CHANGES = 100
_MOST_OF_ONE = 5  # So that an autoscaler cannot push out a deploy.


SUBJECT = Subject("changes", polled=True)


class Fields(FieldsOf, subject=SUBJECT):
    changes: tuple[Change, ...] = ()  # The oldest first.


@SUBJECT.folds(Change)
def _change(state: State, event: Change, at: float) -> State:
    alike = [each for each in state.changes if each.what == event.what]
    if any((each.at, each.old, each.new) == (at, event.old, event.new) for each in alike):
        return state  # A source that starts again reports the latest ones again.
    surplus = alike[: max(0, len(alike) + 1 - _MOST_OF_ONE)]
    kept = [each for each in state.changes if each not in surplus]
    changes = sorted([*kept, event], key=lambda each: each.at or 0)
    return evolve(state, changes=tuple(changes[-MAX_CHANGES:]))
