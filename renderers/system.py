"""The `System:` and `Services:` lines."""

import math
from collections.abc import Iterator

from ambient_awareness.events import SystemLoad
from ambient_awareness.renderers.alerts import is_said_in_alerts
from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.line import ESSENTIAL, Line, Slot, first_of, fullness, joined
from ambient_awareness.renderers.profiles import Audience
from ambient_awareness.state import State
from ambient_awareness.state.alerts.pain import PAIN_LASTS
from ambient_awareness.state.alerts.problems import health
from ambient_awareness.state.by_user import unscoped
from ambient_awareness.state.core.keeping import latest
from ambient_awareness.state.durations import duration

MAX_LISTED = 3


def system_lines(state: State, audience: Audience) -> Iterator[Line]:
    user, is_plain = audience.user, audience.profile.is_plain
    host, load = latest(state, "orchestrator", user), state.load
    mood = f"Mood: {clean(host.mood, 30)}" if host and host.mood and not is_plain else None
    uptimes = [each.uptime_s for each in (host, load) if each and each.uptime_s is not None]
    up = f"Up: {duration(uptimes[0])}" if uptimes else None
    unread = _listed("Disks not answering", list(load.unread_disks)) if load else None
    pains = [*state.pains.of(None).items(), *(state.pains.of(user).items() if user else ())]
    hurting = [
        unscoped(slot)[0]
        for slot, pain in sorted(pains, key=lambda pair: -pair[1].number)
        if state.now - pain.at < PAIN_LASTS
        and not (is_plain and (pain.escalation or slot in state.alerts))
    ]
    status = health(state, user)
    pain = _listed("Trouble reported" if is_plain else "In pain", hurting)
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
    shown = [clean(name, 40) for name in names[:MAX_LISTED]]
    return f"{title}: {first_of(shown, len(names))}" if names else None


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


def services_lines(state: State, audience: Audience) -> Iterator[Line]:
    services = [
        each
        for each in state.services.visible_to(audience.user)
        if audience.sees(each)
        and not is_said_in_alerts(state, audience, f"service:{each.name}", each.user)
    ]
    if services:
        services.sort(key=lambda each: (each.status == "healthy", each.name))
        said = [f"{clean(each.name, 40)} {each.status}" for each in services]
        ages = [state.now - (each.at or 0) for each in services]
        items = [
            text + (f" (as of {duration(age)} ago)" if age > state.settings.stale_seconds else "")
            for text, age in zip(said, ages, strict=True)
        ]
        yield Line("services", "Services", items=items, gist=f"Services: {', '.join(said)}")


SLOTS = [
    Slot(
        "system", system_lines, place=20, priority=ESSENTIAL + 1, varies="for_owners", urgent=True
    ),
    Slot("services", services_lines, place=25, priority=66, varies="for_owners"),
]
