"""Plug-ins, with the example package as pip installs it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ambient_awareness import Section, events
from ambient_awareness.config.loading import ConfigError
from ambient_awareness.scenarios import replay

EXAMPLE = Path(__file__).parent.parent / "examples" / "log-errors"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("plugin")
    source = shutil.copytree(EXAMPLE, scratch / "source")  # A build leaves files beside it.
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "--target", scratch / "site", source], check=True, capture_output=True)
    return scratch / "site"


@pytest.fixture
def log(installed, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(installed)
    (tmp_path / "app.log").write_text("ERROR from long ago\n")
    return tmp_path / "app.log"


def config_for(log, **settings):
    return {"plugins": {"log_errors": {"path": str(log), "burst": 3} | settings}}


def append(path, text):
    with path.open("ab") as file:
        file.write(text.encode(errors="surrogateescape"))


@pytest.mark.slow
def test_it_shows_the_rate_and_the_latest_error_and_raises_a_burst(make, clock, log, line):
    aware = make(config=config_for(log)).start()
    assert line(aware.briefing(), "Log") == "no errors in the last 5m (followed only since 0s ago)"
    clock.advance(300)
    append(log, "INFO fine\nERROR one\nFATAL two caf\udce9 at https://me:hunter2@db/\nERROR thr")
    clock.advance(10)
    assert line(aware.briefing(), "Log") == (
        "2 errors in the last 5m (0.4 a minute) | latest 5s ago: FATAL two caf\ufffd at https://***@db/"
    )
    assert not aware.state.alerts
    append(log, "ee\n")
    clock.advance(5)
    assert line(aware.briefing(), "Log").endswith("ERROR three")
    assert line(aware.briefing(), "Alerts") == "app.log: 3 or more errors in 5m"
    clock.advance(300)
    assert line(aware.briefing(), "Log") == "no errors in the last 5m | latest 5m ago: ERROR three"
    assert not aware.state.alerts


@pytest.mark.slow
@pytest.mark.parametrize("way", ["rename", "rename slowly", "copy and empty", "delete"])
def test_it_follows_a_rotation_and_counts_each_error_once(make, clock, log, line, way):
    aware = make(config=config_for(log)).start()
    append(log, "ERROR one\n")
    clock.advance(5)
    append(log, "ERROR two\n")
    if way == "copy and empty":
        clock.advance(5)
        log.write_text("")
    elif way == "delete":
        log.unlink()
    else:
        log.rename(log.with_suffix(".1"))
    if way == "rename slowly":
        clock.advance(5)
    assert not aware.briefing().data["stale"]
    append(log, "INFO " + "longer than the file was " * 9 + "\nERROR three\n")
    clock.advance(10)
    assert line(aware.briefing(), "Log").startswith("3 errors in")
    assert line(aware.briefing(), "Log").endswith("ERROR three")


@pytest.mark.slow
def test_errors_written_to_the_rotated_file_before_it_is_reopened_count(make, clock, log, line):
    aware = make(config=config_for(log)).start()
    rotated = log.rename(log.with_suffix(".1"))
    log.touch()
    clock.advance(10)
    append(rotated, "ERROR late\n")
    clock.advance(5)
    assert line(aware.briefing(), "Log").endswith("ERROR late")


def test_a_log_that_is_missing_is_not_taken_for_a_quiet_one(make, clock, log, line):
    aware = make(config=config_for(log)).start()
    log.unlink()
    clock.advance(10)
    assert "failing: FileNotFoundError" in line(aware.briefing(), "Possibly out of date")
    append(log, "ERROR back\n")
    clock.advance(5)
    assert line(aware.briefing(), "Log").endswith("ERROR back")
    assert not aware.briefing().data["stale"]


def test_its_recording_replays_under_its_config(make, clock, log, tmp_path):
    with make(config=config_for(log), record=tmp_path / "day.jsonl") as aware:
        append(log, "ERROR x\n" * 3)
        clock.advance(120)
    played = replay(tmp_path / "day.jsonl", config=config_for(log))
    assert "escalated" in played.briefing().text
    assert (played.briefing().text, played.differing) == (aware.briefing().text, 0)
    assert str(log.parent) not in (tmp_path / "day.jsonl").read_text()


def test_a_scenario_may_name_it_in_its_header(log, tmp_path):
    (tmp_path / "burst.jsonl").write_text(
        '{"scenario": 1, "config": {"plugins": {"log_errors": {"path": "unread.log"}}}}\n'
        '{"kind": "log_read", "errors": 10}\n{"expect": {"health": "DEGRADED"}}\n'
    )
    played = replay(tmp_path / "burst.jsonl")
    assert (played.checked, played.failures, played.warnings) == (1, [], [])


@pytest.mark.slow
def test_the_command_loads_it_only_when_the_config_has_its_table(ambient, installed, log, tmp_path):
    env = os.environ | {"PYTHONPATH": str(installed), "AMBIENT_STORE": str(tmp_path / "none")}
    (tmp_path / "c.toml").write_text('sections = ["log"]\n[plugins.log_errors]\npath = "app.log"')
    assert "\nLog: no errors" in ambient("brief", "--config", "c.toml", env=env).stdout
    done = ambient("brief", env=env | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "Log:" not in done.stdout and "ambient_log_errors" not in done.stderr


@pytest.mark.parametrize(
    ("plugins", "cause"),
    [
        ({"log_error": {}}, "'log_error': no installed package .*did you mean 'log_errors'"),
        ({"log_errors": {}}, "'log_errors': .*path: Field required"),
        ({"log_errors": {"path": "x", "name": "Alerts"}}, "the section name 'alerts' is taken"),
        ({"log_errors": True}, "config key 'plugins.log_errors' must be a valid dictionary"),
        ({"plain": {"size": 1}}, "'plain': it takes no settings, but its table has 'size'"),
        ({"wrong": {}}, "'wrong': it must give a Section, not int"),
        ({"broken": {}}, "'broken': ModuleNotFoundError"),
    ],
)
@pytest.mark.usefixtures("log", "others")
def test_a_plug_in_that_cannot_be_loaded_is_named_with_the_cause(make, plugins, cause):
    with pytest.raises(ConfigError, match=cause):
        make(config={"plugins": plugins})


@pytest.fixture
def others(tmp_path, monkeypatch):
    (tmp_path / "others-1.dist-info").mkdir()
    (tmp_path / "others-1.dist-info/METADATA").write_text("Name: others\nVersion: 1\n")
    (tmp_path / "others-1.dist-info/entry_points.txt").write_text(
        "[ambient_awareness.sections]\nplain = other_plugins:PLAIN\n"
        "wrong = other_plugins:WRONG\nbroken = nowhere:section\n"
    )
    (tmp_path / "other_plugins.py").write_text(
        "from ambient_awareness import Section\nWRONG = 1\n"
        "PLAIN = Section('Plain', [], 0, max, lambda value, now: 'here')\n"
    )
    monkeypatch.syspath_prepend(tmp_path)


@pytest.mark.usefixtures("others")
def test_a_package_may_offer_a_section_as_it_is(make, line):
    assert line(make(config={"plugins": {"plain": {}}}).briefing(), "Plain") == "here"


def test_a_source_whose_event_no_section_takes_is_named_in_the_log(make, caplog):
    class Stray(events.Event):
        pass

    section = Section("Mine", [events.Note], 0, lambda *_: 0, lambda *_: None, source=Stray)
    make(extensions=[section]).start().tick()
    assert sum("'mine' returned a Stray" in each for each in caplog.messages) == 1
