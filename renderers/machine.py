"""The `System:`, `GPU:` and `LLM:` lines."""

import math
from collections.abc import Iterator

from ambient_awareness.events import GpuLoad, SystemLoad
from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.line import Line, joined
from ambient_awareness.renderers.marks import fullness
from ambient_awareness.state import State
from ambient_awareness.state.attention import PAIN_LASTS
from ambient_awareness.state.durations import duration
from ambient_awareness.state.problems import health

MAX_LISTED = 3


def system_lines(state: State, user: str | None) -> Iterator[Line]:
    host, load = state.orchestrator, state.load
    mood = f"Mood: {clean(host.mood, 30)}" if host and host.mood else None
    uptimes = [each.uptime_s for each in (host, load) if each and each.uptime_s is not None]
    up = f"Up: {duration(uptimes[0])}" if uptimes else None
    unread = _listed("Disks not answering", list(load.unread_disks)) if load else None
    hurting = [
        service
        for service, ache in reversed(state.pains.items())
        if ache.user in (None, user) and state.now - ache.at < PAIN_LASTS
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


def gpu_lines(state: State, user: str | None) -> Iterator[Line]:
    cards = sorted(state.gpus.values(), key=lambda card: card.index)
    if not cards:
        return
    items = [f"#{card.index} " * (len(cards) > 1) + _card(card) for card in cards]
    gauges = [
        (round((card.util or 0) / 2), fullness(card.vram_percent or 0)) for card in cards[:16]
    ]
    gist = repr([(card.index, card.util is None, card.vram_used_gb is None) for card in cards])
    levels = tuple(level for pair in gauges for level in pair)
    yield Line("gpu", "GPU", items=items, separator="; ", gist=gist, gauges=levels)


def _card(card: GpuLoad) -> str:
    used, total = (
        "?" if amount is None else f"{amount:.1f}".removesuffix(".0")
        for amount in (card.vram_used_gb, card.vram_total_gb)
    )
    util = None if card.util is None else f"{card.util:.0f}% util"
    vram = None if used == total == "?" else f"{used}/{total}GB VRAM"
    return joined([util, vram], ", ") or "no readings"


def llm_lines(state: State, user: str | None) -> Iterator[Line]:
    if state.backends:
        backends = sorted(state.backends.values(), key=lambda each: (each.ok, each.name))
        items = [f"{clean(each.name, 40)}:{'OK' if each.ok else 'DOWN'}" for each in backends]
        yield Line("llm", "LLM", items=items, separator=" ")
