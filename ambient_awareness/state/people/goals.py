"""Goals, and the news in their progress."""

from ambient_awareness.events import Goal
from ambient_awareness.events.base import expiry_of
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state.by_user import NONE_OWNED, Owned, owned
from ambient_awareness.state.core.expiry import schedule
from ambient_awareness.state.core.keeping import keep_owned
from ambient_awareness.state.core.news import reach_of, tell
from ambient_awareness.state.core.news_log import HIGH, NORMAL
from ambient_awareness.state.subject import FieldsOf, State, Subject

ENDED = ("done", "dropped")


SUBJECT = Subject("goals", listed=["goals"], private=["goals"], expiring=["goals"])


class Fields(FieldsOf, subject=SUBJECT):
    goals: Owned[str, Goal] = NONE_OWNED


def percent_done(progress: float) -> str:
    """Never 100% before it is."""
    return f"{min(round(progress * 100), 100 if progress == 1 else 99)}%"


def _goal_news(goal: Goal) -> str:
    if goal.status in ENDED:
        return f"goal '{goal.name}' {goal.status}"
    status = goal.status.replace("_", " ")
    if goal.progress is None:
        return f"goal '{goal.name}' {status}"
    text = f"goal '{goal.name}' now at {percent_done(goal.progress)}"
    return text if goal.status == "on_track" else f"{text}, {status}"


@SUBJECT.folds(Goal)
def _goal(state: State, event: Goal, at: float) -> State:
    key = owned(event.name, event.user)
    before, text = state.goals.get(key), _goal_news(event)
    state = schedule(state, expiry_of(event))
    state = keep_owned(
        state, "goals", key, event, section="goals", spare=lambda goal: goal.status in ENDED
    )
    # A goal that merely exists is not news.
    if text == _goal_news(before or evolve(event, progress=None, status="on_track")):
        return state
    importance = NORMAL if event.status == "on_track" else HIGH
    return tell(
        state,
        "goals",
        text,
        at,
        subject=key,
        importance=importance,
        user=event.user,
        **reach_of(event),
    )
