"""Whether the user has hooks of their own that run after a tool, and may rewrite what it wrote."""

from contextlib import suppress
from pathlib import Path

from ambient_awareness.hooks.setup.agents import AGENTS
from ambient_awareness.hooks.setup.json_text import JsonText


def has_other_hooks(agent: str, project: str) -> bool:
    """It reads files, so it is asked only when a conversation starts."""
    places = AGENTS[agent].places
    for path in filter(Path.is_file, [*places(None).hooks, *places(Path(project)).hooks]):
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            events = JsonText(path.read_text("utf-8-sig"), comments=True).get(["hooks"])
            groups = [*events.get("PostToolUse", ()), *events.get("AfterTool", ())]
            if any(f"hook {agent}" not in e["command"] for each in groups for e in each["hooks"]):
                return True
    return False
