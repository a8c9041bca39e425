"""A hook's call in the words that all agents share. It travels as JSON, so these are plain dicts.

The hook's process imports this only to check types.
"""

from typing import Any, Literal, NotRequired, TypedDict

# `before` and `after` are of a tool, and `end` is of a turn. `lost` says that the history no longer
# holds the briefing, and `close` that the agent has left the conversation.
Moment = Literal["start", "prompt", "before", "after", "end", "lost", "close"]
Guard = Literal["hold", "ask", "off"]


class Tool(TypedDict, total=False):
    id: str  # The same in `before` and `after`.
    edits: list[str]  # The files that its input says it writes or removes: absolute, or from `cwd`.
    replaces: list[str]  # Those of them that it overwrites or removes whole.
    reads: list[str]  # The files that it shows to the model.
    is_followed: bool  # The agent itself shows its model the next change to these files.
    is_opaque: bool  # It may write files that the adapter cannot name, as an MCP tool may.
    command: str  # A shell's command line.
    output: str  # The end of what that printed. It is read for test results, and not kept.
    exit_code: int
    failed: bool  # It did not do what it was asked.
    is_running: bool  # The command goes on in the background.


class Call(TypedDict, total=False):
    moment: Moment
    conversation: str  # One history. A sub-agent has its own.
    family: str  # The same for a conversation, its sub-agents and its compacted histories.
    is_sub: bool
    is_rewound: bool  # Since the last hook, the history was cut back to an earlier point.
    is_resumed: bool  # For `start`: the history still has what it was told.
    has_other_hooks: bool  # For `start` or a first call: the user has some that run after a tool.
    is_mute: bool  # The agent would not pass an answer on to its model.
    cwd: str
    text: str  # The user's own words, or at the `end` the reply. The agent's notices have none.
    tool: Tool


class Request(TypedDict):
    call: Call
    agent: str  # Its name, such as `codex`.
    pid: int  # The hook's own process, from which the agent's is found. 0 when there is none.
    session: dict[str, Any]  # As the last reply for this conversation gave it, or empty.
    project: str
    environ: dict[str, str]  # The agent's.
    profile: str
    keep_prompts: bool
    guard: Guard  # `ask` only where the agent can ask the person.
    mute: list[str]
    knows_place: bool  # The agent tells its model the folder and the operating system.


class Reply(TypedDict):
    text: str  # Empty when there is nothing to say.
    held: NotRequired[str]  # Why the tool must not run yet. Then there is no `text`.
    session: dict[str, Any]


def has_lost_lines(call: Call) -> bool:
    """Whether the history was cleared, compacted or rewound."""
    is_cleared = call.get("moment") == "start" and not call.get("is_resumed")
    return is_cleared or call.get("moment") == "lost" or call.get("is_rewound", False)
