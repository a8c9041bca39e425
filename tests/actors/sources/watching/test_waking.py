"""A source that is woken refreshes once, and says nothing when it found nothing."""

import threading
import time

import pytest

from ambient_awareness.actors.runtime.faults import Faults
from ambient_awareness.actors.runtime.polling import SourceActor
from ambient_awareness.actors.sources.base import Source


class Probe(Source):
    def __init__(self):
        super().__init__("probe", 30)
        self.calls, self.emitted, self.during, self.time = [], [], lambda: None, 100.0
        self.actor = SourceActor(self, self._emit, Faults(), lambda: self.time)

    def _emit(self, event, source):
        self.emitted.append(event)
        return True

    def poll(self):
        return self._look("poll")

    def refresh(self, periodic):
        return self._look("periodic" if periodic else "woken")

    def _look(self, how):
        self.calls.append(how)
        self.time += 1
        self.during()
        return []

    def after(self, ask):
        ask()
        assert self.actor.wait_polled(time.monotonic() + 20, 20)
        return [event.kind for event in self.emitted]


@pytest.fixture
def probe():
    probe = Probe()
    probe.after(probe.actor.start)
    yield probe
    probe.actor.stop()


def test_a_poll_is_dated_by_its_start(probe):
    assert [event.at for event in probe.emitted] == [100]


def test_only_a_wake_that_finds_nothing_is_silent(probe):
    assert len(probe.after(probe.wake)) == 1
    assert len(probe.after(probe.actor.poll_if_idle)) == 2
    assert len(probe.after(probe.actor.poll_soon)) == 3
    assert probe.calls == ["poll", "woken", "periodic", "poll"]


def test_a_wake_that_ends_a_failure_says_so(probe):
    probe.during = lambda: 1 / 0
    probe.after(probe.wake)
    probe.during = lambda: None
    assert probe.after(probe.wake) == ["source_polled", "source_failed", "source_polled"]


@pytest.mark.parametrize(("timer", "expected"), [(False, "woken"), (True, "periodic")])
def test_all_that_is_asked_during_a_refresh_causes_one_more(probe, until, timer, expected):
    release = threading.Event()
    probe.during = release.wait
    probe.wake()
    until(lambda: len(probe.calls) == 2)
    if timer:
        probe.actor.poll_if_idle()
    probe.wake()
    probe.wake()
    probe.after(release.set)
    assert probe.calls == ["poll", "woken", expected]
