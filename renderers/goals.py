"""The `Goals:` line."""

from collections.abc import Iterator

from ambient_awareness.events import Goal
from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.line import Line, Slot, joined, untracked
from ambient_awareness.renderers.profiles import Audience
from ambient_awareness.state import State
from ambient_awareness.state.subjects.goals import ENDED, percent_done


def _with_progress(goal: Goal, limit: int) -> str:
    progress = "" if goal.progress is None else f" {percent_done(goal.progress)}"
    return clean(goal.name, limit) + progress


def _named(goal: Goal) -> str:
    return _with_progress(goal, 80) + (", at risk" if goal.status == "at_risk" else "")


def goals_lines(state: State, audience: Audience) -> Iterator[Line]:
    goals = [
        g
        for g in state.goals.visible_to(audience.user)
        if audience.sees(g) and g.status not in ENDED
    ]
    if not goals:
        return
    tail = untracked(state, "goals", audience)
    if audience.profile.is_plain:
        named = [
            _named(goal) for goal in sorted(goals, key=lambda g: (g.status != "at_risk", g.name))
        ]
        yield Line("goals", "Goals", items=named, separator="; ", tail=tail)
        return
    risky = sorted(_with_progress(goal, 40) for goal in goals if goal.status == "at_risk")
    counts = {"active": len(goals), "on track": len(goals) - len(risky), "at risk": len(risky)}
    lead = joined((f"{count} {word}" for word, count in counts.items() if count), ", ")
    if risky:
        lead, tail = f"{lead} (", f"){tail}"
    yield Line("goals", "Goals", lead, risky, tail=tail)


SLOTS = [Slot("goals", goals_lines, place=160, priority=70, varies="for_owners")]
