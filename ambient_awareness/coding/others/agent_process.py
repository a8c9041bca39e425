"""The process of a coding agent. Few agents say when they exit, and none when it is killed."""

from contextlib import suppress
from typing import Any

import psutil

from ambient_awareness.actors.sources.here import this_machine
from ambient_awareness.coding.tools.shell import words_in

_BETWEEN = words_in(
    "sh bash dash zsh fish cmd powershell pwsh env timeout uv uvx poetry pipx ambient"
)


def agent_above(hook: int) -> list[Any] | None:
    """The machine, id and start of the process that runs this hook, past any shells."""
    with suppress(psutil.Error, OSError, ValueError):
        process: psutil.Process | None = psutil.Process(hook or -1)
        if process and "hook" in process.cmdline():  # Or else the id is from another container.
            while process := process.parent():
                name = process.name().lower().removesuffix(".exe")
                if name not in _BETWEEN and "hook" not in process.cmdline():
                    return [this_machine(), process.pid, process.create_time()]
    return None


def is_running(process: list[Any] | None) -> bool:
    """One that is unknown, or on another machine, is taken to be."""
    if not process or process[0] != this_machine():
        return True
    try:
        found = psutil.Process(process[1])
        return abs(found.create_time() - process[2]) < 2 and found.status() != psutil.STATUS_ZOMBIE
    except (psutil.Error, OSError):
        return False
