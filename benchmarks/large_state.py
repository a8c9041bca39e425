"""The parts of `users.py` that need a fresh process. Each prints its figures as JSON."""

import gc
import json
import random
import socket
import subprocess
import sys
import threading
import time
from array import array
from collections.abc import Callable
from contextlib import closing
from itertools import pairwise
from pathlib import Path

import orjson
import uvicorn

from ambient_awareness import Awareness, events
from ambient_awareness.actors.storage import database, user_rows
from ambient_awareness.events.frozen import evolve
from ambient_awareness.server import create_app
from ambient_awareness.state.core.exchanges import Exchange
from ambient_awareness.state.core.users import User
from ambient_awareness.state.snapshot import dump_state
from ambient_awareness.state.stored_users import dump_user
from ambient_awareness.state.trie import Trie
from benchmarks.measuring import median_time

_CONFIG = {"sources": [], "jobs": []}
_USERS = 10_000
_TOKEN = "a-token-for-the-benchmark"
_CLIENT = f"""
from ambient_awareness import connect
print(flush=True)
with connect(input(), "{_TOKEN}", timeout=120) as client:
    assert "Recent:" in client.engage("hello", user="user 7")
"""


def position(store: Path) -> dict:
    with Awareness(config=_CONFIG, store=store) as aware:
        start = time.thread_time()
        aware.emit(events.Heartbeat(user="user 7", lat=35.9, lon=14.5))
        return {"cpu": time.thread_time() - start}


def build(store: Path) -> dict:
    """20 exchanges each, as long as they are kept. Memory at rest is that of a state never read."""
    chance, now = random.Random(1), time.time()

    def user() -> User:
        texts = ((chance.randbytes(250).hex(), chance.randbytes(250).hex()) for _ in range(20))
        exchanges = (Exchange(now + n, chance.randbytes(8).hex(), *t) for n, t in enumerate(texts))
        return User(exchanges=tuple(exchanges))

    with Awareness(config=_CONFIG, store=store) as aware:
        state = evolve(aware.state, users=Trie((f"user {n}", user()) for n in range(_USERS)))
        memory = _memory("VmRSS")
    data = dump_state(state)
    with closing(database.connect(store)) as connection, connection:
        user_rows.write(connection, (dump_user(state, name) for name in state.users))
    return {"memory": memory, "call": median_time(lambda: orjson.dumps(data), 5)}


def use(store: Path) -> dict:
    recording = store.with_suffix(".jsonl")
    aware = Awareness(config=_CONFIG, store=store, record=recording)
    listener = socket.create_server(("127.0.0.1", 0))
    server = uvicorn.Server(uvicorn.Config(create_app(aware, _TOKEN), log_level="error"))
    threading.Thread(target=server.run, args=[[listener]], daemon=True).start()
    while not server.started:
        time.sleep(0.01)
    url = b"http://127.0.0.1:%d\n" % listener.getsockname()[1]
    pipe = subprocess.PIPE
    client = subprocess.Popen([sys.executable, "-c", _CLIENT], stdin=pipe, stdout=pipe)
    client.stdout.readline()
    figures = {
        "starting": _beside(aware.start),
        "recording": _beside(lambda: aware.flush(120)),
        "serving a new client": _beside(lambda: client.communicate(url)),
        "idle": _beside(lambda: time.sleep(2)),
    }
    aware.stop()
    assert client.returncode == 0 and recording.stat().st_size > _USERS * 20_000
    recording.unlink()
    return figures


def _beside(work: Callable[[], object]) -> tuple[float, float, float]:
    """A 1 ms sleep's worst lateness; the worst less the collector's share; and the peak in MiB."""
    edges: list[float] = []  # When each collection began and ended.

    def note(phase: str, info: object) -> None:
        edges.append(time.perf_counter())

    Path("/proc/self/clear_refs").write_text("5")
    gc.callbacks.append(note)
    worker, sleeps = threading.Thread(target=work), array("d")
    worker.start()
    while worker.is_alive():
        sleeps.append(time.perf_counter())
        time.sleep(0.001)
    gc.callbacks.remove(note)
    long = [(a, b) for a, b in zip(edges[::2], edges[1::2], strict=False) if b - a > 0.001]
    late = [
        (end - start - 0.001, sum(max(0, min(b, end) - max(a, start)) for a, b in long))
        for start, end in pairwise(sleeps)
    ]
    return max(late)[0], max(whole - collecting for whole, collecting in late), _memory("VmHWM")


def _memory(name: str) -> float:
    return int(Path("/proc/self/status").read_text().partition(f"{name}:")[2].split()[0]) / 1024


if __name__ == "__main__":
    part = {"position": position, "build": build, "use": use}[sys.argv[1]]
    print(json.dumps(part(Path(sys.argv[2]))))
