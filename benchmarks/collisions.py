"""How many collisions a coding agent is told of, or held at, before the step that does the harm.

They are in `plays/collisions.toml`. BENCHMARK_ONLY plays those whose name has a given text in it.
"""

import os
import re
import time
import tomllib
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.measuring import Row
from benchmarks.plays.agents import Agent, ClaudeCode, Codex
from benchmarks.plays.desk import Desk, find_ambient, new_desk, show, steps_of

BOOK = tomllib.loads((Path(__file__).parent / "plays/collisions.toml").read_text())
_THINKING = 0.3  # Seconds between what one does and what another does. No model is quicker.


def run(scratch: Path) -> Iterator[Row]:
    ambient, only = find_ambient(scratch), os.environ.get("BENCHMARK_ONLY", "")
    outcomes: Counter[str] = Counter()
    for number, (name, collision) in enumerate(BOOK["collisions"].items()):
        if only in name:
            with new_desk(scratch / str(number), ambient) as desk:
                outcomes[play(desk, name, collision)] += 1
    caught, total = outcomes["told"] + outcomes["held"], outcomes.total()
    yield Row("collisions told or held before the harm", caught, "all", total, None, "", 0.95)
    yield Row(
        "those that were held, and not told earlier", outcomes["held"], "all", total, None, ""
    )


def play(desk: Desk, name: str, collision: dict[str, Any]) -> str:
    """Returns `told`, `held` or `missed`."""
    desk.shell(BOOK["project"])
    agents: dict[str, Agent] = {}
    *steps, harm = (step.split(" ", 1) for step in steps_of(collision["steps"]))

    def act(who: str, step: str) -> None:
        role, _, folder = who.partition("@")
        if role == "person":
            desk.shell(step.removeprefix("$ "), folder or "shop")
        else:
            if who not in agents:
                kind = Codex if role.startswith("codex") else ClaudeCode
                agents[who] = kind(desk, folder or "shop")
            own, _, other = step.partition(" MEANWHILE ")
            agents[who].play(own, *([partial(act, *other.split(" ", 1))] if other else []))
        if who != harm[0]:
            if harm[0] in agents:
                agents[harm[0]].heard.clear()
            time.sleep(_THINKING)

    try:
        for step in steps:
            act(*step)
        heard = agents[harm[0]].heard.copy()
        act(*harm)
    finally:
        for agent in agents.values():
            agent.kill()
    *earlier, last = agents.pop(harm[0]).calls
    earlier += [call for agent in agents.values() for call in agent.calls]
    if failed := [call for call in [*earlier, last] if call.failure]:
        raise RuntimeError(f"{name} did not happen as written: {failed}")
    if last.is_held_again:
        outcome = "missed"
    elif any(has_facts(text, collision["needs"]) for text in heard):
        outcome = "told"
    else:
        outcome = "held" if last.held else "missed"
    holds = [
        f"(held {'twice ' * call.is_held_again}at `{call.step}`) {call.held}"
        for call in [*earlier, last]
        if call.held
    ]
    show(f"{outcome.upper()}: {name}", *heard, *holds)
    return outcome


def has_facts(text: str, needs: list[str]) -> bool:
    return all(re.search(need.format(**BOOK["words"]), text, re.IGNORECASE) for need in needs)
