"""The bundled scenarios hold in replay, and in the live actors."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest

from ambient_awareness import events, scenarios
from ambient_awareness.scenarios.expectations import Expectation
from ambient_awareness.scenarios.simulation import DEFAULT_START
from ambient_awareness.state.durations import parse_duration
from ambient_awareness.testing import ManualClock

FILES = sorted(Path(scenarios.__file__).parent.glob("*.jsonl"))
# A live remedy or job ends when its function returns, and not by a line of the file.
TYPED = [
    path for path in FILES if not re.search('"(recorded|remedies|jobs)"', path.read_text("utf-8"))
]


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_in_replay(path):
    result = scenarios.replay(path)
    assert result.checked
    assert (result.failures, result.warnings) == ([], [])


@pytest.mark.parametrize("path", TYPED, ids=lambda path: path.stem)
def test_in_live_actors(path, make):
    header, *lines = (json.loads(row) for row in path.read_text().splitlines() if row[0] != "#")
    clock, counts = ManualClock(header.get("start", DEFAULT_START)), Counter()
    config = {"default_user": "default", "jobs": []} | header.get("config", {})
    aware, start = make(config=config, clock=clock), clock.now()
    aware.investigator(name="investigator")(lambda each: each.cancelled.wait() and None)
    aware.subscribe(events.Event, lambda event: counts.update([event.kind]))
    aware.start()
    for fields in lines:
        if "at" in fields:
            clock.advance(start + parse_duration(str(fields.pop("at"))) - clock.now())
        if "kind" in fields:
            aware.emit(fields)
        assert aware.flush()
        if "expect" in fields:
            expectation = Expectation(fields["expect"], events.codec.builtin_kinds())
            assert list(expectation.unmet(aware.briefing(expectation.user), counts)) == []
    assert aware.briefing().text == scenarios.replay(path).briefing().text
