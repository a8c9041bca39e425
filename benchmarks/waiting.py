"""Waiting for news: an assistant's week, the time to a wake, and ten thousand who wait."""

import asyncio
import random
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ambient_awareness import Awareness, connect, events
from ambient_awareness.api.live import LiveConversation
from ambient_awareness.events import Event
from ambient_awareness.testing import ManualClock
from benchmarks.measuring import Row
from benchmarks.serving import server
from tests.rigs.postgres import SERVERS, Postgres, find

_CONFIG = {"sources": [], "jobs": []}
_MINUTES, _HEARTBEAT = 7 * 24 * 60, 30
_WAITERS, _IDLE_FOR = 10_000, 20

Plan = list[tuple[int, Event]]  # Each event, and the minute of the week in which it is emitted.


def run(scratch: Path) -> Iterator[Row]:
    yield from _week(scratch / "week")
    with Awareness(config=_CONFIG, store=scratch / "own") as aware:
        yield _wake("in one process", aware, aware)
        yield _burst(aware)
    with server(scratch) as (_, http), connect(str(http.base_url), "benchmark") as client:
        yield _wake("through the client", client, client)
    if find(*SERVERS):
        with Postgres(durable=True) as database:
            asked = {"config": _CONFIG, "store": database.new_store()}
            with Awareness(**asked) as one, Awareness(**asked) as other:
                yield _wake("at another replica", one, other)
    yield from asyncio.run(_crowd())


def _worth_saying(start: float, chance: random.Random) -> tuple[Plan, dict[str, int]]:
    """Twenty things. Each has a word to know it by, and the minute in which it should be said."""
    plan: Plan = []
    due = {}
    kinds = ["appointment"] * 7 + ["reminder"] * 4 + ["problem"] * 3 + ["mail", "job", "door"] * 2
    for number, minute in enumerate(chance.sample(range(600, _MINUTES - 600, 7), len(kinds))):
        word, at, kind = f"thing{number:02}", start + 60 * minute, kinds[number]
        due[word] = minute
        if kind == "appointment":  # A calendar reports it again and again.
            event = events.Commitment(id=word, title=word, starts_at=at + 600, user="ann")
            plan += ((each, event) for each in range(0, minute, 240))
        elif kind == "reminder":
            plan.append((minute - 500, events.Note(text=word, at=at, user="ann")))
        elif kind == "problem":
            event = events.Problem(key=word, text=word, user="ann")
            plan += ((minute + each, event) for each in range(0, 180, 5))
            plan.append((minute + 180, events.ProblemCleared(key=word, user="ann")))
        elif kind == "mail":
            plan += ((minute, events.Note(text=f"{word} {n}", user="ann")) for n in range(12))
        elif kind == "job":
            plan.append((minute - 40, events.Task(name=word, status="running", user="ann")))
            plan.append((minute, events.Task(name=word, status="failed", user="ann")))
        else:
            plan.append((minute, events.Interrupt(id=word, text=word, user="ann")))
    return plan, due


def _noise(minute: int, chance: random.Random) -> Iterator[Event]:
    yield events.SystemLoad(cpu=chance.uniform(5, 60), ram=chance.uniform(40, 50))
    if minute % 10 == 0:
        yield events.Heartbeat(user="ann", device_class="phone")
        yield events.Fact(name="Steps", text=str(minute % 1440 * 6), user="ann")
    if chance.random() < 1 / 60:
        yield events.Note(text="a newsletter came", priority="low", user="ann")
    if chance.random() < 1 / 20:
        yield events.Note(text="a parcel came", user=f"user {chance.randrange(50)}")
    if chance.random() < 1 / 500:
        yield events.Problem(key="wifi", text="the wifi is down", user="ann")
        yield events.ProblemCleared(key="wifi", user="ann")


def _week(store: Path) -> Iterator[Row]:
    """Real actors on a manual clock. Ann's own five turns a day are no calls of the assistant's."""
    chance, clock = random.Random(31), ManualClock()
    plan, due = _worth_saying(clock.now(), chance)
    calls, said = 0, set()
    with Awareness(config=_CONFIG | {"tick_seconds": 60}, store=store, clock=clock) as aware:
        for minute in range(_MINUTES):
            for event in (*_noise(minute, chance), *(e for at, e in plan if at == minute)):
                aware.emit(event)
            aware.flush()
            while aware.wait_for_news("ann", timeout=0):
                calls += 1
                with aware.turn(None, user="ann") as turn:
                    said |= {w for w, at in due.items() if w in turn.context and at == minute}
            if minute % 288 == 0:
                aware.engage("what is the weather like?", user="ann")
            clock.advance(60)
    beats = _MINUTES // _HEARTBEAT
    yield Row("model calls in a week", calls, "a half-hourly heartbeat", beats, 25 / beats, "")
    yield Row("things that were said in their minute", len(said), "all", len(due), None, "", 1)


def _woken(waiter: LiveConversation, send: Callable[[], object]) -> float:
    """Seconds from the end of `send` until a waiter is awake."""

    def wait() -> float:
        assert waiter.wait_for_news("ann", timeout=30)
        return time.perf_counter()

    with ThreadPoolExecutor(1) as pool:
        awake = pool.submit(wait)
        time.sleep(random.uniform(0.2, 0.3))
        send()
        sent = time.perf_counter()
        return awake.result() - sent


def _wake(where: str, sender: LiveConversation, waiter: LiveConversation) -> Row:
    times = []
    for _ in range(30):
        times.append(_woken(waiter, lambda: sender.emit(events.Note(text="news", user="ann"))))
        waiter.engage("hello", user="ann")
        waiter.flush()
    return Row(f"the slowest of 30 wakes, {where}", max(times), "the allowance", 0.2, 1)


def _burst(aware: Awareness) -> Row:
    def send() -> None:
        for number in range(40):
            aware.emit(events.Note(text=f"mail {number}", key="mail", user="ann"))
            time.sleep(0.02)

    wakes = 0
    with ThreadPoolExecutor(1) as pool:
        pool.submit(send)
        while aware.wait_for_news("ann", timeout=2):
            wakes += 1
            aware.engage("hello", user="ann")
    return Row("wakes for 40 notes, 20 ms apart", wakes, "one", 1, 1, "")


async def _crowd() -> list[Row]:
    async def cpu_of_a_quiet_while() -> float:
        before = time.process_time()
        for _ in range(_IDLE_FOR):
            aware.emit(events.SystemLoad(cpu=random.uniform(5, 60), ram=40))
            aware.emit(events.Note(text="news", user="somebody else"))
            await asyncio.sleep(1)
        return time.process_time() - before

    async with Awareness(config=_CONFIG | {"tick_seconds": 1}) as aware:
        alone = await cpu_of_a_quiet_while()
        waits = [asyncio.create_task(aware.await_news(f"user {n}")) for n in range(_WAITERS)]
        await asyncio.sleep(0)
        await aware.await_news("the last", timeout=0)  # It looks after all the others have.
        await asyncio.sleep(1)
        crowded, began = await cpu_of_a_quiet_while(), time.perf_counter()
        aware.emit(events.Note(text="news", user="user 7"))
        await waits[7]
        one, began = time.perf_counter() - began, time.perf_counter()
        aware.emit(events.Note(text="news for all"))
        await asyncio.gather(*waits)
        everyone = time.perf_counter() - began
    return [
        Row(f"CPU in {_IDLE_FOR} s, {_WAITERS:,} waiters", crowded, "with none", alone, 1.25),
        Row("a wake for one of them", one, "the allowance", 0.2, 1),
        Row("news for all of them, until the last is awake", everyone, "the allowance", 0.2),
    ]
