"""What containers and workloads share: a list of those in trouble, each of which is a problem."""

from ambient_awareness.events.base import RESTORED
from ambient_awareness.events.evidence import Roster
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state.alerts.problems import clear_problem, report_problem
from ambient_awareness.state.core.restarts import is_time_to_forget
from ambient_awareness.state.subject import State


def take_roster(state: State, noun: str, roster: Roster, at: float) -> State:
    """The roster is kept in the field `NOUNs`, and a problem has the key `NOUN:NAME`."""
    before: Roster | None = getattr(state, f"{noun}s")
    for each in roster.troubles:
        if each.severity:
            key, text = f"{noun}:{each.name}", f"{noun} {each.name} is {each.state}"
            state = report_problem(
                state, key, text, each.severity, at, evidence=each.evidence, began=each.began
            )
    listed = {each.name: each for each in roster.troubles}
    for old in before.troubles if before else ():
        if (new := listed.get(old.name)) is None:
            fate = "listed among the worst" if roster.more else old.state
            news = f"{noun} {old.name} is no longer {fate}"
            state = clear_problem(state, f"{noun}:{old.name}", at, news)
        elif not new.severity:
            news = f"{noun} {old.name} is {new.state}"
            state = clear_problem(state, f"{noun}:{old.name}", at, news)
    troubles = tuple(evolve(each, evidence="") for each in roster.troubles)  # Problems have it.
    return evolve(state, **{f"{noun}s": evolve(roster, troubles=troubles)})


def drop_if_unchecked(state: State, noun: str, at: float) -> State:
    """What stood before a restart, when no source has reported on it for an hour since."""
    roster: Roster | None = getattr(state, f"{noun}s")
    if roster and roster.source == RESTORED and is_time_to_forget(state, at):
        for each in roster.troubles:
            news = f"{noun} {each.name} is no longer checked"
            state = clear_problem(state, f"{noun}:{each.name}", at, news)
    return state
