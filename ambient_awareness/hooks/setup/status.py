"""How each coding agent is set up, for `ambient status`."""

import os
import time
from pathlib import Path
from typing import Any

from ambient_awareness.hooks.agents import STRANGERS
from ambient_awareness.hooks.sessions import last_ran
from ambient_awareness.hooks.setup.agents import AGENTS, Agent
from ambient_awareness.hooks.setup.registering import AgentConfig
from ambient_awareness.state.durations import duration

_STRANGER = "it runs Claude Code's hooks, is not supported, and is told nothing"


def agents_status(project: str, store: str) -> dict[str, dict[str, Any]]:
    """For each agent: `set_up`, in which `scopes`, when its hook `last_ran` here, any `problem`.

    `missing` has the events that an agent which is set up has no hook for. One of the `STRANGERS`
    is listed once it has run a hook.
    """
    stores = {store}  # Of all hooks, as one agent may run another's.
    found = {name: _config(agent, Path(project), stores) for name, agent in AGENTS.items()}
    for name in (*AGENTS, *STRANGERS):
        ran = max(filter(None, (last_ran(name, each) for each in stores)), default=None)
        if name in STRANGERS and ran:
            found[name] = {"set_up": False, "scopes": [], "problem": _STRANGER, "missing": []}
        if name in found:
            found[name]["last_ran"] = ran
    return found


def _config(agent: Agent, project: Path, stores: set[str]) -> dict[str, Any]:
    """Adds the stores that its hooks name to `stores`."""
    scopes, problem = [], None
    missing = list(agent.hook_groups(""))
    for scope, folder in (("user", None), ("project", project)):
        try:
            config = AgentConfig(agent, folder)
            hooks, events = config.hooks(), config.events()
        except (ValueError, OSError) as error:
            problem = str(error)
            continue
        missing = [event for event in missing if event not in events]
        if hooks:
            scopes.append(scope)
        for program, *words in hooks:
            if os.path.isabs(program) and not os.path.exists(program):
                problem = f"{program} is gone; run ambient setup again"
            if "--store" in words[:-1]:
                stores.add(os.path.expanduser(words[words.index("--store") + 1]))
    return {
        "set_up": bool(scopes),
        "scopes": scopes,
        "problem": problem,
        "missing": missing if scopes else [],
    }


def agents_lines(agents: dict[str, dict[str, Any]]) -> list[str]:
    lines = []
    for name, each in agents.items():
        parts = [f"set up ({', '.join(each['scopes'])})" if each["set_up"] else "not set up"]
        if missing := ", ".join(each.get("missing", ())):
            parts = [f"partly {parts[0]}", f"no hook for {missing}, so run ambient setup again"]
        if each["last_ran"] is not None:
            parts.append(
                f"its hook last ran {duration(max(0, time.time() - each['last_ran']))} ago"
            )
        elif each["set_up"]:
            parts.append("its hook has not run in this project")
        if each["problem"]:
            parts.append(each["problem"])
        lines.append(f"{name}: {'; '.join(parts)}")
    return lines
