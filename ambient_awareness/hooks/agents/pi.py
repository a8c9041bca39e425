"""pi, whose extension (`setup/pi_plugin.js`) sends this JSON and adds what is printed."""

from __future__ import annotations

import os

from ambient_awareness.hooks.agents import common
from ambient_awareness.hooks.agents.common import table_of, text_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ambient_awareness.coding.calls import Call, Moment, Tool

KNOWS_PLACE = False  # It names the folder, and not the operating system.
MOMENTS: dict[str, Moment] = {
    "before_agent_start": "prompt",
    "tool_call": "before",
    "tool_result": "after",
    "agent_end": "end",
    "session_compact": "lost",
    "session_tree": "lost",
    "session_shutdown": "close",
}


def read(given: dict[str, Any]) -> Call | None:
    moment = MOMENTS.get(text_of(given.get("hook_event_name")))
    if moment is None:
        return None
    call = common.new_call(given, moment)
    if moment in ("before", "after"):
        call["tool"] = _tool(given)
    else:
        common.add_words(call, given.get("text"))
    if moment not in ("prompt", "after"):
        call["is_mute"] = True
    return call


def _tool(given: dict[str, Any]) -> Tool:
    name, asked = given.get("tool_name"), table_of(given.get("tool_input"))
    tool: Tool = {"id": text_of(given.get("tool_use_id"))}
    if given.get("is_error"):
        tool["failed"] = True
    path = os.path.expanduser(text_of(asked.get("path")).removeprefix("@"))  # As pi does.
    if name in ("edit", "write"):
        common.add_edit(tool, path, is_whole=name == "write")
    elif name == "read":
        common.add_read(tool, path)
    elif name == "bash":
        common.add_command(tool, asked.get("command"))
        if "output" in given:
            _add_result(tool, text_of(given["output"]))
    elif given.get("is_opaque"):
        tool["is_opaque"] = True
    return tool


def _add_result(tool: Tool, output: str) -> None:
    if tool.get("failed"):
        output, _, last = output.rpartition("\n")
        if (code := common.number_after("Command exited with code ", last)) is not None:
            tool["exit_code"] = code
    else:
        tool["exit_code"] = 0
    common.add_output(tool, output)


output = common.plugin_output
guards = common.only_holds
refusal = common.plugin_refusal
rewound = common.never_rewound
project_folder = common.folder_of
