"""The `System:` line."""

import math
from collections.abc import Iterator

from ambient_awareness.events import SystemLoad
from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.line import ESSENTIAL, Line, Slot, joined
from ambient_awareness.renderers.marks import fullness
from ambient_awareness.state import State
from ambient_awareness.state.durations import duration
from ambient_awareness.state.subjects.pain import PAIN_LASTS
from ambient_awareness.state.subjects.problems import health

MAX_LISTED = 3


def system_lines(state: State, user: str | None) -> Iterator[Line]:
    host, load = state.orchestrator, state.load
    mood = f"Mood: {clean(host.mood, 30)}" if host and host.mood else None
    uptimes = [each.uptime_s for each in (host, load) if each and each.uptime_s is not None]
    up = f"Up: {duration(uptimes[0])}" if uptimes else None
    unread = _listed("Disks not answering", list(load.unread_disks)) if load else None
    hurting = [
        service
        for service, pain in reversed(state.pains.items())
        if pain.user in (None, user) and state.now - pain.at < PAIN_LASTS
    ]
    status, pain = health(state, user), _listed("In pain", hurting)
    parts = [status, mood, up, _load(load) if load else None, unread, pain]
    yield Line(
        "system",
        "System",
        items=[part for part in parts if part],
        separator=" | ",
        counted=False,
        gist=joined([status, mood, unread, pain]),
        gauges=_gauges(load) if load else (),
    )


def _gauges(load: SystemLoad) -> tuple[int, ...]:
    disks = load.disks.get("/", 0), max(load.disks.values(), default=0)
    return round(load.cpu / 2), *map(fullness, (load.ram, *disks))


def _listed(title: str, names: list[str]) -> str | None:
    more = f" (+{len(names) - MAX_LISTED} more)" if len(names) > MAX_LISTED else ""
    shown = ", ".join(clean(name, 40) for name in names[:MAX_LISTED])
    return f"{title}: {shown}{more}" if names else None


def _load(load: SystemLoad) -> str:
    text = f"CPU:{load.cpu:.0f}% RAM:{load.ram:.0f}%"
    if not load.disks:
        return text
    # Rounded up, as `df` does. Another mount is named when it is fuller than the root.
    mount = max(sorted(load.disks), key=load.disks.__getitem__)
    fullest = math.ceil(load.disks[mount])
    if mount == "/":
        return f"{text} Disk:{fullest}%"
    if "/" in load.disks:
        return f"{text} Disk:{math.ceil(load.disks['/'])}% ({clean(mount, 30)} {fullest}%)"
    return f"{text} Disk:{fullest}% ({clean(mount, 30)})"


SLOTS = [Slot("system", system_lines, place=20, priority=ESSENTIAL + 1, varies="for_owners")]
