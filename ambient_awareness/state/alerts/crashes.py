"""Crash loops: something that keeps going down, though it comes back each time."""

from collections.abc import Iterator

from ambient_awareness.events import Tick
from ambient_awareness.events.fields import Instant
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state.alerts.problems import clear_problem, report_problem
from ambient_awareness.state.by_user import NONE_OWNED, Owned, scoped, unscoped
from ambient_awareness.state.core.keeping import keep_owned
from ambient_awareness.state.subject import FieldsOf, State, Subject

WINDOW = 600
CRASHES = 3


SUBJECT = Subject("crashes", private=["crashes"])


class Fields(FieldsOf, subject=SUBJECT):
    crashes: Owned[str, tuple[Instant, ...]] = NONE_OWNED


def note_crash(state: State, key: str, at: float) -> State:
    """What the problem `key` is about has just gone down."""
    times = (*(each for each in state.crashes.get(key, ()) if at - each < WINDOW), at)[-CRASHES:]
    state = keep_owned(state, "crashes", key, times)
    if len(times) < CRASHES:
        return state
    name, user = unscoped(key)
    text = f"{_title(name)} is in a crash loop: down {CRASHES} times or more in {WINDOW // 60}m"
    return report_problem(
        state, f"crashloop:{name}", text, "critical", at, user=user, expires_at=at + 6 * WINDOW
    )


def note_if_new(state: State, key: str, at: float) -> State:
    """A report that it is still down is no further crash."""
    if key in state.alerts and state.alerts[key].standing:
        return state
    return note_crash(state, key, at)


def _title(key: str) -> str:
    return key.replace(":", " ", 1)


@SUBJECT.folds(Tick)
def _settle(state: State, event: Tick, at: float) -> State:
    for key, times in state.crashes.items():
        if at - max(times, default=0) >= WINDOW:
            state = evolve(state, crashes=state.crashes.without(key))
            name, user = unscoped(key)
            news = f"{_title(name)} is no longer in a crash loop"
            state = clear_problem(state, scoped(f"crashloop:{name}", user), at, news)
    return state


@SUBJECT.due("crashes")
def _due(state: State, times: tuple[float, ...]) -> Iterator[float]:
    yield max(times, default=0) + WINDOW
