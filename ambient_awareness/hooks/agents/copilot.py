"""GitHub Copilot CLI's hooks, which it calls alike from its own settings and from Claude Code's."""

from __future__ import annotations

from ambient_awareness.hooks.agents import common, rewinds
from ambient_awareness.hooks.agents.common import table_of, text_of
from ambient_awareness.link import light_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ambient_awareness.coding.calls import Call, Moment, Tool

KNOWS_PLACE = True
# `SessionStart` is of no use: it runs beside the first prompt's hook, and a resume drops its text.
MOMENTS: dict[str, Moment] = {
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before",
    "PostToolUse": "after",
    "PostToolUseFailure": "after",
    "Stop": "end",
    "SessionEnd": "close",
}
SHELLS = ("Bash",)  # It gives a hook Claude Code's names for its tools.
EDITORS = ("Edit", "Write")
_NOTICES = ("<system_notification>",)


def read(given: dict[str, Any]) -> Call | None:
    event = text_of(given.get("hook_event_name"))
    if (moment := MOMENTS.get(event)) is None:
        return None
    call = common.new_call(given, moment)
    if parent := text_of(given.get("parent_agent_id")):
        call["family"], call["is_sub"] = parent, True
    if moment == "prompt" and not parent:
        common.add_words(call, given.get("prompt"), _NOTICES)
    elif moment in ("before", "after"):
        call["tool"] = _tool(given)
    # A resume also drops the answer to a failure.
    if event not in ("UserPromptSubmit", "PostToolUse"):
        call["is_mute"] = True
    return call


def _tool(given: dict[str, Any]) -> Tool:
    name, raw = text_of(given.get("tool_name")), given.get("tool_input")
    asked = table_of(raw)
    tool: Tool = {"id": common.digest([name, raw])}
    if given["hook_event_name"] == "PostToolUseFailure":
        tool["failed"] = True
    if name in EDITORS:
        common.add_edit(tool, asked.get("path"), is_whole=name == "Write")
        common.add_patch(tool, text_of(raw))
    elif name == "Read":
        common.add_read(tool, asked.get("path"))
    elif name in SHELLS:
        common.add_command(tool, asked.get("command"))
        if result := text_of(table_of(given.get("tool_result")).get("text_result_for_llm")):
            _add_result(tool, result)
    elif "-" in name and not name.startswith(f"{common.SERVER}-"):  # An MCP server's.
        tool["is_opaque"] = True
    return tool


def _add_result(tool: Tool, result: str) -> None:
    output, _, last = result.rpartition("\n")
    _, _, ending = last.removesuffix(">").partition(" completed with ")
    if (code := common.number_after("exit code ", ending)) is None:
        tool["is_running"] = True
        return
    tool["exit_code"] = code
    if output.startswith("Output too large to read at once"):
        saved = output.partition("\n")[0].partition("Saved to: ")[2]
        output = common.end_of_file(saved, common.MAX_OUTPUT).decode(errors="replace")
    common.add_output(tool, output)


def output(given: dict[str, Any], text: str) -> str:
    return light_json.dumps({"additionalContext": text}) if text else ""


guards = common.holds_and_asks
refusal = common.permission_output
rewound = rewinds.in_copilot
project_folder = common.folder_of
