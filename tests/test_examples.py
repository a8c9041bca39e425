import json
import os
import re
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import pairwise
from pathlib import Path

import httpx
import psutil
import pytest

from tests.programs import program
from tests.rigs.postgres import SERVERS, Postgres, contents

pytestmark = pytest.mark.slow

FOLDER = Path(__file__).parents[1] / "examples"
CLIENTS = ["chat_completions", "openai_responses", "anthropic_messages", "strands_agent"]
SERVICES = ["gunicorn_app", "support_service", "run_support_service"]
OFFLINE = sorted({each.stem for each in FOLDER.glob("*.py")} - {*CLIENTS, *SERVICES})
ANSWER = "Noted."
KEYS = {"OPENAI_API_KEY": "unused", "ANTHROPIC_API_KEY": "unused"}


class Model(BaseHTTPRequestHandler):
    """Speaks three APIs. Its first answer calls `deploy`, if it is given tools."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        requests = self.server.requests
        requests.append(request.get("messages") or request["input"])
        calls = "tools" in request and len(requests) == 1
        answer = getattr(self, "for_" + self.path.rpartition("/")[2])(calls)
        streams = request.get("stream")
        self.send_response(400 if self.server.refuses else 200)
        self.send_header("Content-Type", "text/event-stream" if streams else "application/json")
        self.end_headers()
        self.wfile.write((self.streamed(answer) if streams else json.dumps(answer)).encode())

    def for_completions(self, calls):
        call = {"id": "c1", "type": "function", "function": {"name": "deploy", "arguments": "{}"}}
        said = {"content": None, "tool_calls": [call]} if calls else {"content": ANSWER}
        return {"choices": [{"message": {"role": "assistant", **said}}]}

    def for_responses(self, calls):
        call = {"type": "function_call", "call_id": "c1", "name": "deploy", "arguments": "{}"}
        text = {"type": "output_text", "text": ANSWER, "annotations": []}
        message = {"type": "message", "role": "assistant", "content": [text]}
        return {"output": [call if calls else message]}

    def for_messages(self, calls):
        call = {"type": "tool_use", "id": "c1", "name": "deploy", "input": {}}
        return {
            "type": "message",
            "role": "assistant",
            "content": [call if calls else {"type": "text", "text": ANSWER}],
            "stop_reason": "tool_use" if calls else "end_turn",
            "usage": {"input_tokens": 1, "output_tokens": 1},
        }

    def streamed(self, message):
        part, delta = message["content"][0], {"type": "input_json_delta", "partial_json": "{}"}
        if part["type"] == "text":
            part, delta = {**part, "text": ""}, {"type": "text_delta", "text": part["text"]}
        events = {
            "message_start": {"message": {**message, "content": []}},
            "content_block_start": {"index": 0, "content_block": part},
            "content_block_delta": {"index": 0, "delta": delta},
            "content_block_stop": {"index": 0},
            "message_delta": {
                "delta": {"stop_reason": message["stop_reason"]},
                "usage": message["usage"],
            },
            "message_stop": {},
        }
        return "".join(
            f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"
            for kind, fields in events.items()
        )

    def log_message(self, *arguments):
        pass


@pytest.fixture
def model():
    with HTTPServer(("127.0.0.1", 0), Model) as server:
        server.requests, server.refuses = [], False
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def environment(model):
    elsewhere = ("OPENAI_", "ANTHROPIC_", "LANGSMITH_", "LANGCHAIN_", "OTEL_", "AMBIENT_")
    url = f"http://127.0.0.1:{model.server_port}"
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(elsewhere) and not name.lower().endswith("_proxy")
    } | {"PYTHONUTF8": "1", "MODEL": "mock", "OPENAI_BASE_URL": url, "ANTHROPIC_BASE_URL": url}


def run(name, folder, environment):
    python = program("strands-python") if name == "strands_agent" else sys.executable
    done = subprocess.run(
        [python, FOLDER / f"{name}.py"],
        cwd=folder,
        env=environment,
        capture_output=True,
        encoding="utf-8",
        timeout=60,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def block_in(message):
    parts = message.get("content") or message["output"]
    text = "" if isinstance(parts, str) else parts[-1].get("text", "")
    return text if text.startswith("<awareness>") else ""


@pytest.mark.parametrize("name", OFFLINE)
def test_an_example_runs_offline_and_shows_a_briefing(name, tmp_path, environment):
    assert "[Awareness — " in run(name, tmp_path, environment)


@pytest.mark.parametrize("name", CLIENTS)
def test_a_client_is_briefed_and_then_updated_after_its_tool(name, tmp_path, environment, model):
    assert run(name, tmp_path, environment | KEYS).count(ANSWER) == 2

    first, after_tool, second = model.requests
    assert "[Awareness — " in block_in(first[-1])
    assert "deployed" in json.dumps(after_tool[-1])
    assert re.search(r"Interrupts: .*errors rose after the deploy", block_in(after_tool[-1]))
    assert json.dumps(second).count("errors rose") == 1
    # No message is added, and what was sent stays as it was, for the provider's cache.
    assert [len(each) for each in model.requests] == [1, 3, 5]
    for earlier, later in pairwise(model.requests):
        assert later[: len(earlier)] == earlier
    kind = "input_text" if name == "openai_responses" else "text"
    assert [part["type"] for part in first[-1]["content"]] == [kind, kind]


class Shop:
    def __init__(self, http, model):
        self.http, self._model = http, model

    def emit(self, kind, **fields):
        assert self.http.post("/events", json={"kind": kind, **fields}).json() == {"taken": True}

    def post(self, user, chat, text="Hello"):
        return self.http.post(f"/users/{user}/chats/{chat}", json={"text": text})

    def told(self, user, chat, text="Hello"):
        """The block that the model was sent with this message."""
        assert self.post(user, chat, text).status_code == 200
        return block_in(self._model.requests[-1][-1])


@pytest.fixture
def support_service(environment, until):
    """Gives the service's process, and a function that makes a client of it."""
    program(*SERVERS)

    @contextmanager
    def running(*url, **variables):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            port = listener.getsockname()[1]
        command = [sys.executable, FOLDER / "run_support_service.py", "--port", str(port), *url]
        variables |= {"PATH": os.environ["PATH"], "PYTHONDONTWRITEBYTECODE": "1"}
        with ExitStack() as stack:
            service = stack.enter_context(subprocess.Popen(command, env=environment | variables))
            stack.callback(service.terminate)
            about = {"base_url": f"http://127.0.0.1:{port}", "timeout": 60, "trust_env": False}
            until(lambda: accepts(port) or service.poll() is not None, 60)
            yield service, lambda: stack.enter_context(httpx.Client(**about))

    return running


def accepts(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


@pytest.fixture
def own_database():
    program(*SERVERS)
    with Postgres() as server:
        yield server.url()


@pytest.fixture
def shop(own_database, support_service, model):
    with support_service(own_database, **KEYS) as (_, connect):
        yield Shop(connect(), model)


def test_three_workers_on_a_scratch_database_see_one_history(
    support_service, environment, until, capfd
):
    del environment["MODEL"]
    with support_service() as (service, connect):
        children = psutil.Process(service.pid).children()
        gunicorn, postgres = sorted(children, key=lambda each: each.name() == "postgres")
        folder, log = Path(postgres.cwd()).parent, []

        def have_started():
            log.append(capfd.readouterr().err)
            return "".join(log).count("ASGI server listening") == 3

        until(have_started, 60)
        workers = gunicorn.children()

        def say(worker, chat, text):
            """Any worker may take a new connection, so the others are paused until one has."""
            with ExitStack() as paused:
                for other in set(workers) - {worker}:
                    other.suspend()
                    paused.callback(other.resume)
                (shop := Shop(connect(), None)).http.get("/")
            answer = shop.post("ann", chat, text)
            assert answer.headers["X-Worker"] == str(worker.pid)
            return answer.json()

        for number, worker in enumerate(workers):
            shop = Shop(connect(), None)
            shop.emit("note", text=f"order {number} shipped", user="ann")
            shop.emit("mail_arrived", user="ann")
            told = (history := say(worker, "web", f"Question {number}"))[-1]["content"]
            assert f"Inbox: {number + 1} unread" in told
            assert re.findall(r"order (\d) shipped", told) == [str(number)]
        assert [each["content"] for each in history[::2]] == [f"Question {n}" for n in range(3)]
        told = say(workers[0], "phone", "Hello")[-1]["content"]
        assert "Inbox: 3 unread" in told and "shipped" not in told
        processes = [postgres, gunicorn, *gunicorn.children()]
    assert service.returncode == 0 and not folder.exists()
    assert psutil.wait_procs(processes, 20)[1] == []


def test_the_service_tells_each_chat_what_is_its_own_and_forgets_a_user(shop, model, own_database):
    def stored():
        return contents(own_database) + contents(f"{own_database}?schema=public")

    shop.emit("fact", name="Hours", text="9 to 17", public=True)
    shop.emit("fact", name="Plan", text="platinum", user="ann")
    shop.emit("problem", key="db", text="ssh to db1 fails", severity="critical")
    shop.emit("mail_arrived", user="ann")
    shop.emit("mail_arrived", user="ann")
    web = shop.told("ann", "web", "Where is my xylophone?")
    assert "Facts: Chatting on: web; Hours: 9 to 17; Plan: platinum\nInbox: 2 unread\n" in web
    assert "Chatting on: phone" in shop.told("ann", "phone")
    assert shop.told("ann", "web") == ""

    # Each of her chats hears news once, and a failed call uses none up.
    shop.emit("note", text="order A-1 shipped", user_id="ann")
    model.refuses = True
    assert shop.post("ann", "phone").status_code == 502
    model.refuses = False
    for chat in ("phone", "web"):
        assert "order A-1 shipped" in shop.told("ann", chat)
        assert shop.told("ann", chat) == ""

    shop.emit("note", text="driver arrives soon", user="ann", ttl=1)
    shop.emit("fact", name="Offer", text="free shipping", user="ann", ttl=3600)
    shop.emit("fact", name="Hours", text="closing early", user="ann", ttl=1)
    while "Hours: 9 to 17" not in (tablet := shop.told("ann", "tablet")):
        pass
    web = shop.told("ann", "web")
    assert "free shipping" in tablet and "free shipping" in web
    assert "driver" not in web and "closing" not in web

    assert "\nFacts: Chatting on: web; Hours: 9 to 17\n#" in shop.told("bob", "web")
    assert not re.search("platinum|unread|A-1|xylophone", json.dumps(model.requests[-1]))
    assert "db1" not in json.dumps(model.requests)
    assert shop.post("bob", "web").json() == 2 * [
        {"role": "user", "content": "Hello"},
        {"role": "assistant", "content": ANSWER},
    ]
    assert "text" in shop.http.post("/events", json={"kind": "note"}).json()["error"]
    assert shop.http.post("/users/bob/chats/web", content="?").status_code == 400
    assert [shop.post(user, "web").status_code for user in ("%20", "a%00b")] == [400, 400]
    cut_short = shop.http.post("/users/eve/chats/web", content=r'{"text": "hi \ud83d"}')
    assert cut_short.json()[0]["content"] == "hi ?"

    secrets = "platinum", "order A-1", "xylophone"
    assert all(each in stored() for each in secrets)
    assert shop.http.delete("/users/ann").json() == {"erased": True}
    assert not any(each in stored() for each in secrets)
    assert "\nFacts: Chatting on: web; Hours: 9 to 17\n#" in shop.told("ann", "web")
    assert len(model.requests[-1]) == 1
