"""What a coding agent is not told of: what the config mutes, and what it can do nothing about."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from ambient_awareness.events.frozen import evolve
from ambient_awareness.state import State
from ambient_awareness.state.alerts.problems import Alert
from ambient_awareness.state.evidence.logs import is_of_a_log

_ALERTS = "alerts:"
_OF_LOAD = ("cpu", "ram")  # Its own builds and tests raise these, and they pass.


def is_muted(name: str, mute: Sequence[str]) -> bool:
    """A pattern may match the path, the file's own name or a folder above it."""
    parts = name.split("/")
    names = {*parts, *("/".join(parts[: end + 1]) for end in range(len(parts)))} if mute else ()
    return any(
        fnmatchcase(each, pattern.removeprefix("./").strip("/"))
        for pattern in mute
        for each in names
    )


def is_alert_muted(key: str, mute: Sequence[str]) -> bool:
    """A pattern may match the key, or any part of it that ends before a colon."""
    patterns, parts = (
        [e.removeprefix(_ALERTS) for e in mute if e.startswith(_ALERTS)],
        key.split(":"),
    )
    names = (":".join(parts[: end + 1]) for end in range(len(parts)))
    return any(fnmatchcase(name, each) for name in names for each in patterns)


def without_muted_alerts(state: State, mute: Sequence[str], *, is_coding: bool) -> State:
    def is_hidden(key: str, alert: Alert | None = None) -> bool:
        is_load = key in _OF_LOAD and not (alert and alert.severity == "critical")
        is_said = is_of_a_log(state, key)  # Under `Errors:`.
        return (is_coding and (is_load or is_said)) or is_alert_muted(key, mute)

    hidden = [slot for slot, alert in state.alerts.items() if is_hidden(alert.key, alert)]
    news = [i for i in state.news if not (i.section == "alerts" and is_hidden(i.subject[1:]))]
    if not hidden and len(news) == len(state.news):
        return state
    return evolve(state, alerts=state.alerts.without(*hidden), news=tuple(news))
