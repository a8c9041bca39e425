"""The `GPU:` line."""

from collections.abc import Iterator

from ambient_awareness.events import GpuLoad
from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.line import Line, Slot, joined
from ambient_awareness.renderers.marks import fullness
from ambient_awareness.renderers.profiles import Audience
from ambient_awareness.state import State


def gpu_lines(state: State, audience: Audience) -> Iterator[Line]:
    cards = sorted(state.gpus.values(), key=lambda card: card.index)
    if not cards:
        return
    names = {card.name for card in cards}
    shared = names.pop() if len(names) == 1 and len(cards) > 1 else None
    items = [_card(card, is_named=not shared) for card in cards]
    if len(cards) > 1:
        items = [f"#{card.index} {text}" for card, text in zip(cards, items, strict=True)]
    tail = f" (all {clean(shared, 40)})" if shared else ""
    gauges = [
        (round((card.util or 0) / 2), fullness(card.vram_percent or 0)) for card in cards[:16]
    ]
    gist = repr([(card.index, card.util is None, card.vram_used_gb is None) for card in cards])
    levels = tuple(level for pair in gauges for level in pair)
    yield Line("gpu", "GPU", items=items, separator="; ", tail=tail, gist=gist, gauges=levels)


def _card(card: GpuLoad, *, is_named: bool) -> str:
    used, total = (
        "?" if amount is None else f"{amount:.1f}".removesuffix(".0")
        for amount in (card.vram_used_gb, card.vram_total_gb)
    )
    util = None if card.util is None else f"{card.util:.0f}% util"
    vram = None if used == total == "?" else f"{used}/{total}GB VRAM"
    text = joined([util, vram], ", ") or "no readings"
    return f"{text} ({clean(card.name, 40)})" if card.name and is_named else text


SLOTS = [Slot("gpu", gpu_lines, place=180, priority=60)]
