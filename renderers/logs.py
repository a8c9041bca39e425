"""The `Errors:` line."""

from collections.abc import Iterable, Iterator

from ambient_awareness.renderers.clock import time_of_day
from ambient_awareness.renderers.escaping import clean, path_end
from ambient_awareness.renderers.line import Line, Slot, first_of, joined
from ambient_awareness.renderers.profiles import Audience
from ambient_awareness.state import State
from ambient_awareness.state.alerts.incidents import TOGETHER, start_of
from ambient_awareness.state.alerts.problems import Alert, standing
from ambient_awareness.state.durations import HOUR, duration
from ambient_awareness.state.evidence.error_kinds import ErrorKind

_MOST_LISTED = 8


def kinds_in(state: State) -> list[ErrorKind]:
    return [kind for log in state.logs.values() for kind in log.kinds.values()]


def unusual_errors(state: State, problems: Iterable[Alert]) -> list[ErrorKind]:
    """The likeliest causes first: those of the latest outage, and of those the earliest.

    One that has stopped stays while one of the `problems` stands that began at about that time:
    the last words of a process are all that is left of why it is gone.
    """
    starts = [at for each in problems for at in (start_of(each), each.since)]

    def may_explain(kind: ErrorKind) -> bool:
        is_near = any(kind.since - TOGETHER <= at <= kind.last + TOGETHER for at in starts)
        return is_near and not kind.is_mended

    kinds = [e for e in kinds_in(state) if e.status != "usual" and (e.is_active or may_explain(e))]
    kinds = list(filter(_is_change, kinds)) or kinds
    latest = max((kind.since for kind in kinds), default=0)
    return sorted(kinds, key=lambda e: (e.is_symptom, latest - e.since > TOGETHER, e.since))


def reason_words(kind: ErrorKind, limit: int = 160) -> str:
    return clean(kind.reason, limit) + (f" ({path_end(kind.place, 50)})" if kind.place else "")


def time_words(state: State, kind: ErrorKind, user: str) -> str:
    began = time_of_day(state, user, kind.since)
    if kind.status == "earlier":
        return f"since before {began}"
    is_counted = kind.count > 1 and not kind.is_lasting  # A watcher repeats itself in each round.
    return f"{kind.count} times since {began}" if is_counted else f"at {began}"


def error_words(state: State, kind: ErrorKind, user: str, limit: int = 160) -> str:
    what = f"{clean(kind.log, 40)}: {reason_words(kind, limit)}"
    if not kind.count:
        return f"{what}, logged at some time before following began"
    status = kind.status.replace("earlier", "")
    if not kind.is_active:
        status = f"last {duration(state.now - kind.last)} ago"
    return joined([what, time_words(state, kind, user), status], ", ")


def errors_lines(state: State, audience: Audience) -> Iterator[Line]:
    if not state.logs:
        return
    unusual = unusual_errors(state, standing(state, None))
    is_followed = any(name in state.sources for name in ("logs", "containers"))
    if not (unusual or is_followed):
        return
    symptoms = [each for each in unusual if each.is_symptom]
    listed = [each for each in unusual if each not in symptoms[1:]][:_MOST_LISTED]
    logs = {clean(name, 40): log for name, log in state.logs.items()}
    unread = [f"{name}: {clean(e.unread, 60)}" for name, e in logs.items() if e.unread]
    gaps = unread + [
        f"{name}: {log.skipped} lines skipped"
        for name, log in logs.items()
        if log.skipped and state.now - log.skipped_at < HOUR
    ]
    items = [error_words(state, kind, audience.user or "") for kind in listed]
    yield Line(
        "errors",
        "Errors",
        items=items or ["none new" + " seen" * bool(gaps) + _usual(state)],
        separator="; ",
        more=len(unusual) - len(listed),
        tail=f" | {first_of(gaps[:3], len(gaps))}" if gaps else "",
        gist=repr([[_gist(each) for each in unusual if _is_change(each)], unread]),
    )


def _usual(state: State) -> str:
    """The busiest, as a log may have been broken for as long as it goes back."""
    usual = [kind for kind in kinds_in(state) if kind.is_active]
    kind = max(usual, key=lambda kind: kind.in_minute, default=None)
    return f" (usual in {clean(kind.log, 40)}: {clean(kind.reason, 60)})" if kind else ""


def _is_change(kind: ErrorKind) -> bool:
    """What was there at the start turns usual by itself."""
    return kind.status != "earlier" or kind.is_lasting


def _gist(kind: ErrorKind) -> tuple[object, ...]:
    return kind.log, kind.since, kind.is_active, kind.is_lasting and kind.reason


SLOTS = [Slot("errors", errors_lines, place=11, priority=94, varies="for_users", urgent=True)]
