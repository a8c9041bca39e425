"""Whatever a host's callback does, the briefing stays current and the rest keeps working."""

import asyncio
import sys

import pytest

from ambient_awareness import events
from ambient_awareness.actors.runtime import loop
from ambient_awareness.conversation.reader import Reader
from ambient_awareness.state.alerts import alerts


@pytest.fixture(params=["raises", "exits", "cancels", "exits async", "hangs", "hangs async"])
def bad(request, hang, monkeypatch):
    def raises(*args):
        raise RuntimeError("at https://me:hunter2@host/")

    def cancels(*args):
        raise asyncio.CancelledError

    async def exits_async(*args):
        sys.exit(1)

    async def hangs_async(*args):
        await asyncio.Event().wait()

    function = {
        "raises": raises,
        "exits": lambda *args: sys.exit(1),
        "cancels": cancels,
        "exits async": exits_async,
        "hangs": hang,
        "hangs async": hangs_async,
    }[request.param]
    function.hangs = "hangs" in request.param
    monkeypatch.setattr(loop, "POLL_WAIT", 0.3 if function.hangs else 20)
    monkeypatch.setattr(loop, "_STOP_WAIT", 0.05)
    return function


@pytest.fixture
def check_the_rest_works(aware, clock, until, caplog):
    heard = []
    aware.source("good")(lambda: events.Scheduler(iteration=int(clock.now()), active=1))
    aware.subscribe(events.Scheduler, heard.append)

    def check():
        for _ in range(3):
            clock.advance(30)
            until(lambda: heard and heard[-1].iteration == clock.now())
            assert f"iter {clock.now():.0f}" in aware.briefing().text
        assert "hunter2" not in caplog.text + repr(aware.status()) + aware.briefing().text

    return check


def test_a_bad_source(aware, bad, check_the_rest_works, caplog, line, until):
    calls = []
    aware.source("bad")(lambda: calls.append(1) or bad())
    until(lambda: calls)
    check_the_rest_works()
    assert line(aware.briefing(), "Possibly out of date").startswith("bad (")
    assert aware.status()["sources"]["bad"]["state"] == ("stale" if bad.hangs else "failed")
    assert (len(calls), len(caplog.records)) == ((1, 0) if bad.hangs else (4, 1))


def test_a_bad_subscriber(aware, bad, check_the_rest_works, caplog, until):
    calls = []
    aware.subscribe(events.Event, lambda event: calls.append(1) or bad())
    check_the_rest_works()
    until(lambda: calls)
    assert aware.flush(0.3 if bad.hangs else 20) is not bad.hangs
    assert [name.split()[0] for name in aware.status()["faults"]] == ["subscriber"]
    assert len(caplog.records) == 1


def test_a_bad_investigator(aware, bad, check_the_rest_works, until):
    finished = []
    aware.subscribe(events.InvestigationFinished, finished.append)
    aware.investigator(name="bad")(bad)
    aware.emit(events.Problem(key="db", text="down"))
    check_the_rest_works()
    assert until(lambda: finished)[0].error
    assert aware.briefing().data["alerts"][0]["state"] == "escalated"
    assert "investigator bad" in aware.status()["faults"]


def fail_twice(monkeypatch, owner, name):
    real, failures = getattr(owner, name), [SystemExit(1), MemoryError()]

    def flaky(*args, **options):
        if failures:
            raise failures.pop()
        return real(*args, **options)

    monkeypatch.setattr(owner, name, flaky)


def test_a_failed_aggregator_restarts_and_loses_nothing(aware, monkeypatch):
    heard = []
    aware.subscribe(events.Note, heard.append)
    fail_twice(monkeypatch, Reader, "publish")
    for text in "abc":
        aware.emit(events.Note(text=text))
    assert aware.flush()
    assert [event.text for event in heard] == ["a", "b", "c"]
    assert "actor aggregator" in aware.status()["faults"]


def test_a_failed_alert_actor_restarts_and_decides_what_was_due(aware, monkeypatch, until):
    fail_twice(monkeypatch, alerts, "decide")
    aware.emit(events.Problem(key="db", text="down"))
    until(lambda: aware.tick() or aware.state.alerts_raised)
    assert "actor alerts" in aware.status()["faults"]
