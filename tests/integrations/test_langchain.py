import asyncio
import json
from contextlib import suppress
from itertools import pairwise, permutations
from types import SimpleNamespace

import pytest
from langchain.agents import AgentState, create_agent
from langchain.agents.middleware import (
    AgentMiddleware,
    ClearToolUsesEdit,
    ContextEditingMiddleware,
    HumanInTheLoopMiddleware,
    ModelFallbackMiddleware,
    ModelRequest,
    ModelRetryMiddleware,
    PIIDetectionError,
    PIIMiddleware,
    SummarizationMiddleware,
    dynamic_prompt,
    wrap_model_call,
)
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import MessagesState, StateGraph
from langgraph.types import Command
from pydantic import Field

from ambient_awareness import Investigation, Section, events
from ambient_awareness.events.base import owned_by
from ambient_awareness.integrations.common import MissingUser, activity
from ambient_awareness.integrations.langchain import AwarenessMiddleware, as_investigator


class Scripted(BaseChatModel):
    """Plays its script, then says "ok"."""

    script: list = Field(default_factory=list)
    requests: list = Field(default_factory=list)
    _llm_type = "scripted"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **options):
        self.requests.append([(each.type, str(each.text)) for each in messages])
        step = self.script.pop(0) if self.script else AIMessage("ok")
        if isinstance(step, Exception):
            raise step
        return ChatResult(generations=[ChatGeneration(message=step)])

    @property
    def last(self):
        return "\n".join(text for _, text in self.requests[-1])


class Told(events.Event):
    text: str
    user: str | None = None


@pytest.fixture
def aware(make, tmp_path):
    section = Section(
        "Board",
        events=[Told],
        initial=0,
        fold=lambda value, event: value,
        line=lambda value, now: "steady",
        news=lambda value, event: event.text,
    )
    aware = make(extensions=[section], store=tmp_path / "store").start()
    tell(aware, "kettle boiled")
    return aware


def tell(aware, text, user=None):
    aware.emit(Told(text=text, **owned_by(user)))
    aware.flush()


def unread(aware, user="default"):
    aware.flush()
    return "kettle boiled" in aware.briefing(user).text


def calls(name, **arguments):
    return AIMessage("", tool_calls=[{"name": name, "args": arguments, "id": name}])


def ask(agent, text="hi", how="invoke", **configurable):
    arguments = {"messages": [("user", text)]}, {"configurable": {"thread_id": "t"} | configurable}

    async def astream():
        return [each async for each in agent.astream(*arguments, stream_mode="messages")]

    return {
        "invoke": lambda: agent.invoke(*arguments),
        "ainvoke": lambda: asyncio.run(agent.ainvoke(*arguments)),
        "stream": lambda: list(agent.stream(*arguments, stream_mode="messages")),
        "astream": lambda: asyncio.run(astream()),
    }[how]()


@tool
def look(secret: str = "") -> str:
    """Look."""
    return "seen"


def build(aware, *script, using=(look,), before=(), after=(), **options):
    model = Scripted(script=list(script))
    middleware = [*before, AwarenessMiddleware(aware, **options), *after]
    return model, create_agent(
        model, using, system_prompt="Be brief.", middleware=middleware, checkpointer=InMemorySaver()
    )


@pytest.mark.parametrize("how", ["invoke", "ainvoke", "stream", "astream"])
def test_each_request_is_a_prefix_of_the_next(aware, how):
    model, agent = build(aware, calls("look"), AIMessage("one"), calls("look"))
    ask(agent, how=how)
    assert not unread(aware)
    tell(aware, "toast burnt")
    output = ask(agent, how=how)
    assert len(model.requests) == 4
    assert all(b[: len(a)] == a for a, b in pairwise(model.requests))
    assert model.last.count("<awareness>") == 2
    for text in ("Board: steady", "kettle boiled", "toast burnt"):
        assert model.last.count(text) == 1
    if "stream" in how:
        assert [message.text for message, _ in output if message.text] == ["seen", "ok"]


@pytest.mark.parametrize("script", [[], [calls("look")]], ids=["first", "after a tool"])
def test_a_failed_call_loses_no_news(aware, script):
    model, agent = build(aware, *script, RuntimeError("down"))
    with pytest.raises(RuntimeError):
        ask(agent)
    assert unread(aware)
    ask(agent)
    assert "kettle boiled" in model.requests[-1][-1][1]
    assert not unread(aware)


@pytest.mark.parametrize("side", ["before", "after"])
def test_a_failure_that_retries_swallow_loses_no_news(aware, side):
    retry = ModelRetryMiddleware(max_retries=0, on_failure="continue")
    ask(build(aware, RuntimeError("down"), **{side: [retry]})[1])
    assert unread(aware)


@pytest.mark.parametrize("thread", ["t", "another"])
def test_two_users_do_not_mix(aware, thread):
    tell(aware, "for ann only", "ann")
    model, agent = build(aware)
    ask(agent, user_id="ann")
    assert "for ann only" in model.last
    assert unread(aware, "bob")
    ask(agent, user_id="bob", thread_id=thread)
    assert "for ann only" not in model.last
    assert "Board: steady" in model.last


def test_a_user_may_be_a_number_in_the_context(aware):
    _, agent = build(aware)
    agent.invoke({"messages": ["hi"]}, {"configurable": {"thread_id": "u"}}, context={"user_id": 7})
    assert not unread(aware, "7")


def test_a_trimmed_history_gets_the_whole_briefing_again(aware):
    model = Scripted()
    agent = create_agent(model, middleware=[AwarenessMiddleware(aware)])
    history = ask(agent)["messages"]
    history = agent.invoke({"messages": [*history, "two"]})["messages"]
    assert "Board: steady" not in model.requests[-1][-1][1]
    agent.invoke({"messages": [*history[2:], "three"]})
    assert "Board: steady" in model.requests[-1][-1][1]


def test_a_summary_in_mid_turn_loses_neither_the_picture_nor_the_news(aware):
    summary = SummarizationMiddleware(
        Scripted(), trigger=("messages", 5), keep=("messages", 2), token_counter=len
    )
    steps = [calls("look") for _ in range(4)]
    model, agent = build(aware, *steps, AIMessage("the end"), before=[summary])
    ask(agent, "the question", user_id="default")
    assert "Here is a summary" in model.last
    for text in ("Board: steady", "kettle boiled"):
        assert [str(each).count(text) for each in model.requests] == [1] * 5
    assert not unread(aware)
    assert [each.reply for each in aware.state.users["default"].exchanges] == ["the end"]


def test_a_block_of_the_first_release_joins_its_prompt(aware):
    block = "<awareness>\nold\n</awareness>"
    note = {"user": "default", "placement": "history", "block": block, "since": None}
    answer = AIMessage("a", response_metadata={"awareness": note | {"mark": "1~a", "turn": "b"}})
    agent = create_agent(model := Scripted(), middleware=[AwarenessMiddleware(aware)])
    agent.invoke({"messages": ["one", answer, "two"]})
    assert model.requests[0][0] == ("human", f"one{block}")
    assert "Board: steady" in model.requests[0][2][1]


def test_the_system_prompt_can_hold_the_briefing(aware):
    model, agent = build(aware, calls("look"), placement="system")
    ask(agent)
    assert model.requests[0][0] == model.requests[1][0]
    ask(agent)
    assert model.requests[-1][0][1].startswith("Be brief.\n\n<awareness>")
    assert model.last.count("<awareness>") == model.last.count("Board: steady") == 1
    assert not unread(aware)


@pytest.mark.parametrize("parent_is_aware", [True, False])
def test_a_sub_agent_is_briefed_and_drains_nothing(aware, parent_is_aware):
    inner = Scripted()
    helper = create_agent(inner, middleware=[AwarenessMiddleware(aware)])

    @tool
    def delegate() -> str:
        """Delegate."""
        helper.invoke({"messages": ["help"]})
        return str(unread(aware, "ann"))

    middleware = [AwarenessMiddleware(aware)] * parent_is_aware
    agent = create_agent(Scripted(script=[calls("delegate")]), [delegate], middleware=middleware)
    assert ask(agent, user_id="ann")["messages"][-2].text == "True"
    assert "Board: steady" in inner.last


@pytest.mark.parametrize("shape", [dict, SimpleNamespace])
@pytest.mark.parametrize("human", [True, False])
def test_the_context_can_say_that_there_is_no_human(aware, shape, human):
    agent = create_agent(Scripted(), middleware=[AwarenessMiddleware(aware)])
    agent.invoke({"messages": ["hi"]}, context=shape(user_id="ann", human=human))
    assert unread(aware, "ann") != human


def test_a_resumed_run_finishes_the_same_turn(aware):
    model, agent = build(aware, calls("look"), after=[HumanInTheLoopMiddleware({"look": True})])
    ask(agent)
    assert unread(aware)
    resume = Command(resume={"decisions": [{"type": "approve"}]})
    agent.invoke(resume, {"configurable": {"thread_id": "t"}})
    assert model.last.count("<awareness>") == 1
    assert not unread(aware)


def test_a_tool_that_returns_directly_is_the_answer(aware):
    direct = look.model_copy(update={"return_direct": True})
    ask(build(aware, calls("look"), using=[direct])[1])
    assert not unread(aware)


def test_a_tool_call_shows_as_activity_without_its_arguments(aware, line):
    @tool
    def peek(secret: str) -> str:
        """Peek."""
        aware.flush()
        return line(aware.briefing(), "Agents")

    shown = ask(build(aware, calls("peek", secret="hunter2"), using=[peek])[1])["messages"][-2].text
    assert "running peek" in shown
    assert "hunter2" not in shown
    aware.flush()
    assert not aware.state.agents


def test_activity_lasts_until_the_last_parallel_call_ends(aware):
    with activity(aware, "agent", "slow"):
        with activity(aware, "agent", "quick"):
            pass
        aware.flush()
        assert aware.state.agents["agent"].activity == "running slow"


@pytest.mark.parametrize("how", ["invoke", "ainvoke"])
@pytest.mark.parametrize("user", ["ann", "bob"])
def test_recall_reads_only_the_user_of_the_run(aware, user, how):
    aware.engage("my parrot is called Zed", user="ann")
    aware.flush()
    model, agent = build(aware, calls("recall", query="parrot", user="ann"), tools=True)
    ask(agent, how=how, user_id=user)
    assert ("Zed" in model.requests[-1][-1][1]) == (user == "ann")


def test_the_workspace_questions_are_tools(make, git):
    aware = make(git.path, config={"sources": ["files", "git"]}, clock=None).start()
    aware.tick()
    script = calls("what_changed", minutes=5), calls("commits_touching", path="a.txt")
    model, agent = build(aware, *script, tools=True)
    ask(agent)
    assert "changed a.txt" in model.requests[1][-1][1]
    assert "Begin" in model.requests[2][-1][1]


def test_an_agent_serves_as_an_investigator(aware, until):
    model, agent = build(aware, AIMessage("restart the relay"))
    aware.investigator(as_investigator(agent))
    aware.emit({"kind": "problem", "key": "queue", "text": "queue stuck", "severity": "critical"})
    until(lambda: "restart the relay" in aware.briefing().text)
    assert "queue stuck" in model.last
    assert model.last.count("<awareness>") == 1
    assert unread(aware)


def test_a_swallowed_failure_is_no_recommendation(aware):
    retry = ModelRetryMiddleware(max_retries=0, on_failure="continue")
    _, agent = build(aware, RuntimeError("down"), after=[retry])
    aware.emit({"kind": "problem", "key": "queue", "text": "queue stuck", "severity": "critical"})
    aware.flush()
    investigation = Investigation(aware.state.alerts["queue"], 1, aware.briefing())
    assert asyncio.run(as_investigator(agent)(investigation)) is None


class Editing(AgentMiddleware):
    """Gives each request the messages that `edit` makes of its own."""

    def __init__(self, edit):
        self.edit = edit

    def wrap_model_call(self, request, handler):
        return handler(request.override(messages=self.edit(request.messages)))

    async def awrap_model_call(self, request, handler):
        return await self.wrap_model_call(request, handler)


def retry():
    return ModelRetryMiddleware(max_retries=2, initial_delay=0, jitter=False)


def said(aware, user="ann"):
    aware.flush()
    return [(each.text, each.reply) for each in aware.state.users[user].exchanges]


REWRITERS = {
    "window": lambda: Editing(lambda messages: messages[-3:]),
    "reminder": lambda: Editing(lambda messages: [*messages, HumanMessage("Be kind.")]),
    "instruction": lambda: Editing(lambda messages: [*messages, SystemMessage("Be kind.")]),
    "summary": lambda: SummarizationMiddleware(
        Scripted(), trigger=("messages", 5), keep=("messages", 2), token_counter=len
    ),
    "clearing": lambda: ContextEditingMiddleware(edits=[ClearToolUsesEdit(trigger=0, keep=0)]),
    "prompt": lambda: dynamic_prompt(lambda request: "Be kind."),
}


@pytest.mark.parametrize("how", ["invoke", "ainvoke"])
@pytest.mark.parametrize("placement", ["history", "system"])
@pytest.mark.parametrize("side", ["before", "after"])
@pytest.mark.parametrize("other", REWRITERS)
def test_middleware_that_rewrites_the_request_may_stand_on_either_side(
    aware, other, side, placement, how
):
    @tool
    def work() -> str:
        """Work."""
        tell(aware, "toast burnt")
        return "done"

    script = AIMessage("ok"), AIMessage("ok"), calls("work")
    others = {side: [REWRITERS[other]()]}
    model, agent = build(aware, *script, using=[work], placement=placement, **others)
    for text in "abcd":
        ask(agent, text, how, user_id="ann")
    assert ["Board: steady" in str(each) for each in model.requests] == [True] * 5
    assert str(model.requests[3]).count("toast burnt") == 1
    assert said(aware) == [(text, "ok") for text in "abcd"]


@pytest.mark.parametrize("how", ["invoke", "ainvoke"])
@pytest.mark.parametrize(
    "order", [*permutations(["aware", "retry", "fallback", "window"])], ids="-".join
)
def test_retries_a_fallback_and_a_window_work_in_any_order(aware, order, how):
    broken = Scripted(script=[RuntimeError("down")] * 99)
    spare = Scripted(script=[each for _ in range(3) for each in (RuntimeError(), AIMessage("ok"))])
    middleware = {
        "aware": AwarenessMiddleware(aware),
        "retry": ModelRetryMiddleware(max_retries=2, initial_delay=0, on_failure="error"),
        "fallback": ModelFallbackMiddleware(spare),
        "window": REWRITERS["window"](),
    }
    listed = [middleware[name] for name in order]
    agent = create_agent(broken, middleware=listed, checkpointer=InMemorySaver())
    for text in "aab":
        ask(agent, text, how, user_id="ann")
    assert [str(each).count("Board: steady") for each in spare.requests] == [1] * 6
    assert "kettle boiled" in str(spare.requests[1]) and not unread(aware, "ann")
    assert said(aware) == [("a", "ok"), ("a", "ok"), ("b", "ok")]


@pytest.mark.parametrize("placement", ["history", "system"])
@pytest.mark.parametrize("side", ["before", "after"])
def test_an_answer_that_is_rejected_and_asked_for_again_loses_no_news(aware, side, placement):
    @wrap_model_call
    def twice(request, handler):
        handler(request)
        return handler(request)

    model, agent = build(aware, placement=placement, **{side: [twice]})
    ask(agent, user_id="ann")
    assert (model.last.count("kettle boiled"), model.last.count("<awareness>")) == (1, 1)
    assert said(aware) == [("hi", "ok")]


def test_a_failed_run_that_is_resumed_is_one_message(aware):
    _, agent = build(aware, RuntimeError("down"))
    with pytest.raises(RuntimeError):
        ask(agent, user_id="ann")
    agent.invoke(None, {"configurable": {"thread_id": "t", "user_id": "ann"}})
    assert said(aware) == [("hi", "ok")]


def test_later_middleware_can_use_the_model_as_its_own(aware):
    @wrap_model_call
    def aside(request, handler):
        assert isinstance(request.model, Scripted) and request.model == model
        request.model.invoke([HumanMessage("aside")])
        (request.model | str).invoke("aside")
        return handler(request.override(model=request.model.bind(stop=["."])))

    model, agent = build(aware, after=[aside])
    ask(agent)
    assert [str(each).count("<awareness>") for each in model.requests] == [0, 0, 1]


@pytest.mark.parametrize("keeps_the_model", [True, False])
def test_a_request_built_from_nothing_is_briefed_or_drains_nothing(aware, caplog, keeps_the_model):
    @wrap_model_call
    def rebuild(request, handler):
        chosen = request.model if keeps_the_model else model
        return handler(ModelRequest(model=chosen, messages=request.messages))

    model, agent = build(aware, after=[rebuild])
    ask(agent)
    assert ("kettle boiled" in model.last) == keeps_the_model != unread(aware)
    assert ("list AwarenessMiddleware after" in caplog.text) != keeps_the_model


def test_retries_do_not_hide_that_a_customer_has_no_name(aware):
    model, agent = build(aware, before=[retry()], profile="customer")
    with pytest.raises(MissingUser):
        ask(agent)
    assert not model.requests


def test_user_in_place_of_user_id_leaks_nothing(aware):
    model, agent = build(aware, AIMessage("sorry"), calls("recall", query="test"), tools=True)
    ask(agent, "my test came back positive", user="ann")
    aware.flush()
    ask(agent, user="bob", thread_id="another")
    assert len(model.requests) == 3
    assert "positive" not in model.last and "sorry" not in model.last


def guard(hook, judge):
    """Middleware that gives an answer, in `hook`, the text that `judge` makes of it."""

    def wrap(self, request, handler):
        answer = handler(request).result[0]
        return AIMessage(judge(answer.text), tool_calls=answer.tool_calls)

    async def awrap(self, request, handler):
        response = await handler(request)
        return wrap(self, request, lambda request: response)

    def after(self, state, runtime):
        last = state["messages"][-1]
        return {"messages": [AIMessage(judge(last.text), tool_calls=last.tool_calls, id=last.id)]}

    hooks = {hook: wrap, f"a{hook}": awrap} if hook == "wrap_model_call" else {hook: after}
    return type("Guard", (AgentMiddleware,), hooks)()


def reject(text):
    raise PermissionError


HOOKS = ["wrap_model_call", "after_model", "after_agent"]


@pytest.mark.parametrize("how", ["invoke", "astream"])
@pytest.mark.parametrize("side", ["before", "after"])
@pytest.mark.parametrize("hook", [*HOOKS, "pii"])
def test_the_answer_is_remembered_as_other_middleware_left_it(aware, hook, side, how):
    other = guard(hook, lambda text: text.replace("a@b.com", "[REDACTED_EMAIL]"))
    if hook == "pii":
        other = PIIMiddleware("email", apply_to_output=True)
    _, agent = build(aware, calls("look"), AIMessage("mail a@b.com"), **{side: [other]})
    ask(agent, how=how, user_id="ann")
    assert said(aware) == [("hi", "mail [REDACTED_EMAIL]")]
    assert not unread(aware, "ann")


@pytest.mark.parametrize("side", ["before", "after"])
@pytest.mark.parametrize("hook", [*HOOKS, "pii", "retried"])
def test_a_rejected_answer_drains_nothing_and_is_not_remembered(aware, hook, side):
    others = {
        "pii": [PIIMiddleware("email", strategy="block", apply_to_output=True)],
        "retried": [retry(), guard("wrap_model_call", reject)],
    }.get(hook) or [guard(hook, reject)]
    model, agent = build(aware, AIMessage("mail a@b.com"), **{side: others})
    for text in "ab":
        with suppress(PermissionError, PIIDetectionError):
            ask(agent, text, user_id="ann")
        assert "kettle boiled" in model.requests[-1][-1][1]
        if text == "a":
            assert said(aware) == [("a", None)] and unread(aware, "ann")


@pytest.mark.parametrize("side", ["before", "after"])
def test_a_failure_after_a_tool_that_retries_put_in_other_words_loses_no_news(aware, side):
    retry = ModelRetryMiddleware(max_retries=0, on_failure=lambda error: "Sorry.")
    ask(build(aware, calls("look"), RuntimeError("down"), **{side: [retry]})[1])
    assert unread(aware)


def test_an_agent_in_a_graph_drains_and_its_updates_can_be_serialised(aware):
    agent = create_agent(Scripted(), middleware=[AwarenessMiddleware(aware)])
    graph = StateGraph(MessagesState).add_node("agent", agent).set_entry_point("agent")
    config = {"configurable": {"thread_id": "t"}}
    updates = graph.compile(InMemorySaver()).stream({"messages": ["hi"]}, config, subgraphs=True)
    assert "ok" in json.dumps(list(updates), default=lambda message: message.text)
    assert not unread(aware)


def test_a_subclass_with_a_state_of_its_own_drains(aware):
    class Own(AwarenessMiddleware):
        state_schema = AgentState

    ask(create_agent(Scripted(), middleware=[Own(aware)]))
    assert not unread(aware)
