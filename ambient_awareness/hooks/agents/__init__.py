"""One adapter for each coding agent. They run in every hook, so they import next to nothing.

An adapter has:

- `read(given)`: the `Call` that the agent's JSON means, or None when it is of no interest;
- `output(given, text)`: what to print, also when `text` is empty;
- `guards(given)`: which of `hold` and `ask` the agent obeys;
- `refusal(given, reason, guard)`: what to print so that the tool does not run yet;
- `rewound(given, place)`: whether the history was cut back, as in `rewinds`;
- `project_folder(given)`: where the conversation began;
- `KNOWS_PLACE`: whether the agent tells its model the folder and the operating system.
"""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

NAMES = ("claude-code", "codex", "gemini", "opencode", "copilot", "qwen", "pi")
STRANGERS = ("cursor", "unknown")  # Callers that have no adapter.


def caller(named: str, given: dict[str, Any]) -> str:
    """Who runs the hook that was set up for `named`. Other agents read Claude Code's settings too.

    An agent inherits the variables of one that started it, so none of them decides alone.
    """
    if named != "claude-code" or given.get("session_id") == os.getenv("CLAUDE_CODE_SESSION_ID", ""):
        return named
    if "cursor_version" in given:
        return "cursor"
    folder, transcript = os.path.split(str(given.get("transcript_path") or ""))
    if "timestamp" in given:
        is_like_copilot = transcript in ("", "events.jsonl")
        return "copilot" if is_like_copilot and "COPILOT_PROJECT_DIR" in os.environ else "unknown"
    if transcript or "CLAUDE_PROJECT_DIR" in os.environ:  # An older Claude Code, or an imitation.
        is_its_name = transcript == f"{given.get('session_id')}.jsonl"
        return named if is_its_name or os.path.dirname(folder).endswith("projects") else "unknown"
    return named  # A person who tries the hook by hand.
