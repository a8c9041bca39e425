import dataclasses
import shutil
from importlib.resources import files
from typing import get_args, get_type_hints
from zoneinfo import TZPATH

import pytest

from ambient_awareness import events
from ambient_awareness.actors.runtime import clock as clocks
from ambient_awareness.actors.runtime import system_time
from ambient_awareness.events.fields import Timestamp
from ambient_awareness.scenarios import replay
from ambient_awareness.state import State
from ambient_awareness.state.core.shifting import time_fields
from ambient_awareness.testing import ManualClock

DAY = 86_400
SCENE = [
    {"kind": "problem", "key": "db", "text": "db is down"},
    {"kind": "problem", "key": "hushed", "text": "the fan is loud"},
    {"kind": "alert_silenced", "key": "hushed", "seconds": 100},
    {"kind": "task", "name": "build", "status": "running", "stall_after": 130},
    {"kind": "task", "name": "lint", "status": "failed"},
    {"kind": "fact", "name": "Offer", "text": "10% off", "ttl": 75.5, "user": "default"},
    {"kind": "insight", "text": "slow queries"},
    {"kind": "user_message", "text": "hello", "turn": "1"},
]


def story(aware, clock, step):
    for event in SCENE:
        aware.emit(event)
    clock.advance(30)
    clock.step(step)
    for seconds in (0, 45, 2, 50, 60, 700, 3600):
        clock.advance(seconds)
        header, _, lines = aware.briefing().text.partition("\n")
        yield header.partition("|")[2], lines, aware.state.ticks


@pytest.mark.slow
@pytest.mark.parametrize("step", [-DAY, DAY, -3])
def test_durations_hold_across_a_step_live_and_in_a_replay(step, make, tmp_path):
    with make(clock=(clock := ManualClock())) as aware:
        expected = list(story(aware, clock, 0))
    path = tmp_path / "r.jsonl"
    with make(clock=(clock := ManualClock()), record=path) as aware:
        assert list(story(aware, clock, step)) == expected
        text = aware.briefing().text
    assert "stalled" in text
    assert replay(path).briefing().text == text
    assert replay(path, config={"tick_seconds": 10}).simulation.state.alerts.keys() == {
        *aware.state.alerts
    }


def test_a_date_does_not_move_with_the_clock(make):
    aware = make(clock=(clock := ManualClock())).start()
    aware.emit(events.Commitment(title="Flight", starts_at=(date := clock.now() + 9 * DAY)))
    clock.step(-DAY)
    assert [each.starts_at for each in aware.state.commitments.values()] == [date]


def test_a_step_back_while_nothing_ran_is_noticed_at_the_next_start(make, tmp_path):
    with make(clock=(clock := ManualClock()), store=tmp_path / "store") as aware:
        aware.emit(SCENE[4])
    with make(clock=(clock := ManualClock(clock.now() - DAY)), store=tmp_path / "store") as aware:
        clock.advance(60)
        assert "lint failed 1m ago" in aware.briefing().text


def test_each_time_in_the_state_moves_unless_it_is_a_date():
    unmoved, seen = set(), set()

    def look(hint):
        if isinstance(hint, type) and hint not in seen:
            seen.add(hint)
            if dataclasses.is_dataclass(hint) or hasattr(hint, "_fields"):
                for name, each in get_type_hints(hint, include_extras=True).items():
                    is_time = name.endswith(("_at", "_until", "since", "time")) or each == Timestamp
                    if (is_time or name == "at") and name not in time_fields(hint):
                        unmoved.add(name)
                    look(each)
        for each in get_args(hint):
            look(each)

    look(State)
    assert unmoved == {
        *("past_at", "until", "starts_at", "leave_at", "arrive_at"),  # Appointments.
        "silenced_until",  # By its reporter's clock.
        *("time", "changed_at", "reshaped_at"),  # The dates of files and commits.
        *("clear_at", "critical_at", "detached_at"),  # Not times at all.
    }


@pytest.mark.parametrize(("counts_sleep", "total"), [(True, 0), (False, -DAY)])
def test_a_guest_that_was_paused_takes_a_jump_forward_as_time_passed(
    counts_sleep, total, monkeypatch
):
    monkeypatch.setattr(clocks, "uptime_counts_sleep", lambda: counts_sleep)
    clock = clocks.SystemClock()
    for offset in (0, DAY, 0):
        clock.now = lambda offset=offset: clocks.SystemClock.now() + offset
        stepped = clock.stepped()
    assert stepped == pytest.approx(total, abs=0.5)


def test_the_header_follows_a_change_of_the_machines_zone(make, tmp_path, monkeypatch):
    def zone_file(name):
        found = (path for top in TZPATH if (path := tmp_path / top / name).exists())
        return next(found, None) or files("tzdata.zoneinfo") / name

    monkeypatch.delenv("TZ", raising=False)
    monkeypatch.setattr(system_time, "LOCALTIME", str(link := tmp_path / "localtime"))
    link.symlink_to(zone_file("Asia/Tokyo"))
    aware = make(clock=None).start()
    assert aware.state.machine_zone == "Asia/Tokyo"
    link.unlink()
    shutil.copy(zone_file("Asia/Kolkata"), link)
    aware.tick()
    assert "UTC+05:30" in aware.briefing().text
    monkeypatch.setenv("TZ", "Asia/Kathmandu")
    aware.tick()
    assert "UTC+05:45" in aware.briefing().text


def test_a_new_position_is_not_late_after_a_step_back(make):
    aware = make(clock=(clock := ManualClock())).start()
    aware.emit(events.Heartbeat(lat=35.9, lon=14.51))
    clock.step(-DAY)
    aware.emit(events.Heartbeat(lat=48.86, lon=2.35))
    assert aware.flush() and "Paris" in aware.briefing().text
