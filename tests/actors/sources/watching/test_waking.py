"""A source that is woken is polled once, and says nothing when it found nothing."""

import threading
import time

import pytest

from ambient_awareness.actors.runtime.faults import Faults
from ambient_awareness.actors.runtime.polling import SourceActor
from ambient_awareness.actors.sources.base import Source
from ambient_awareness.state import State


class Probe(Source):
    def __init__(self):
        super().__init__("probe", 30)
        self.calls, self.emitted, self.during, self.time = [], [], lambda: None, 100.0
        self.actor = SourceActor(self, self._emit, Faults(), lambda: self.time, State, None)

    def _emit(self, event, source):
        self.emitted.append(event)
        return True

    def poll(self, context):
        self.calls.append(context.reason.name.lower())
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
    assert len(probe.after(probe.actor.wake_source)) == 1
    assert len(probe.after(probe.actor.poll_if_idle)) == 2
    assert len(probe.after(probe.actor.poll_soon)) == 3
    assert probe.calls == ["forced", "woken", "periodic", "forced"]


def test_a_wake_that_ends_a_failure_says_so(probe):
    probe.during = lambda: 1 / 0
    probe.after(probe.actor.wake_source)
    probe.during = lambda: None
    assert probe.after(probe.actor.wake_source) == [
        "source_polled",
        "source_failed",
        "source_polled",
    ]


@pytest.mark.parametrize(("timer", "expected"), [(False, "woken"), (True, "periodic")])
def test_all_that_is_asked_during_a_poll_causes_one_more(probe, until, timer, expected):
    release = threading.Event()
    probe.during = release.wait
    probe.actor.wake_source()
    until(lambda: len(probe.calls) == 2)
    if timer:
        probe.actor.poll_if_idle()
    probe.actor.wake_source()
    probe.actor.wake_source()
    probe.after(release.set)
    assert probe.calls == ["forced", "woken", expected]


def test_a_yielded_event_is_sent_at_once_and_a_dropped_one_is_asked_for_again():
    sent, seen = [], []

    class Yielding(Source):
        def poll(self, context):
            yield {"kind": "note", "text": "hello"}
            seen.append((context.is_first, context.must_resend, len(sent)))

    def drop_the_first(event, source):
        if isinstance(event, dict):
            sent.append(event)
        return len(sent) > 1

    actor = SourceActor(Yielding("yielding", 30), drop_the_first, Faults(), time.time, State, None)
    for ask in (actor.start, actor.poll_soon, actor.poll_soon):
        ask()
        assert actor.wait_polled(time.monotonic() + 20, 20)
    actor.stop()
    assert seen == [(True, False, 1), (False, True, 2), (False, False, 3)]
