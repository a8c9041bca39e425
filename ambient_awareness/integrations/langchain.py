"""LangChain and LangGraph: `create_agent(model, middleware=[AwarenessMiddleware(aware)])`."""

import threading
import uuid
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, NamedTuple, TypedDict, get_args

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

with needs_extra("langchain"):
    from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
    from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, SystemMessage
    from langchain_core.runnables import Runnable, RunnableConfig
    from langchain_core.tools import StructuredTool
    from langgraph.config import get_config
    from langgraph.prebuilt.tool_node import ToolCallRequest
    from langgraph.runtime import Runtime

KEY = "awareness"  # Of the note in an answer's `response_metadata`.
MAX_OPEN = 1000  # Turns that wait on tools or an approval. The oldest ends without draining.
_INVESTIGATING = "awareness_investigating"
_CALLER: ContextVar[str | None] = ContextVar("ambient_tool_user", default=None)


class Note(TypedDict):
    """The block that a model read just before the answer that this is stored on."""

    user: str
    placement: Placement
    block: str
    since: str | None
    mark: str
    turn: str


class _Call(NamedTuple):
    request: ModelRequest[Any]
    user: str
    opened: tuple[Note, Turn] | None = None


class AwarenessMiddleware(AgentMiddleware[Any, Any, Any]):
    """Briefs the model once per user turn, and drains the news when it has answered.

    The user is `user_id` in the run's context or in `configurable`, unless `user` is a name or a
    function of the `Runtime`. `tools=True` adds `recall`, `what_changed` and `commits_touching`.
    """

    def __init__(
        self,
        aware: Host,
        *,
        placement: Placement = "history",
        user: str | Callable[[Runtime[Any]], object] | None = None,
        require_user: bool = False,
        tools: bool = False,
    ) -> None:
        if placement not in get_args(Placement):
            raise ValueError(f"placement must be 'history' or 'system', not {placement!r}")
        self._aware, self._placement = aware, placement
        self._user, self._require_user = user, require_user
        self._open: dict[str, Turn] = {}
        self._lock = threading.Lock()
        functions = tool_functions(aware, lambda: resolve_user(_CALLER.get(), require_user))
        self.tools = [
            StructuredTool.from_function(each, parse_docstring=True) for each in functions if tools
        ]

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        call = self._prepare(request)
        return self._answered(request, call, handler(call.request))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        call = self._prepare(request)
        return self._answered(request, call, await handler(call.request))

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]
    ) -> Any:
        with self._calling(request):
            return handler(request)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Any]]
    ) -> Any:
        with self._calling(request):
            return await handler(request)

    def after_agent(self, state: Any, runtime: Runtime[Any]) -> None:
        """A `return_direct` tool ends a run, and its result is the answer."""
        messages = state["messages"]
        if messages and messages[-1].type == "tool" and messages[-1].status == "success":
            self._commit(_notes(_this_turn(messages), self._find_user(runtime)), messages[-1].text)

    async def aafter_agent(self, state: Any, runtime: Runtime[Any]) -> None:
        self.after_agent(state, runtime)

    def _find_user(self, runtime: Any) -> str:
        configurable, context = _configurable(), runtime.context
        if _INVESTIGATING in configurable:
            return str(configurable[_INVESTIGATING])
        found: list[object]
        if self._user is not None:
            found = [self._user(runtime) if callable(self._user) else self._user]
        elif isinstance(context, Mapping):
            found = [context.get("user_id"), configurable.get("user_id")]
        else:
            found = [getattr(context, "user_id", None), configurable.get("user_id")]
        first = next((each for each in found if each is not None), _CALLER.get())
        return resolve_user(first, self._require_user)

    @contextmanager
    def _calling(self, request: ToolCallRequest) -> Iterator[None]:
        agent = get_config().get("metadata", {}).get("lc_agent_name", "agent")
        token = _CALLER.set(self._find_user(request.runtime))
        try:
            with activity(self._aware, agent, request.tool.name if request.tool else "a tool"):
                yield
        finally:
            _CALLER.reset(token)

    def _prepare(self, request: ModelRequest[Any]) -> _Call:
        user, history = self._find_user(request.runtime), request.messages
        if _INVESTIGATING in _configurable():  # Its prompt has the briefing.
            return _Call(request, user)
        notes = [each for each in _notes(history, user) if each["placement"] == self._placement]
        asked, since = _unanswered(history), _unbroken_mark(notes)
        opened = None
        if asked is not None or since is None:
            since = since if self._placement == "history" else None
            human = asked is not None and not _is_sub_agent()
            turn = self._aware.turn(asked or "", user=user, since=since, human=human)
            note = Note(
                user=user,
                placement=self._placement,
                block=wrap(turn.context),
                since=since,
                mark=turn.mark,
                turn=uuid.uuid4().hex,
            )
            notes.append(note)
            opened = note, turn
        if self._placement == "system":
            system = _extended(request.system_message, notes[-1]["block"])
            return _Call(request.override(system_message=system), user, opened)
        messages: list[AnyMessage] = []
        for message in history:
            stored = [each for each in _notes([message], user) if each["placement"] == "history"]
            messages += [*(HumanMessage(each["block"]) for each in stored), message]
        if opened:
            messages.append(HumanMessage(opened[0]["block"]))
        return _Call(request.override(messages=messages), user, opened)

    def _answered(
        self, request: ModelRequest[Any], call: _Call, response: ModelResponse[Any]
    ) -> ModelResponse[Any]:
        answer = response.result[0] if response.result else None
        if not isinstance(answer, AIMessage) or _is_made_up(answer):
            return response
        if call.opened:
            note, turn = call.opened
            metadata = answer.response_metadata | {KEY: note}
            answer = answer.model_copy(update={"response_metadata": metadata})
            response = replace(response, result=[answer, *response.result[1:]])
            with self._lock:
                self._open[note["turn"]] = turn
                if len(self._open) > MAX_OPEN:
                    self._open.pop(next(iter(self._open))).abort()
        wants_tools = answer.tool_calls or answer.invalid_tool_calls
        if not wants_tools or response.structured_response is not None:
            self._commit(_notes([*_this_turn(request.messages), answer], call.user), answer.text)
        return response

    def _commit(self, notes: list[Note], reply: str) -> None:
        for note in notes:
            with self._lock:
                turn = self._open.pop(note["turn"], None)
            if turn:
                turn.reply(reply)
                turn.commit()


def as_investigator(
    agent: Runnable[Any, Any],
) -> Callable[[Investigation], Awaitable[str | None]]:
    """For `aware.investigator(...)`: the agent's last message is the recommendation."""

    async def investigate(investigation: Investigation) -> str | None:
        user = investigation.alert.user or "investigator"
        config = RunnableConfig(configurable={"thread_id": uuid.uuid4().hex, _INVESTIGATING: user})
        question = HumanMessage(investigation_prompt(investigation))
        result = await agent.ainvoke({"messages": [question]}, config)
        last = result["messages"][-1]
        if "__interrupt__" in result or (last.type == "ai" and _is_made_up(last)):
            return None
        return str(last.text).strip() or None

    investigate.__name__ = investigate.__qualname__ = agent.get_name()
    return investigate


def _configurable() -> Mapping[str, Any]:
    return get_config().get("configurable", {})


def _is_sub_agent() -> bool:
    """Whether a tool started this run. An agent that is a node of a graph is no sub-agent."""
    parents = _configurable().get("checkpoint_ns", "").split("|")[:-1]
    return _CALLER.get() is not None or any(each.startswith("tools:") for each in parents)


def _is_made_up(answer: AIMessage) -> bool:
    """As by retries, for a failure. A model replaces the default id with its own or the run's."""
    return answer.id is None or (answer.id.startswith("lc_") and not answer.id.startswith("lc_run"))


def _notes(messages: Sequence[AnyMessage], user: str) -> list[Note]:
    found = (each.response_metadata.get(KEY) for each in messages if each.type == "ai")
    return [each for each in found if each and each["user"] == user]


def _unbroken_mark(notes: list[Note]) -> str | None:
    """The last mark, if the history has a whole briefing and every change after it."""
    mark = None
    for note in notes:
        mark = note["mark"] if note["since"] in (None, mark) else None
    return mark


def _is_users(message: AnyMessage) -> bool:
    return message.type == "human" and "lc_source" not in message.additional_kwargs


def _this_turn(messages: Sequence[AnyMessage]) -> Sequence[AnyMessage]:
    return messages[max((i for i, each in enumerate(messages) if _is_users(each)), default=0) :]


def _unanswered(messages: Sequence[AnyMessage]) -> str | None:
    """The user's last message, unless the model has already begun on it."""
    latest = _this_turn(messages)
    if latest and _is_users(latest[0]) and not any(each.type == "ai" for each in latest):
        return str(latest[0].text)
    return None


def _extended(system: SystemMessage | None, block: str) -> SystemMessage:
    if system is None:
        return SystemMessage(block)
    if isinstance(system.content, str):
        return system.model_copy(update={"content": f"{system.content}\n\n{block}"})
    return system.model_copy(update={"content": [*system.content, {"type": "text", "text": block}]})
