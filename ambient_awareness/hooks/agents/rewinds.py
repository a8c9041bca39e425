"""Whether a history was cut back. Few agents tell a hook, so the transcript is read.

Each function takes the hook's input and the place that it returned last, or None. It returns
whether the history was cut back since then, and a new place.
"""

from __future__ import annotations

import os

from ambient_awareness.hooks.agents import common
from ambient_awareness.hooks.agents.common import text_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MAX_READ = 8 << 20
_PROMPT = b'"permissionMode":'  # Of Claude Code's messages, only a prompt has it.
_COMPACTED = b'"subtype":"compact_boundary"'
_COPILOT_CUTS = (
    b'{"type":"session.compaction_complete","data":{"success":true',
    b'{"type":"session.context_cleared"',
    b'{"type":"session.truncation"',
)


def in_claude_code(given: dict[str, Any], last: Any) -> tuple[bool, Any]:
    """Its transcript is a tree. A prompt that does not descend from the one before is a rewind.

    A prompt is written only after its own hook, so a later hook finds this out.
    """
    path = text_of(given.get("transcript_path"))
    read_to, prompt_at = last or (None, None)
    start, lines = _new_lines(path, read_to)
    if start != read_to:
        prompt_at = None
    is_rewound, at = False, start
    for line in lines.splitlines(keepends=True):
        if _COMPACTED in line:
            prompt_at = None
        elif "permissionMode" in (record := common.last_record(line, _PROMPT)) and "uuid" in record:
            if prompt_at is not None and at - prompt_at <= _MAX_READ:
                turn = common.part_of_file(path, prompt_at, at - prompt_at)
                parent = f'"uuid":"{record.get("parentUuid")}"'.encode(errors="replace")
                is_rewound = is_rewound or (bool(turn) and parent not in turn)
            prompt_at = at
        at += len(line)
    return is_rewound, [at, prompt_at]


def in_codex(given: dict[str, Any], last: Any) -> tuple[bool, Any]:
    """It goes on in a new transcript, whose name is the conversation's id, `_` and another."""
    name = os.path.basename(text_of(given.get("transcript_path")))
    _, _, part = name.partition(".")[0].partition("_")
    return bool(part) and last not in (None, part), part if name else last


def in_gemini(given: dict[str, Any], last: Any) -> tuple[bool, Any]:
    start, lines = _new_lines(text_of(given.get("transcript_path")), last)
    return b'\n{"$rewindTo":' in b"\n" + lines, start + len(lines)


def in_copilot(given: dict[str, Any], last: Any) -> tuple[bool, Any]:
    """It compacts in the background, and tells a hook only that it begins."""
    home = os.environ.get("COPILOT_HOME") or os.path.expanduser("~/.copilot")
    path = os.path.join(home, "session-state", text_of(given.get("session_id")), "events.jsonl")
    start, lines = _new_lines(path, last)
    is_shorter = start < (last or 0)
    return is_shorter or any(each in lines for each in _COPILOT_CUTS), start + len(lines)


def in_qwen(given: dict[str, Any], last: Any) -> tuple[bool, Any]:
    start, lines = _new_lines(text_of(given.get("transcript_path")), last)
    return b'"subtype":"rewind"' in lines, start + len(lines)


def _new_lines(path: str, read_to: int | None) -> tuple[int, bytes]:
    """Where they start, and the whole lines after `read_to`. When in doubt, none at the end."""
    try:
        size = os.path.getsize(path)
    except (OSError, ValueError):
        size = 0
    if read_to is None or not 0 <= size - read_to <= _MAX_READ:
        return size, b""
    data = common.part_of_file(path, read_to, size - read_to)
    return read_to, data[: data.rfind(b"\n") + 1]
