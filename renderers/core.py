"""The lines about the agent itself: its goals, other agents, its jobs, its mood and its memory."""

from collections.abc import Iterator

from ambient_awareness.events import Affect, AgentActivity, Goal
from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.line import Line, Slot, count_of, joined, tally, untracked
from ambient_awareness.renderers.profiles import Audience
from ambient_awareness.state import State
from ambient_awareness.state.alerts.pain import PAIN_LASTS
from ambient_awareness.state.core.keeping import latest
from ambient_awareness.state.durations import duration
from ambient_awareness.state.people.goals import ENDED, percent_done
from ambient_awareness.state.people.jobs import JobRecord

_PAIN_EACH = 0.6
_AGENT_SILENT_AFTER = 600


def affect_lines(state: State, audience: Audience) -> Iterator[Line]:
    affect = latest(state, "affect", audience.user) or _own_affect(state)
    if affect is None:
        return
    valence = None if affect.valence is None else f"valence:{round(affect.valence, 1) + 0:+.1f}"
    mind = [valence, *_levels(affect, "arousal", "confidence", "openness")]
    body = _levels(affect, "pain", "pleasure")
    if affect.sensation:
        strength = "" if affect.intensity is None else f"({affect.intensity:.1f})"
        body.append(f"sensation:{clean(affect.sensation, 30)}{strength}")
    else:
        body += _levels(affect, "intensity")
    if text := joined([joined(mind, " "), joined(body, " ")]):
        names = ("valence", "arousal", "confidence", "openness", "pain", "pleasure", "intensity")
        levels = [getattr(affect, name) for name in names]
        gist = repr((affect.sensation, [level is None for level in levels]))
        gauges = tuple(round(50 + 50 * (level or 0)) for level in levels)
        yield Line("affect", "Affect", text, gist=gist, gauges=gauges)


def _own_affect(state: State) -> Affect | None:
    """With no report from the host: pain from escalations, which fades."""
    ages = [state.now - pain.at for pain in state.pains.visible_to(None) if pain.escalation]
    pain = min(1, sum(_PAIN_EACH * min(1, max(0, 1 - age / PAIN_LASTS)) for age in ages))
    return Affect(pain=pain) if pain >= 0.05 else None


def _levels(affect: Affect, *names: str) -> list[str]:
    return [f"{name}:{level:.1f}" for name in names if (level := getattr(affect, name)) is not None]


def inner_lines(state: State, audience: Audience) -> Iterator[Line]:
    if inner := latest(state, "inner", audience.user):
        said = {"Thinking": inner.thinking, "Focus": inner.focus, "Mood": inner.mood}
        parts = [f"{title}: {clean(text)}" for title, text in said.items() if text]
        if inner.background:
            parts.append(count_of(inner.background, "bg process", "es"))
        if parts:
            yield Line("inner", "Inner", joined(parts))


def _jobs(state: State) -> list[JobRecord]:
    """The library's own are not worth a line until one of them has run."""
    jobs = [job for job in state.jobs.values() if job.plan]
    return jobs if any(job.runs or not (job.plan and job.plan.builtin) for job in jobs) else []


def scheduler_lines(state: State, audience: Audience) -> Iterator[Line]:
    if report := state.scheduler:
        iteration, active, queued = report.iteration, report.active, report.queued
    elif jobs := _jobs(state):
        iteration, active, queued = sum(j.runs for j in jobs), sum(j.running for j in jobs), 0
    else:
        return
    text = f"{count_of(active, 'job')} active" + (f", {queued} queued" if queued else "")
    yield Line("scheduler", "Scheduler", f"iter {iteration}, {text}", gist=text)


def routines_lines(state: State, audience: Audience) -> Iterator[Line]:
    if report := state.routines:
        enabled, total, executing = report.enabled, report.total, report.executing
    elif jobs := _jobs(state):
        enabled, total, executing = len(jobs), len(jobs), sum(job.running for job in jobs)
    else:
        return
    text = f"{enabled}/{total} enabled" + (f", {executing} executing" if executing else "")
    yield Line("routines", "Routines", text)


def _with_progress(goal: Goal, limit: int) -> str:
    progress = "" if goal.progress is None else f" {percent_done(goal.progress)}"
    return clean(goal.name, limit) + progress


def _goal(goal: Goal) -> str:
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
            _goal(goal) for goal in sorted(goals, key=lambda g: (g.status != "at_risk", g.name))
        ]
        yield Line("goals", "Goals", items=named, separator="; ", tail=tail)
        return
    risky = sorted(_with_progress(goal, 40) for goal in goals if goal.status == "at_risk")
    lead = tally({"active": len(goals), "on track": len(goals) - len(risky), "at risk": len(risky)})
    if risky:
        lead, tail = f"{lead} (", f"){tail}"
    yield Line("goals", "Goals", lead, risky, tail=tail)


def agents_lines(state: State, audience: Audience) -> Iterator[Line]:
    """The library's own investigators show too, unless the host reports on that name."""
    alerts = (
        alert
        for alert in state.alerts.visible_to(audience.user)
        if alert.deadline is not None and not audience.profile.only_own
    )
    agents = {alert.investigator: "investigating" for alert in alerts if alert.investigator}
    reports = {e.agent: e for e in state.agents.visible_to(audience.user) if audience.sees(e)}
    agents |= {name: each.activity or "" for name, each in reports.items()}
    if agents:
        items = [
            f"{clean(name, 40)}({clean(agents[name], 60)}){_silence(state, reports.get(name))}"
            for name in sorted(agents)
        ]
        silent = sorted(name for name, each in reports.items() if _silence(state, each))
        tail = untracked(state, "agents", audience)
        gist = repr((sorted(agents.items()), silent, tail)) if silent else None
        yield Line("agents", "Agents", f"{len(items)} active: ", items, tail=tail, gist=gist)


def _silence(state: State, report: AgentActivity | None) -> str:
    """An agent that has died never says that it has finished."""
    seconds = state.now - (report.at or 0) if report else 0
    return f" as of {duration(seconds)} ago" if seconds >= _AGENT_SILENT_AFTER else ""


def memory_lines(state: State, audience: Audience) -> Iterator[Line]:
    if (memory := latest(state, "memory", audience.user)) and (layers := memory.layers):
        items = [f"{count} {clean(name, 30)}" for name, count in layers.items()]
        # A count is jitter until it has about doubled.
        gist = repr([(name, count.bit_length()) for name, count in layers.items()])
        yield Line("memory", "Memory", items=items, gist=gist)


SLOTS = [
    Slot("affect", affect_lines, place=120, priority=25, varies="for_owners"),
    Slot("inner", inner_lines, place=130, priority=30, varies="for_owners"),
    Slot("scheduler", scheduler_lines, place=140, priority=21),
    Slot("routines", routines_lines, place=150, priority=20),
    Slot("goals", goals_lines, place=160, priority=70, varies="for_owners"),
    Slot("agents", agents_lines, place=170, priority=45, varies="for_owners"),
    Slot("memory", memory_lines, place=220, priority=10, varies="for_owners"),
]
