"""What the three integrations share, as a chat-completions server sees it over HTTP."""

import asyncio
import json
import re
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise

import agents
import openai
import pydantic_ai
import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_model_call
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from pydantic_ai.capabilities import ProcessHistory
from pydantic_ai.messages import ModelMessagesTypeAdapter

from ambient_awareness import Advice, Investigation, connect
from ambient_awareness.integrations import langchain, openai_agents
from ambient_awareness.integrations import pydantic_ai as pydantic_integration
from ambient_awareness.integrations.common import MissingUser, advice_from
from ambient_awareness.scenarios import recorded_turns
from ambient_awareness.service.tools import Caller, tools_for
from tests.integrations.pydantic_users import CAPABILITY_OPTIONS, run_options

agents.set_tracing_disabled(True)

WORK, FAIL = ("work", {}), object()


class Model(ThreadingHTTPServer):
    """Plays its `script`, then says "ok". Like Gemma's template, it wants roles to alternate."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script, self.requests, self.tools = [], [], []

    def answer(self, body):
        messages = body["messages"]
        self.requests.append(messages)
        self.tools = sorted(each["function"]["name"] for each in body.get("tools", ()))
        roles = [each["role"] for each in messages]
        if ("user", "user") in pairwise(roles):
            return 400, {"error": {"message": "roles must alternate"}}
        step = self.script.pop(0) if self.script else "ok"
        if step is FAIL:
            return 400, {"error": {"message": "down"}}
        name, message = f"id{len(self.requests)}", {"role": "assistant", "content": step}
        if isinstance(step, tuple):
            function = {"name": step[0], "arguments": json.dumps(step[1])}
            calls = [{"id": name, "type": "function", "function": function}]
            message |= {"content": None, "tool_calls": calls}
        choices = [{"index": 0, "message": message, "finish_reason": "stop"}]
        fields = {"id": name, "object": "chat.completion", "created": 1, "model": "stub"}
        return 200, fields | {"choices": choices}

    def counts(self, text):
        return [str(each).count(text) for each in self.requests]

    @property
    def newest(self):
        return str(self.requests[-1][-1])


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status, answer = self.server.answer(body)
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def model():
    with Model() as model:
        thread = threading.Thread(target=model.serve_forever, args=[0.01])
        thread.start()
        yield model
        model.shutdown()
        thread.join()


class Chat:
    """One conversation. Its tool `work` gives `act()`, and the model is sent `window` messages."""

    window = None

    def __init__(self, url, aware, **options):
        self.url, self.act = url, lambda: "done"

        def work() -> str:
            """Work."""
            return self.act()

        self.build(aware, work, options)

    def trimmed(self, messages):
        return messages[-self.window :] if self.window else messages

    def over_http(self, function):
        async def main():
            async with openai.AsyncOpenAI(base_url=self.url, api_key="none") as client:
                return await function(client)

        return asyncio.run(main())


class LangChain(Chat):
    def build(self, aware, work, options):
        @wrap_model_call
        def trim(request, handler):
            return handler(request.override(messages=self.trimmed(request.messages)))

        self.agent = create_agent(
            ChatOpenAI(model="stub", base_url=self.url, api_key="none"),
            [work],
            middleware=[langchain.AwarenessMiddleware(aware, **options), trim],
            checkpointer=InMemorySaver(),
        )

    def say(self, text="hi", user="ann", **options):
        configurable = {"thread_id": "t", "user_id": user} | options
        self.agent.invoke({"messages": [("user", text)]}, {"configurable": configurable})

    def investigate(self, case):
        def ask(client):
            chat = ChatOpenAI(model="stub", api_key="none", root_async_client=client)
            chat.async_client, chat.root_async_client = client.chat.completions, client
            return langchain.as_investigator(create_agent(chat))(case)

        return self.over_http(ask)


class PydanticAI(Chat):
    def build(self, aware, work, options):
        capability = pydantic_integration.AwarenessCapability(aware, **CAPABILITY_OPTIONS | options)
        capabilities = [capability, ProcessHistory(lambda messages: self.trimmed(messages))]
        self.agent, self.history = pydantic_ai.Agent(tools=[work], capabilities=capabilities), []

    def model(self, client):
        # Only here, as these need a newer `openai` than the oldest Agents SDK allows.
        from pydantic_ai.models.openai import OpenAIChatModel
        from pydantic_ai.providers.openai import OpenAIProvider

        return OpenAIChatModel("stub", provider=OpenAIProvider(openai_client=client))

    def say(self, text="hi", user="ann", **options):
        arguments = run_options(user) | {"message_history": self.history, "metadata": options}
        result = self.over_http(lambda c: self.agent.run(text, model=self.model(c), **arguments))
        self.history = ModelMessagesTypeAdapter.validate_json(result.all_messages_json())

    def investigate(self, case):
        return self.over_http(
            lambda c: pydantic_integration.as_investigator(self.agent, model=self.model(c))(case)
        )


class OpenAIAgents(Chat):
    def build(self, aware, work, options):
        self.runner = openai_agents.AwarenessRunner(aware, **{"tools": False} | options)
        self.tools, self.history = [agents.function_tool(work), *self.runner.tools], []

    def agent(self, client):
        model = agents.OpenAIChatCompletionsModel("stub", client)
        return agents.Agent("agent", model=model, tools=self.tools)

    def say(self, text="hi", user="ann", **options):
        def trim(call):
            return agents.run.ModelInputData(self.trimmed(call.model_data.input), None)

        options |= {
            "context": {"user_id": user},
            "run_config": agents.RunConfig(call_model_input_filter=trim),
        }
        items = [*self.history, {"role": "user", "content": text}]
        result = self.over_http(lambda c: self.runner.run(self.agent(c), items, **options))
        self.history = json.loads(json.dumps(result.to_input_list()))

    def investigate(self, case):
        return self.over_http(lambda c: openai_agents.as_investigator(self.agent(c))(case))


@pytest.fixture(params=[LangChain, PydanticAI, OpenAIAgents])
def chat(request, model, aware):
    return lambda host=aware, **options: request.param(model.url, host, **options)


def tell(aware, kind, text, **fields):
    aware.emit({"kind": kind, "text": text} | fields)
    assert aware.flush()
    return "done"


def hold(aware):
    return tell(aware, "interrupt", "fraud hold", id="hold", priority="critical", user="ann")


def unread(aware, text):
    aware.flush()
    return text in aware.briefing("ann").text


@pytest.mark.slow
@pytest.mark.parametrize("where", ["here", "served"])
def test_an_interrupt_in_a_tool_call_is_in_the_next_request_once(
    request, chat, model, aware, where
):
    if where == "served":
        server = request.getfixturevalue("server")
        aware = connect(server.url, server.token)
        request.addfinalizer(aware.close)
    talk, model.script = chat(aware), [WORK, WORK, WORK]
    talk.act = lambda: hold(aware) if len(model.requests) == 2 else "done"
    talk.say()
    assert not unread(aware, "fraud hold")
    talk.say()
    assert model.counts("fraud hold") == [0, 0, 1, 1, 1]
    assert "fraud hold" in str(model.requests[2][-1])
    assert all(b[: len(a)] == a for a, b in pairwise(model.requests))


@pytest.mark.slow
def test_a_tool_need_not_flush_what_it_emits(chat, model, aware, monkeypatch):
    monkeypatch.setattr(
        "ambient_awareness.actors.engine._CATCH_UP", 10
    )  # Whatever the load on this machine.

    def act():
        for number in range(2000):  # Work for the loop, which the next request could outrun.
            aware.emit({"kind": "note", "text": f"note {number}", "user": "bob"})
        aware.emit({"kind": "interrupt", "id": "hold", "text": "fraud hold", "user": "ann"})
        return "done"

    talk, model.script = chat(), [WORK]
    talk.act = act
    talk.say()
    assert "fraud hold" in model.newest


def test_the_system_prompt_gets_updates_too(chat, model, aware):
    talk, model.script = chat(placement="system"), [WORK, WORK]
    talk.act = lambda: hold(aware) if len(model.requests) == 1 else "done"
    talk.say()
    talk.say()
    assert [str(each[0]).count("fraud hold") for each in model.requests] == [0, 1, 1, 0]


@pytest.mark.parametrize("placement", ["history", "system"])
def test_while_the_server_is_away_a_run_goes_on_with_nothing_added(chat, model, placement):
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        with connect(f"http://127.0.0.1:{bound.getsockname()[1]}", "token") as client:
            model.script = [("recall", {"query": "walruses"})]
            chat(client, placement=placement, tools=["recall"]).say()
    assert model.requests[0] == [{"role": "user", "content": "hi"}]
    assert "cannot be looked up" in model.newest


def test_nothing_is_added_when_there_is_nothing_to_say(chat, model):
    talk, model.script = chat(sections=["notes"]), [WORK]
    talk.say()
    talk.say("again")
    assert model.counts("<awareness>") == [1, 1, 1]


def test_a_block_is_the_last_part_of_the_users_message(chat, model):
    chat().say("hello")
    [message] = model.requests[0]
    typed, block = (part["text"] for part in message["content"])
    assert (typed, block[:11]) == ("hello", "<awareness>")


def test_each_conversation_hears_all_news_once(chat, model, aware):
    web, phone = chat(), chat()
    web.say()
    tell(aware, "note", "A-1 lost", user="ann")
    for each in (phone, web, web):
        each.say()
    assert model.counts("A-1 lost") == [0, 1, 1, 1]


def test_a_failed_turns_news_is_told_again(chat, model, aware):
    talk = chat()
    talk.say()
    tell(aware, "note", "A-1 lost", user="ann")
    model.script = [WORK, FAIL]
    with pytest.raises(Exception, match="down"):
        talk.say()
    assert unread(aware, "A-1 lost")
    talk.say()
    assert "A-1 lost" in model.newest
    assert not unread(aware, "A-1 lost")


def test_a_window_loses_neither_the_picture_nor_the_turns_news(chat, model, aware):
    tell(aware, "fact", "3 items", name="Cart", user="ann")
    talk, model.script = chat(), [WORK] * 4
    talk.act = lambda: hold(aware) if len(model.requests) == 1 else "done"
    talk.window = 4
    talk.say()
    assert model.counts("3 items") == [1] * 5
    assert min(model.counts("fraud hold")[1:]) == 1


def test_a_window_keeps_a_standing_fact_in_every_turn(chat, model, aware):
    tell(aware, "fact", "3 items", name="Cart", user="ann")
    talk = chat()
    talk.window = 3
    for _ in range(4):
        talk.say()
    assert model.counts("3 items") == [1] * 4


@pytest.mark.slow
@pytest.mark.parametrize("default_user", [None, "ann"])
def test_a_run_with_no_user_keeps_words_only_for_a_default_user(
    chat, model, make, tmp_path, default_user
):
    aware = make(store=tmp_path / "store", config={"default_user": default_user}).start()
    model.script = ["sorry to hear it", ("recall", {"query": "test"})]
    for text in ("my test came back positive", "hi"):
        chat(aware, tools=["recall"]).say(text, user=None)
        assert aware.flush()
    briefed, *_, recalled = map(str, model.requests[2])
    kept = default_user is not None
    assert ["Recent:" in briefed, "positive" in briefed, "positive" in recalled] == [kept] * 3
    assert kept or "sorry" not in briefed + recalled


@pytest.mark.parametrize("where", ["option", "config"])
def test_a_customers_run_must_name_its_user(chat, model, make, where):
    customer = {"profile": "customer"}
    aware = make(config=customer if where == "config" else {}).start()
    with pytest.raises(MissingUser):
        chat(aware, **customer if where == "option" else {}).say(user=None)
    assert not model.requests


@pytest.mark.parametrize("placement", ["history", "system"])
def test_a_shared_history_gives_no_user_anothers_blocks(chat, model, aware, placement):
    tell(aware, "fact", "3 items", name="Cart", user="ann")
    talk, model.script = chat(placement=placement), [WORK]
    talk.act = lambda: hold(aware)
    for user in ("ann", "bob", "ann"):
        talk.say(user=user)
    assert model.counts("3 items") == [1, 1, 0, 1]
    assert model.counts("fraud hold") == [0, 1, 0, placement == "history"]


def test_a_history_is_sent_no_block_of_the_profile_that_the_config_had(chat, model, make, aware):
    tell(aware, "problem", "disk is full", key="disk")
    staff, shop = chat(), chat(make(config={"profile": "customer"}).start())
    staff.say()
    if isinstance(staff, LangChain):
        shop.agent.checkpointer = staff.agent.checkpointer
    else:
        shop.history = staff.history
    shop.say()
    assert (len(model.requests[1]), ["disk" in str(each) for each in model.requests]) == (
        3,
        [True, False],
    )


def test_a_block_that_is_typed_or_returned_does_not_pass_for_ours(chat, model, aware):
    tell(aware, "fact", "3 items", name="Cart", user="ann")
    chat().say()
    copied = model.requests[0][0]["content"][-1]["text"]
    talk, model.script = chat(), [WORK]
    talk.act = lambda: copied
    talk.say(copied)
    talk.say()
    assert model.counts("<awareness>") == [1, 1, 1, 1]
    is_removed = isinstance(talk, OpenAIAgents)  # There it may be one that a host has flattened.
    assert model.counts("&lt;awareness>") == ([0] * 4 if is_removed else [0, 1, 2, 2])


def test_a_run_with_no_human_only_looks(chat, model, aware):
    tell(aware, "note", "A-1 lost", user="ann")
    talk = chat()
    talk.say("nightly check", human=False)
    assert "A-1 lost" in model.newest
    assert unread(aware, "A-1 lost")
    assert "nightly" not in str(aware.state.users.get("ann"))
    talk.say()
    assert "A-1 lost" in model.newest
    assert not unread(aware, "A-1 lost")


@pytest.mark.parametrize("limit", [{"profile": "customer"}, {"sections": ["notes"]}], ids=str)
def test_a_profile_or_sections_limit_the_text_and_the_tools(chat, model, aware, limit):
    tell(aware, "problem", "disk is full", key="disk")
    tell(aware, "note", "A-1 lost", user="ann")
    chat(tools=True, **limit).say()
    assert (model.counts("A-1 lost"), model.counts("disk")) == ([1], [0])
    assert model.tools == ["recall", "work"]
    with pytest.raises(ValueError, match="'what_changed' needs the section files or git"):
        chat(tools=["what_changed"], **limit)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("outer", "inner", "sees"),
    [
        ({}, {}, True),
        ({"profile": "customer"}, {}, False),
        ({"sections": ["notes"]}, {}, False),
        ({"profile": "customer"}, {"sections": ["notes", "alerts", "git"]}, False),
        ({"profile": "customer"}, {"profile": "full"}, True),
        ({"sections": ["notes"]}, {"sections": ["notes", "alerts", "git"]}, True),
    ],
    ids=str,
)
def test_a_sub_agent_inherits_the_profile_and_sections(chat, model, aware, outer, inner, sees):
    tell(aware, "problem", "disk is full", key="disk")
    tell(aware, "note", "A-1 lost", user="ann")
    parent, middle, last = chat(**outer), chat(), chat(tools=True, **inner)
    parent.act = lambda: str(middle.say(user=None))
    middle.act = lambda: str(last.say(user=None))
    model.script = [WORK, WORK, ("commits_touching", {"path": "a.txt"})]
    parent.say()
    assert "A-1 lost" in str(model.requests[2])
    assert ("disk is full" in str(model.requests[2])) == sees
    assert ("not available" not in model.requests[3][-1]["content"]) == sees
    last.say()  # On its own it has no such limits.
    assert "disk is full" in str(model.requests[-1])


def test_tools_are_chosen_by_name(chat, model):
    chat(tools=["commits_touching"]).say()
    assert model.tools == ["commits_touching", "work"]
    for wrong in ({"tools": ["recal"]}, {"profile": "costumer"}, {"sections": ["gti"]}):
        with pytest.raises(ValueError, match="unknown"):
            chat(**wrong)


def test_a_users_tool_call_is_not_shown_to_another(chat, model, aware):
    talk, model.script = chat(), [WORK]
    talk.act = lambda: str(
        [aware.flush() and "running work" in aware.briefing(each).text for each in ("ann", "bob")]
    )
    talk.say()
    assert "[True, False]" in model.newest


def test_a_tool_that_raises_does_not_end_the_updates(model, aware):
    talk, model.script = OpenAIAgents(model.url, aware), [WORK]
    talk.act = lambda: hold(aware) and 1 / 0
    talk.say()
    assert "fraud hold" in model.newest


def test_an_investigator_is_told_its_limit_and_can_leave_the_alert_open(chat, model, aware):
    tell(aware, "problem", "queue stuck", key="queue")
    case = Investigation(aware.state.alerts["queue"], 1, aware.briefing(), advice_limit=345)
    model.script = ["restart the relay", "UNRESOLVED: the logs are empty"]
    assert chat().investigate(case) == "restart the relay"
    assert chat().investigate(case) == Advice("the logs are empty", resolves=False)
    assert model.counts("345 characters") == model.counts("<awareness>") == [1, 1]


@pytest.mark.parametrize(
    ("answer", "text"),
    [
        ("**Unresolved:** no logs", "no logs"),
        ("[UNRESOLVED] no logs", "no logs"),
        ("No logs.\nUNRESOLVED", "No logs."),
        ("UNRESOLVED", "UNRESOLVED"),
        ("I could not find the cause; a human must look",) * 2,
        ({"text": "no logs", "resolves": False}, "no logs"),
        (Advice("no logs", resolves=False), "no logs"),
    ],
)
def test_ways_to_say_that_an_alert_is_not_resolved(answer, text):
    assert advice_from(answer) == Advice(text, resolves=False)


def test_advice_that_only_uses_the_word_resolves_the_alert():
    advice = "Unresolved host names fill the queue: restart the DNS cache"
    assert advice_from(advice) == advice


@pytest.mark.parametrize(
    ("config", "sections", "commits", "files"),
    [
        ({}, None, True, True),
        ({}, ("git",), True, False),
        ({"sections": ["files"]}, None, False, True),
        ({"profile": "customer"}, None, False, False),
    ],
)
def test_a_tool_shows_only_the_sections_that_are_allowed(
    make, git, config, sections, commits, files
):
    aware = make(git.path, config={"sources": ["files", "git"]} | config, clock=None).start()
    aware.tick()
    _, what_changed, commits_touching, *_ = tools_for(aware, lambda: Caller("ann", None, sections))
    assert ("Begin" in what_changed(), "a.txt" in what_changed()) == (commits, files)
    assert ("Begin" in commits_touching("a.txt")) == commits


def blocks_in(value):
    """Each block in these requests, in the order in which they first arrived."""
    if isinstance(value, str):
        return tuple(re.findall(r"(?s)<awareness>\n.*?</awareness>", value))
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return tuple(dict.fromkeys(block for part in parts for block in blocks_in(part)))


@pytest.mark.slow
@pytest.mark.parametrize("window", [None, 2])
@pytest.mark.parametrize("placement", ["history", "system"])
def test_a_recording_has_each_run_as_one_turn_with_the_blocks_that_the_model_got(
    chat, model, make, clock, tmp_path, placement, window
):
    aware, wanted = make(record=tmp_path / "day.jsonl").start(), []
    talk = chat(aware, placement=placement)
    talk.window, talk.act = window, lambda: tell(aware, "note", f"né {len(model.requests)} 日本")
    for prompt, script in [("one", [WORK, WORK]), ("two", [WORK]), ("three", [WORK, FAIL])]:
        clock.advance(60)
        tell(aware, "note", f"before {prompt}")
        model.script, earlier = script, len(blocks_in(model.requests))
        with suppress(Exception if FAIL in script else ()):
            talk.say(prompt)
        wanted.append((prompt, blocks_in(model.requests)[earlier:]))
    aware.flush()
    assert [(each.prompt, each.sent) for each in recorded_turns(tmp_path / "day.jsonl")] == wanted
    assert [len(sent) for _, sent in wanted] == [3, 2, 2]


class AsyncLangChain(Chat):
    def build(self, aware, work, options):
        self.middleware = langchain.AwarenessMiddleware(aware, **options)

    def say(self):
        def ask(client):
            chat = ChatOpenAI(model="stub", api_key="none", root_async_client=client)
            chat.async_client, chat.root_async_client = client.chat.completions, client
            agent = create_agent(chat, middleware=[self.middleware])
            return agent.ainvoke({"messages": "hi"}, {"configurable": {"user_id": "ann"}})

        self.over_http(ask)


@pytest.mark.slow
@pytest.mark.parametrize("placement", ["history", "system"])
@pytest.mark.parametrize("kind", [AsyncLangChain, PydanticAI, OpenAIAgents])
def test_no_run_waits_for_the_database_on_the_event_loop(
    kind, placement, make, model, postgres, monkeypatch
):
    from tests.rigs.event_loops import watch_event_loops
    from tests.rigs.postgres import Line

    async def build():  # As a handler of a web service would.
        return kind(model.url, aware, tools=True, placement=placement)

    waits, model.script = (
        watch_event_loops(monkeypatch),
        [("recall", {"query": "x"}), ("explain", {})],
    )
    with Line(postgres) as line:
        aware = make(store=line.new_store(), clock=None).start()
        line.open.clear()
        asyncio.run(build()).say()
        line.open.set()
        aware.stop()
    assert len(model.requests) == 3 and "out of date" in str(model.requests[0])
    assert waits == []
