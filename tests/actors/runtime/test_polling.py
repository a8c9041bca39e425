import threading

import pytest

from ambient_awareness import events
from ambient_awareness.actors.runtime import mailbox
from ambient_awareness.actors.runtime.clock import SystemClock
from ambient_awareness.events.core import ClockStepped


def test_a_failing_source_keeps_its_last_values_and_is_named_at_once(aware, clock, line):
    answers = [
        events.SystemLoad(cpu=34, ram=1),
        OSError("gone"),
        {"kind": "system_load", "cpu": 5, "ram": 1},
    ]

    @aware.source("load")
    def load():
        if isinstance(answer := answers.pop(0), Exception):
            raise answer
        return answer

    clock.advance(30)
    assert line(aware.briefing(), "Possibly out of date") == "load (30s, failing: OSError: gone)"
    assert "CPU:34%" in aware.briefing().text
    clock.advance(30)
    assert aware.briefing().data["stale"] == []
    assert aware.status()["faults"] == {}


def test_one_bad_event_fails_the_poll_and_keeps_the_good_ones(aware):
    aware.source("mixed")(lambda: [{"kind": "goal"}, events.Goal(name="kept")])
    aware.tick()
    assert "'name' is required" in aware.status()["sources"]["mixed"]["error"]
    assert [goal.source for goal in aware.state.goals.values()] == ["mixed"]


def test_a_slow_source_is_not_stale_between_its_polls(aware, clock):
    aware.source("hourly", every=3600)(lambda: None)
    clock.advance(3000)
    assert aware.briefing().data["stale"] == []


def test_a_name_is_used_once_and_an_interval_is_positive(aware):
    aware.source("feed")(lambda: None)
    with pytest.raises(ValueError, match="already a source"):
        aware.source("feed")(lambda: None)
    with pytest.raises(ValueError, match="every"):
        aware.source("other", every=0)


@pytest.mark.slow
def test_after_a_suspend_there_is_one_tick_and_no_blame(aware, clock, hang):
    polls = []
    aware.source("slow to wake")(lambda: polls.append(1) or (len(polls) > 1 and hang()) or None)
    aware.emit(events.Problem(key="db", text="down"))
    clock.suspend(8 * 3600)
    assert (aware.state.ticks, len(polls)) == (1, 2)
    assert aware.briefing().data["stale"] == []
    assert "observed 8h ago" in aware.briefing().text
    assert aware.briefing().data["alerts"][0]["state"] == "raised"


@pytest.mark.parametrize("step", [3600, -3600])
def test_a_step_of_the_real_clock_is_one_event_and_no_gap(make, until, step):
    class Stepped(SystemClock):
        offset = 0

        def now(self):
            return SystemClock.now() + self.offset

    clock, ticks = Stepped(), []
    aware = make(clock=clock, config={"tick_seconds": 0.05}).start()
    aware.subscribe(events.Tick, ticks.append)
    until(lambda: ticks)
    aware.subscribe(ClockStepped, ticks.append)
    aware.emit(events.Task(name="lint", status="failed"))
    clock.offset = step
    aware.emit(events.Task(name="unit", status="failed"))
    until(lambda: any(type(each) is ClockStepped for each in ticks[:-3]))
    assert [round(each.seconds) for each in ticks if type(each) is ClockStepped] == [step]
    assert len(ticks) < 1000
    assert all(0 <= clock.now() - task.at < 600 for task in aware.state.tasks.values())


def test_a_full_mailbox_merges_reports_counts_drops_and_keeps_what_is_critical(make, monkeypatch):
    monkeypatch.setattr(mailbox, "MERGE_FROM", 10)
    monkeypatch.setattr(mailbox, "CAPACITY", 100)
    aware = make()
    for number in range(1000):
        aware.emit(events.Scheduler(iteration=number, active=1))
    for number in range(189):
        aware.emit(events.Note(text=f"note {number}"))
    aware.emit(events.Problem(key="fire", text="on fire", severity="critical"))
    aware.start().flush()
    assert (aware.status()["merged"], aware.status()["dropped"]) == (989, 100)
    for text in ("iter 999", "on fire", "100 events dropped under load"):
        assert text in aware.briefing().text


def test_start_does_not_wait_for_a_hung_source(make, hang):
    aware, reached = make(), threading.Event()
    aware.source("stuck")(lambda: reached.set() or hang())
    aware.start(timeout=0.1)
    assert reached.wait(20)
    assert "stuck (not read yet)" in aware.briefing().text


def test_a_source_that_fails_at_each_wake_is_recorded_as_failing_once(make, until):
    aware, polls, failures = make(), [], []

    @aware.source("stream")
    def stream(poll):
        polls.append(poll)
        if len(polls) < 5:
            poll.wake()
        raise OSError("refused")

    aware.subscribe(events.SourceFailed, failures.append)
    aware.start()
    until(lambda: len(polls) == 5)
    assert aware.flush()
    assert len(failures) == 1
