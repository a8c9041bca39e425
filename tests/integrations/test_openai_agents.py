import asyncio
import copy
import itertools
import json
from contextlib import closing
from types import SimpleNamespace

import pytest
from agents import (
    Agent,
    Model,
    ModelResponse,
    RunHooks,
    SQLiteSession,
    Usage,
    function_tool,
    set_tracing_disabled,
)
from openai.types import responses

from ambient_awareness import Investigation, Section, events
from ambient_awareness.integrations.openai_agents import AwarenessRunner, as_investigator

set_tracing_disabled(True)


class Ticket(events.Event):
    title: str
    user: str = "default"


@pytest.fixture
def aware(make):
    tickets = Section(
        "Tickets",
        events=[Ticket],
        initial=0,
        fold=lambda count, event: count,
        line=lambda count, now: "steady",
        news=lambda count, event: event.title,
    )
    return make(extensions=[tickets]).start()


def tell(aware, title, user="default"):
    aware.emit(Ticket(title=title, user=user))
    aware.flush()


def heard(aware, kind):
    found = []
    aware.subscribe(kind, found.append)
    return lambda: aware.flush() and found


class ScriptedModel(Model):
    """The SDK has one of its own only in releases far above our floor."""

    def __init__(self, name, steps):
        self.name, self.steps, self.calls = name, steps, []

    def output(self, system_instructions, input):
        step, id = self.steps[len(self.calls)], f"{self.name}-{len(self.calls)}"
        call = SimpleNamespace(system_instructions=system_instructions, input=copy.deepcopy(input))
        self.calls.append(call)
        self.last_call = call
        if isinstance(step, Exception):
            raise step
        if isinstance(step, str):
            text = {"type": "output_text", "text": step, "annotations": []}
            message = {"type": "message", "role": "assistant", "status": "completed"}
            return [responses.ResponseOutputMessage(id=id, content=[text], **message)]
        function = {"type": "function_call", "name": step[0], "arguments": json.dumps(step[1])}
        return [responses.ResponseFunctionToolCall(call_id=id, **function)]

    async def get_response(self, system_instructions, input, *arguments, **options):
        return ModelResponse(self.output(system_instructions, input), Usage(), "answer")

    async def stream_response(self, system_instructions, input, *arguments, **options):
        output = self.output(system_instructions, input)
        response = responses.Response.model_construct(id="answer", output=output)
        yield responses.ResponseCompletedEvent(
            type="response.completed", response=response, sequence_number=0
        )


def scripted(*steps, name="helper", **options):
    """An agent. A step is an answer, an error, or a tool's name and arguments."""
    return Agent(name, model=ScriptedModel(name, steps), **options)


@pytest.fixture(params=["sync", "async", "streamed", "streamed, as on a database"])
def run(request, monkeypatch):
    if request.param.endswith("database"):
        monkeypatch.setattr("ambient_awareness.integrations.openai_agents._may_wait", bool)

    async def streamed(runner, *arguments, **options):
        result = runner.run_streamed(*arguments, **options)
        async for _ in result.stream_events():
            pass
        return result

    def run(runner, *arguments, **options):
        if request.param == "async":
            return asyncio.run(runner.run(*arguments, **options))
        if request.param.startswith("streamed"):
            return asyncio.run(streamed(runner, *arguments, **options))
        with asyncio.Runner():  # Closes the loop that run_sync leaves open.
            return runner.run_sync(*arguments, **options)

    return run


def said(text):
    return {"role": "user", "content": text}


@pytest.mark.parametrize("stored", ["session", "list"])
def test_each_request_is_a_prefix_of_the_next_and_only_changes_are_added(aware, run, stored):
    runner, shown = AwarenessRunner(aware), heard(aware, events.AgentActivity)
    agent = scripted(("recall", {"query": "x"}), "a", "b", tools=runner.tools)
    session = SQLiteSession("chat") if stored == "session" else None
    result = run(runner, agent, "one", session=session)
    tell(aware, "login fails")
    run(
        runner, agent, "two" if session else [*result.to_input_list(), said("two")], session=session
    )
    if session:
        session.close()
    requests = [call.input for call in agent.model.calls]
    assert all(b[: len(a)] == a for a, b in itertools.pairwise(requests))
    first, second = (each for each in map(str, requests[-1]) if "<awareness>" in each)
    assert "Tickets: steady" in first
    assert "login fails" in second
    assert "Tickets: steady" not in second
    assert "login fails" not in aware.briefing().text
    assert [each.activity for each in shown()] == ["running recall", None]


def test_a_history_that_lost_its_whole_briefing_gets_another(aware, run):
    runner, agent = AwarenessRunner(aware), scripted("a", "b", "c")
    history = run(runner, agent, "one").to_input_list()
    history = run(runner, agent, [*history, said("two")]).to_input_list()
    run(runner, agent, [*history[2:], said("three")])
    assert "Tickets: steady" in str(agent.model.last_call.input[-1])


@pytest.mark.parametrize("placement", ["history", "system"])
def test_a_failed_call_loses_no_news(aware, run, placement):
    runner = AwarenessRunner(aware, placement=placement)
    agent = scripted(("recall", {"query": "x"}), RuntimeError("down"), "a", tools=runner.tools)
    tell(aware, "login fails")
    with pytest.raises(RuntimeError, match="down"):
        run(runner, agent, "one")
    run(runner, agent, "one")
    call = agent.model.last_call
    assert ("login fails" in str(call.input)) == (placement == "history")
    assert ("login fails" in str(call.system_instructions)) == (placement == "system")
    assert "login fails" not in aware.briefing().text


def test_two_users_do_not_mix(aware, run):
    runner, agent = AwarenessRunner(aware), scripted("a", "b")
    for user in ("ann", "bob"):
        tell(aware, f"for {user}", user)
    for user in ("ann", "bob"):
        run(runner, agent, "hello", context={"user_id": user})
    requests = [str(call.input) for call in agent.model.calls]
    assert [("for ann" in r, "for bob" in r) for r in requests] == [(True, False), (False, True)]


@pytest.mark.parametrize("placement", ["history", "system"])
def test_sub_agents_hand_offs_and_resumes_are_no_turns(aware, run, placement):
    runner = AwarenessRunner(aware, placement=placement)
    turns = heard(aware, events.UserMessage)
    inner, second = scripted("a", name="inner"), scripted("done", name="second")

    @function_tool(needs_approval=True)
    async def delegate() -> str:
        return (await runner.run(scripted("a", name="nested"), "nested")).final_output

    steps = ("inner", {"input": "x"}), ("delegate", {}), ("transfer_to_second", {})
    agent = scripted(*steps, tools=[inner.as_tool("inner", "Asks."), delegate], handoffs=[second])
    paused = run(runner, agent, "outer", context={"user_id": "ann"})
    state = paused.to_state()
    state.approve(paused.interruptions[0])
    assert run(runner, agent, state).final_output == "done"
    assert [(each.user, each.text) for each in turns()] == [("ann", "outer")]
    assert "<awareness>" not in str(inner.model.last_call)
    assert str(second.model.last_call).count("<awareness>") == 1


def test_the_context_can_say_that_there_is_no_human(aware, run):
    runner, turns = AwarenessRunner(aware), heard(aware, events.UserMessage)
    for text, human in [("nightly", False), ("hello", True)]:
        run(runner, scripted("a"), text, context={"user_id": "ann", "human": human})
    assert [each.text for each in turns()] == ["hello"]


def test_an_update_stays_in_the_history_of_a_session(aware, run):
    @function_tool
    def work() -> str:
        aware.emit(
            {"kind": "interrupt", "id": "hold", "text": "fraud hold", "priority": "critical"}
        )
        return str(aware.flush())

    runner, agent = AwarenessRunner(aware), scripted(("work", {}), "a", "b", tools=[work])
    with closing(SQLiteSession("chat")) as session:
        run(runner, agent, "one", session=session)
        run(runner, agent, "two", session=session)
    requests = [call.input for call in agent.model.calls]
    assert [str(each).count("fraud hold") for each in requests] == [0, 1, 1]
    assert all(b[: len(a)] == a for a, b in itertools.pairwise(requests))


def test_the_updates_of_an_erased_user_are_not_sent_again(aware, run):
    runner = AwarenessRunner(aware)

    def history_with_an_update(user):
        @function_tool
        def work() -> str:
            text = f"fraud hold on {user}"
            aware.emit(events.Interrupt(id="hold", text=text, priority="critical", user=user))
            return str(aware.flush())

        agent = scripted(("work", {}), "a", tools=[work])
        return run(runner, agent, "one", context={"user_id": user}).to_input_list()

    histories = {user: history_with_an_update(user) for user in ("ann", "bob")}
    assert aware.erase("ann")
    for user, times in (("ann", 0), ("bob", 1)):
        agent = scripted("b")
        run(runner, agent, [*histories[user], said("two")], context={"user_id": user})
        assert str(agent.model.last_call.input).count("fraud hold") == times


def test_a_history_that_the_provider_keeps_is_sent_each_thing_once(aware, run):
    @function_tool
    def work() -> str:
        if len(agent.model.calls) == 2:
            aware.emit(
                {"kind": "interrupt", "id": "hold", "text": "fraud hold", "priority": "critical"}
            )
        return str(aware.flush())

    agent = scripted(*[("work", {})] * 3, "a", tools=[work])
    run(AwarenessRunner(aware), agent, "one", conversation_id="chat")
    requests = [call.input for call in agent.model.calls]
    assert [len(each) for each in requests] == [1, 1, 1, 1]
    assert [str(each).count("<awareness>") for each in requests] == [1, 0, 1, 0]
    assert "fraud hold" in str(requests[2])


def test_a_history_of_the_first_release_gets_a_whole_briefing(aware, run):
    old = said("<awareness>\nTickets: old\n</awareness>\n<!-- ambient whole 1~abcde -->")
    history = [old, said("one"), {"role": "assistant", "content": "a"}]
    run(AwarenessRunner(aware), agent := scripted("b"), [*history, said("two")])
    assert "Tickets: old" in str(agent.model.last_call.input[0])
    assert "Tickets: steady" in str(agent.model.last_call.input[-1])


def test_the_hosts_own_hooks_still_run(aware, run):
    outputs = []

    class Hooks(RunHooks):
        async def on_agent_end(self, context, agent, output):
            outputs.append(output)

    run(AwarenessRunner(aware), scripted("a"), "one", hooks=Hooks())
    assert outputs == ["a"]


def test_an_agent_serves_as_an_investigator(aware):
    agent = scripted("free some space")
    aware.emit({"kind": "problem", "key": "disk", "text": "disk is full"})
    aware.flush()
    case = Investigation(aware.state.alerts["disk"], 1, aware.briefing())
    assert asyncio.run(as_investigator(agent)(case)) == "free some space"
    assert "disk is full" in str(agent.model.last_call.input)


def test_a_session_that_two_users_share_gives_each_only_their_own_blocks(aware, run):
    runner, agent = AwarenessRunner(aware), scripted("a", "b", "c")
    tell(aware, "for ann", "ann")
    with closing(SQLiteSession("chat")) as session:
        for user in ("ann", "bob", "ann"):
            run(runner, agent, "hello", context={"user_id": user}, session=session)
    requests = [str(call.input) for call in agent.model.calls]
    assert [each.count("for ann") for each in requests] == [1, 0, 1]
    assert [each.count("awareness>") for each in requests] == [2, 2, 2]


def test_a_prompt_that_holds_another_users_block_is_sent_without_it(aware, run):
    runner, agent = AwarenessRunner(aware), scripted("a", "b")
    tell(aware, "for ann", "ann")
    items = run(runner, agent, "hello", context={"user_id": "ann"}).to_input_list()
    run(runner, agent, items[:1], context={"user_id": "bob"})
    assert ["for ann" in str(call.input) for call in agent.model.calls] == [True, False]


def test_a_block_in_a_flattened_message_does_not_reach_the_next_user(aware):
    tell(aware, "for ann only", "ann")
    runner, agent = AwarenessRunner(aware), scripted("one", "two")
    items = asyncio.run(runner.run(agent, "hi", context={"user_id": "ann"})).to_input_list()
    items[0]["content"] = "\n".join(part["text"] for part in items[0]["content"])
    assert "for ann only" in items[0]["content"]
    items.append({"role": "user", "content": "hello"})
    asyncio.run(runner.run(agent, items, context={"user_id": "bob"}))
    assert agent.model.last_call.input[0]["content"] == "hi"


@pytest.mark.slow
def test_a_stream_does_not_wait_for_the_database_on_the_event_loop(make, postgres, monkeypatch):
    from tests.rigs.event_loops import watch_event_loops
    from tests.rigs.postgres import Line

    async def main(runner):
        result = runner.run_streamed(agent, "hi", context={"user_id": "ann"})
        async for _ in result.stream_events():
            pass
        return result.to_input_list()

    agent, waits = scripted("a"), watch_event_loops(monkeypatch)
    with Line(postgres) as line:
        aware = make(store=line.new_store(), clock=None).start()
        line.open.clear()
        history = asyncio.run(main(AwarenessRunner(aware)))
        line.open.set()
        aware.stop()
    stored, sent = history[0]["content"], agent.model.last_call.input[0]["content"]
    assert "out of date" in str(stored) and stored == sent[:2]
    assert waits == []
