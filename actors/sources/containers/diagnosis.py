"""Why a container is unwell: a reason for the briefing, and the evidence for an investigator."""

from ambient_awareness.actors.sources.containers.container import Container
from ambient_awareness.actors.sources.containers.engine import Engine
from ambient_awareness.actors.sources.containers.troubles import Verdict
from ambient_awareness.actors.sources.logs.reading import ErrorReader
from ambient_awareness.events.clipping import abridged, tail
from ambient_awareness.events.evidence import Trouble
from ambient_awareness.events.masking import safe_text
from ambient_awareness.state.durations import duration

_CRASHED = ("down", "restarting", "restarted")
_SIGNALS = {134: "aborted", 137: "killed", 139: "segmentation fault"}


def diagnose(engine: Engine, name: str, verdict: Verdict, share: str) -> Trouble:
    """`share` says how many of its replicas are unwell."""
    each, state, severity = verdict
    log = _text(engine.last_lines(each.id, 40)) if severity or state in _CRASHED else ""
    checks = [f"exit {e['ExitCode']}: {safe_text(e['Output'], 500).strip()}" for e in each.checks]
    reasons = []
    if state == "unable to start":
        reasons = [_line(each.error.rpartition("container process: ")[2])]
    elif state == "unhealthy":
        failed = [
            e["Output"].strip() or f"exit {e['ExitCode']}" for e in each.checks if e["ExitCode"]
        ]
        reasons = [f"check: {_line(e)}" for e in failed[-1:]]
        reasons.append(_last_error(engine, each, each.read_at))
    elif state in _CRASHED:
        last_words = _last_error(engine, each, each.finished) or (
            log and f"last line: {_line(log)}"
        )
        reasons = [_exit(each), _count(each), last_words]
    elif state == "short of memory":
        reasons = ["the kernel killed one of its processes"]
    elif state == "stopped":
        reasons = [_exit(each)]
    facts = {
        "container": f"{each.name} ({each.id[:12]}), {state}",
        "last exit": _exit(each),
        "error": each.error,
        "image": f"{each.image} ({each.image_id})",
        **each.settings,
        "restart policy": f"{each.policy}, {each.restarts} restarts",
        "health checks": "".join(f"\n{check}" for check in checks[-3:]),
        "last lines": log and "\n" + tail(log, 3000),
    }
    return Trouble(
        name=name,
        state=state,
        reason=", ".join(filter(None, [*reasons, share])),
        severity=severity,
        began=each.crashes[0] if each.crashes else None if each.is_up else each.changed_at,
        evidence="\n".join(f"{k}: {v}" for k, v in facts.items() if v and severity),
    )


def _text(data: bytes) -> str:
    """Masked before it is cut, so that no half of a credential is left."""
    return safe_text(data[-50_000:].decode(errors="replace"), 50_000).strip()


def _line(text: str) -> str:
    return abridged(safe_text(text.strip().rpartition("\n")[2]), 140)


def _exit(each: Container) -> str:
    if each.exit is None:
        return ""
    cause = "out of memory" if each.is_oom and each.exit else _SIGNALS.get(each.exit)
    if (limit := each.settings["memory limit"]) and each.exit == 137 and not each.signalled_at:
        # Podman does not always note that the kernel did it.
        cause = f"{'' if each.is_oom else 'killed, perhaps '}out of memory, limit {limit}"
    return f"exit {each.exit} ({cause})" if cause else f"exit {each.exit}"


def _count(each: Container) -> str:
    if len(each.crashes) < 2:
        return ""
    span = each.crashes[-1] - each.crashes[0]
    if span < 1:  # They happened before we looked.
        return f"{each.restarts} restarts"
    return f"{len(each.crashes)} times in {duration(span)}"


def _last_error(engine: Engine, each: Container, end: float) -> str:
    """Within a minute of `end`, as an older one would mislead."""
    reader = ErrorReader(each.name)
    reader.feed(engine.last_lines(each.id, 200, since=max(1.0, end - 60)))
    if not ((report := reader.report(is_idle=True)) and report.errors):
        return ""
    error = report.errors[-1]
    return _line(error.reason) + (f" ({error.place})" if error.place else "")
