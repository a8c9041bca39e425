"""Each feature through each way to call it, on a small and a large input.

Each is set against the least that its way can cost. Commands, hooks and MCP are answered by the
project's daemon, and HTTP and the client by `ambient serve`.
"""

import json
import os
import random
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters, stdio_client

from ambient_awareness import Awareness, connect
from ambient_awareness.api.live import LiveConversation
from benchmarks.measuring import Row, make_repository, median_time
from benchmarks.serving import TOKEN, server
from benchmarks.startup import install
from benchmarks.throughput import Bare

Calls = dict[str, Callable[[], object]]


class Size(NamedTuple):
    name: str
    files: int
    users: int
    exchanges: int  # Of the one user who calls.
    problems: int


_SIZES = [Size("small", 100, 1, 10, 1), Size("large", 20_000, 5_000, 5_000, 200)]
_WORDS = ["".join(random.Random(n).choices("abcdefghiklmnoprstu", k=6)) for n in range(3_000)]
_QUERY = " ".join(_WORDS[:3])
_FACT = {"kind": "fact", "name": "Plan", "text": "gold", "user": "ann"}
_ROUNDS = 21


def run(scratch: Path) -> Iterator[Row]:
    programs = install(scratch, "[mcp]")
    for size in _SIZES:
        home = scratch / size.name
        project, history = make_repository(home / "project", size.files), _history(size)
        for way in (_in_python, _with_the_daemon, _with_the_server):
            with way(programs, home, project, history) as ways:
                for name, (floor, least, calls) in ways.items():
                    base = median_time(least, _ROUNDS)  # First, as a call leaves work behind.
                    for feature, call in calls.items():
                        ours = median_time(call, _ROUNDS)
                        yield Row(f"{feature}, {name}, {size.name}", ours, floor, base)


def _history(size: Size) -> list[dict[str, Any]]:
    chance = random.Random(32)

    def words(count: int) -> str:
        weights = [1 / rank for rank in range(1, len(_WORDS) + 1)]
        return " ".join(chance.choices(_WORDS, weights, k=count))

    speakers = [f"user {n}" for n in range(1, size.users)] + ["ann"] * size.exchanges
    said = [{"kind": "user_message", "text": words(25), "user": each} for each in speakers]
    problems = [
        {"kind": "problem", "key": f"job:{n}", "text": words(8), "evidence": words(200)}
        for n in range(size.problems)
    ]
    return said + problems


def _calls_of(aware: LiveConversation) -> Calls:
    return {
        "briefing": partial(aware.briefing, user="ann"),
        "turn": partial(aware.engage, "Hello", user="ann"),
        "emit": lambda: (aware.emit(_FACT), aware.flush()),
        "wait": partial(aware.wait_for_news, "ann", timeout=0),
        "recall": partial(aware.recall, _QUERY, user="ann"),
        "explain": aware.explain,
        "status": aware.status,
    }


@contextmanager
def _in_python(programs: Path, home: Path, project: Path, history: list[Any]) -> Iterator[Any]:
    with Awareness(project, store=home / "own").start(120) as aware:
        for event in history:
            aware.emit(event)
        assert aware.flush(120)
        actor = Bare.start()
        try:
            answer = partial(actor.ask, None)
            yield {"Python": ("a question to an actor", answer, _calls_of(aware))}
        finally:
            actor.stop()


@contextmanager
def _with_the_server(
    programs: Path, home: Path, project: Path, history: list[Any]
) -> Iterator[Any]:
    def get(path: str, **query: Any) -> Any:
        return http.get(path, params=query).raise_for_status()

    def post(path: str, body: Any) -> Any:
        return http.post(path, json=body).raise_for_status()

    def turn() -> None:
        opened = post("/turns", {"text": "Hello", "user": "ann"}).json()
        post(f"/turns/{opened['id']}/commit", {})

    calls = {
        "briefing": partial(get, "/briefing.txt", user="ann"),
        "turn": turn,
        "emit": partial(post, "/events", _FACT),
        "wait": partial(get, "/wait", user="ann", timeout=0),
        "recall": partial(post, "/recall", {"query": _QUERY, "user": "ann"}),
        "explain": partial(post, "/explain", {}),
        "status": partial(get, "/status"),
    }
    with server(home) as (_, http), connect(str(http.base_url), TOKEN, timeout=60) as client:
        for start in range(0, len(history), 500):
            post("/events", history[start : start + 500])
        floor = "GET /healthz", partial(get, "/healthz")
        yield {"HTTP": (*floor, calls), "the client": (*floor, _calls_of(client))}


@contextmanager
def _with_the_daemon(
    programs: Path, home: Path, project: Path, history: list[Any]
) -> Iterator[Any]:
    env, program = {"HOME": str(home), "PATH": os.environ["PATH"]}, str(programs / "ambient")
    start = partial(subprocess.run, capture_output=True, text=True, cwd=project, env=env)

    def ambient(*words: str, code: int = 0, **options: Any) -> None:
        done = start([program, *words], **options)
        assert done.returncode == code, done.stderr

    def hook(event: str, **fields: Any) -> None:
        given = {"hook_event_name": event, "session_id": "a", "cwd": str(project)} | fields
        ambient("hook", "claude-code", input=json.dumps(given))

    def tool(name: str, **arguments: Any) -> None:
        result = portal.call(client.call_tool, name, arguments)
        assert not result.is_error, result

    commands = {
        "briefing": partial(ambient, "brief"),
        "emit": partial(ambient, "emit", "fact", "name=Plan", "text=gold", "user=ann"),
        "wait": partial(ambient, "wait", "--timeout", "0", code=1),
        "explain": partial(ambient, "explain"),
        "status": partial(ambient, "status"),
    }
    hooks = {
        "briefing": lambda: hook("SessionStart", session_id=os.urandom(4).hex()),
        "turn": partial(hook, "UserPromptSubmit", prompt="Hello"),
    }
    tools = {
        "briefing": partial(tool, "briefing"),
        "wait": partial(tool, "wait_for_news", seconds=0),
        "recall": partial(tool, "recall", query=_QUERY),
        "explain": partial(tool, "explain"),
        "status": partial(tool, "status"),
    }
    mcp = StdioServerParameters(command=program, args=["mcp", "--user=ann"], cwd=project, env=env)
    bare = "python -c pass", partial(start, [programs / "python", "-c", "pass"])
    try:
        hook("SessionStart")
        for first in range(0, len(history), 500):
            ambient("emit", input=json.dumps(history[first : first + 500]))
        with (
            start_blocking_portal() as portal,
            portal.wrap_async_context_manager(Client(stdio_client(mcp))) as client,
        ):
            listing = "a listing of resources", partial(portal.call, client.list_resources)
            yield {
                "the command": (*bare, commands),
                "a hook": (*bare, hooks),
                "MCP": (*listing, tools),
            }
    finally:
        ambient("daemon", "stop")
