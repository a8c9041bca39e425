"""`erase` reaches every part of the recording, and the rest replays as it was."""

import gzip
import os

import pytest

from ambient_awareness import events
from ambient_awareness.scenarios import recorded_turns, replay


def content(folder):
    files = sorted(folder.glob("day*"))
    return b"".join(
        gzip.decompress(f.read_bytes()) if f.suffix == ".gz" else f.read_bytes() for f in files
    )


def work(aware, clock):
    aware.emit(events.Problem(key="card", text="quokka declined", user="ann@example.org"))
    aware.emit(events.Note(text="quokka " * 9, user="ann@example.org"))
    aware.emit(events.Interrupt(id="hold", text=f"hold at {clock.now()}", user="bob"))
    clock.advance(90)
    with aware.turn("I have a quokka", user="ann@example.org") as turn:
        turn.reply("Feed the quokka")
    with aware.turn("Hello", user="bob"):
        aware.emit(events.Note(text=f"came in mid-turn at {clock.now()}"))
        assert aware.flush()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["day.jsonl", "day.jsonl.gz"])
@pytest.mark.parametrize("crowd", [0, 1200], ids=["few", "in pieces"])
def test_a_user_goes_from_every_part(name, crowd, make, clock, tmp_path):
    aware = make(record=tmp_path / name)
    for number in range(crowd):
        aware.emit(events.Note(text="filler " * 60, user=f"user {number}"))
    briefings = []
    for _ in range(3):
        aware.stop()
        work(aware.start(), clock)
        briefings.append(aware.briefing("bob").text)
    assert b"quokka" in content(tmp_path) and (b'{"piece"' in content(tmp_path)) == bool(crowd)
    assert aware.erase("ann@example.org")
    assert b"quokka" not in content(tmp_path) and b"ann@" not in content(tmp_path)
    parts = sorted(tmp_path.glob("day*"))
    assert [replay(each).briefing("bob").text for each in parts] == briefings
    assert [turn.user for turn in recorded_turns(*parts)] == ["bob"] * 3
    if os.name == "posix":
        assert {each.stat().st_mode & 0o777 for each in parts} == {0o600}

    aware.emit(events.Note(text="later"))
    aware.engage("Again", user="bob")
    assert aware.flush()
    played = replay(tmp_path / name)
    assert (played.warnings, played.briefing("bob").text) == ([], aware.briefing("bob").text)
    with pytest.raises(FileExistsError, match="another instance"):
        make(record=tmp_path / name).start()


def test_a_turn_that_was_under_way_leaves_nothing(make, tmp_path):
    aware = make(record=tmp_path / "day.jsonl").start()
    with aware.turn("Hello", user="ann@example.org") as turn:
        assert aware.flush() and aware.erase("ann@example.org")
        aware.emit(events.Problem(key="db", text="db is down"))
        assert aware.flush() and turn.update()
        turn.reply("Feed the quokka")
    assert aware.flush()
    assert b"quokka" not in content(tmp_path) and b"ann@" not in content(tmp_path)


def test_a_part_that_was_cut_off_or_edited_keeps_its_remarks(make, clock, tmp_path):
    with make(record=tmp_path / "day.jsonl") as aware:
        work(aware, clock)
    with (tmp_path / "day.jsonl").open("a", newline="") as file:
        file.write('# A remark\n{"expect": {"user": "bob", "contains": ["mid-turn"]}}\n')
        file.write('{"at":95,"kind":"user_message","text":"quokka","user":"an')
    assert make(record=tmp_path / "day.jsonl").start().erase("ann@example.org")
    assert b"quokka" not in content(tmp_path) and b"# A remark\n" in content(tmp_path)
    played = replay(tmp_path / "day.0001.jsonl")
    assert (played.checked, played.failures, played.warnings) == (1, [], [])


def test_a_part_that_cannot_be_rewritten_fails_the_erasure_until_it_can(make, clock, tmp_path):
    aware = make(record=tmp_path / "day.jsonl").start()
    work(aware, clock)
    (draft := tmp_path / "day.0000.jsonl").mkdir()
    assert not aware.erase("ann@example.org")
    assert "recording purge" in aware.status()["faults"]
    draft.rmdir()
    assert aware.erase("ann@example.org") and b"quokka" not in content(tmp_path)
