"""The `GPU:` line."""

from collections.abc import Iterator

from ambient_awareness.events import GpuLoad
from ambient_awareness.renderers.line import Line, Slot, joined
from ambient_awareness.renderers.marks import fullness
from ambient_awareness.renderers.profiles import Audience
from ambient_awareness.state import State


def gpu_lines(state: State, audience: Audience) -> Iterator[Line]:
    cards = sorted(state.gpus.values(), key=lambda card: card.index)
    if not cards:
        return
    items = [f"#{card.index} {_card(card)}" if len(cards) > 1 else _card(card) for card in cards]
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


SLOTS = [Slot("gpu", gpu_lines, place=180, priority=60)]
