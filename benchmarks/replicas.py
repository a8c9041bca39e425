"""Replicas on a real PostgreSQL: a turn against LangGraph's, a million users, and erasures."""

import itertools
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import psutil

from ambient_awareness import Awareness, events
from benchmarks.measuring import Row, percentile, timed
from tests.rigs.postgres import SERVERS, Postgres, find, sql

_CONFIG = {"sources": [], "profile": "customer"}
_SMALL_CACHE = _CONFIG | {"max_users": 100}  # So that both sides read their users.
_TURNS, _PAUSE, _BURST, _SECONDS = 1000, 0.005, 2000, 10
_COPIES = """INSERT INTO ambient_users
    SELECT 'user ' || n, replace(value, 'user 0', 'user ' || n), due_at, words_at, position
    FROM ambient_users, generate_series(1, %s) n"""


def run(scratch: Path) -> Iterator[Row]:
    yield _erasure("a folder", lambda size: scratch / str(size), _written_here)
    if not find(*SERVERS):
        print("replicas: the rest is skipped, as it needs PostgreSQL", file=sys.stderr)
        return
    with Postgres(durable=True) as server:
        stores = {size: _filled(server.new_store(), size) for size in (1000, 20_000, 1_000_000)}
        yield from _against_langgraph(server.url(), stores[20_000])
        yield from _among_many(stores[1_000_000], stores[1000])
        yield from _start(stores[1_000_000], stores[20_000])
        one, two = (_rate(stores[1_000_000], count) for count in (1, 2))
        yield Row("turns a second, stored, with two replicas", two, "with one", one, None, "")
        yield _erasure("PostgreSQL", lambda size: server.new_store(), _written_there)


def _turn(aware: Awareness, number: int) -> None:
    with aware.turn("And where is it now?", user=f"user {number}") as turn:
        assert "Plan: gold" in turn.context
        turn.reply("It is on its way.")


def _filled(url: str, size: int) -> str:
    """One user is made by the product, and the database copies their state."""
    with Awareness(config=_CONFIG, store=url) as aware:
        aware.emit(events.Fact(name="Plan", text="gold", user="user 0"))
        aware.emit(events.Note(text="order A-1 has shipped", user="user 0"))
        assert aware.flush()
        _turn(aware, 0)
    sql(url, _COPIES, size - 1)
    sql(url, "ANALYZE ambient_users; CHECKPOINT")
    return url


def _paced(*works: Callable[[], object]) -> list[list[float]]:
    """The times of each, by turns, with a pause as between a service's requests."""
    times: list[list[float]] = [[] for _ in works]
    for _ in range(_TURNS):
        for work, own in zip(works, times, strict=True):
            time.sleep(_PAUSE)
            own.append(timed(work))
    return times


def _against_langgraph(database: str, store: str) -> Iterator[Row]:
    from langgraph.checkpoint.base import empty_checkpoint
    from langgraph.checkpoint.postgres import PostgresSaver

    with (
        PostgresSaver.from_conn_string(database) as saver,
        Awareness(config=_CONFIG, store=store) as aware,
        Awareness(config=_CONFIG, store=store),  # It follows each write, as a second worker would.
    ):
        saver.setup()
        threads, cached, others = itertools.count(), itertools.count(), itertools.count(100)

        def checkpoint() -> None:
            thread = {"configurable": {"thread_id": str(next(threads) % 100), "checkpoint_ns": ""}}
            saver.get_tuple(thread)
            saver.put(thread, empty_checkpoint() | {"channel_values": {"said": "Hello"}}, {}, {})

        for number in range(100):
            _turn(aware, number)
        assert aware.flush()
        *ours, theirs = _paced(
            lambda: _turn(aware, next(cached) % 100), lambda: _turn(aware, next(others)), checkpoint
        )
    for who, times, target in zip(("cached", "not cached"), ours, (0.5, 1.5), strict=True):
        what, peer = f"a turn blocks, its user {who}", "LangGraph's get_tuple and put"
        yield Row(what, statistics.median(times), peer, statistics.median(theirs), target)
        yield Row("the same, p99", percentile(times, 99), peer, percentile(theirs, 99))


def _among_many(many: str, few: str) -> Iterator[Row]:
    with (
        Awareness(config=_SMALL_CACHE, store=many) as large,
        Awareness(config=_SMALL_CACHE, store=few) as small,
    ):
        numbers = itertools.count(0, 7919)

        def stored(aware: Awareness, size: int) -> Callable[[], object]:
            return lambda: (_turn(aware, next(numbers) % size), aware.flush())

        ours, base = map(statistics.median, _paced(stored(large, 1_000_000), stored(small, 1000)))
    yield Row("a turn until it is stored, among 1,000,000 users", ours, "1,000", base, 1.5)


def _start(many: str, few: str) -> Iterator[Row]:
    rounds = [[_result(_replica("serve", each)) for each in (many, few)] for _ in range(3)]
    for key, unit in (("start", "s"), ("memory", "MiB")):
        ours, base = (statistics.median(each[side][key] for each in rounds) for side in (0, 1))
        yield Row(f"a replica's {key} at 1,000,000 users", ours, "20,000", base, 1.2, unit)


def _rate(store: str, count: int) -> float:
    replicas = [_replica("race", store, str(500_000 * number)) for number in range(count)]
    return sum(_result(each)["rate"] for each in replicas)


def _erasure(kind: str, new_store: Callable[[int], Path | str], written: Callable) -> Row:
    """Each user has spoken once, so each has a state and a memory."""
    costs = []
    for size in (100_000, 1000):
        store = new_store(size)
        with Awareness(config=_CONFIG, store=store) as aware:
            for number in range(size):
                aware.emit(events.UserMessage(user=f"user {number}", text=f"Where is {number}?"))
                assert number % 5000 or aware.flush(120)
            assert aware.flush(120)
            users = (f"user {size * tenth // 10}" for tenth in range(9))
            costs.append(statistics.median(written(store, aware, each) for each in users))
    what = f"written by an erasure among 100,000 users, in {kind}"
    return Row(what, costs[0] / 1000, "1,000", costs[1] / 1000, 2, "kB")


def _written_here(store: Path, aware: Awareness, user: str) -> int:
    before = psutil.Process().io_counters().write_chars
    assert aware.erase(user)
    return psutil.Process().io_counters().write_chars - before


def _written_there(store: str, aware: Awareness, user: str) -> int:
    """After a checkpoint, the write-ahead log gets a whole copy of each page that changes."""
    sql(store, "CHECKPOINT")
    [(before,)] = sql(store, "SELECT pg_current_wal_insert_lsn()")
    assert aware.erase(user)
    return int(sql(store, "SELECT pg_current_wal_insert_lsn() - %s::pg_lsn", before)[0][0])


def _replica(*arguments: str) -> subprocess.Popen:
    return subprocess.Popen([sys.executable, "-m", __name__, *arguments], stdout=subprocess.PIPE)


def _result(process: subprocess.Popen) -> dict:
    return json.loads(process.communicate()[0])


def _take_turns(aware: Awareness, first: int) -> None:
    """Each is another user's. The flush keeps them from running ahead of the store."""
    for number in range(first, first + _BURST):
        _turn(aware, number)
    assert aware.flush(60)


def serve(store: str) -> dict:
    """Its memory is read once more users have come than its cache holds."""
    aware = Awareness(config=_CONFIG, store=store)
    start = timed(aware.start)
    for first in range(2000, 14_000, _BURST):
        _take_turns(aware, first)
    memory = psutil.Process().memory_info().rss / 2**20
    aware.stop()
    return {"start": start, "memory": memory}


def race(store: str, first: str) -> dict:
    with Awareness(config=_CONFIG, store=store) as aware:
        start, count = time.monotonic(), 0
        while time.monotonic() < start + _SECONDS:
            _take_turns(aware, int(first) + count)
            count += _BURST
        return {"rate": count / (time.monotonic() - start)}


if __name__ == "__main__":
    print(json.dumps({"serve": serve, "race": race}[sys.argv[1]](*sys.argv[2:])))
