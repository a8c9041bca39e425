import asyncio
from itertools import pairwise
from types import SimpleNamespace

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    ModelRetryMiddleware,
    SummarizationMiddleware,
)
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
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


def test_a_missing_user_can_be_an_error(aware):
    _, agent = build(aware, require_user=True)
    with pytest.raises(MissingUser):
        ask(agent)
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
    ask(agent, "the question")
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
    helper = create_agent(inner, middleware=[AwarenessMiddleware(aware, require_user=True)])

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
    model, agent = build(aware, AIMessage("restart the relay"), require_user=True)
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
