"""Codex's hooks. It calls none after a tool that failed, and none until a command has ended."""

from __future__ import annotations

import os

from ambient_awareness.hooks.agents import common, rewinds
from ambient_awareness.hooks.agents.common import table_of, text_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ambient_awareness.coding.calls import Call, Moment, Tool

KNOWS_PLACE = True
MOMENTS: dict[str, Moment] = {
    "SessionStart": "start",
    "SubagentStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before",
    "PostToolUse": "after",
    "PostCompact": "lost",
    "Stop": "end",
    "SessionEnd": "close",
}
SHELLS = ("Bash",)
EDITORS = ("apply_patch",)
_NOTICES = ("<subagent_notification>", "<turn_aborted>", "<hook_prompt", "<user_shell_command>")


def read(given: dict[str, Any]) -> Call | None:
    moment = MOMENTS.get(text_of(given.get("hook_event_name")))
    if moment is None:
        return None
    call = common.new_call(given, moment, text_of(given.get("agent_id")))
    if moment == "start":
        # A new id has nothing to lose, and `PostCompact` has come first. So where two configs
        # register this hook, the second call finds the history briefed.
        call["is_resumed"] = given.get("source") != "clear"
    elif moment == "prompt" and not call.get("is_sub"):
        common.add_words(call, given.get("prompt"), _NOTICES)
    elif moment == "end":
        common.add_words(call, given.get("last_assistant_message"))
    elif moment in ("before", "after"):
        call["tool"] = _tool(given)
    if moment in ("before", "end", "lost", "close"):
        call["is_mute"] = True
    return call


def _tool(given: dict[str, Any]) -> Tool:
    name, command = (
        given.get("tool_name"),
        text_of(table_of(given.get("tool_input")).get("command")),
    )
    tool: Tool = {"id": text_of(given.get("tool_use_id"))}
    result = given.get("tool_response")
    if name in EDITORS and not given.get("tool_target_is_remote"):
        common.add_patch(tool, command)
        if common.number_after("Exit code: ", text_of(result).partition("\n")[0]):
            tool["failed"] = True
    elif name in SHELLS:
        _add_patch_by_shell(tool, command)
        ended = _ending(given, tool["id"]) if result is not None else {}
        common.add_command(tool, command, _other_folder(given, text_of(ended.get("cwd"))))
        if result is not None:
            common.add_output(tool, text_of(result))
        if isinstance(ended.get("exit_code"), int):
            tool["exit_code"] = ended["exit_code"]
    elif common.is_foreign(name):
        tool["is_opaque"] = True
    return tool


def _add_patch_by_shell(tool: Tool, command: str) -> None:
    """For `apply_patch <<EOF` and `cd FOLDER && apply_patch <<EOF`."""
    before, _, _ = command.partition("*** Begin Patch")
    lead, found, _ = before.rpartition("apply_patch")
    if not found:
        return
    lead = lead.strip()
    is_moved = lead.startswith("cd ") and lead.endswith("&&")
    folder = lead[3:-2].strip().strip("'\"") if is_moved else ""
    common.add_patch(tool, command, folder)


def _ending(given: dict[str, Any], id: str) -> dict[str, Any]:
    """The hook's input lacks a command's exit code and folder, which the transcript may have."""
    lines = common.end_of_file(given.get("transcript_path"), 1 << 19)
    record = common.last_record(lines, f'"CommandExecution","id":"{id}"'.encode(errors="replace"))
    return table_of(table_of(record.get("payload")).get("item"))


def _other_folder(given: dict[str, Any], url: str) -> str | None:
    folder = url.removeprefix("file://")
    if folder[2:3] == ":":  # As in `/C:/shop`.
        folder = folder[1:]
    if "%" in folder:
        first, *rest = os.fsencode(folder).split(b"%")
        folder = os.fsdecode(first + b"".join(bytes([int(e[:2], 16)]) + e[2:] for e in rest))
    return folder if folder != given.get("cwd") else None


output = common.context_output
guards = common.only_holds  # Told to ask, it runs the call.
refusal = common.permission_output
rewound = rewinds.in_codex
project_folder = common.folder_of
