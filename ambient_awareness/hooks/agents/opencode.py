"""OpenCode, whose plug-in (`setup/opencode_plugin.js`) sends this JSON and adds what is printed."""

from __future__ import annotations

from ambient_awareness.hooks.agents import common
from ambient_awareness.hooks.agents.common import table_of, text_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ambient_awareness.coding.calls import Call, Guard, Moment, Tool

KNOWS_PLACE = True
MOMENTS: dict[str, Moment] = {
    "chat.message": "prompt",
    "tool.execute.before": "before",
    "tool.execute.after": "after",
    "tool.error": "after",
    "session.idle": "end",
    "session.compacted": "lost",
    "message.removed": "lost",
    "session.deleted": "close",
}


def read(given: dict[str, Any]) -> Call | None:
    event = text_of(given.get("hook_event_name"))
    moment = MOMENTS.get(event)
    if moment is None:
        return None
    call = common.new_call(given, moment)
    call["family"] = text_of(given.get("family")) or call["conversation"]
    if given.get("is_sub"):
        call["is_sub"] = True
    if moment in ("before", "after"):
        call["tool"] = _tool(given)
    elif moment in ("prompt", "end") and not given.get("is_sub"):
        common.add_words(call, given.get("text"))
    if event not in ("chat.message", "tool.execute.after"):
        call["is_mute"] = True
    return call


def _tool(given: dict[str, Any]) -> Tool:
    name, asked = given.get("tool_name"), table_of(given.get("tool_input"))
    tool: Tool = {"id": text_of(given.get("tool_use_id"))}
    if given["hook_event_name"] == "tool.error":
        tool["failed"] = True
    if given.get("is_opaque"):
        tool["is_opaque"] = True
    if name in ("edit", "multiedit", "write"):
        common.add_edit(tool, asked.get("filePath"), is_whole=name == "write")
    elif name == "read":
        common.add_read(tool, asked.get("filePath"))
    elif name in ("patch", "apply_patch"):
        common.add_patch(tool, text_of(asked.get("patchText")))
    elif name == "bash":
        common.add_command(tool, asked.get("command"), asked.get("workdir"))
        if "output" in given:
            common.add_output(tool, text_of(given["output"]))
            if isinstance(given.get("exit_code"), int):
                tool["exit_code"] = given["exit_code"]
            else:  # It was stopped, or ran out of time.
                tool["failed"] = True
    return tool


def guards(given: dict[str, Any]) -> tuple[Guard, ...]:
    # A plug-in that an earlier release wrote would run the call, and drop the reason.
    return ("hold",) if given.get("can_hold") else ()


output = common.plugin_output
refusal = common.plugin_refusal
rewound = common.never_rewound
project_folder = common.folder_of
