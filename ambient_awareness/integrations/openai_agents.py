"""The OpenAI Agents SDK: `Runner = AwarenessRunner(aware)`."""

import asyncio
import inspect
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, TypeVar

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

_CALLER: ContextVar[str | None] = ContextVar("ambient_openai_agents_caller", default=None)
"""Inside a run, the user it is for. A run that starts there is a sub-agent's."""

# An input item has no field that is stored and not sent, so the mark ends the block's text.
_MARK = re.compile(r"\n<!-- ambient (whole|changes) (\S+) -->\Z")


class AwarenessRunner:
    """Stands in for `agents.Runner`, and makes each run with new input a turn.

    The user is `user`, a name or a function of the run's `context`, else the context's `user_id`.
    """

    def __init__(
        self,
        aware: Host,
        *,
        placement: Placement = "history",
        user: str | Callable[[Any], object] | None = None,
        require_user: bool = False,
    ) -> None:
        if placement not in ("history", "system"):
            raise ValueError(f"placement must be 'history' or 'system', not {placement!r}")
        self._aware, self._placement = aware, placement
        self._find_user, self._require_user = user, require_user

    @property
    def tools(self) -> list[Tool]:
        """Add these to an agent's tools. They answer for the user of the run that calls them."""
        functions = tool_functions(
            self._aware, lambda: resolve_user(_CALLER.get(), self._require_user)
        )
        return [function_tool(each) for each in functions]

    async def run(self, starting_agent: Agent[Any], input: Any, **options: Any) -> RunResult:
        with self._begin(input, options) as run:
            return run.end(await Runner.run(starting_agent, run.input, **run.options))

    def run_sync(self, starting_agent: Agent[Any], input: Any, **options: Any) -> RunResult:
        with self._begin(input, options) as run:
            return run.end(Runner.run_sync(starting_agent, run.input, **run.options))

    def run_streamed(
        self, starting_agent: Agent[Any], input: Any, context: Any = None, **options: Any
    ) -> RunResultStreaming:
        with self._begin(input, options | {"context": context}) as run:
            result = Runner.run_streamed(starting_agent, run.input, **run.options)

        def done(task: asyncio.Task[Any]) -> None:
            failed = task.cancelled() or task.exception() is not None
            answered = result.final_output is not None or result.interruptions
            run.end(result if answered and not failed else None)

        assert result.run_loop_task is not None
        result.run_loop_task.add_done_callback(done)
        return result

    @contextmanager
    def _begin(self, input: Any, options: dict[str, Any]) -> Iterator["_Run"]:
        context, caller = options.get("context"), _CALLER.get()
        if context is None and isinstance(input, RunState):
            context = getattr(input._context, "context", None)
        found = self._user_of(context)
        user = resolve_user(caller if found is None else found, self._require_user)
        run = _Run(self._aware, self._placement, user, caller is not None, input, options)
        token = _CALLER.set(user)
        try:
            yield run
        except BaseException:
            run.end(None)
            raise
        finally:
            _CALLER.reset(token)

    def _user_of(self, context: Any) -> Any:
        if self._find_user is not None:
            return self._find_user(context) if callable(self._find_user) else self._find_user
        if isinstance(context, dict):
            return context.get("user_id")
        return getattr(context, "user_id", None)


class _Run:
    """One call of the runner: its turn, and the arguments that carry the briefing."""

    def __init__(
        self,
        aware: Host,
        placement: Placement,
        user: str,
        nested: bool,
        input: Any,
        options: dict[str, Any],
    ) -> None:
        self._aware, self._user = aware, user
        self._turn: Turn | None = None
        self._hooks = _Activity(aware, options.get("hooks") or RunHooks())
        config = options.get("run_config") or RunConfig()
        self._config = config = RunConfig(**config) if isinstance(config, dict) else config
        items = [] if isinstance(input, RunState) else ItemHelpers.input_to_new_input_list(input)
        self._text = _prompt(items[-1]) if items else None
        self._human = self._text is not None and not nested
        if placement == "system":
            config = replace(config, call_model_input_filter=self._instruct)
        elif self._text is not None and options.get("session") is not None:
            config = replace(config, session_input_callback=self._merge)
        elif self._text is not None:
            input = self._with_block(items)
        self.input = input
        self.options: dict[str, Any] = options | {"run_config": config, "hooks": self._hooks}

    def end(self, result: R) -> R:
        """`None` for a run that gave no answer."""
        self._hooks.close()
        if self._turn is not None and result is not None:
            self._turn.reply(result.final_output)
            self._turn.commit()
        elif self._turn is not None:
            self._turn.abort()
        return result

    def _open(self, since: str | None) -> Turn:
        return self._aware.turn(self._text or "", user=self._user, since=since, human=self._human)

    def _with_block(self, items: Sequence[Any]) -> list[Any]:
        since = _last_mark(items[:-1])
        self._turn = self._open(since)
        mark = f"<!-- ambient {'changes' if since else 'whole'} {self._turn.mark} -->"
        block = {"role": "user", "content": f"{wrap(self._turn.context)}\n{mark}"}
        return [*items[:-1], block, *items[-1:]]

    async def _merge(self, history: list[Any], new: list[Any]) -> list[Any]:
        """What this adds, the session stores. Agents used as tools inherit it, and are skipped."""
        theirs = self._config.session_input_callback
        items = await _settled(theirs(history, new)) if theirs else history + new
        return self._with_block(items) if self._turn is None else items

    async def _instruct(self, call: Any) -> Any:
        theirs = self._config.call_model_input_filter
        data = await _settled(theirs(call)) if theirs else call.model_data
        if self._hooks.running:  # An agent used as a tool.
            return data
        self._turn = self._turn or self._open(None)
        parts = filter(None, [data.instructions, wrap(self._turn.context)])
        return replace(data, instructions="\n\n".join(parts))


class _Activity(RunHooks[Any]):
    """Reports tool calls, and passes every hook on to the host's own."""

    def __init__(self, aware: Host, theirs: RunHooks[Any]) -> None:
        self._aware, self._theirs = aware, theirs
        self.running: dict[object, ExitStack] = {}
        for name in dir(RunHooks()):
            if name.startswith("on_") and name not in vars(_Activity):
                setattr(self, name, getattr(theirs, name))

    async def on_tool_start(self, context: Any, agent: Any, tool: Tool) -> None:
        stack = self.running.setdefault(getattr(context, "tool_call_id", tool.name), ExitStack())
        stack.enter_context(activity(self._aware, agent.name, tool.name))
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

    async def investigate(investigation: Investigation) -> str | None:
        result = await Runner.run(agent, investigation_prompt(investigation), **run_arguments)
        return None if result.final_output is None else str(result.final_output)

    investigate.__name__ = investigate.__qualname__ = agent.name
    return investigate


async def _settled(value: Any) -> Any:
    return await value if inspect.isawaitable(value) else value


def _prompt(item: Any) -> str | None:
    """The text of a user's message, and `None` for any other item."""
    if not isinstance(item, dict) or item.get("role") != "user":
        return None
    content = item.get("content") or ""
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content if "text" in part)


def _last_mark(items: Sequence[Any]) -> str | None:
    """Changes mean nothing once the whole briefing they build on has left the history."""
    marks = [found for item in items if (found := _MARK.search(_prompt(item) or ""))]
    return marks[-1][2] if any(found[1] == "whole" for found in marks) else None
