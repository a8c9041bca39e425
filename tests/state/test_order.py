"""A tick's gap is known to every subject that judges a silence."""

import pytest

from ambient_awareness import events
from ambient_awareness.state import State, fold


def folded(*history, **settings):
    """Each of `history` is a time and an event, after a start with the source `queue`."""
    start = {"kind": "configured", "at": 0, "settings": settings, "sources": {"queue": 3}}
    state = fold(State(), events.decode(start))
    for at, fields in history:
        state = fold(state, events.decode(fields | {"at": at}))
    return state


POLLED = {"kind": "source_polled", "name": "queue"}
TICK, WOKEN = {"kind": "tick"}, {"kind": "tick", "gap": 600}


@pytest.mark.parametrize(("stale", "asleep"), [(8, 600), (5, 7.5)])
def test_two_suspends_in_a_row_blame_no_source(make, clock, stale, asleep):
    aware, asked = make(config={"tick_seconds": 3, "stale_seconds": stale}), []
    aware.source("queue", every=3.5)(lambda: None)
    aware.investigator()(asked.append)
    aware.start()
    for _ in range(3):
        clock.suspend(asleep)
    assert aware.flush() and aware.state.ticks == 3
    assert (aware.state.alerts_raised, asked) == (0, [])


def test_a_gap_comes_before_the_rules():
    state = folded((0, POLLED), (600, WOKEN), (601, POLLED), (1200, WOKEN), stale_seconds=8)
    assert not state.alerts


def test_a_gap_comes_before_a_task_is_judged_stalled():
    task = {"kind": "task", "name": "build", "status": "running", "stall_after": 60}
    history = (0, POLLED), (0, task), (600, WOKEN)
    assert not folded(*history).alerts
    assert list(folded(*history, (660, TICK)).alerts) == ["task:build"]


def test_a_reading_from_before_a_suspend_is_not_counted_again():
    load = {"kind": "system_load", "cpu": 99, "ram": 1, "source": "queue"}
    assert not folded((0, POLLED), (0, load), (3, TICK), (600, WOKEN), stale_seconds=8).alerts


def test_a_suspend_does_not_cure_a_silent_source():
    silent = (0, POLLED), (9, TICK), (12, TICK)
    assert list(folded(*silent, stale_seconds=8).alerts) == ["source:queue"]
    later = folded(*silent, (600, WOKEN), (603, TICK), stale_seconds=8)
    assert later.alerts["source:queue"].standing


def test_a_slow_first_poll_is_no_failure_until_it_is_a_silence():
    assert not folded((3, TICK), (6, TICK), stale_seconds=8).alerts
    assert folded((9, TICK), (12, TICK), stale_seconds=8).alerts
