"""Plug-ins, with the example package as pip installs it."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from ambient_awareness import ErrorReader, Section, events
from ambient_awareness.config.loading import ConfigError
from ambient_awareness.scenarios import replay

EXAMPLE = Path(__file__).parent.parent / "examples" / "backups"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("plugin")
    source = shutil.copytree(EXAMPLE, scratch / "source")  # A build leaves files beside it.
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "--target", scratch / "site", source], check=True, capture_output=True)
    return scratch / "site"


@pytest.fixture
def folder(installed, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(installed)
    (tmp_path / "backups").mkdir()
    return tmp_path / "backups"


def config_for(folder):
    return {"plugins": {"backups": {"folder": str(folder), "hours": 1}}}


def back_up(path, at, size=2000):
    path.write_bytes(bytes(size))
    os.utime(path, (at, at))


@pytest.mark.slow
def test_it_raises_a_late_or_shrunken_backup_with_evidence(make, clock, folder, line):
    aware = make(config=config_for(folder)).start()
    assert line(aware.briefing(), "Alerts") == "there is no backup"
    back_up(folder / "mon.sql", clock.now() - 3400)
    clock.advance(60)
    assert line(aware.briefing(), "Backups") == "newest 57m ago (mon.sql, 2.0 kB)"
    assert not line(aware.briefing(), "Alerts")
    clock.advance(180)
    assert aware.state.alerts["backups"].text == "no backup for over 1h"
    back_up(folder / "tue.sql", clock.now() - 600, size=20)
    clock.advance(60)
    alert = aware.state.alerts["backups"]
    assert alert.text == "the newest backup is under half the size of the one before"
    assert re.fullmatch(r".* UTC 20 bytes tue.sql\n.* UTC 2.0 kB mon.sql", alert.evidence)


def test_a_folder_that_is_missing_is_unknown(make, clock, folder, line):
    back_up(folder / "mon.sql", clock.now())
    aware = make(config=config_for(folder)).start()
    shutil.rmtree(folder)
    clock.advance(60)
    assert "failing: FileNotFoundError" in line(aware.briefing(), "Possibly out of date")


def test_its_recording_replays_under_its_config(make, clock, folder, tmp_path):
    with make(config=config_for(folder), record=tmp_path / "day.jsonl") as aware:
        clock.advance(120)
    played = replay(tmp_path / "day.jsonl", config=config_for(folder))
    assert "escalated" in played.briefing().text
    assert (played.briefing().text, played.differing) == (aware.briefing().text, 0)
    assert str(folder) not in (tmp_path / "day.jsonl").read_text()


def test_a_scenario_may_name_it_in_its_header(folder, tmp_path):
    (tmp_path / "none.jsonl").write_text(
        '{"scenario": 1, "config": {"plugins": {"backups": {"folder": "unread"}}}}\n'
        '{"kind": "backups_listed", "newest": []}\n{"expect": {"health": "DEGRADED"}}\n'
    )
    played = replay(tmp_path / "none.jsonl")
    assert (played.checked, played.failures, played.warnings) == (1, [], [])


@pytest.mark.slow
def test_the_command_loads_it_only_with_its_table(ambient, installed, folder, tmp_path):
    env = os.environ | {"PYTHONPATH": str(installed), "AMBIENT_STORE": str(tmp_path / "none")}
    (tmp_path / "c.toml").write_text('[plugins.backups]\nfolder = "backups"')
    assert "\nBackups: none" in ambient("brief", "--config", "c.toml", env=env).stdout
    done = ambient("brief", env=env | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "Backups:" not in done.stdout and "ambient_backups" not in done.stderr


@pytest.mark.parametrize(
    ("plugins", "cause"),
    [
        ({"backup": {}}, "'backup': no installed package .*did you mean 'backups'"),
        ({"backups": {}}, "'backups': .*folder: Field required"),
        ({"backups": {"folder": "x", "name": "Alerts"}}, "the section name 'alerts' is taken"),
        ({"backups": True}, "config key 'plugins.backups' must be a valid dictionary"),
        ({"plain": {"size": 1}}, "'plain': it takes no settings, but its table has 'size'"),
        ({"wrong": {}}, "'wrong': it must give a Section, not int"),
        ({"broken": {}}, "'broken': ModuleNotFoundError"),
    ],
)
@pytest.mark.usefixtures("folder", "others")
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


def test_a_problems_evidence_is_masked_and_kept_up_to_date(make):
    def problems(text):
        return text and events.Problem(key="db", text="db is down", evidence=text)

    mine = Section(
        "Db", [events.Note], None, lambda _, e: e.text, lambda *_: None, problems=problems
    )
    aware = make(extensions=[mine]).start()
    for text in ("refused", "timed out"):
        aware.emit(events.Note(text=text))
        aware.flush()
        assert aware.state.alerts["db"].evidence == text
    fixed = replace(mine, initial="at https://me:hunter2@db/")
    assert make(extensions=[fixed]).start().state.alerts["db"].evidence == "at https://***@db/"


@pytest.mark.parametrize("is_section", [True, False])
def test_a_source_is_woken_reports_evidence_and_is_released(make, until, line, is_section):
    polls, released, reader = [], [], ErrorReader(log="journal")

    def source(poll):
        polls.append(poll)
        if poll.must_resend:
            poll.on_stop(lambda: released.append(len(polls)))
            return events.Change(what="api image", old="1", new="2")
        return reader.report(is_idle=True)

    section = Section("Journal", [], None, max, lambda *_: None, source=source)
    aware = make(config={"profile": "ops"}, extensions=[section] * is_section)
    if not is_section:
        aware.source("journal")(source)
    aware.start()
    reader.feed(b"ERROR the disk is full\n")
    polls[0].wake()
    assert "the disk is full" in until(lambda: line(aware.briefing(), "Errors"))
    assert line(aware.briefing(), "Changes").endswith("api image 1 → 2")
    assert not released
    aware.stop()
    assert released == [len(polls)]


def test_a_source_must_resend_until_a_poll_succeeds(make, clock):
    aware, asked = make(), []

    @aware.source("flaky", every=1)
    def flaky(poll):
        asked.append(poll.must_resend)
        assert len(asked) > 1

    aware.start()
    clock.advance(2)
    assert asked == [True, True, False]


def test_a_sources_parameter_with_a_default_keeps_it(make):
    aware, given = make(), []
    aware.source("old")(lambda name="mine": given.append(name))
    aware.start()
    assert given == ["mine"]
