import asyncio
import itertools
from dataclasses import replace

import pytest
from pydantic_ai import (
    Agent,
    DeferredToolRequests,
    DeferredToolResults,
    ModelRetry,
    Tool,
    exceptions,
)
from pydantic_ai.capabilities import AbstractCapability, Hooks, ProcessHistory
from pydantic_ai.messages import (
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
    TextContent,
    TextPart,
    ToolCallPart,
    UserPromptPart,
)
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.function import DeltaToolCall, FunctionModel

from ambient_awareness import Investigation, Section, events
from ambient_awareness.integrations.pydantic_ai import AwarenessCapability, as_investigator
from tests.integrations.pydantic_users import CAPABILITY_OPTIONS, run_options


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


def scripted(*steps):
    """A step is an answer, an error, or a tool's name and arguments."""
    steps, requests, instructions = list(steps), [], []

    def step(messages, info):
        parts = [part for message in messages for part in message.parts]
        requests.append([str(getattr(part, "content", part.part_kind)) for part in parts])
        instructions.append(info.instructions)
        if isinstance(found := steps.pop(0) if steps else "ok", Exception):
            raise found
        return found

    def answer(messages, info):
        found = step(messages, info)
        return ModelResponse([TextPart(found) if isinstance(found, str) else ToolCallPart(*found)])

    async def stream(messages, info):
        found = step(messages, info)
        yield found if isinstance(found, str) else {0: DeltaToolCall(*found)}

    model = FunctionModel(answer, stream_function=stream)
    model.requests, model.instructions = requests, instructions
    return model


@pytest.fixture(params=["sync", "async", "streamed"])
def run(request):
    """Returns the history, after a trip through JSON."""

    async def streamed(agent, prompt, **options):
        async with agent.run_stream(prompt, **options) as result:
            await result.get_output()
        return result

    def run(agent, prompt, **options):
        if request.param == "sync":
            result = agent.run_sync(prompt, **options)
            asyncio.get_event_loop().close()
            asyncio.set_event_loop(None)
        elif request.param == "async":
            result = asyncio.run(agent.run(prompt, **options))
        else:
            result = asyncio.run(streamed(agent, prompt, **options))
        return ModelMessagesTypeAdapter.validate_json(result.all_messages_json())

    return run


def test_each_request_is_a_prefix_of_the_next_and_only_changes_are_added(aware, run):
    model = scripted(("recall", '{"query": "x"}'))
    agent, shown = (
        Agent(model, capabilities=[AwarenessCapability(aware, tools=True)]),
        heard(aware, events.AgentActivity),
    )
    history = run(agent, "one")
    tell(aware, "login fails")
    run(agent, "two", message_history=history)
    assert len(model.requests) == 3
    assert all(b[: len(a)] == a for a, b in itertools.pairwise(model.requests))
    first, second = (each for each in model.requests[-1] if "<awareness>" in each)
    assert "Tickets: steady" in first
    assert "login fails" in second
    assert "Tickets: steady" not in second
    assert "login fails" not in aware.briefing().text
    assert [each.activity for each in shown()] == ["running recall", None]


def test_a_history_that_lost_its_whole_briefing_gets_another(aware, run):
    agent = Agent(model := scripted(), capabilities=[AwarenessCapability(aware)])
    history = run(agent, "two", message_history=run(agent, "one"))
    run(agent, "three", message_history=history[2:])
    assert "Tickets: steady" in model.requests[-1][-1]


@pytest.mark.parametrize("placement", ["history", "system"])
def test_a_failed_call_loses_no_news(aware, run, placement):
    model = scripted(("recall", '{"query": "x"}'), RuntimeError("down"))
    agent = Agent(model, capabilities=[AwarenessCapability(aware, placement=placement, tools=True)])
    tell(aware, "login fails")
    with pytest.raises(RuntimeError, match="down"):
        run(agent, "one")
    run(agent, "one")
    assert ("login fails" in str(model.requests[-1])) == (placement == "history")
    assert ("login fails" in str(model.instructions[-1])) == (placement == "system")
    assert "login fails" not in aware.briefing().text


def test_a_block_of_the_first_release_names_no_user_and_is_left_out(aware, run):
    note = {"ambient_awareness": {"mark": "1~abcde", "whole": True}}
    block = UserPromptPart([TextContent("<awareness>\nold\n</awareness>", metadata=note)])
    history = [ModelRequest([block, UserPromptPart("one")]), ModelResponse([TextPart("a")])]
    agent = Agent(model := scripted(), capabilities=[AwarenessCapability(aware)])
    run(agent, "two", message_history=history)
    first, _, second = model.requests[0]
    assert first == "one"
    assert "Tickets: steady" in second


def test_a_structured_answer_keeps_each_request_a_prefix_of_the_next(aware, run):
    model = scripted(*[("final_result", '{"response": 1}')] * 3)
    agent, history = Agent(model, output_type=int, capabilities=[AwarenessCapability(aware)]), []
    for number in range(3):
        tell(aware, f"ticket {number}")
        history = run(agent, "count", message_history=history)
    assert all(b[: len(a)] == a for a, b in itertools.pairwise(model.requests))
    assert str(model.requests[-1]).count("Tickets: steady") == 1


def test_a_cancelled_stream_loses_no_news(aware):
    async def main():
        async with Agent(scripted(), capabilities=[AwarenessCapability(aware)]).run_stream(
            "x"
        ) as result:
            await result.cancel()

    tell(aware, "login fails")
    asyncio.run(main())
    assert "login fails" in aware.briefing().text


def test_two_users_do_not_mix(aware, run):
    capability = AwarenessCapability(aware, **CAPABILITY_OPTIONS)
    agent = Agent(model := scripted(), capabilities=[capability])
    for user in ("ann", "bob"):
        tell(aware, f"for {user}", user)
    for user in ("ann", "bob"):
        run(agent, "hello", **run_options(user))
    assert [("for ann" in str(r), "for bob" in str(r)) for r in model.requests] == [
        (True, False),
        (False, True),
    ]


@pytest.mark.slow
def test_sub_agents_and_resumes_are_no_turns(aware):
    capability = AwarenessCapability(aware, **CAPABILITY_OPTIONS)
    turns = heard(aware, events.UserMessage)

    async def delegate() -> str:
        return (await Agent(scripted(), capabilities=[capability]).run("inner")).output

    agent = Agent(
        model := scripted(("delegate", "{}")),
        tools=[Tool(delegate, requires_approval=True)],
        output_type=[str, DeferredToolRequests],
        capabilities=[capability],
    )
    paused = asyncio.run(agent.run("outer", **run_options("ann")))
    approved = DeferredToolResults(approvals={paused.output.approvals[0].tool_call_id: True})
    asyncio.run(
        agent.run(
            message_history=paused.all_messages(),
            deferred_tool_results=approved,
            **run_options("ann"),
        )
    )
    assert [each.text for each in turns()] == ["outer"]
    assert str(model.requests[-1]).count("<awareness>") == 1


def test_a_prompt_that_arrives_in_the_history_is_a_turn(aware, run):
    agent = Agent(model := scripted(), capabilities=[AwarenessCapability(aware)])
    unanswered = run(Agent(scripted()), "one")[:1]
    run(agent, None, message_history=unanswered)
    assert "Tickets: steady" in model.requests[0][0]


def test_an_agent_serves_as_an_investigator(aware):
    investigate = as_investigator(Agent(model := scripted("free some space")))
    aware.emit({"kind": "problem", "key": "disk", "text": "disk is full"})
    aware.flush()
    case = Investigation(aware.state.alerts["disk"], 1, aware.briefing())
    assert asyncio.run(investigate(case)) == "free some space"
    assert "disk is full" in model.requests[0][0]


def window(ctx, request_context):
    return replace(request_context, messages=request_context.messages[-3:])


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("hook", ["history", "before_model_request", "prepare_model_request"])
def test_trimming_may_be_listed_on_either_side(aware, hook, order):
    if hook != "history" and not hasattr(AbstractCapability, hook):
        pytest.skip("an older Pydantic AI has no such hook")
    trim = ProcessHistory(lambda all: all[-3:]) if hook == "history" else Hooks(**{hook: window})
    agent, history = (
        Agent(model := scripted(), capabilities=[AwarenessCapability(aware), trim][::order]),
        [],
    )
    for text in "abcd":
        history = asyncio.run(agent.run(text, message_history=history)).all_messages()
    assert [str(each).count("Tickets: steady") for each in model.requests] == [1] * 4


def test_a_fallback_and_a_retry_are_one_message(aware):
    model, turns = scripted("bad", "good"), heard(aware, events.UserMessage)
    broken = scripted(*[exceptions.ModelHTTPError(500, "broken")] * 2)
    agent = Agent(FallbackModel(broken, model), capabilities=[AwarenessCapability(aware)])

    @agent.output_validator
    def check(output):
        if output == "bad":
            raise ModelRetry("again")
        return output

    tell(aware, "login fails")
    assert asyncio.run(agent.run("one")).output == "good"
    assert [str(each).count("login fails") for each in model.requests] == [1, 1]
    assert len(turns()) == 1


@pytest.mark.skipif(not hasattr(exceptions, "RetryModelRequest"), reason="an older Pydantic AI")
def test_another_attempt_at_a_request_is_sent_the_same_block(aware, run):
    def again(ctx, *, request_context, error):
        raise exceptions.RetryModelRequest

    model, turns = scripted("a", RuntimeError("down")), heard(aware, events.UserMessage)
    capabilities = [AwarenessCapability(aware), Hooks(model_request_error=again)]
    agent = Agent(model, capabilities=capabilities)
    history = run(agent, "one")
    tell(aware, "login fails")
    run(agent, "three", message_history=run(agent, "two", message_history=history))
    assert model.requests[1] == model.requests[2] == model.requests[3][:3]
    assert "login fails" in model.requests[2][-1] and len(turns()) == 3
