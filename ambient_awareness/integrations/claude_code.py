"""Where 0.1.0 had the Claude Code hook, for programs that import it from here."""

from typing import Any, NoReturn

EVENTS = ("SessionStart", "UserPromptSubmit", "Stop")
DEADLINE = 8


def settings(command: str) -> dict[str, Any]:
    """The three hooks of a `settings.json`. `ambient setup` registers more."""
    hook = {"type": "command", "command": command, "timeout": DEADLINE + 2}
    return {"hooks": {event: [{"hooks": [hook]}] for event in EVENTS}}


def run_hook(words: list[str]) -> NoReturn:
    from ambient_awareness.hooks import running

    running.run_hook("claude-code", words, DEADLINE)
