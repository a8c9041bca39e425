"""Two ordinary sections: the hosts with their problems, and how far the stream has been read."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ambient_awareness.events import Event, Problem
from ambient_awareness.events.base import Record
from ambient_awareness.events.clipping import head
from ambient_awareness.events.fields import Count, Interval, Name, Percent, Severity
from ambient_awareness.events.frozen import EMPTY, FrozenDict
from ambient_awareness.events.origin import FLEET
from ambient_awareness.state import State
from ambient_awareness.state.durations import duration
from ambient_awareness.state.people.section import Section

MAX_HOSTS = 10_000
MAX_LISTED = 20  # Problems in one host's summary.
MAX_HOST_PROBLEMS = 500  # Of all hosts together.
SILENT_TICKS = 3
POSITION = FLEET  # An event's `source` is this, the stream's identity, a colon and its number.

_NAMED = 6


class HostProblem(Record):
    key: Name
    text: str
    severity: Severity = "warning"


class HostSummary(Event):
    """One host, once a tick. Its `at` is when it was heard, and never the host's own clock."""

    host: Name
    every: Interval = 30.0
    cpu: Percent | None = None
    ram: Percent | None = None
    disk: Percent | None = None
    vram: Percent | None = None
    problems: tuple[HostProblem, ...] = ()
    unlisted: Count = 0  # Problems beyond those.
    leaving: bool = False


class HostsHeard(Event):
    """The summaries of one batch. `listening_since` is when the stream became current."""

    observes = False

    summaries: tuple[HostSummary, ...] = ()
    listening_since: float | None = None


@dataclass(frozen=True)
class Fleet:
    """`silent` and `troubled` are worked out as events come, so that a render need not."""

    hosts: FrozenDict[str, HostSummary] = EMPTY
    silent: tuple[str, ...] = ()
    troubled: tuple[str, ...] = ()
    unheard: int = 0  # Overdue, but we have not been listening for long enough to blame them.
    last_fell_silent: float | None = None  # Each host that does so raises the alert anew.


def _fold(fleet: Fleet, event: HostsHeard) -> Fleet:
    hosts, now = dict(fleet.hosts), event.at or 0.0
    for summary in event.summaries:
        if summary.leaving:
            hosts.pop(summary.host, None)
            continue
        if summary.host not in hosts and len(hosts) >= MAX_HOSTS:
            hosts.pop(next((name for name in fleet.silent if name in hosts), ""), None)
        if summary.host in hosts or len(hosts) < MAX_HOSTS:
            hosts[summary.host] = summary
    was_silent, silent, troubled = set(fleet.silent), [], []
    unheard = 0
    for name, host in hosts.items():
        heard_at, patience = host.at or 0.0, SILENT_TICKS * host.every
        # While we could not listen, a host's silence says nothing about the host.
        listened = event.listening_since is not None and now - event.listening_since > patience
        if now - heard_at > patience and (listened or name in was_silent):
            silent.append(name)
        elif host.problems:
            troubled.append(name)
        elif now - heard_at > patience:
            unheard += 1
    troubled.sort(key=lambda name: (hosts[name].problems[0].severity != "critical", name))
    fell = fleet.last_fell_silent if was_silent.issuperset(silent) else now
    return Fleet(FrozenDict(hosts), tuple(sorted(silent)), tuple(troubled), unheard, fell)


def _trouble(host: HostSummary) -> str:
    first = host.problems[0]
    metric = first.key.partition(":")[0]
    level = getattr(host, metric) if metric in ("cpu", "ram") else None
    text = head(first.text, 40) if level is None else f"{metric.upper()} {level:.0f}%"
    others = len(host.problems) - 1 + host.unlisted
    return f"{head(host.host, 30)} {text}" + (f" +{others}" if others else "")


def _line(fleet: Fleet, now: float) -> str | None:
    if not fleet.hosts:
        return None
    troubled = fleet.troubled[: _NAMED - min(len(fleet.silent), _NAMED // 2)]
    silent = fleet.silent[: _NAMED - len(troubled)]
    parts = [f"{len(fleet.hosts) - len(fleet.troubled) - len(fleet.silent) - fleet.unheard} ok"]
    parts += (_trouble(fleet.hosts[name]) for name in troubled)
    parts += (
        f"{head(name, 30)} silent {duration(now - (fleet.hosts[name].at or 0))}" for name in silent
    )
    rest = {
        "in trouble": len(fleet.troubled) - len(troubled),
        "silent": len(fleet.silent) - len(silent),
    }
    if fleet.unheard:
        parts.append(f"{fleet.unheard} not heard lately")
    return ", ".join([*parts, *(f"{count} more {what}" for what, count in rest.items() if count)])


def _problems(fleet: Fleet) -> Iterator[Problem]:
    """Those of a silent host stand."""
    named = (*fleet.troubled, *fleet.silent)
    listed = [(name, each) for name in named for each in fleet.hosts[name].problems]
    listed.sort(key=lambda pair: pair[1].severity != "critical")
    for name, each in listed[:MAX_HOST_PROBLEMS]:
        text = f"{name}: {head(each.text, 200)}"
        yield Problem(key=f"fleet:{name}:{each.key}", text=text, severity=each.severity)
    if count := len(fleet.silent):
        names = ", ".join(fleet.silent[:3]) + (", …" if count > 3 else "")
        text = f"{count} host{'s' * (count > 1)} silent: {names}"
        yield Problem(key="fleet:silent", text=text, began=fleet.last_fell_silent)


def _position(position: str, event: Event) -> str:
    """It moves in the same fold as the event, so a restart neither skips nor repeats one."""
    return event.source if event.source and event.source.startswith(POSITION) else position


HOSTS = Section(
    "Hosts",
    [HostsHeard],
    Fleet(),
    _fold,
    _line,
    priority=95,
    types=[HostSummary, HostProblem],
    reports=lambda fleet: fleet.hosts.values(),
    problems=_problems,
)
STREAM = Section("Stream", [Event], "", _position, lambda position, now: None, per_user=False)
SECTIONS: tuple[Section[Any], ...] = (HOSTS, STREAM)


def read_up_to(state: State) -> tuple[str, int]:
    """The stream's identity, and the number of its last message that has been folded."""
    stream, _, number = STREAM.value(state).removeprefix(POSITION).partition(":")
    return stream, int(number) if number.isdigit() else 0
