"""LangChain and LangGraph: `create_agent(model, middleware=[AwarenessMiddleware(aware)])`."""

import logging
import uuid
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Annotated, Any, NotRequired

from ambient_awareness.actors.investigations import Advice, Investigation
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
from ambient_awareness.integrations.langchain_moments import AtTheEnd, Edit, Ending, at_the_model
from ambient_awareness.integrations.runs import Briefer, Placement, Run, Tools
from ambient_awareness.service.tools import Caller

with needs_extra("langchain"):
    from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
    from langchain.agents.middleware.types import AgentState, PrivateStateAttr
    from langchain_core.messages import (
        AIMessage,
        AnyMessage,
        HumanMessage,
        SystemMessage,
    )
    from langchain_core.runnables import Runnable, RunnableConfig
    from langchain_core.tools import StructuredTool
    from langgraph.config import get_config
    from langgraph.prebuilt.tool_node import ToolCallRequest
    from langgraph.runtime import Runtime

KEY = "awareness"  # Of the note in an answer's `response_metadata`.
_INVESTIGATING = "awareness_investigating"
_CALLER: ContextVar[Caller | None] = ContextVar("ambient_tool_user", default=None)

log = logging.getLogger(__name__)


class _State(AgentState[Any]):
    awareness_ending: NotRequired[Annotated[str, AtTheEnd, PrivateStateAttr]]


@dataclass
class _Progress:
    """A run, and what became of its latest request."""

    run: Run
    has_reached: bool = False  # A model.
    is_answered: bool = False
    wants_tools: bool = False


class AwarenessMiddleware(AgentMiddleware[Any, Any, Any]):
    """Tells the model what it lacks at each call, and drains the news when the run has ended.

    The user is `user_id` in the run's context or in `configurable`, unless `user` is a name or a
    function of the `Runtime`. A run with `"human": False` in either place only looks. `tools` is
    `True`, or the names of some, such as `recall` and `what_changed`.
    """

    state_schema = _State

    def __init__(
        self,
        aware: Conversation,
        *,
        placement: Placement = "history",
        user: str | Callable[[Runtime[Any]], object] | None = None,
        tools: Tools = False,
        profile: str | None = None,
        sections: Iterable[str] | None = None,
    ) -> None:
        self._briefer = Briefer(aware, placement, profile, sections, tools)
        self._user = user
        self._open: Recent[_Progress] = Recent()  # Runs that have not ended, by their `_keys`.
        functions = self._briefer.tools(_CALLER.get)
        self.tools = [
            StructuredTool.from_function(each, parse_docstring=True) for each in functions
        ]

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        request, progress = self._prepare(request)
        return self._answered(progress, handler(request))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        request, progress = self._prepare(request)
        return self._answered(progress, await handler(request))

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

    def after_agent(self, state: Any, runtime: Runtime[Any]) -> dict[str, Any] | None:
        # This also raises a `MissingUser` that a retry middleware has swallowed.
        keys = _keys(self._new_run(runtime), state["messages"])
        if (progress := self._progress(keys)) is None:
            return None
        read = _configurable().get("__pregel_read")  # Gives the state as it is when called.

        def end() -> None:
            for key in keys:
                self._open.pop(key)
            reply = _reply(progress, read("messages") if read else state["messages"])
            if reply is not None:
                progress.run.commit(reply)

        if "awareness_ending" not in self.state_schema.__annotations__:  # A subclass has its own.
            end()
            return None
        # The `after_agent` of earlier middleware is still to come, and may reject the answer.
        ending = Ending()
        ending.act = end
        return {"awareness_ending": ending}

    async def aafter_agent(self, state: Any, runtime: Runtime[Any]) -> dict[str, Any] | None:
        return self.after_agent(state, runtime)

    def _progress(self, keys: Iterable[object]) -> _Progress | None:
        return next(filter(None, map(self._open.get, keys)), None)

    def _find_user(self, runtime: Any) -> str:
        configurable, context = _configurable(), runtime.context
        if _INVESTIGATING in configurable:
            return str(configurable[_INVESTIGATING])
        found: list[object]
        if self._user is not None:
            found = [self._user(runtime) if callable(self._user) else self._user]
        else:
            found = [field_of(context, "user_id"), configurable.get("user_id")]
        caller = _CALLER.get()
        first = next((each for each in found if each is not None), caller and caller.user)
        return resolve_user(first)

    @contextmanager
    def _calling(self, request: ToolCallRequest) -> Iterator[None]:
        agent = get_config().get("metadata", {}).get("lc_agent_name", "agent")
        user, tool = self._find_user(request.runtime), request.tool
        token = _CALLER.set(self._briefer.under(_CALLER.get()).caller(user))
        try:
            with activity(self._briefer.aware, agent, tool.name if tool else "a tool", user):
                yield
        finally:
            _CALLER.reset(token)

    def _new_run(self, runtime: Runtime[Any]) -> Run:
        briefer = self._briefer.under(_CALLER.get())
        return briefer.run(self._find_user(runtime), human=_has_human(runtime))

    def _prepare(self, request: ModelRequest[Any]) -> tuple[ModelRequest[Any], _Progress | None]:
        if _INVESTIGATING in _configurable():  # Its prompt has the briefing.
            return request, None
        # The state, unlike the request, is the same wherever this stands among the middleware.
        stored, fresh = request.state["messages"], self._new_run(request.runtime)
        prompt, keys = _unanswered(stored), _keys(fresh, stored)
        earlier = self._progress(keys)
        progress = _Progress(earlier.run if earlier else fresh)
        for key in keys:
            self._open.put(key, progress)
        place = _in_system if self._briefer.placement == "system" else _in_history

        @contextmanager
        def brief(messages: list[AnyMessage]) -> Iterator[list[AnyMessage]]:
            progress.has_reached, progress.is_answered = True, False
            yield place([_escaped(each) for each in messages], progress.run, prompt)
            progress.is_answered = True

        return at_the_model(request, Edit(brief, self._briefer.aware.engine)), progress

    def _answered(
        self, progress: _Progress | None, response: ModelResponse[Any]
    ) -> ModelResponse[Any]:
        answer = response.result[0] if response.result else None
        if progress is None or not isinstance(answer, AIMessage):
            return response
        if not _is_made_up(answer):
            progress.is_answered = progress.has_reached
            if not progress.has_reached:
                log.warning(
                    "an answer came from a model that was not briefed: list AwarenessMiddleware "
                    "after middleware that calls a model itself or builds a ModelRequest of its own"
                )
        if not progress.is_answered:
            return response
        note = progress.run.shown()
        self._open.put((progress.run.user, note["turn"]), progress)
        has_calls = bool(answer.tool_calls or answer.invalid_tool_calls)
        progress.wants_tools = has_calls and response.structured_response is None
        metadata = answer.response_metadata | {KEY: note}
        answer = answer.model_copy(update={"response_metadata": metadata})
        return replace(response, result=[answer, *response.result[1:]])


def _reply(progress: _Progress, messages: Sequence[AnyMessage]) -> str | None:
    """The answer that a run has ended with, as all middleware left it, or `None` if it failed."""
    if not (progress.is_answered and messages):
        return None
    if progress.wants_tools:  # A `return_direct` tool's result is the answer.
        last = messages[-1]
        return str(last.text) if last.type == "tool" and last.status == "success" else None
    answers = (str(each.text) for each in reversed(_this_turn(messages)) if each.type == "ai")
    text = next(answers, None)
    # Nothing else shows that `ModelRetryMiddleware` gave up on answers that were rejected.
    return None if text is None or text.startswith("Model call failed after ") else text


def _in_history(messages: list[AnyMessage], run: Run, prompt: str | None) -> list[AnyMessage]:
    # A middleware may have put instructions anywhere, even last.
    places = [at for at, each in enumerate(messages) if each.type != "system"]
    stored, blocks = run.blocks_in(_note(messages[at]) for at in places[1:]), []
    for at, block in zip(places, stored, strict=False):
        if block and _takes_a_block(messages[at]):
            messages[at] = _with_block(messages[at], block)
            blocks.append(block)
    if (
        places
        and _takes_a_block(last := messages[places[-1]])
        and (block := run.look(blocks, prompt))
    ):
        messages[places[-1]] = _with_block(last, block)
    return messages


def _in_system(messages: list[AnyMessage], run: Run, prompt: str | None) -> list[AnyMessage]:
    if not (block := run.look_for_system(prompt)):  # A client's server is away.
        return messages
    if messages and isinstance(messages[0], SystemMessage):
        return [_extended(messages[0], block), *messages[1:]]
    return [SystemMessage(block), *messages]


def as_investigator(
    agent: Runnable[Any, Any],
) -> Callable[[Investigation], Awaitable[str | Advice | None]]:
    """For `aware.investigator(...)`: the agent's last message is the advice."""

    async def investigate(investigation: Investigation) -> str | Advice | None:
        user = investigation.alert.user or "investigator"
        config = RunnableConfig(configurable={"thread_id": uuid.uuid4().hex, _INVESTIGATING: user})
        question = HumanMessage(investigation_prompt(investigation))
        result = await agent.ainvoke({"messages": [question]}, config)
        last = result["messages"][-1]
        if "__interrupt__" in result or (last.type == "ai" and _is_made_up(last)):
            return None
        structured = advice_from(result.get("structured_response"))
        return structured if isinstance(structured, Advice) else advice_from(str(last.text))

    investigate.__name__ = investigate.__qualname__ = agent.get_name()
    return investigate


def _configurable() -> Mapping[str, Any]:
    return get_config().get("configurable", {})


def _has_human(runtime: Runtime[Any]) -> bool:
    places = runtime.context, _configurable()
    return all(field_of(each, "human") is not False for each in places) and not _is_sub_agent()


def _is_sub_agent() -> bool:
    """Whether a tool started this run. An agent that is a node of a graph is no sub-agent."""
    parents = _configurable().get("checkpoint_ns", "").split("|")[:-1]
    return _CALLER.get() is not None or any(each.startswith("tools:") for each in parents)


def _is_made_up(answer: AIMessage) -> bool:
    """As by retries, for a failure. A model replaces the default id with its own or the run's."""
    return answer.id is None or (answer.id.startswith("lc_") and not answer.id.startswith("lc_run"))


def _note(message: AnyMessage) -> Any:
    return message.response_metadata.get(KEY) if message.type == "ai" else None


def _turn_of(messages: Sequence[AnyMessage]) -> str | None:
    """The turn in which the model last spoke, if the user has not spoken since."""
    notes = (note for each in reversed(_this_turn(messages)) if (note := _note(each)))
    return next((note.get("turn") for note in notes), None)


def _keys(run: Run, messages: Sequence[AnyMessage]) -> list[object]:
    """What a run is found by. A new answer may lack its turn, and a summary may take its prompt."""
    first, turn = next(iter(_this_turn(messages)), None), _turn_of(messages)
    by_prompt = run.request, _configurable().get("thread_id"), first and first.id
    return [by_prompt, (run.user, turn)] if turn else [by_prompt]


def _takes_a_block(message: AnyMessage) -> bool:
    return message.type in ("human", "tool")


def _escaped(message: AnyMessage) -> AnyMessage:
    """Our blocks are never stored in a message's content, so no tag there is ours."""
    before = {"content": message.content}
    after = shapes.escaped(before, 0) if _takes_a_block(message) else before
    return message if after is before else message.model_copy(update=after)


def _with_block(message: AnyMessage, block: str) -> AnyMessage:
    return message.model_copy(update=shapes.with_block({"content": message.content}, block, "text"))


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


def _extended(system: SystemMessage, block: str) -> SystemMessage:
    if isinstance(system.content, str):
        return system.model_copy(update={"content": f"{system.content}\n\n{block}"})
    return system.model_copy(update={"content": [*system.content, {"type": "text", "text": block}]})
