"""The machine's own baseline, and the anomalies that it finds."""

import json

import pytest

from ambient_awareness.events import Configured, SystemLoad, Tick
from ambient_awareness.events.core import Settings
from ambient_awareness.events.frozen import evolve
from ambient_awareness.renderers.machine import baseline_lines
from ambient_awareness.state import State, fold
from ambient_awareness.state.restoring import restore
from ambient_awareness.state.snapshot import dump_state, load_state
from benchmarks.baseline import START, learned_alarms, score

HOUR = 3600


def usual(at):
    return 80 if at // HOUR % 24 == 2 else 20


def live(state, hours, cpu=usual):
    for _ in range(round(hours * 12)):
        at = state.now + 300
        state = fold(fold(state, SystemLoad(cpu=cpu(at), ram=40, at=at)), Tick(at=at))
    return state


def line(state):
    return next(baseline_lines(state, None)).text


def news(state):
    return [item.text for item in state.news if item.section == "insights"]


@pytest.fixture(scope="module")
def trained():
    return live(State(now=float(START)), 4 * 24 + 12)


def test_a_nightly_job_is_usual(trained):
    assert line(trained) == "Baseline: trained (cycle 4), loss 0.000, 0 anomalies/24h"


def test_the_same_load_at_noon_is_one_anomaly_which_ends(trained):
    state = live(trained, 2, lambda at: 80)
    assert news(state) == ["CPU unusually high: 80%, against 20% for the hour"]
    assert list(state.insights) == ["anomaly:cpu"]
    state = live(state, 0.5)
    assert not state.insights
    assert line(state).endswith("1 anomaly/24h")
    assert line(live(state, 24)).endswith("0 anomalies/24h")


def test_a_short_spike_is_no_anomaly(trained):
    assert news(live(live(trained, 1 / 6, lambda at: 100), 1)) == []


def test_hours_are_local(trained):
    elsewhere = evolve(trained, settings=Settings(timezone="-10:00"))
    assert news(live(elsewhere, 0.75, lambda at: 80)) == []


def test_a_lasting_change_is_learned(trained):
    state = live(trained, 10 * 24, lambda at: 60)
    assert news(state)
    assert not state.insights
    assert line(state).endswith("0 anomalies/24h")


def test_a_sample_is_learned_from_once(trained):
    state = fold(trained, Tick(at=trained.now + HOUR))
    assert state.learning is trained.learning
    assert state.trends is trained.trends


def test_it_survives_a_restart_and_learns_nothing_from_a_restored_sample(trained):
    saved = fold(trained, SystemLoad(cpu=99, ram=99, at=trained.now + 1))
    loaded = load_state(json.loads(json.dumps(dump_state(saved))))
    assert loaded == saved
    state = fold(restore(loaded, Configured(settings=Settings()), saved.now + 60), Tick())
    assert state.learning == trained.learning
    assert (state.learned, state.trends) == (trained.learned, trained.trends)


@pytest.mark.slow
def test_thirty_noisy_days_give_few_false_anomalies_and_few_missed():
    result = score(learned_alarms, [2000, 2001])
    assert result.false_a_week <= 1
    assert result.recall >= 0.9
