"""A hook's call in the words that all agents share. It travels as JSON, so these are plain dicts.

The hook's process imports this only to check types.
"""

from typing import Any, Literal, TypedDict

# `before` and `after` are of a tool. `lost` says that the history no longer holds the briefing.
Moment = Literal["start", "prompt", "before", "after", "end", "lost"]


class Tool(TypedDict, total=False):
    id: str  # The same in `before` and `after`.
    edits: list[str]  # The files that its input says it writes or removes: absolute, or from `cwd`.
    command: str  # A shell's command line.
    output: str  # The end of what that printed. It is read for test results, and not kept.
    exit_code: int
    failed: bool  # It did not do what it was asked.
    is_running: bool  # The command goes on in the background.


class Call(TypedDict, total=False):
    moment: Moment
    conversation: str  # One history. A sub-agent has its own.
    is_sub: bool
    is_resumed: bool  # For `start`: the history still has what it was told.
    is_mute: bool  # The agent would not pass an answer on to its model.
    cwd: str
    text: str  # The user's own words, or at the `end` the reply. The agent's notices have none.
    tool: Tool


class Request(TypedDict):
    call: Call
    session: dict[str, Any]  # As the last reply for this conversation gave it, or empty.
    project: str
    environ: dict[str, str]  # The agent's.
    profile: str
    keep_prompts: bool
    knows_place: bool  # The agent tells its model the folder and the operating system.


class Reply(TypedDict):
    text: str  # Empty when there is nothing to say.
    session: dict[str, Any]
