"""What the agents' hooks have in common."""

from __future__ import annotations

import os
import stat
import zlib

from ambient_awareness.link import light_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ambient_awareness.coding.calls import Call, Guard, Moment, Tool

MAX_OUTPUT = 100_000
MAX_TEXT = 20_000
SERVER = "ambient"  # The name of our own MCP server, whose tools write nothing.
_REPLACING_HEADERS = ("*** Add File: ", "*** Delete File: ", "*** Move to: ")
_PATCH_HEADERS = (*_REPLACING_HEADERS, "*** Update File: ")


def text_of(value: object) -> str:
    return value if isinstance(value, str) else ""


def table_of(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def digest(value: object) -> str:
    return f"{zlib.crc32(light_json.dumps(value, sort_keys=True).encode()):08x}"


def new_call(given: dict[str, Any], moment: Moment, sub_agent: str = "") -> Call:
    conversation = text_of(given.get("session_id"))
    if not conversation:
        raise ValueError("the hook's input has no session_id")
    call: Call = {"moment": moment, "conversation": conversation, "cwd": folder_of(given)}
    call["family"] = conversation
    if sub_agent:
        call["conversation"] = f"{conversation}-{sub_agent}"
        call["is_sub"] = True
    return call


def folder_of(given: dict[str, Any]) -> str:
    return text_of(given.get("cwd")) or os.getcwd()


def add_words(call: Call, words: object, notices: tuple[str, ...] = ()) -> None:
    """Keeps a prompt or a reply, unless it begins as one of the agent's own notices does."""
    text = text_of(words)
    if text and not text.lstrip().startswith(notices):
        call["text"] = text[:MAX_TEXT]


def add_output(tool: Tool, output: str) -> None:
    tool["output"] = (
        output[-MAX_OUTPUT:].encode(errors="replace")[-MAX_OUTPUT:].decode(errors="ignore")
    )


def add_command(tool: Tool, command: object, folder: object = None) -> None:
    """`folder` is where the tool's input says to run it."""
    tool["command"] = text_of(command)
    if where := text_of(folder):
        quoted = where.replace("'", "'\"'\"'")
        tool["command"] = f"cd '{quoted}' && {tool['command']}"


def end_of_file(path: object, size: int) -> bytes:
    return part_of_file(path, -size, size)


def part_of_file(path: object, start: int, size: int) -> bytes:
    """Of a file that the agent keeps. Empty when it cannot be read. `start` is as in a slice."""
    try:
        if not stat.S_ISREG((found := os.stat(text_of(path))).st_mode):
            return b""
        with open(text_of(path), "rb") as file:
            file.seek(start if start >= 0 else max(0, found.st_size + start))
            return file.read(size)
    except (OSError, ValueError):
        return b""


def last_record(lines: bytes, holding: bytes) -> dict[str, Any]:
    """The last of these JSON lines that has `holding` in it. Empty when there is no whole one."""
    if (at := lines.rfind(holding)) < 0:
        return {}
    try:
        return table_of(
            light_json.loads(lines[lines.rfind(b"\n", 0, at) + 1 :].partition(b"\n")[0])
        )
    except ValueError:
        return {}


def number_after(label: str, line: str) -> int | None:
    """The 2 of the line `Exit code 2`."""
    digits = line.removeprefix(label).strip()
    if line.startswith(label) and len(digits) < 12 and digits.removeprefix("-").isdecimal():
        return int(digits)
    return None


def add_edit(tool: Tool, path: object, *, is_whole: bool) -> None:
    if name := text_of(path):
        tool.setdefault("edits", []).append(name)
        if is_whole:
            tool.setdefault("replaces", []).append(name)


def add_patch(tool: Tool, patch: str, folder: str = "") -> None:
    """The files that a text in the format of `apply_patch` names, both ends of a move included."""
    for line in patch.partition("*** Begin Patch")[2].split("\n"):
        if line.startswith(_PATCH_HEADERS):
            path = os.path.join(folder, line.partition(": ")[2].strip())
            add_edit(tool, path, is_whole=line.startswith(_REPLACING_HEADERS))


def add_read(tool: Tool, path: object) -> None:
    if (name := text_of(path)) and not tool.get("failed"):
        tool.setdefault("reads", []).append(name)


def is_foreign(name: object) -> bool:
    """Whether Claude Code, Codex or Qwen Code calls so a tool of an MCP server that is not ours."""
    return text_of(name).startswith("mcp__") and not text_of(name).startswith(f"mcp__{SERVER}__")


def holds_and_asks(given: dict[str, Any]) -> tuple[Guard, ...]:
    return ("hold", "ask")  # With nobody to ask, the agent refuses the call with the reason.


def only_holds(given: dict[str, Any]) -> tuple[Guard, ...]:
    return ("hold",)


def permission_output(given: dict[str, Any], reason: str, guard: Guard) -> str:
    output = {
        "hookEventName": given["hook_event_name"],
        "permissionDecision": "ask" if guard == "ask" else "deny",
        "permissionDecisionReason": reason,
    }
    return light_json.dumps({"hookSpecificOutput": output})


def context_output(given: dict[str, Any], text: str) -> str:
    if not text:
        return ""
    output = {"hookEventName": given["hook_event_name"], "additionalContext": text}
    return light_json.dumps({"hookSpecificOutput": output})


def plugin_output(given: dict[str, Any], text: str) -> str:
    # It goes into a user's message or a tool's output, and the agent does not mark it.
    escaped = text.replace("<awareness", "&lt;awareness").replace("</awareness", "&lt;/awareness")
    return light_json.dumps({"context": f"<awareness>\n{escaped}\n</awareness>"}) if text else ""


def plugin_refusal(given: dict[str, Any], reason: str, guard: Guard) -> str:
    return light_json.dumps({"held": reason})


def never_rewound(given: dict[str, Any], last: None) -> tuple[bool, None]:
    """For an agent that tells our plug-in when a history is cut back."""
    return False, None
