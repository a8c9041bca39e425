"""Claude Code's hooks."""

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
    "PostToolUseFailure": "after",
    "Stop": "end",
    "SessionEnd": "close",
}
SHELLS = ("Bash", "PowerShell")
EDITORS = ("Edit", "Write", "MultiEdit", "NotebookEdit")
OPAQUE = ("Monitor",)  # It runs a script in the background.
_NOTICES = ("<task-notification>", "<system-reminder>", "<teammate-message", "<local-command-")


def read(given: dict[str, Any]) -> Call | None:
    moment = MOMENTS.get(text_of(given.get("hook_event_name")))
    if moment is None:
        return None
    call = common.new_call(given, moment, text_of(given.get("agent_id")))
    if moment == "start":
        # A new id has nothing to lose. So where two configs register this hook, the second call
        # finds the history briefed.
        is_new = given.get("source") == "startup" or given["hook_event_name"] == "SubagentStart"
        call["is_resumed"] = is_new or given.get("source") == "resume"
    elif moment == "prompt":
        common.add_words(call, given.get("prompt"), _NOTICES)
    elif moment == "end":
        common.add_words(call, given.get("last_assistant_message"))
    elif moment != "close":
        call["tool"] = _tool(given)
    if moment in ("before", "end", "close") or given.get("is_interrupt"):
        call["is_mute"] = True
    return call


def _tool(given: dict[str, Any]) -> Tool:
    name, asked = given.get("tool_name"), table_of(given.get("tool_input"))
    tool: Tool = {"id": text_of(given.get("tool_use_id"))}
    if given["hook_event_name"] == "PostToolUseFailure":
        tool["failed"] = True
    path = asked.get("file_path") or asked.get("notebook_path")
    if name in EDITORS:
        common.add_edit(tool, path, is_whole=name == "Write")
        # It shows the next change to a file that it wrote, and none to one that it has only read.
        if name in ("Edit", "Write") and given["hook_event_name"] == "PostToolUse":
            tool["is_followed"] = True
    elif name == "Read":
        common.add_read(tool, path)
    elif name in OPAQUE or common.is_foreign(name):
        tool["is_opaque"] = True
    if name not in SHELLS:
        return tool
    common.add_command(tool, asked.get("command"))
    if tool.get("failed"):
        first, _, rest = text_of(given.get("error")).partition("\n")
        if (code := common.number_after("Exit code ", first)) is not None:
            tool["exit_code"] = code
            common.add_output(tool, rest)
    elif result := table_of(given.get("tool_response")):
        streams = (text_of(result.get(stream)) for stream in ("stdout", "stderr"))
        # Of a long output, the hook gets only the beginning.
        saved = common.end_of_file(result.get("persistedOutputPath"), common.MAX_OUTPUT)
        common.add_output(tool, saved.decode(errors="replace") or "\n".join(filter(None, streams)))
        if result.get("backgroundTaskId"):
            tool["is_running"] = True
        elif result.get("interrupted"):
            tool["failed"] = True
        elif not result.get("returnCodeInterpretation"):  # As for a `grep` that found nothing.
            tool["exit_code"] = 0
            words = tool["command"].split()
            if len(words) == 2 and words[0] == "cat":  # That counts as a write of the file does.
                tool["is_followed"] = True
    return tool


output = common.context_output
guards = common.holds_and_asks
refusal = common.permission_output
rewound = rewinds.in_claude_code


def project_folder(given: dict[str, Any]) -> str:
    # `cwd` follows the agent's `cd`.
    return os.environ.get("CLAUDE_PROJECT_DIR") or common.folder_of(given)
