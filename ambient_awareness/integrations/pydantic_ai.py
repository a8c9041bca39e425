"""Pydantic AI: `Agent(model, capabilities=[AwarenessCapability(aware)])`."""

import copy
from collections.abc import Awaitable, Callable, Sequence
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, Self

from ambient_awareness.actors.investigations import Investigation
from ambient_awareness.extras import needs_extra
from ambient_awareness.integrations.common import (
    Host,
    Placement,
    activity,
    investigation_prompt,
    resolve_user,
    tool_functions,
    wrap,
)
from ambient_awareness.turn import Turn

with needs_extra("pydantic-ai"):
    from pydantic_ai import Agent, AgentRunResult, DeferredToolRequests, RunContext
    from pydantic_ai.capabilities import AbstractCapability
    from pydantic_ai.messages import (
        InstructionPart,
        ModelMessage,
        ModelRequest,
        TextContent,
        ToolCallPart,
        UserPromptPart,
    )
    from pydantic_ai.models import ModelRequestContext
    from pydantic_ai.toolsets import FunctionToolset

_KEY = "ambient_awareness"
_CALLER: ContextVar[str | None] = ContextVar("ambient_pydantic_ai_caller", default=None)
"""While a tool runs, the user it runs for. A run that starts there is a sub-agent's."""


class AwarenessCapability(AbstractCapability[Any]):
    """Makes each run with a prompt a turn.

    The user is `user`, a name or a function of the `RunContext`, else the run's `user_id`.
    """

    def __init__(
        self,
        aware: Host,
        *,
        placement: Placement = "history",
        user: str | Callable[[RunContext[Any]], object] | None = None,
        require_user: bool = False,
        tools: bool = False,
    ) -> None:
        if placement not in ("history", "system"):
            raise ValueError(f"placement must be 'history' or 'system', not {placement!r}")
        self._aware, self._placement, self._tools = aware, placement, tools
        self._find_user, self._require_user = user, require_user
        # The rest belongs to one run, and is set on the copy that `for_run` makes.
        self._user = ""
        self._nested = False
        self._turn: Turn | None = None

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        run, caller = copy.copy(self), _CALLER.get()
        found = self._find_user(ctx) if callable(self._find_user) else self._find_user
        found = (ctx.user_id or caller) if found is None else found
        run._user = resolve_user(found, self._require_user)
        run._nested = caller is not None
        return run

    def get_toolset(self) -> FunctionToolset[Any] | None:
        if not self._tools:
            return None
        return FunctionToolset(list(tool_functions(self._aware, lambda: _CALLER.get() or "")))

    async def wrap_run(
        self, ctx: RunContext[Any], *, handler: Callable[[], Awaitable[AgentRunResult[Any]]]
    ) -> AgentRunResult[Any]:
        try:
            result = await handler()
            if self._turn is not None and _answered(result.all_messages()):
                if not isinstance(result.output, DeferredToolRequests):
                    self._turn.reply(result.output)
                self._turn.commit()
            return result
        finally:
            if self._turn is not None:
                self._turn.abort()

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        if self._placement == "system":
            self._turn = self._turn or self._open(ctx, None)
            parameters = request_context.model_request_parameters
            block = InstructionPart(wrap(self._turn.context), dynamic=True)
            request_context.model_request_parameters = replace(
                parameters, instruction_parts=[*(parameters.instruction_parts or ()), block]
            )
        elif self._turn is None and ctx.prompt is not None:
            since = _last_mark(request_context.messages[:-1])
            self._turn = self._open(ctx, since)
            note = {_KEY: {"mark": self._turn.mark, "whole": since is None}}
            part = UserPromptPart([TextContent(wrap(self._turn.context), metadata=note)])
            for messages in (request_context.messages, ctx.messages):  # Sent, and stored.
                _put_before_prompt(messages[-1], part)
        return request_context

    async def wrap_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: Any,
        args: dict[str, Any],
        handler: Callable[[dict[str, Any]], Awaitable[Any]],
    ) -> Any:
        token = _CALLER.set(self._user)
        try:
            with activity(self._aware, (ctx.agent and ctx.agent.name) or "agent", call.tool_name):
                return await handler(args)
        finally:
            _CALLER.reset(token)

    def _open(self, ctx: RunContext[Any], since: str | None) -> Turn:
        pieces = [ctx.prompt] if isinstance(ctx.prompt, str) else ctx.prompt or ()
        texts = (
            each.content if isinstance(each, TextContent) and not _note(each) else each
            for each in pieces
        )
        text = "\n".join(each for each in texts if isinstance(each, str))
        human = ctx.prompt is not None and not self._nested
        return self._aware.turn(text, user=self._user, since=since, human=human)


def as_investigator(agent: Agent[Any, Any], **run_arguments: Any) -> Callable[[Investigation], Any]:
    """For `aware.investigator(...)`. The agent's output is the advice."""

    async def investigate(investigation: Investigation) -> str | None:
        result = await agent.run(investigation_prompt(investigation), **run_arguments)
        return None if result.output is None else str(result.output)

    investigate.__name__ = investigate.__qualname__ = agent.name or "agent"
    return investigate


def _answered(messages: Sequence[ModelMessage]) -> bool:
    """A stream that was cancelled ends its run without an error, and without an answer."""
    last = next((each for each in reversed(messages) if each.kind == "response"), None)
    return last is not None and last.state == "complete"


def _note(content: object) -> dict[str, Any] | None:
    if isinstance(content, TextContent) and isinstance(content.metadata, dict):
        return content.metadata.get(_KEY)
    return None


def _notes(part: object) -> list[dict[str, Any]]:
    if not isinstance(part, UserPromptPart) or isinstance(part.content, str):
        return []
    return [note for each in part.content if (note := _note(each))]


def _last_mark(messages: Sequence[ModelMessage]) -> str | None:
    """Changes mean nothing once the whole briefing they build on has left the history."""
    notes = [note for message in messages for part in message.parts for note in _notes(part)]
    return notes[-1].get("mark") if any(note.get("whole") for note in notes) else None


def _put_before_prompt(request: ModelMessage, block: UserPromptPart) -> None:
    """Replaces any block that a failed run left in this request."""
    if isinstance(request, ModelRequest):
        parts = [part for part in request.parts if not _notes(part)]
        prompts = [at for at, part in enumerate(parts) if isinstance(part, UserPromptPart)]
        parts.insert(prompts[-1] if prompts else len(parts), block)
        request.parts = parts
