import pytest

from ambient_awareness import events
from ambient_awareness.events.alerts import METRICS
from ambient_awareness.state import fold
from ambient_awareness.testing import Simulation


@pytest.mark.parametrize("metric", METRICS)
def test_a_rule_whose_metric_is_never_reported_is_a_problem_after_five_minutes(metric):
    sim = Simulation({"rules": {"mine": {"metric": metric, "above": 5}}})
    sim.advance(270)
    assert sim.state.alerts == {}
    sim.advance(30)
    assert f"rule mine matches nothing: no {metric} reading" in sim.briefing().text


def test_a_rule_for_a_subject_that_is_not_there_stands_until_it_is():
    sim = Simulation({"rules": {"vram:1": {"above": 50}, "vram:2": {"enabled": False}}})
    sim.emit(events.GpuLoad(index=0, vram_used_gb=1, vram_total_gb=24))
    sim.advance(60)
    assert list(sim.state.alerts) == ["unmatched:vram:1"]
    sim.emit(events.GpuLoad(index=1, vram_used_gb=1, vram_total_gb=24))
    sim.advance(30)
    assert sim.state.alerts == {}
    assert "rule vram:1 now matches" in sim.briefing().text


def test_a_mistyped_source_is_reported_and_its_rule_is_forgotten_when_removed(make, tmp_path):
    config = {"sources": ["processes"], "rules": {"source:proceses": {"ticks": 5}}}
    with make(config=config, store=tmp_path) as aware:
        aware.tick()
        aware.tick()
        assert list(aware.state.alerts) == ["unmatched:source:proceses"]
    aware = make(store=tmp_path).start()
    aware.tick()
    assert aware.state.alerts == {}


def test_a_run_from_before_this_check_folds_without_it():
    state = Simulation({"rules": {"vram:1": {"above": 50}}}).state
    state = fold(state, events.Configured(settings=state.settings, at=state.now))
    for _ in range(20):
        state = fold(state, events.Tick(at=state.now + 30))
    assert state.news == ()
