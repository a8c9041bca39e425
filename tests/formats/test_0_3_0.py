"""What release 0.3.0 wrote still opens. The fixture is never regenerated."""

import json
import shutil

import pytest

from ambient_awareness.actors.location.visit_file import read_trail
from ambient_awareness.scenarios import recorded_turns, replay
from ambient_awareness.state.snapshot import dump_state
from ambient_awareness.testing import ManualClock
from tests.formats.fields import FIXTURES, lost
from tests.formats.host import INBOX, TICKETS

FOLDER = FIXTURES / "format-2-0.3.0"
EXPECTED = json.loads((FOLDER / "expected.json").read_bytes())
SECTIONS = [TICKETS, INBOX]
RESTARTED = ("now", "restarts", "resumed_at", "sources", "memory.at")  # A restart changes these.


@pytest.fixture
def clock():
    return ManualClock("2026-03-05T14:01:40+01:00")


@pytest.fixture
def store(tmp_path):
    return shutil.copytree(FOLDER / "store", tmp_path / "store")


@pytest.fixture
def aware(make, store):
    aware = make(config={"max_tokens": 2000}, store=store, extensions=SECTIONS).start()
    assert aware.flush(30)
    return aware


def test_the_recording_replays_to_the_released_briefings_and_has_its_turns():
    played = replay(FOLDER / "recording.jsonl", extensions=SECTIONS)
    assert played.warnings == []
    for user, lines in EXPECTED["briefings"].items():
        assert played.briefing(user).text.split("\n")[1:] == lines[1:]  # It ends 10 s sooner.
    prompts = [turn.prompt for turn in recorded_turns(FOLDER / "recording.jsonl")]
    assert prompts == ["My cat is called Miso.", "Where is the spare key?"]


def test_the_store_opens_whole(aware):
    for user, lines in EXPECTED["briefings"].items():
        assert aware.briefing(user).text.split("\n")[1:] == lines[1:]
    stored = json.loads((FOLDER / "state.json").read_bytes())
    changed = lost(stored, json.loads(json.dumps(dump_state(aware.state, SECTIONS))))
    assert [path for path in changed if not path.startswith(RESTARTED)] == []
    assert aware.status()["faults"] == {}


def test_memories_and_visits_are_read(aware, store):
    assert [each.reply for each in aware.recall("cat", user="dana")] == ["A fine name."]
    assert [each.reply for each in aware.recall("key", user="lee")] == ["Under the mat."]
    assert [each.fixes for each in read_trail(store, "dana").visits] == [1]


def test_a_mark_still_limits_a_turn_to_what_changed(aware, line):
    changes = aware.turn("", user="dana", since=EXPECTED["mark"]).context
    assert "your export is ready" in changes and not line(changes, "Tickets")


def test_the_held_note_comes_at_its_time(aware, clock):
    assert "parcel" not in aware.briefing("lee").text
    clock.advance(600)
    assert aware.flush(30)
    assert "the parcel is due" in aware.briefing("lee").text
