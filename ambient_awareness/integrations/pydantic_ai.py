"""Pydantic AI: `Agent(model, capabilities=[AwarenessCapability(aware)])`."""

import copy
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextvars import ContextVar
from dataclasses import replace
from itertools import pairwise
from typing import Any, Self

from ambient_awareness.actors.investigations import Advice, Investigation
from ambient_awareness.config.extras import needs_extra
from ambient_awareness.conversation.calls import Conversation
from ambient_awareness.integrations.common import (
    activity,
    advice_from,
    investigation_prompt,
    resolve_user,
)
from ambient_awareness.integrations.runs import Briefer, Note, Placement, Run, Tools
from ambient_awareness.renderers.escaping import without_tags
from ambient_awareness.service.tools import Caller

with needs_extra("pydantic-ai"):
    from pydantic_ai import Agent, AgentRunResult, DeferredToolRequests, RunContext
    from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
    from pydantic_ai.messages import (
        InstructionPart,
        ModelMessage,
        ModelRequest,
        ModelRequestPart,
        TextContent,
        ToolCallPart,
        ToolReturnPart,
        UserPromptPart,
    )
    from pydantic_ai.models import ModelRequestContext
    from pydantic_ai.toolsets import FunctionToolset

_KEY = "ambient_awareness"
_HAS_ATTEMPTS = hasattr(AbstractCapability, "prepare_model_request")  # An older version has none.
_CALLER: ContextVar[Caller | None] = ContextVar("ambient_pydantic_ai_caller", default=None)
"""While a tool runs, the user it runs for. A run that starts there is a sub-agent's."""
_INVESTIGATING: ContextVar[str | None] = ContextVar("ambient_investigating", default=None)


class AwarenessCapability(AbstractCapability[Any]):
    """Makes each run with a prompt a turn.

    The user is `user`, a name or a function of the `RunContext`, else the run's `user_id`. A run
    with `metadata={"human": False}` only looks. `tools` is `True`, or the names of some.
    """

    def __init__(
        self,
        aware: Conversation,
        *,
        placement: Placement = "history",
        user: str | Callable[[RunContext[Any]], object] | None = None,
        tools: Tools = False,
        profile: str | None = None,
        sections: Iterable[str] | None = None,
    ) -> None:
        self._briefer = Briefer(aware, placement, profile, sections, tools)
        self._find_user = user
        # The rest belongs to one run, and is set on the copy that `for_run` makes.
        self._user = ""
        self._nested = self._is_investigating = False
        self._run: Run | None = None
        self._attempt: tuple[object, str] = None, ""  # What the last one held, and its new block.

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    def get_ordering(self) -> CapabilityOrdering:
        """After whatever trims the history, so that it sees what is left."""
        return CapabilityOrdering(position="innermost")

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        return copy.copy(self).begin(ctx)

    def begin(self, ctx: RunContext[Any]) -> Self:
        """On the copy that serves one run."""
        caller, investigating = _CALLER.get(), _INVESTIGATING.get()
        inherited = caller.user if caller else investigating
        found = self._find_user(ctx) if callable(self._find_user) else self._find_user
        if found is None:  # An older Pydantic AI has no `user_id`.
            found = getattr(ctx, "user_id", None) or inherited
        self._user = resolve_user(found)
        self._briefer = self._briefer.under(caller)
        self._nested = caller is not None
        self._is_investigating = investigating is not None and caller is None
        return self

    def get_toolset(self) -> FunctionToolset[Any] | None:
        functions = self._briefer.tools(_CALLER.get)
        return FunctionToolset(list(functions)) if functions else None

    async def wrap_run(
        self, ctx: RunContext[Any], *, handler: Callable[[], Awaitable[AgentRunResult[Any]]]
    ) -> AgentRunResult[Any]:
        # A run merges requests in a row, which drops their metadata. An answer keeps its own.
        for request, answer in pairwise(ctx.messages):
            if request.kind == "request" and answer.kind == "response" and _note(request):
                answer.metadata = (answer.metadata or {}) | {_KEY: _note(request)}
        result = await handler()
        if self._run is not None and _answered(result.all_messages()):
            is_paused = isinstance(result.output, DeferredToolRequests)
            self._run.commit(None if is_paused else result.output)
        return result

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        is_early = self._briefer.placement == "system" or not _HAS_ATTEMPTS
        return await self._briefed(ctx, request_context) if is_early else request_context

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        """Before each attempt, once other capabilities have fitted the history to its model."""
        is_due = self._briefer.placement == "history"
        return await self._briefed(ctx, request_context) if is_due else request_context

    async def _briefed(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        engine = self._briefer.aware.engine
        return await engine.off_the_loop(lambda: self._with_blocks(ctx, request_context))

    def _with_blocks(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        if self._is_investigating:  # Its prompt has the briefing.
            return request_context
        if self._run is None:
            human = (ctx.metadata or {}).get("human") is not False and not self._nested
            self._run = self._briefer.run(self._user, human=human)
        run = self._run
        prompt = None if run.has_begun or ctx.prompt is None else _text(ctx.prompt)
        request_context.messages = messages = [_escaped(each) for each in request_context.messages]
        if self._briefer.placement == "system":
            parameters = request_context.model_request_parameters
            if text := run.look_for_system(prompt):  # A client's server may be away.
                parts = [*(parameters.instruction_parts or ()), InstructionPart(text, dynamic=True)]
                request_context.model_request_parameters = replace(
                    parameters, instruction_parts=parts
                )
            _keep(run.shown(), ctx.messages[-1])
            return request_context
        blocks = []
        notes = [_note(a) or (b.kind == "response" and _note(b)) for a, b in pairwise(messages)]
        for at, block in enumerate(run.blocks_in(notes)):
            if block and _takes_a_block(messages[at]):
                messages[at] = _with_block(messages[at], block)
                blocks.append(block)
        has_room = _takes_a_block(messages[-1])
        if (held := (ctx.run_step, blocks, has_room)) != self._attempt[0]:
            self._attempt = held, run.look(blocks, prompt) if has_room else ""
            _keep(run.shown(), ctx.messages[-1])
        if block := self._attempt[1]:
            messages[-1] = _with_block(messages[-1], block)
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
        token = _CALLER.set(self._briefer.caller(self._user))
        agent = (ctx.agent and ctx.agent.name) or "agent"
        try:
            with activity(self._briefer.aware, agent, call.tool_name, self._user):
                return await handler(args)
        finally:
            _CALLER.reset(token)


def as_investigator(agent: Agent[Any, Any], **run_arguments: Any) -> Callable[[Investigation], Any]:
    """For `aware.investigator(...)`. The agent's output is the advice."""

    async def investigate(investigation: Investigation) -> str | Advice | None:
        token = _INVESTIGATING.set(investigation.alert.user or "investigator")
        try:
            result = await agent.run(investigation_prompt(investigation), **run_arguments)
        finally:
            _INVESTIGATING.reset(token)
        return advice_from(result.output)

    investigate.__name__ = investigate.__qualname__ = agent.name or "agent"
    return investigate


def _answered(messages: Sequence[ModelMessage]) -> bool:
    """A stream that was cancelled ends its run without an error, and without an answer."""
    last = next((each for each in reversed(messages) if each.kind == "response"), None)
    return last is not None and last.state == "complete"


def _note(message: ModelMessage) -> Any:
    return (message.metadata or {}).get(_KEY)


def _keep(note: Note, message: ModelMessage) -> None:
    if note["block"] or _note(message):  # A failed run may have left one.
        message.metadata = (message.metadata or {}) | {_KEY: note}


def _pieces(content: str | Sequence[Any]) -> list[Any]:
    return [content] if isinstance(content, str) else list(content)


def _is_released_block(piece: object) -> bool:
    """Version 0.1.0 stored each block as a prompt of its own, and not whom it was for."""
    metadata = piece.metadata if isinstance(piece, TextContent) else None
    return isinstance(metadata, dict) and _KEY in metadata


def _text(prompt: str | Sequence[Any]) -> str:
    pieces = (each for each in _pieces(prompt) if not _is_released_block(each))
    texts = (each.content if isinstance(each, TextContent) else each for each in pieces)
    return "\n".join(each for each in texts if isinstance(each, str))


def _escaped(message: ModelMessage) -> ModelMessage:
    """A copy in which no tag can pass for ours, without the blocks of version 0.1.0."""
    if not isinstance(message, ModelRequest):
        return message
    parts = [
        _escaped_part(part)
        for part in message.parts
        if not (
            isinstance(part, UserPromptPart) and any(map(_is_released_block, _pieces(part.content)))
        )
    ]
    return replace(message, parts=parts)


def _escaped_part(part: ModelRequestPart) -> ModelRequestPart:
    if isinstance(part, UserPromptPart):
        pieces = [_escaped_piece(each) for each in _pieces(part.content)]
        return replace(part, content=pieces[0] if isinstance(part.content, str) else pieces)
    if isinstance(part, ToolReturnPart) and _is_plain(part):
        text = part.model_response_str(wrap_if_error=False)
        return part if (escaped := without_tags(text)) == text else _with_text(part, escaped)
    return part


def _escaped_piece(piece: Any) -> Any:
    if isinstance(piece, TextContent):
        return replace(piece, content=without_tags(piece.content))
    return without_tags(piece) if isinstance(piece, str) else piece


def _is_plain(part: ModelRequestPart) -> bool:
    """The framework reads the result of a tool that has a kind, so that must keep its shape."""
    return isinstance(part, UserPromptPart) or (
        isinstance(part, ToolReturnPart) and part.tool_kind is None
    )


def _takes_a_block(message: ModelMessage) -> bool:
    return isinstance(message, ModelRequest) and any(map(_is_plain, message.parts))


def _with_block(message: Any, block: str) -> ModelMessage:
    parts = list(message.parts)
    at = max(index for index, each in enumerate(parts) if _is_plain(each))
    if isinstance(part := parts[at], UserPromptPart):
        parts[at] = replace(part, content=[*filter(None, _pieces(part.content)), block])
    else:  # A list of parts would be sent as JSON.
        parts[at] = _with_text(part, f"{part.model_response_str(wrap_if_error=False)}\n\n{block}")
    request: ModelRequest = replace(message, parts=parts)
    return request


def _with_text(part: ToolReturnPart, text: str) -> ToolReturnPart:
    return replace(part, content=[text, *part.files] if part.files else text)
