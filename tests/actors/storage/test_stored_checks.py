"""The problems of backends and watched processes, when the next run lacks their config."""

import socket

import pytest

from ambient_awareness import Awareness
from ambient_awareness.config.loading import load_config
from ambient_awareness.service.local_pass import one_pass

SOURCES = {"sources": ["backends", "processes"]}


@pytest.fixture(params=["backends", "processes"])
def config(request, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        checks = {
            "backends": f"http://127.0.0.1:{closed.getsockname()[1]}",
            "processes": {"pid_file": str(tmp_path / "none.pid")},
        }
        yield SOURCES | {request.param: {"shop": checks[request.param]}}


@pytest.fixture
def run(make, tmp_path):
    def run(config):
        with make(config=config, store=tmp_path / "store") as aware:
            aware.flush()
            return aware.state.alerts, aware.briefing().text

    return run


@pytest.fixture
def brief(tmp_path, clock):
    def build(paths, **arguments):
        return Awareness(clock=clock, **arguments)

    def brief():
        with one_pass(str(tmp_path / "store"), [], load_config(SOURCES), build=build) as aware:
            aware.flush()
            return aware.briefing().text

    return brief


@pytest.mark.slow
def test_a_pass_leaves_them_standing_for_a_day_as_out_of_date(config, run, brief, clock, line):
    (alert,) = run(config)[0].values()
    clock.advance(600)
    for told in (brief(), brief()):
        assert "shop" in line(told, "Alerts") and line(told, "Possibly out of date")
        assert "no longer" not in told
    assert [(e.id, e.expires_at) for e in run(config)[0].values()] == [(alert.id, None)]
    brief()
    clock.advance(86_401)
    told = brief()
    assert "expired, with no word of how it ended" in told
    assert "DOWN" not in told and "out of date" not in told


@pytest.mark.slow
def test_a_host_without_them_still_ends_them_after_a_pass(config, run, brief):
    run(config)
    brief()
    alerts, told = run(SOURCES)
    assert not any(each.standing for each in alerts.values()) and "shop is no longer" in told
