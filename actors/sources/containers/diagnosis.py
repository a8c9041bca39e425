"""Why a container is unwell: a reason for the briefing, and the evidence for an investigator."""

from ambient_awareness.actors.sources.changes.settings import described
from ambient_awareness.actors.sources.containers.container import Container
from ambient_awareness.actors.sources.containers.engine import Engine
from ambient_awareness.actors.sources.containers.troubles import Verdict
from ambient_awareness.actors.sources.reasons import (
    LONGEST_REASON,
    exit_words,
    last_error,
    last_lines,
)
from ambient_awareness.events.clipping import abridged
from ambient_awareness.events.evidence import Trouble
from ambient_awareness.events.masking import safe_text
from ambient_awareness.state.durations import duration

_CRASHED = ("down", "restarting", "restarted")


def diagnose(engine: Engine, name: str, verdict: Verdict, share: str) -> Trouble:
    """`share` says how many of its replicas are unwell."""
    each, state, severity = verdict
    log = last_lines(engine.last_lines(each.id, 40)) if severity or state in _CRASHED else ""
    return Trouble(
        name=name,
        state=state,
        reason=", ".join(filter(None, [*_reasons(engine, each, state, log), share])),
        severity=severity,
        began=each.crashes[0] if each.crashes else None if each.is_up else each.changed_at,
        evidence=_evidence(each, state, log) if severity else "",
    )


def _reasons(engine: Engine, each: Container, state: str, log: str) -> list[str]:
    if state == "unable to start":
        return [_last_line(each.error.rpartition("container process: ")[2])]
    if state == "unhealthy":
        failed = [check for check in each.checks if check["ExitCode"]][-1:]
        outputs = (_last_line(check["Output"]) or f"exit {check['ExitCode']}" for check in failed)
        return [f"check: {output}" for output in outputs]
    if state in _CRASHED:
        error = "" if each.exit == 137 else _error(engine, each)  # One that is killed has no say.
        return [_exit(each), _count(each), error or (log and f"last line: {_last_line(log)}")]
    if state == "short of memory":
        return ["the kernel killed one of its processes"]
    return [_exit(each)] if state == "stopped" else []


def _evidence(each: Container, state: str, log: str) -> str:
    checks = [f"exit {e['ExitCode']}: {safe_text(e['Output'], 500).strip()}" for e in each.checks]
    facts = {
        "container": f"{each.name} ({each.id[:12]}), {state}",
        "last exit": _exit(each),
        "error": each.error,
        "image": f"{each.image} ({each.image_id})",
        "restart policy": f"{each.policy}, {each.restarts} restarts",
        "health checks": "".join(f"\n{check}" for check in checks[-3:]),
        "last lines": log and f"\n{log}",
    }
    rows = [f"{name}: {fact}" for name, fact in facts.items() if fact]
    return "\n".join([*rows, described(each.settings)])


def _last_line(text: str) -> str:
    return abridged(safe_text(text.strip().rpartition("\n")[2]), LONGEST_REASON)


def _exit(each: Container) -> str:
    if each.exit is None:
        return ""
    cause = "out of memory" if each.is_oom and each.exit else ""
    if each.memory_limit and each.exit == 137 and not each.signalled_at:
        # Podman does not always note that the kernel did it.
        cause = f"{cause or 'killed, perhaps out of memory'}, limit {each.memory_limit}"
    return exit_words(each.exit, cause)


def _count(each: Container) -> str:
    if len(each.crashes) < 2:
        return ""
    span = each.crashes[-1] - each.crashes[0]
    if span < 1:  # They happened before we looked.
        return f"{each.restarts} restarts"
    return f"{len(each.crashes)} times in {duration(span)}"


def _error(engine: Engine, each: Container) -> str:
    """In the minute before its exit, as an older one, or one of the next run, would mislead."""
    until = each.started if each.is_up else None
    return last_error(engine.last_lines(each.id, 200, max(1.0, each.finished - 60), until))
