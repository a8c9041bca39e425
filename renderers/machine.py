"""The lines about what runs on the machine: its processes, its GPUs and its backends."""

from collections.abc import Iterator, Mapping

from ambient_awareness.events import BackendHealth, GpuLoad
from ambient_awareness.renderers.alerts import is_said_in_alerts
from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.line import Line, Slot, first_of, fullness, joined
from ambient_awareness.renderers.profiles import Audience
from ambient_awareness.state import State
from ambient_awareness.state.machine.baseline import own_baseline


def baseline_lines(state: State, audience: Audience) -> Iterator[Line]:
    if each := state.baseline or own_baseline(state):
        stage = f"trained (cycle {each.cycle})" if each.cycle else "learning"
        loss = None if each.loss is None else f"loss {each.loss:.3f}"
        count = each.anomalies_24h
        anomalies = None if count is None else f"{count} anomal{'y' if count == 1 else 'ies'}/24h"
        gist = f"{bool(each.cycle)} {count}"
        yield Line("baseline", "Baseline", joined([stage, loss, anomalies], ", "), gist=gist)


_MOST_NAMED = 3


def processes_lines(state: State, audience: Audience) -> Iterator[Line]:
    watched = [
        each
        for each in sorted(state.processes.values(), key=lambda each: (each.status, each.name))
        if not is_said_in_alerts(state, audience, f"process:{each.name}", None)
    ]
    states = [f"{clean(e.name, 40)}:{'DOWN' if e.status == 'gone' else 'OK'}" for e in watched]
    groups: list[tuple[str, Mapping[str, float | None], str]] = []
    if load := state.process_load:
        groups += [("CPU", load.cpu, "{:.0f}%"), ("RAM", load.ram_gb, "{:.1f}GB")]
    for card in sorted(state.gpus.values(), key=lambda card: card.index):
        title = f"VRAM#{card.index}" if len(state.gpus) > 1 else "VRAM"
        groups.append((title, card.holders, "{:.1f}GB"))
    items, gist = [first_of(states[:8], len(states), " ")] if states else [], list(states)
    for title, amounts, form in groups:
        if names := sorted(amounts, key=lambda name: (-(amounts[name] or 0), name))[:_MOST_NAMED]:
            shown = [
                clean(name, 30)
                + ("" if amounts[name] is None else " " + form.format(amounts[name]))
                for name in names
            ]
            items.append(f"{title}: {first_of(shown, len(amounts))}")
            gist.append(f"{title} {sorted(names)}")
    if items:
        yield Line("processes", "Processes", items=items, separator=" | ", gist=repr(gist))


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


def llm_lines(state: State, audience: Audience) -> Iterator[Line]:
    """`Web services:` has the backends that are not known to serve a model."""
    shown = [
        each
        for each in state.backends.visible_to(audience.user)
        if not is_said_in_alerts(state, audience, f"backend:{each.name}", each.user)
    ]
    shown.sort(key=lambda each: (each.ok, not each.failed_models, each.name))
    for label, is_llm in (("LLM", True), ("Web services", False)):
        if items := [_backend(each) for each in shown if each.is_llm == is_llm]:
            yield Line("llm", label, items=items, separator=" ")


def _backend(report: BackendHealth) -> str:
    status = "DOWN" if not report.ok else "DEGRADED" if report.failed_models else "OK"
    return f"{clean(report.name, 40)}:{status}"


SLOTS = [
    Slot("baseline", baseline_lines, place=210, priority=15),
    Slot("processes", processes_lines, place=110, priority=50),
    Slot("gpu", gpu_lines, place=180, priority=60),
    Slot("llm", llm_lines, place=190, priority=65, varies="for_owners"),
]
