"""The `Errors:` line."""

from collections.abc import Iterable, Iterator

from ambient_awareness.renderers.clock import time_of_day
from ambient_awareness.renderers.escaping import clean, path_end
from ambient_awareness.renderers.line import Line, Slot, first_of, joined
from ambient_awareness.renderers.profiles import Audience
from ambient_awareness.state import State
from ambient_awareness.state.alerts.incidents import start_of
from ambient_awareness.state.alerts.problems import Alert, standing
from ambient_awareness.state.durations import HOUR, duration
from ambient_awareness.state.evidence.logs import ErrorKind

NEAR = 120  # Seconds between an error's end and a problem's start, within which it may explain it.
_MOST_LISTED = 8
_MOST_USUAL = 2


def errors_to_show(
    state: State, problems: Iterable[Alert]
) -> tuple[list[ErrorKind], list[ErrorKind]]:
    """The unusual kinds, the earliest first, and the usual ones that are being logged.

    One that has stopped stays while one of the `problems` stands that began at about that time:
    the last words of a process are all that is left of why it is gone.
    """
    starts = [at for each in problems for at in (start_of(each), each.since)]
    kinds = [kind for log in state.logs.values() for kind in log.kinds.values()]
    unusual = [
        kind
        for kind in kinds
        if kind.status != "usual"
        if kind.is_active or any(kind.since - NEAR <= at <= kind.last + NEAR for at in starts)
    ]
    usual = [kind for kind in kinds if kind.status == "usual" and kind.is_active]
    unusual.sort(key=lambda kind: (not kind.is_active, kind.since))
    return unusual, sorted(usual, key=lambda kind: -kind.count)


def error_words(state: State, kind: ErrorKind, user: str, limit: int = 160) -> str:
    place = f" ({path_end(kind.place, 50)})" if kind.place else ""
    began = time_of_day(state, user, kind.since)
    times = f"{kind.count} times since {began}" if kind.count > 1 else f"at {began}"
    status = kind.status if kind.is_active else f"last {duration(state.now - kind.last)} ago"
    edit = kind.after_edit_of and f"since your edit of {path_end(kind.after_edit_of, 60)}"
    what = f"{clean(kind.log, 40)}: {clean(kind.reason, limit)}{place}"
    return joined([what, times, status, edit], ", ")


def errors_lines(state: State, audience: Audience) -> Iterator[Line]:
    if not state.logs:
        return
    unusual, usual = errors_to_show(state, standing(state, None))
    is_followed = any(name in state.sources for name in ("logs", "containers"))
    if not (unusual or is_followed):
        return
    listed = unusual[:_MOST_LISTED] or usual[:_MOST_USUAL]
    unread = [
        f"{clean(name, 40)}: {clean(log.unread, 60)}"
        for name, log in state.logs.items()
        if log.unread and is_followed
    ]
    skipped = [
        f"{clean(name, 40)}: {log.skipped} lines skipped"
        for name, log in state.logs.items()
        if log.skipped and state.now - log.skipped_at < HOUR
    ]
    gaps = [*unread, *skipped]
    lead = "" if unusual else "none new" + " seen" * bool(gaps) + " | " * bool(usual)
    yield Line(
        "errors",
        "Errors",
        lead,
        items=[error_words(state, kind, audience.user or "") for kind in listed],
        separator="; ",
        more=len(unusual or usual) - len(listed),
        tail=f" | {first_of(gaps[:3], len(gaps))}" if gaps else "",
        gist=repr([[(e.log, e.place, e.since, e.is_active) for e in unusual], unread]),
    )


SLOTS = [Slot("errors", errors_lines, place=11, priority=94, varies="for_users", urgent=True)]
