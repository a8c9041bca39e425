"""A recording of a loop that has more users than it keeps in memory."""

import base64
import gzip
import json
import re
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from ambient_awareness import events
from ambient_awareness.scenarios import replay
from ambient_awareness.scenarios.cutting import cut
from ambient_awareness.scenarios.pages.recording import recording_page
from tests.formats.host import INBOX, MailArrived

pytestmark = pytest.mark.slow

USERS = [f"user{number}" for number in range(6)]
DAY = 86400


@pytest.fixture
def file(tmp_path):
    return tmp_path / "day.jsonl"


@pytest.fixture
def start(make, file, tmp_path):
    def start(**config):
        config = {"max_users": 2} | config
        return make(config=config, store=tmp_path / "s", record=file, extensions=[INBOX]).start()

    return start


def serve(aware, clock, users=USERS):
    for user in users:
        aware.emit(events.Fact(name="Seat", text=f"seat of {user}", user=user, ttl=7200))
        aware.emit(MailArrived(user=user))
        assert aware.flush()
        with aware.turn(f"words of {user} at {clock.now():.0f}", user=user) as turn:
            turn.reply("Noted")
        aware.emit(events.Note(text=f"parcel for {user} at {clock.now():.0f}", user=user))
        assert aware.flush()
        clock.advance(20)
    aware.emit(events.Fact(name="Open", text="yes"))  # A replay ends at the last event.
    assert aware.flush() and len(aware.state.users) == 2


def briefings(of, users=USERS):
    return {user: of.briefing(user).text for user in users}


def parts(file):
    return sorted(file.parent.glob("day.*"))


def content(file):
    return "".join(each.read_text() for each in parts(file))


def replay_all(file, **arguments):
    played = None
    for each in parts(file):
        played = replay(each, extensions=[INBOX], after=played, **arguments)
    return played


@pytest.mark.parametrize("config", [None, {}], ids=["as it was", "deciding anew"])
def test_each_users_briefing_is_the_same_at_each_instant(start, clock, file, config):
    aware, seen = start(), {}
    for _ in range(3):
        serve(aware, clock)
        clock.advance(1)
        assert aware.flush()
        seen[clock.now()] = briefings(aware)
        clock.advance(1)
    began = min(seen) - 121
    for at, live in seen.items():
        played = replay(file, at=at - began, extensions=[INBOX], config=config)
        assert briefings(played) == live and "seat of user0" in live["user0"]
        assert not [each for each in played.warnings if "user" in each.partition(": ")[2]]


def test_the_parts_of_rotations_and_a_restart_give_the_same_briefings(start, clock, file):
    with start(record_max_mb=0.01, record_parts=50) as aware:
        for _ in range(3):
            serve(aware, clock)
    assert len(parts(file)) > 2
    aware = start(record_parts=50)
    serve(aware, clock, USERS[1:4])
    aware.emit(events.Note(text="for all"))
    assert aware.flush()
    played, live = replay_all(file), briefings(aware)
    assert (briefings(played), played.warnings) == (live, [])

    alone = replay(file, extensions=[INBOX])
    assert briefings(alone, USERS[1:]) == briefings(aware, USERS[1:]) and not alone.warnings
    assert "seat of user0" not in alone.briefing("user0").text
    assert "'user0' was not in memory" in alone.warnings[0]


def test_a_part_is_not_trusted_for_one_that_does_not_follow_it(start, clock, file):
    for _ in range(2):
        with start() as aware:
            serve(aware, clock)
    start().stop()
    first = replay(parts(file)[0], extensions=[INBOX])
    played = replay(file, extensions=[INBOX], after=first)
    assert "seat" not in played.briefing("user0").text and played.warnings


def test_the_command_shows_no_moves_and_no_change_at_one(start, clock, file):
    def ambient(*words):
        main = "from ambient_awareness.cli import main; main()"
        command = [sys.executable, "-c", main, "replay", *parts(file), *words]
        return subprocess.run(command, capture_output=True, text=True, check=True)

    with start() as aware:
        serve(aware, clock)
        serve(aware, clock)
        run = aware.state.runs[-1][0]
    start().stop()
    assert "ambient.user_read" in content(file)
    shown = ambient("--events").stdout
    assert "user_message" in shown and "ambient.user_" not in shown and run not in shown
    shown = ambient("--timeline", "--user", "user0").stdout
    assert "seat of user0" in shown and "ambient.user_" not in shown
    done = ambient("--user", "user0")
    assert done.stdout.count("seat of user0") == 2 and "not in memory" not in done.stderr


def test_the_page_keeps_its_user_and_lists_no_moves(start, clock, file):
    with start() as aware:
        serve(aware, clock)
        serve(aware, clock)
        live = aware.briefing("user0").text
    page = recording_page([str(file)], pytest.fail, user="user0", extensions=[INBOX])
    found = re.findall(r'id="data-([\w-]+)">([^<]*)', page)
    data = {name: json.loads(gzip.decompress(base64.b64decode(each))) for name, each in found}
    assert data["frames-0"][-1]["text"] == live
    assert not [row for row in data["events-0"] if "Ambient" in row["text"]]


@pytest.mark.parametrize("user", ["user0", "user3", None])
def test_a_cut_passes_and_has_neither_moves_nor_needless_words(start, clock, file, user, tmp_path):
    with start() as aware:
        serve(aware, clock)
        serve(aware, clock, USERS[2:])
        serve(aware, clock, USERS[1:])
    warnings = []
    text = cut(file, 119, None, warnings.append, user=user, extensions=[INBOX]).text()
    assert ["has no turn" in each for each in warnings] == [True] * (user == "user0")
    assert f"seat of {user or 'user1'}".encode() in text and b"ambient.user_" not in text
    if user:
        assert set(re.findall(rb"user\d", text)) == {user.encode()}
    (tmp_path / "cut.jsonl").write_bytes(text)
    played = replay(tmp_path / "cut.jsonl", extensions=[INBOX])
    assert played.checked and played.failures == []


def test_a_problem_of_a_user_who_was_put_away_is_explained(start, clock):
    aware = start()
    serve(aware, clock)
    aware.emit(events.Problem(key="card", text="card declined", user="user0"))
    serve(aware, clock, USERS[1:])
    assert "card declined" in aware.explain("card", user="user0")


def test_an_erasure_reaches_a_user_who_was_read_and_put_away(start, clock, file):
    with start() as aware:
        serve(aware, clock)
    aware = start()
    serve(aware, clock)
    assert re.search(r"ambient.user_read.*words of user1", content(file))
    assert "user1" not in aware.state.users and aware.erase("user1")
    assert "user1" not in content(file)
    serve(aware, clock, USERS[2:])
    assert briefings(replay_all(file)) == briefings(aware)


def test_one_who_came_back_after_an_erasure_and_was_put_away_has_updates_kept(start, clock, file):
    aware = start()
    assert aware.erase("user0")
    with aware.turn("Back again", user="user0") as turn:
        serve(aware, clock, USERS[1:])
        aware.emit(events.Problem(key="db", text="db is down"))
        assert aware.flush() and "user0" not in aware.state.users and turn.update()
    assert aware.flush() and re.search(r"ambient.told.*db is down", content(file))


def test_old_words_go_from_the_lines_of_users_who_were_read(start, clock, file):
    aware = start(retain_days=1, tick_seconds=3600)
    serve(aware, clock)
    serve(aware, clock)
    assert re.search(r"ambient.user_read.*words of", content(file))
    clock.advance(DAY)
    assert aware.flush() and "words of" not in content(file)
    assert briefings(replay_all(file)) == briefings(aware)


def test_old_words_of_users_who_are_woken_late_are_never_recorded(start, clock, file, monkeypatch):
    monkeypatch.setattr("ambient_awareness.actors.storage.user_rows.MOST_WOKEN", 1)
    with start(retain_days=1) as aware:
        serve(aware, clock)
    clock.advance(2 * DAY)
    aware = start(retain_days=1)
    assert aware.flush()
    for user in USERS:
        aware.emit(MailArrived(user=user))
    assert aware.flush() and "words of" not in content(file)


def test_a_damaged_row_does_not_stop_an_erasure(start, clock, file, tmp_path):
    with start() as aware:
        serve(aware, clock)
    with closing(sqlite3.connect(tmp_path / "s" / "ambient.db")) as store, store:
        for user, old, new in (
            ("user0", '"state"', '"stale"'),
            ("user1", '"exchanges":[', '"exchanges":[1,'),
        ):
            change = "UPDATE cells SET data = CAST(replace(data, ?, ?) AS BLOB)"
            change += " WHERE instr(data, ?)"
            assert store.execute(change, (old, new, user)).rowcount
    aware = start()
    serve(aware, clock)
    assert '"stored":""' in content(file)
    assert aware.erase("user2") and "user2" not in content(file)
    assert briefings(replay_all(file)) == briefings(aware)
