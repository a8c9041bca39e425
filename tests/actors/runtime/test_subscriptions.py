import asyncio
import gc
import sys
import threading

import pytest

from ambient_awareness import events
from ambient_awareness.actors.runtime import subscriptions


@pytest.mark.slow
def test_subscribers_hear_the_fold_order_and_are_held_strongly(aware):
    heard = []
    unsubscribe = aware.subscribe(events.Event, lambda event: heard.append(event.kind))
    gc.collect()
    aware.emit(events.Problem(key="db", text="down"))
    aware.emit(events.Note(text="after"))
    assert aware.flush()
    unsubscribe()
    unsubscribe()
    aware.emit(events.Note(text="unheard"))
    assert aware.flush()
    assert heard == ["problem", "alert_raised", "note"]


def test_a_subscriber_may_read_flush_and_stop(aware):
    outcome, done = [], threading.Event()

    def subscriber(event):
        outcome.extend([event.text in aware.briefing().text, aware.flush()])
        aware.stop()
        done.set()

    aware.subscribe(events.Note, subscriber)
    aware.emit(events.Note(text="published first"))
    assert done.wait(20)
    assert outcome == [True, True]


def test_a_stuck_subscribers_queue_is_bounded(aware, hang, until, monkeypatch):
    monkeypatch.setattr(subscriptions, "CAPACITY", 10)
    reached = threading.Event()
    aware.subscribe(events.Note, lambda event: reached.set() or hang())
    aware.emit(events.Note(text="first"))
    assert reached.wait(20)
    for _ in range(25):
        aware.emit(events.Note(text="more"))
    until(lambda: aware.status()["dropped"] == 15)


def test_async_callbacks_run_on_the_hosts_loop_and_cannot_end_it(make):
    async def main():
        aware, loops = make(), asyncio.Queue()

        async def subscriber(event):
            loops.put_nowait(asyncio.get_running_loop())
            sys.exit(1)

        @aware.source("feed")
        async def feed():
            return events.Note(text="from the source")

        aware.subscribe(events.Note, subscriber)
        async with aware:
            assert await loops.get() is asyncio.get_running_loop()
            aware.emit(events.Note(text="again"))
            assert aware.flush()  # It must not wait for a callback that needs this very loop.
            await loops.get()
            async with aware.turn("hello") as turn:
                return turn.context

    assert "from the source" in asyncio.run(main())


def test_a_stream_hears_from_when_it_is_made_and_ends_at_stop(make):
    async def main():
        async with make() as aware:
            stream = aware.stream(events.Note)
            aware.emit(events.Note(text="a"))
            first = await anext(stream)
            aware.emit(events.Note(text="b"))
        return [first.text] + [event.text async for event in stream]

    assert asyncio.run(main()) == ["a", "b"]
