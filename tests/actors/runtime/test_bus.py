"""Every event crosses the bus, and the host's callbacks are sent from the actor that owns them."""

import threading
from collections import Counter

from ambient_awareness import events


def test_every_event_crosses_the_bus(make):
    aware, emitted, folded = make(), Counter(), Counter()
    aware.engine.wiring.bus.emitted.connect(lambda event: emitted.update([event.kind]), weak=False)
    aware.subscribe(events.Event, lambda event: folded.update([event.kind]))
    aware.source("queue")(lambda: events.Scheduler(iteration=1, active=1))
    aware.start()
    for number in range(1000):
        aware.emit(events.Note(text=f"note {number}"))
    aware.engage("hello", user="ann")
    aware.tick()
    assert emitted == folded
    assert emitted["note"] == 1000
    assert {"configured", "user_message", "turn_committed", "tick", "scheduler"} < set(emitted)


def test_a_receiver_that_raises_keeps_nothing_from_the_others(aware):
    heard = []
    for _ in range(20):  # Receivers are called in no fixed order.
        aware.engine.wiring.bus.folded.connect(lambda folded, state: 1 / 0, weak=False)
    aware.subscribe(events.Note, heard.append)
    aware.emit(events.Note(text="x"))
    assert aware.flush() and len(heard) == 1
    assert "ZeroDivisionError" in aware.status()["faults"]["bus"]


def test_the_aggregator_starts_no_thread(make, clock, monkeypatch, until):
    class Memory:
        remember = recall = erase = staticmethod(lambda *args, **options: [])

    started, start = {}, threading.Thread.start

    def note(thread):
        started[thread.name] = threading.current_thread().name
        start(thread)

    aware = make(memory=Memory(), config={"jobs": []})
    aware.investigator(match="db", name="atlas")(lambda investigation: None)
    aware.remedy("queue", name="restart")(lambda: None)
    aware.job("tidy", idle=0, every=30)(lambda: None)
    aware.start()
    monkeypatch.setattr(threading.Thread, "start", note)
    for key in ("db", "queue"):
        aware.emit(events.Problem(key=key, text="down"))
    aware.engage("hello", user="ann")
    clock.advance(30)
    assert aware.flush()
    assert started == {
        "ambient investigator atlas": "ambient alerts",
        "ambient remedy restart": "ambient alerts",
        "ambient job tidy": "ambient jobs",
        "ambient memory system": "ambient memory",
    }


def test_an_investigation_that_a_stop_overtook_runs_after_the_next_start(make, until):
    aware, asked = make(), []
    aware.investigator()(asked.append)
    aware.start().engine.loop._alerts.close(0)
    aware.emit(events.Problem(key="db", text="down"))
    aware.stop()
    assert not asked
    aware.start()
    assert until(lambda: asked)[0].alert.key == "db"
