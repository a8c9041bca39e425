"""A turn over HTTP and through the client, by the CPU time of a real `ambient serve`."""

import os
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import psutil

from ambient_awareness import connect, events
from ambient_awareness.client import Client
from benchmarks.measuring import Row

LISTENERS = 200
_TURNS, _ROUNDS = 150, 7
_MANY = 20_000
TOKEN = "benchmark"
_CLIENT = f"""
import sys, psutil, ambient_awareness
with ambient_awareness.connect(sys.argv[1], "{TOKEN}", timeout=60) as client:
    assert "Recent:" in client.engage("hello", user="user 7")
    print(psutil.Process().memory_info().rss / 2**20)
"""


def run(scratch: Path) -> Iterator[Row]:
    with server(scratch) as (process, http):
        _turns(process, http)
        rounds = []
        for _ in range(_ROUNDS):
            alone = _turns(process, http)
            with _listeners(http):
                rounds.append((_turns(process, http), alone))
        with connect(str(http.base_url), TOKEN, timeout=60) as client:
            times = [_client_turns(process, client) for _ in range(_ROUNDS)]
            memory = [_client_memory(client, str(http.base_url), users) for users in (100, _MANY)]
    through_client = statistics.median(times)
    ours, alone = map(statistics.median, zip(*rounds, strict=True))
    yield Row(f"a turn over HTTP with {LISTENERS} idle listeners", ours, "with none", alone, 1.5)
    yield Row("a turn through the client", through_client, "the allowance", 0.0015, 1)
    yield Row(f"a client's memory beside {_MANY:,} users", memory[1], "100", memory[0], 1.1, "MiB")


@contextmanager
def server(scratch: Path) -> Iterator[tuple[psutil.Process, httpx.Client]]:
    store, project = scratch / "store", scratch / "project"
    project.mkdir(exist_ok=True)
    code = "from ambient_awareness.cli import main; main()"
    command = [sys.executable, "-c", code, "serve", project, "--port=0", "--store", store]
    (config := scratch / "config.toml").write_text(f"max_users = {2 * _MANY}")
    command += ["--config", config]
    env = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
    env |= {"HOME": str(scratch), "AMBIENT_TOKEN": TOKEN}
    with subprocess.Popen(command, cwd=project, env=env, stderr=subprocess.DEVNULL) as process:
        try:
            while not (store / "server").exists():
                assert process.poll() is None, "the server did not start"
                time.sleep(0.05)
            url = (store / "server").read_text().strip()
            headers = {"Authorization": f"Bearer {TOKEN}"}
            with httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=60) as http:
                yield psutil.Process(process.pid), http
        finally:
            process.terminate()


@contextmanager
def _listeners(http: httpx.Client) -> Iterator[None]:
    """A user each. Half ask as the live page does, and half as a customer's service would."""
    with ExitStack() as stack:
        for number in range(LISTENERS):
            link = stack.enter_context(
                socket.create_connection((http.base_url.host, http.base_url.port))
            )
            query = f"user=listener{number}&{'after=0' if number % 2 else 'profile=customer'}"
            head = f"GET /events?{query} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {TOKEN}"
            link.sendall(f"{head}\r\n\r\n".encode())
            assert link.recv(4096).startswith(b"HTTP/1.1 200")
        yield


def _turns(process: psutil.Process, http: httpx.Client) -> float:
    """CPU seconds for each, with all the work that follows it."""
    before = _settled_cpu(process)
    for number in range(_TURNS):
        turn = http.post("/turns", json={"text": f"Question {number}", "user": "dana"}).json()
        http.post(f"/turns/{turn['id']}/commit", json={"reply": "Answer"}).raise_for_status()
    return (_settled_cpu(process) - before) / _TURNS


def _client_turns(process: psutil.Process, client: Client) -> float:
    before = _settled_cpu(process)
    for number in range(_TURNS):
        with client.turn(f"Question {number}", user="dana") as turn:
            turn.reply("Answer")
    assert client.flush(60)
    return (_settled_cpu(process) - before) / _TURNS


def _client_memory(client: Client, url: str, users: int) -> float:
    """Of a new process that has taken a turn, once the server has so many users."""
    for number in range(users):
        client.emit(events.UserMessage(text=f"Question {number} " * 20, user=f"user {number}"))
    assert client.flush(120) and client.status()["users_lost"] == 0
    return float(subprocess.check_output([sys.executable, "-c", _CLIENT, url]))


def _settled_cpu(process: psutil.Process) -> float:
    last = None
    while (used := sum(process.cpu_times()[:2])) != last:
        last = used
        time.sleep(0.3)  # The store writes within a quarter of a second.
    return used
