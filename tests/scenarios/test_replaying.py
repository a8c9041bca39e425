import gzip
import json

import pytest

from ambient_awareness import Config, events
from ambient_awareness.config.loading import load_config
from ambient_awareness.scenarios import ScenarioError, replay

CLEAN = """\
{"scenario": 1, "start": "2026-03-05T14:00:00+00:00"}
{"at": 10, "kind": "problem", "key": "db", "text": "café down", "severity": "critical"}
{"at": "2026-03-05T14:32:00+00:00", "kind": "goal", "name": "Ship", "status": "at_risk"}
{"at": "1h", "kind": "problem_cleared", "key": "db"}
"""
SAVED_AS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 with no bom": lambda text: text.encode("utf-16-be"),
    "comments": lambda text: ("# hello [[[\n" + text.replace("\n", "\n\n  # more\n")).encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "z and a space": lambda text: text.replace("+00:00", "Z").replace("05T", "05 ").encode(),
    "capitals": lambda t: (
        t.replace("critical", "CRITICAL").replace('"goal', '"Goal').replace("git", "Git").encode()
    ),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.fixture
def saved(tmp_path):
    def saved(content):
        path = tmp_path / "file"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return saved


@pytest.mark.parametrize("way", SAVED_AS)
def test_files_as_people_save_them_read_the_same(saved, way):
    state = replay(saved(CLEAN)).simulation.state
    assert replay(saved(SAVED_AS[way](CLEAN))).simulation.state == state
    toml = 'owner = "Zoë"\nsources = ["git"]\n'
    assert load_config(saved(SAVED_AS[way](toml))) == Config(owner="Zoë", sources=["git"])


def test_an_unknown_kind_is_skipped_with_one_suggestion(saved):
    (warning,) = replay(saved('{"kind": "gaol"}\n' * 3)).warnings
    assert warning.endswith("file:1: skipped unknown kind 'gaol' (did you mean 'goal'?)")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"kind": "note", "text": "' + "x" * 2**20 + '"}', "1: the line is over 1 MiB"),
        ('{"kind": "tick", "x": ' + "[" * 32 + "]" * 32 + "}", "1: nested more than 32"),
        ('{"kind": "note", "text": "café"}'.encode("cp1252"), "1: not UTF-8"),
        ('{"kind": "tick"}\n{"kind": "ti', "2: not JSON"),
        ('{"at": 1772715600, "kind": "tick"}', "1: 'at' is 5.91e\\+07 ticks"),
        ('{"scenario": 2}', "1: this release reads scenario format 1"),
        ('{"scenario": 1, "config": {"ownr": "x"}}', "1: unknown config key 'ownr'"),
        ('{"expect": {"events": {"alert_rased": 0}}}', "did you mean 'alert_raised'"),
        ('{"expect": {}}', "checks nothing"),
    ],
    ids=range(9),
)
def test_a_bad_line_is_refused_with_its_cause(saved, content, message):
    with pytest.raises(ScenarioError, match=message):
        replay(saved(content))


def test_brackets_in_text_and_32_levels_are_fine(saved):
    line = '{"kind": "note", "text": "' + "[" * 99 + '", "x": ' + "[" * 31 + "]" * 31 + "}"
    assert replay(saved(line)).simulation.counts["note"] == 1


@pytest.mark.parametrize("at", ["14:32", "32m", 1920, "2026-03-05 14:32", "2026-03-05T15:32+01:00"])
def test_it_stops_at_a_time(saved, at):
    text = replay(saved(CLEAN), at=at).briefing().text
    assert ("14:32" in text, "Ship" in text, "CRITICAL" in text) == (True, True, True)


@pytest.mark.slow
def test_the_timeline_has_each_change_and_its_cause(saved, ambient):
    changes = []
    replay(saved(CLEAN), at="2m", on_change=changes.append)
    assert [change.event.kind for change in changes] == [
        *("problem", "investigation_started", "investigation_finished", "alert_escalated", "pain")
    ]
    assert (
        "2026-03-05 14:01:10 investigation_finished db\n"
        "  - Alerts: [critical] café down (investigating)\n"
        "  - Agents: 1 active: investigator(investigating)\n"
        "  + Alerts: [critical] café down\n"
    ) in ambient("replay", saved(CLEAN), "--timeline").stdout


@pytest.fixture
def recording(make, clock, tmp_path):
    with make(record=tmp_path / "day.jsonl") as aware:
        aware.investigator()(lambda each: each.cancelled.wait() and None)
        aware.emit(events.Problem(key="db", text="down"))
        clock.advance(100)
        aware.engage("hello")
        aware.emit(events.InvestigationFinished(key="db", recommendation="wait"))
        clock.advance(200)
    return tmp_path / "day.jsonl"


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({}, []),
        ({"escalate_ticks": 5}, [(False, "alert_escalated", 90)]),
        ({"tick_seconds": 10}, [(True, "alert_escalated", 30), (False, "alert_escalated", 90)]),
        ({"advice_resolves": False}, [(False, "alert_resolved", 100)]),
    ],
)
def test_a_recording_is_decided_again_under_another_config(recording, clock, config, expected):
    result, start = replay(recording, config=config), clock.now() - 300
    assert [
        (each.added, each.event.kind, each.event.at - start) for each in result.differences
    ] == expected
    if not config:
        assert result.briefing().text == replay(recording).briefing().text


@pytest.mark.slow
def test_the_command_shows_how_the_alerts_would_have_differed(saved, ambient, tmp_path):
    (tmp_path / "other.toml").write_text("escalate_ticks = 1")
    arguments = "replay", saved(CLEAN), "--config", "other.toml"
    assert ambient(*arguments).stdout.endswith(
        "+ 2026-03-05 14:00:30 alert_escalated db\n- 2026-03-05 14:01:30 alert_escalated db\n"
    )
    assert json.loads(ambient(*arguments, "--format", "json").stdout)["differing"] == 2


def test_progress_counts_the_bytes_read(saved):
    done = []
    replay(saved('{"kind": "tick"}\n' * 9000), on_progress=done.append)
    assert 0 < done[0] < done[1] <= 17 * 9000


def test_the_last_briefing_is_in_the_profile_of_the_replay(tmp_path):
    (path := tmp_path / "day.jsonl").write_text(CLEAN, "utf-8")
    result = replay(path, at="1m", profile="customer")
    assert "café down" not in result.briefing("ann").text
    assert "café down" in result.briefing("ann", "full").text
