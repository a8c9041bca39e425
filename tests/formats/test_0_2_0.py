"""What release 0.2.0 wrote still opens. The fixture is never regenerated."""

import json
import shutil

import pytest

from ambient_awareness import events
from ambient_awareness.actors.location.visit_file import read_trail
from ambient_awareness.coding.answer import answer
from ambient_awareness.scenarios import recorded_turns, replay
from ambient_awareness.state.snapshot import dump_state, load_state
from ambient_awareness.testing import ManualClock
from tests.formats.fields import FIXTURES, lost
from tests.formats.host import INBOX, TICKETS
from tests.formats.released import stored_rows

FOLDER = FIXTURES / "format-1-0.2.0"
EXPECTED = json.loads((FOLDER / "expected.json").read_bytes())
SECTIONS = [TICKETS, INBOX]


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


def as_released(text):
    """Its lines, from before every tag in outside text was escaped."""
    return text.replace("&lt;lambda>", "<lambda>").split("\n")


def test_the_recording_replays_to_the_released_briefings():
    played = replay(FOLDER / "recording.jsonl", extensions=SECTIONS)
    assert played.warnings == []
    for user, lines in EXPECTED["briefings"].items():
        assert as_released(played.briefing(user).text) == lines


def test_the_recording_has_its_turns():
    prompts = [turn.prompt for turn in recorded_turns(FOLDER / "recording.jsonl")]
    said = ["My cat is called Miso.", "Where is the spare key?", "Is the shop open?"]
    assert prompts == [*said, None]  # The last is a hook's.


def test_every_row_of_the_store_is_read():
    stored = stored_rows(FOLDER)
    del stored["custom"]["tickets\ttypes"], stored["custom"]["inbox\ttypes"]
    assert stored["facts"]["Hours"]["user"] is None
    assert lost(stored, dump_state(load_state(stored, SECTIONS), SECTIONS)) == []


def test_the_store_opens_with_each_users_lines_and_takes_its_spool_in(aware, line):
    assert aware.status()["faults"] == {}
    for user, lines in EXPECTED["briefings"].items():
        for label in ("Alerts", "Interrupts", "Goals", "Tickets", "Inbox", "Recent"):
            assert line(aware.briefing(user), label) == line("\n".join(lines), label)
    lee = aware.briefing("lee")
    assert line(lee, "Facts") == "Hours: 9 to 17; Seat: 14C"
    assert "export ended, outcome unknown" in line(lee, "Tasks")
    assert {"the backup finished", "the index was rebuilt"} <= set(lee.data["since_last_chat"])


def test_memories_are_recalled(aware):
    assert [each.reply for each in aware.recall("cat", user="dana")] == ["A fine name."]
    assert [each.reply for each in aware.recall("key", user="default")] == ["Under the mat."]


def test_a_position_lengthens_the_stored_visit(aware, store):
    aware.emit(events.Heartbeat(user="dana", lat=35.0, lon=18.0))
    assert aware.flush()
    assert [(each.fixes, each.end - each.start) for each in read_trail(store, "dana").visits] == [
        (2, 100)
    ]


def test_a_mark_and_a_block_still_limit_a_turn_to_what_changed(aware, line):
    changes = aware.turn("", user="dana", since=EXPECTED["mark"]).context
    assert "your export is ready" in changes and not line(changes, "Tickets")
    history = [*EXPECTED["history"], {"role": "user", "content": "Thank you."}]
    with aware.inject(history, user="kim", profile="customer"):
        assert history == [*EXPECTED["history"], {"role": "user", "content": "Thank you."}]


def test_a_coding_agents_conversation_goes_on(aware, store, line):
    request = {
        "call": {"moment": "prompt", "conversation": "conversation-1"},
        "session": json.loads((store / "sessions" / "conversation-1.json").read_bytes()),
        "project": "/srv/shop",
        "environ": {},
        "profile": "coding",
        "agent": "codex",
        "pid": 0,
        "guard": "hold",
        "mute": [],
        "keep_prompts": False,
        "knows_place": False,
    }
    text = answer(aware, request)["text"]
    assert "the index was rebuilt" in text and not line(text, "Tickets")


def test_an_erasure_finds_the_messages_that_wait_for_the_webhook(aware, store):
    assert aware.erase("lee")
    waiting = json.loads((store / "webhook.json").read_bytes())["waiting"]
    assert [each["key"] for each in waiting] == ["db"]


def test_an_erasure_reaches_the_recording_as_an_earlier_part(make, store, tmp_path):
    record = shutil.copy(FOLDER / "recording.jsonl", tmp_path / "day.jsonl")
    aware = make(store=store, record=record, extensions=SECTIONS).start()
    assert aware.erase("dana")
    assert b"dana" not in b"".join(each.read_bytes() for each in tmp_path.glob("day.*"))
    played = replay(tmp_path / "day.0001.jsonl", extensions=SECTIONS)
    assert played.warnings == []
    for user in ("lee", "default"):  # The header counts from a note of Dana's.
        assert as_released(played.briefing(user).text)[1:] == EXPECTED["briefings"][user][1:]
