"""What the host says of itself: affect, inner life, scheduler, remediation, baseline, memory."""

from collections.abc import Iterator

from ambient_awareness.events import Affect, Routines, Scheduler
from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.line import Line, joined
from ambient_awareness.state import State
from ambient_awareness.state.attention import PAIN_LASTS
from ambient_awareness.state.baseline import own_baseline
from ambient_awareness.state.jobs import JobRecord

_PAIN_EACH = 0.6


def affect_lines(state: State, user: str | None) -> Iterator[Line]:
    affect = state.affect or _own_affect(state)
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
    ages = [
        state.now - ache.at for ache in state.pains.values() if ache.escalation and not ache.user
    ]
    pain = min(1, sum(_PAIN_EACH * min(1, max(0, 1 - age / PAIN_LASTS)) for age in ages))
    return Affect(pain=pain) if pain >= 0.05 else None


def _levels(affect: Affect, *names: str) -> list[str]:
    return [f"{name}:{level:.1f}" for name in names if (level := getattr(affect, name)) is not None]


def inner_lines(state: State, user: str | None) -> Iterator[Line]:
    if inner := state.inner:
        said = {"Thinking": inner.thinking, "Focus": inner.focus, "Mood": inner.mood}
        parts = [f"{title}: {clean(text)}" for title, text in said.items() if text]
        if inner.background:
            parts.append(f"{inner.background} bg process{'es' * (inner.background > 1)}")
        if parts:
            yield Line("inner", "Inner", joined(parts))


def _jobs(state: State) -> list[JobRecord]:
    """The library's own are not worth a line until one of them has run."""
    jobs = [job for job in state.jobs.values() if job.plan]
    return jobs if any(job.runs or not (job.plan and job.plan.builtin) for job in jobs) else []


def _own_scheduler(state: State) -> Scheduler | None:
    jobs = _jobs(state)
    runs, active = sum(job.runs for job in jobs), sum(job.running for job in jobs)
    return Scheduler(iteration=runs, active=active) if jobs else None


def _own_routines(state: State) -> Routines | None:
    jobs = _jobs(state)
    executing = sum(job.running for job in jobs)
    return Routines(enabled=len(jobs), total=len(jobs), executing=executing) if jobs else None


def scheduler_lines(state: State, user: str | None) -> Iterator[Line]:
    if each := state.scheduler or _own_scheduler(state):
        jobs = f"{each.active} job{'s' * (each.active != 1)} active"
        jobs += f", {each.queued} queued" if each.queued else ""
        yield Line("scheduler", "Scheduler", f"iter {each.iteration}, {jobs}", gist=jobs)


def routines_lines(state: State, user: str | None) -> Iterator[Line]:
    if each := state.routines or _own_routines(state):
        executing = f", {each.executing} executing" if each.executing else ""
        yield Line("routines", "Routines", f"{each.enabled}/{each.total} enabled{executing}")


def remediation_lines(state: State, user: str | None) -> Iterator[Line]:
    done = state.remediations
    counts = {
        "auto-approved": done.auto,
        "succeeded": done.succeeded,
        "failed": done.failed,
        "escalated": done.escalated,
    }
    if text := joined((f"{count} {word}" for word, count in counts.items() if count), ", "):
        yield Line("remediation", "Remediation", text)


def baseline_lines(state: State, user: str | None) -> Iterator[Line]:
    if each := state.baseline or own_baseline(state):
        stage = f"trained (cycle {each.cycle})" if each.cycle else "learning"
        loss = None if each.loss is None else f"loss {each.loss:.3f}"
        count = each.anomalies_24h
        anomalies = None if count is None else f"{count} anomal{'y' if count == 1 else 'ies'}/24h"
        gist = f"{bool(each.cycle)} {count}"
        yield Line("baseline", "Baseline", joined([stage, loss, anomalies], ", "), gist=gist)


def memory_lines(state: State, user: str | None) -> Iterator[Line]:
    if state.memory and (layers := state.memory.layers):
        items = [f"{count} {clean(name, 30)}" for name, count in layers.items()]
        # A count is jitter until it has about doubled.
        gist = repr([(name, count.bit_length()) for name, count in layers.items()])
        yield Line("memory", "Memory", items=items, gist=gist)
