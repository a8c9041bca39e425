"""The OpenAI Agents SDK: `Runner = AwarenessRunner(aware)`."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import ExitStack
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, Self, TypeVar

from ambient_awareness.actors.investigations import Advice, Investigation
from ambient_awareness.api.awareness import Awareness
from ambient_awareness.api.client.client import Client
from ambient_awareness.config.extras import needs_extra
from ambient_awareness.conversation import messages as shapes
from ambient_awareness.conversation.calls import Conversation
from ambient_awareness.conversation.recent import Recent
from ambient_awareness.integrations.common import (
    activity,
    advice_from,
    field_of,
    investigation_prompt,
    resolve_user,
)
from ambient_awareness.integrations.runs import Briefer, Placement, Run, Tools
from ambient_awareness.service.tools import Caller

with needs_extra("openai-agents"):
    from agents import (
        Agent,
        ItemHelpers,
        RunConfig,
        RunHooks,
        Runner,
        RunResult,
        RunResultStreaming,
        RunState,
        Tool,
        function_tool,
    )

R = TypeVar("R", bound=RunResult | RunResultStreaming | None)

_CALLER: ContextVar[Caller | None] = ContextVar("ambient_openai_agents_caller", default=None)
"""Inside a run, the user it is for. A run that starts there is a sub-agent's."""

_PROVIDER_KEEPS = ("previous_response_id", "auto_previous_response_id", "conversation_id")


class AwarenessRunner:
    """Stands in for `agents.Runner`, and makes each run with new input a turn.

    The user is `user`, a name or a function of the run's `context`, else the context's `user_id`.
    A run with `human=False`, as an argument or in its context, only looks.
    """

    def __init__(
        self,
        aware: Conversation,
        *,
        placement: Placement = "history",
        user: str | Callable[[Any], object] | None = None,
        tools: Tools = True,
        profile: str | None = None,
        sections: Iterable[str] | None = None,
    ) -> None:
        self._briefer = Briefer(aware, placement, profile, sections, tools)
        self._find_user = user

    @property
    def tools(self) -> list[Tool]:
        """Add these to an agent's tools. They answer for the user of the run that calls them."""
        functions = self._briefer.tools(_CALLER.get)
        return [function_tool(each) for each in functions]

    async def run(self, starting_agent: Agent[Any], input: Any, **options: Any) -> RunResult:
        engine = self._briefer.aware.engine
        with await engine.off_the_loop(lambda: self._begin(input, options)) as run:
            return run.end(await Runner.run(starting_agent, run.input, **run.options))

    def run_sync(self, starting_agent: Agent[Any], input: Any, **options: Any) -> RunResult:
        with self._begin(input, options) as run:
            return run.end(Runner.run_sync(starting_agent, run.input, **run.options))

    def run_streamed(
        self, starting_agent: Agent[Any], input: Any, context: Any = None, **options: Any
    ) -> RunResultStreaming:
        options |= {"context": context}
        # This call is on the event loop, so a look that may wait is left for the run's own task.
        with self._begin(input, options, is_put_off=_may_wait(self._briefer.aware)) as run:
            result = run.stream = Runner.run_streamed(starting_agent, run.input, **run.options)

        def done(task: asyncio.Task[Any]) -> None:
            failed = task.cancelled() or task.exception() is not None
            answered = result.final_output is not None or result.interruptions
            run.end(result if answered and not failed else None)

        assert result.run_loop_task is not None
        result.run_loop_task.add_done_callback(done)
        return result

    def _begin(self, input: Any, options: dict[str, Any], *, is_put_off: bool = False) -> "_Run":
        context, caller = options.get("context"), _CALLER.get()
        if context is None and isinstance(input, RunState):
            context = getattr(input._context, "context", None)  # noqa: SLF001  (no public way)
        found = self._user_of(context)
        user = resolve_user(caller.user if caller and found is None else found)
        human = options.pop("human", True) and field_of(context, "human") is not False
        briefer = self._briefer.under(caller)
        briefing = briefer.run(user, human=human and caller is None)
        return _Run(briefer, briefing, input, options, is_put_off)

    def _user_of(self, context: Any) -> Any:
        if self._find_user is not None:
            return self._find_user(context) if callable(self._find_user) else self._find_user
        return field_of(context, "user_id")


class _Run:
    """One call of the runner, and the arguments that carry its blocks."""

    stream: RunResultStreaming

    def __init__(
        self,
        briefer: Briefer,
        run: Run,
        input: Any,
        options: dict[str, Any],
        is_put_off: bool,
    ) -> None:
        self._placement, self._run = briefer.placement, run
        self._caller, self._engine = briefer.caller(run.user), briefer.aware.engine
        self._updates = self._engine.updates  # The SDK stores nothing that a filter adds.
        self._firsts: Recent[str] = Recent()
        self._hooks = _Activity(briefer.aware, run.user, options.get("hooks") or RunHooks())
        self._provider_keeps = any(
            options.get(name) or (isinstance(input, RunState) and getattr(input, f"_{name}", None))
            for name in _PROVIDER_KEEPS
        )
        config = options.get("run_config") or RunConfig()
        self._config = config = RunConfig(**config) if isinstance(config, dict) else config
        config = replace(config, call_model_input_filter=self._filter)
        items = [] if isinstance(input, RunState) else ItemHelpers.input_to_new_input_list(input)
        self._prompt = shapes.text_of(items[-1]) if items and shapes.is_prompt(items[-1]) else None
        if self._placement == "history" and self._prompt is not None:
            if options.get("session") is not None:
                config = replace(config, session_input_callback=self._merge)
            elif is_put_off:
                self._hooks.at_start = self._begin_stream
            else:
                input = self._begin(items)
        self.input = input
        self.options: dict[str, Any] = options | {"run_config": config, "hooks": self._hooks}

    def __enter__(self) -> Self:
        self._token = _CALLER.set(self._caller)
        return self

    def __exit__(self, kind: object, *details: object) -> None:
        if kind is not None:
            self.end(None)
        _CALLER.reset(self._token)

    def end(self, result: R) -> R:
        """`None` for a run that gave no answer."""
        self._hooks.close()
        if result is not None:
            self._run.commit(result.final_output)
        return result

    def _begin(self, items: Sequence[Any]) -> list[Any]:
        """The input with the turn's first block, which the SDK stores along with the prompt."""
        if not (items and shapes.is_prompt(items[-1]) and shapes.can_take_a_block(items[-1])):
            return list(items)
        *earlier, last = items
        [last] = self._own([last])
        if shapes.blocks_of(last):  # Even a true copy of one of ours was sent by the user.
            last = shapes.escaped(last, 0)
        block = self._run.look(self._as_sent(earlier)[1], self._prompt)
        self._run.shown()
        return [*earlier, shapes.with_block(last, block, "input_text") if block else last]

    async def _begin_stream(self) -> None:
        """Each request, and `to_input_list`, is made from the stream's `input`."""
        items = ItemHelpers.input_to_new_input_list(self.stream.input)
        self.stream.input = await self._engine.off_the_loop(lambda: self._begin(items))

    async def _merge(self, history: list[Any], new: list[Any]) -> list[Any]:
        """What this adds, the session stores. Agents used as tools inherit it, and are skipped."""
        theirs = self._config.session_input_callback
        items: list[Any] = await _settled(theirs(history, new)) if theirs else history + new
        if self._run.has_begun or self._hooks.running:
            return items
        return await self._engine.off_the_loop(lambda: self._begin(items))

    async def _filter(self, call: Any) -> Any:
        theirs, off_the_loop = self._config.call_model_input_filter, self._engine.off_the_loop
        # Before the host's filter, which may have a model sum the items up.
        call.model_data.input = await off_the_loop(lambda: self._own(call.model_data.input))
        data = await _settled(theirs(call)) if theirs else call.model_data
        if self._hooks.running:  # An agent used as a tool.
            return data
        return await off_the_loop(lambda: self._briefed(data))

    def _briefed(self, data: Any) -> Any:
        run = self._run
        items, blocks, place = self._as_sent(data.input)
        prompt, instructions = None if run.has_begun else self._prompt, data.instructions
        if self._placement == "system":
            instructions = "\n\n".join(filter(None, [instructions, run.look_for_system(prompt)]))
        elif place and (block := run.look(run.blocks if self._provider_keeps else blocks, prompt)):
            items[-1] = shapes.with_block(items[-1], block, "input_text")
            (self._updates if blocks else self._firsts).put(place, block)
        run.shown()
        return replace(data, input=items, instructions=instructions)

    def _own(self, items: Sequence[Any]) -> list[Any]:
        """The items without the blocks that were not signed for this run's user and profile."""
        is_ours = self._run.history().is_ours
        return [shapes.keeping_blocks(each, is_ours) for each in items]

    def _as_sent(self, stored: Sequence[Any]) -> tuple[list[Any], list[str], object]:
        """The items with their updates and with no tag but ours, and the blocks in them.

        The third is the place for one more block, if the last item can take it. A place is counted
        from the block before it. With none before it, it means something only in this run.
        """
        items, place, distance, user = [], None, 0, self._run.request.user
        blocks: list[str] = []
        for item in self._own(stored):
            place, distance = None, distance + 1
            if shapes.can_take_a_block(item) and (shapes.is_prompt(item) or shapes.is_result(item)):
                own = shapes.blocks_of(item)[-1:] if shapes.is_prompt(item) else []
                item = shapes.escaped(item, len(own))
                if own:
                    blocks, distance = [*blocks, *own], 0
                name = item.get("call_id") or hash(shapes.text_of(item))
                while True:
                    place = user, hash(blocks[-1]) if blocks else None, distance, name
                    block = (self._updates if blocks else self._firsts).get(place)
                    if not block or block in blocks or self._provider_keeps:
                        break
                    item = shapes.with_block(item, block, "input_text")
                    blocks, distance = [*blocks, block], 0
            items.append(item)
        return items, blocks, place


class _Activity(RunHooks[Any]):
    """Reports tool calls, and passes every hook on to the host's own."""

    def __init__(self, aware: Conversation, user: str, theirs: RunHooks[Any]) -> None:
        self._aware, self._user, self._theirs = aware, user, theirs
        self.running: dict[object, ExitStack] = {}
        self.at_start: Callable[[], Awaitable[None]] | None = None  # Of the first agent.
        for name in dir(RunHooks()):
            if name.startswith("on_") and name not in vars(_Activity):
                setattr(self, name, getattr(theirs, name))

    async def on_agent_start(self, context: Any, agent: Any) -> None:
        at_start, self.at_start = self.at_start, None
        if at_start:
            await at_start()
        await self._theirs.on_agent_start(context, agent)

    async def on_tool_start(self, context: Any, agent: Any, tool: Tool) -> None:
        stack = self.running.setdefault(getattr(context, "tool_call_id", tool.name), ExitStack())
        stack.enter_context(activity(self._aware, agent.name, tool.name, self._user))
        await self._theirs.on_tool_start(context, agent, tool)

    async def on_tool_end(self, context: Any, agent: Any, tool: Tool, result: object) -> None:
        self.running.pop(getattr(context, "tool_call_id", tool.name), ExitStack()).close()
        await self._theirs.on_tool_end(context, agent, tool, result)

    def close(self) -> None:
        """A tool that raises, or is cancelled, gets no `on_tool_end`."""
        while self.running:
            self.running.popitem()[1].close()


def as_investigator(agent: Agent[Any], **run_arguments: Any) -> Callable[[Investigation], Any]:
    """For `aware.investigator(...)`. The agent's final output is the advice."""

    async def investigate(investigation: Investigation) -> str | Advice | None:
        token = _CALLER.set(Caller(investigation.alert.user or "investigator"))
        try:
            result = await Runner.run(agent, investigation_prompt(investigation), **run_arguments)
        finally:
            _CALLER.reset(token)
        return advice_from(result.final_output)

    investigate.__name__ = investigate.__qualname__ = agent.name
    return investigate


def _may_wait(aware: Conversation) -> bool:
    if isinstance(aware, Awareness):
        return aware.engine.storage.address is not None
    return isinstance(aware, Client)


async def _settled(value: Any) -> Any:
    return await value if inspect.isawaitable(value) else value
