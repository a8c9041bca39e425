"""Gemini CLI's hooks. Their input names no sub-agent or compression, so its transcript is read."""

from __future__ import annotations

from ambient_awareness.hooks.agents import common, rewinds
from ambient_awareness.hooks.agents.common import digest, table_of, text_of
from ambient_awareness.link import light_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ambient_awareness.coding.calls import Call, Guard, Moment, Tool

KNOWS_PLACE = True
# `PreCompress` is of no use: it fires before each model call, whether it compresses or not.
MOMENTS: dict[str, Moment] = {
    "SessionStart": "start",
    "BeforeAgent": "prompt",
    "BeforeTool": "before",
    "AfterTool": "after",
    "AfterAgent": "end",
    "SessionEnd": "close",
}
SHELLS = ("run_shell_command",)
EDITORS = ("write_file", "replace")
OPAQUE = ("mcp_", "discovered_tool_")  # How the names of tools that are not its own begin.
_NOTICES = ("System: ", "[System")
# What it has the model say after the summary that replaces a history.
_COMPRESSED = b'"content":[{"text":"Got it. Thanks for the additional context!"}]'
_OWN_TOOLS = f"mcp_{common.SERVER}_"
_MAX_TRANSCRIPT = 1 << 23
_TRAILERS = ("Exit Code: ", "Signal: ", "Background PIDs: ", "Process Group PGID: ")


def read(given: dict[str, Any]) -> Call | None:
    moment = MOMENTS.get(text_of(given.get("hook_event_name")))
    if moment is None:
        return None
    transcript = common.end_of_file(given.get("transcript_path"), _MAX_TRANSCRIPT)
    is_tool = moment in ("before", "after")
    call = common.new_call(given, moment, _sub_agent(given, transcript) if is_tool else "")
    if summary := text_of(common.last_record(transcript, _COMPRESSED).get("id")):
        call["conversation"] += f"-{summary[:8]}"  # A compressed history is a new one.
    if moment == "start":
        call["is_resumed"] = given.get("source") == "resume"
    elif moment == "prompt":
        prompt = text_of(given.get("prompt"))
        if prompt.startswith("<hook_context>"):  # From another program's `SessionStart` hook.
            prompt = prompt.partition("</hook_context>")[2].lstrip()
        common.add_words(call, prompt, _NOTICES)
    elif moment == "end":
        common.add_words(call, given.get("prompt_response"))
    elif is_tool:
        call["tool"] = _tool(given)
    # An answer to `SessionStart` is dropped after /clear, and on a resume with the first prompt.
    is_dropped = table_of(given.get("tool_response")).get("error") or (
        given.get("tool_name") == "complete_task"
    )
    if moment in ("start", "before", "end", "close") or is_dropped:
        call["is_mute"] = True
    return call


def _sub_agent(given: dict[str, Any], transcript: bytes) -> str:
    """A tool that the main history did not ask for is that of the sub-agent that it did."""
    asked = common.last_record(transcript, b'"toolCalls":[').get("toolCalls")
    calls = [table_of(each) for each in asked] if isinstance(asked, list) else []
    this = (given.get("tool_name"), given.get("tool_input"))
    if this[0] == "invoke_agent" or any((c.get("name"), c.get("args")) == this for c in calls):
        return ""
    return next((digest(c.get("id")) for c in calls if c.get("name") == "invoke_agent"), "")


def _tool(given: dict[str, Any]) -> Tool:
    name, asked = given.get("tool_name"), table_of(given.get("tool_input"))
    result = table_of(given.get("tool_response"))
    # It gives no id, and the user may change an edit's text between the two hooks.
    tool: Tool = {"id": digest([name, asked.get("command"), asked.get("file_path")])}
    if result.get("error"):
        tool["failed"] = True
    if name in EDITORS:
        common.add_edit(tool, asked.get("file_path"), is_whole=name == "write_file")
    elif name == "read_file":
        common.add_read(tool, asked.get("file_path"))
    elif name == "read_many_files":  # Its input has patterns, and its result the files.
        files = table_of(result.get("returnDisplay")).get("files")
        for path in files if isinstance(files, list) else ():
            common.add_read(tool, path)
    elif text_of(name).startswith(OPAQUE) and not text_of(name).startswith(_OWN_TOOLS):
        tool["is_opaque"] = True
    elif name in SHELLS:
        common.add_command(tool, asked.get("command"), asked.get("dir_path"))
        if result:
            _add_result(tool, text_of(result.get("llmContent")))
    return tool


def _add_result(tool: Tool, content: str) -> None:
    content = content.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")
    if content.startswith(("Command moved to background", "Command is running in background")):
        tool["is_running"] = True
        return
    if not content.startswith("Output: "):  # It was cancelled, or ran out of time.
        tool["failed"] = True
        return
    content, code = content.removeprefix("Output: "), 0
    for label in reversed(_TRAILERS):
        rest, _, last = content.rpartition("\n")
        if last.startswith(label):
            content = rest
            code = common.number_after("Exit Code: ", last) or code
            if label == "Signal: ":
                tool["failed"] = True
    common.add_output(tool, content)
    if not tool.get("failed"):
        tool["exit_code"] = code


def output(given: dict[str, Any], text: str) -> str:
    # With nothing on stdout, it would read stderr as the answer.
    return common.context_output(given, text) or "{}"


def refusal(given: dict[str, Any], reason: str, guard: Guard) -> str:
    return light_json.dumps({"decision": "deny", "reason": reason})


# Told to ask with `-p`, it ends the whole run in silence, and a hook cannot tell that mode.
guards = common.only_holds
rewound = rewinds.in_gemini
project_folder = common.folder_of
