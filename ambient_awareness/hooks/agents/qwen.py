"""Qwen Code's hooks."""

from __future__ import annotations

from ambient_awareness.hooks.agents import common, rewinds
from ambient_awareness.hooks.agents.common import table_of, text_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ambient_awareness.coding.calls import Call, Moment, Tool

KNOWS_PLACE = True
# `SubagentStart` is of no use: its own sub-agents are not shown the answer.
MOMENTS: dict[str, Moment] = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before",
    "PostToolUse": "after",
    "PostToolUseFailure": "after",
    "PostCompact": "lost",
    "Stop": "end",
    "SessionEnd": "close",
}
SHELLS = ("run_shell_command",)
EDITORS = ("write_file", "edit", "notebook_edit")
OPAQUE = ("monitor",)  # It runs a script in the background.


def read(given: dict[str, Any]) -> Call | None:
    moment = MOMENTS.get(text_of(given.get("hook_event_name")))
    if moment is None:
        return None
    call = common.new_call(given, moment, text_of(given.get("agent_id")))
    if moment == "start":
        call["is_resumed"] = given.get("source") != "clear"  # `PostCompact` has come first.
    elif moment == "prompt":
        # It also submits the results of tools, with no words or only its own.
        words = text_of(given.get("submitted_prompt") or given.get("prompt")).strip()
        if not words or words.startswith("<system-reminder>"):
            return None
        common.add_words(call, given.get("submitted_prompt"))
    elif moment == "end":
        common.add_words(call, given.get("last_assistant_message"))
    elif moment in ("before", "after"):
        call["tool"] = _tool(given)
    # An answer to `SessionStart` goes into the system prompt, which a resume makes anew.
    if moment not in ("prompt", "after") or given.get("is_interrupt"):
        call["is_mute"] = True
    return call


def _tool(given: dict[str, Any]) -> Tool:
    name, asked = given.get("tool_name"), table_of(given.get("tool_input"))
    tool: Tool = {"id": text_of(given.get("tool_use_id"))}
    if given["hook_event_name"] == "PostToolUseFailure":
        tool["failed"] = True
    path = asked.get("file_path") or asked.get("notebook_path")
    if name in EDITORS:
        common.add_edit(tool, path, is_whole=name == "write_file")
    elif name == "read_file":
        common.add_read(tool, path)
    elif name in OPAQUE or common.is_foreign(name):
        tool["is_opaque"] = True
    elif name in SHELLS:
        common.add_command(tool, asked.get("command"), asked.get("directory"))
        result = table_of(given.get("tool_response")).get("llmContent") or given.get("error")
        report, _, ending = text_of(result).rpartition("\nExit Code: ")
        if (code := common.number_after("", ending.partition("\n")[0])) is not None:
            tool["exit_code"] = code
            common.add_output(tool, report.rpartition("\nError: ")[0].split("\nOutput: ", 1)[-1])
        elif result and not tool.get("failed"):
            tool["is_running"] = True
    return tool


output = common.context_output
guards = common.holds_and_asks
refusal = common.permission_output
rewound = rewinds.in_qwen
project_folder = common.folder_of
