"""What a working day of turns costs in tokens, with `since`, with `inject` and with neither."""

import random
from collections.abc import Iterator
from pathlib import Path

from ambient_awareness import events
from ambient_awareness.conversation.messages import blocks_of
from ambient_awareness.renderers.tokens import count_tokens
from ambient_awareness.testing import Simulation
from benchmarks.measuring import Row

_TURNS = 50
_TOOL_CALLS = 10
_PROMPT = "How is the build coming along?"
_TOPICS = ("context pipeline", "retry logic", "index layout", "release notes")


def _samples(minute: int, chance: random.Random) -> Iterator[events.Event]:
    """All that a host can report, each minute, with the jitter of real readings."""

    def around(level: float, spread: float) -> float:
        return level + chance.uniform(-spread, spread)

    yield events.SystemLoad(cpu=around(34, 8), ram=around(62, 2), disks={"/": 41 + minute / 500})
    yield events.Orchestrator(mood="calm", uptime_s=15_000 + 60 * minute)
    yield events.GpuLoad(
        index=0, util=around(67, 8), vram_used_gb=around(14, 0.3), vram_total_gb=24
    )
    yield events.Affect(
        valence=around(0.3, 0.06), arousal=around(0.5, 0.06), pain=0.1, sensation="calm"
    )
    yield events.InnerLife(thinking=_TOPICS[minute // 120 % 4], focus="chat latency", background=3)
    yield events.Scheduler(iteration=minute, active=3)
    yield events.Routines(enabled=12, total=15, executing=1 + minute // 90 % 2)
    yield events.AgentActivity(
        agent="atlas", activity="writing" if minute // 100 % 2 else "testing"
    )
    yield from (events.BackendHealth(name=name, ok=True) for name in ("orchestrator", "reasoning"))
    yield events.Baseline(cycle=7 + minute // 60, loss=around(0.23, 0.01), anomalies_24h=2)
    yield events.Memory(layers={"fast": 4, "spirit": 12, "context": 40 + minute // 30})
    yield events.Goal(name="Deploy v2", progress=minute // 60 / 10)
    yield events.Goal(name="Migrate DB", progress=0.2, status="at_risk")
    if minute % 150 == 0:
        yield events.Remediation(name="restart-vision", outcome="succeeded")
    if minute in (200, 215):
        yield events.ServiceHealth(name="vision", status="degraded" if minute == 200 else "healthy")


def _prompts() -> Iterator[Simulation]:
    """The day, stopped at each of its prompts."""
    chance, day = random.Random(1), Simulation({"owner": "Operator"})
    turns = set(chance.sample(range(1, 480), _TURNS))
    for minute in range(480):
        for event in _samples(minute, chance):
            day.emit(event)
        day.advance(60)
        if minute in turns:
            yield day


def _with_since() -> Row:
    whole = changes = 0
    mark = None
    for day in _prompts():
        whole += count_tokens(day.briefing("default").text)
        with day.turn(_PROMPT, user="default", since=mark) as turn:
            changes, mark = changes + count_tokens(turn.context), turn.mark
    what = "50 turns of a working day, with since"
    return Row(what, changes, "whole briefings", whole, 1 / 4, "tokens")


def _with_inject() -> Row:
    whole, messages = 0, []
    for day in _prompts():
        whole += count_tokens(day.briefing("default").text)
        results = [{"role": "tool", "tool_call_id": "1", "content": "done"}] * _TOOL_CALLS
        for message in [{"role": "user", "content": _PROMPT}, *results]:
            messages.append(message)
            with day.inject(messages, user="default"):
                messages.append({"role": "assistant", "content": "ok"})
    added = sum(count_tokens(block) for message in messages for block in blocks_of(message))
    what = "the same with 10 tool calls a turn, all that inject adds"
    return Row(what, added, "whole briefings", whole, 0.3, "tokens")


def run(scratch: Path) -> Iterator[Row]:
    yield _with_since()
    yield _with_inject()
