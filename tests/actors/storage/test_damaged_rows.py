"""One bad row in the store costs that row."""

import sqlite3
from contextlib import closing

import pytest

from ambient_awareness import events
from ambient_awareness.actors.storage import spool
from ambient_awareness.actors.storage.shelf import digest_of


@pytest.fixture
def folder(make, tmp_path):
    with make(store=tmp_path / "store") as aware:
        aware.emit(events.Problem(key="db", text="database is down", severity="critical"))
        aware.emit(events.Goal(name="Ship"))
        for number in range(200):
            aware.emit(events.UserMessage(user=f"user{number}", text=f"question {number}."))
    return tmp_path / "store"


def run(folder, sql, *values):
    with closing(sqlite3.connect(folder / "ambient.db")) as database, database:
        database.text_factory = bytes
        return database.execute(sql, values).fetchall()


def spoil(folder, user, damage):
    """Gives what the user's cell then holds."""
    ((cell,),) = run(folder, "SELECT cell FROM users WHERE digest = ?", digest_of(user))
    ((data,),) = run(folder, "SELECT data FROM cells WHERE id = ?", cell)
    run(folder, "UPDATE cells SET data = ? WHERE id = ?", data := damage(data.rstrip(b"\0")), cell)
    return data


DAMAGES = {
    "cut short": lambda data: data[:30],
    "another shape": lambda data: b"[1, 2]",
    "a bad entry": lambda data: data.replace(b'"exchanges":[', b'"exchanges":[7,'),
    "zeros": lambda data: b"",
    "another's name": lambda data: data.replace(b"user7", b"user9"),
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_bad_row_is_set_aside_and_the_briefing_says_so(make, folder, line, damage):
    damaged = spoil(folder, "user7", DAMAGES[damage])
    with make(store=folder) as aware:
        heard = {n for n in range(200) if f"question {n}." in aware.briefing(f"user{n}").text}
        assert heard == set(range(200)) - {7}
        assert line(aware.briefing(), "Alerts") == (
            "[critical] database is down; "
            "the store had damaged rows (1 in users), so what they held is missing"
        )
        aware.emit(events.Note(text="written since"))
        assert aware.flush() and aware.status()["store"]["state"] == "ok"
        assert list(aware.status()["faults"]) == ["store rows"]
    assert run(folder, "SELECT value FROM set_aside") == [(damaged,)]
    aware = make(store=folder).start()
    assert "written since" in aware.briefing().text and aware.status()["faults"] == {}


@pytest.mark.slow
@pytest.mark.parametrize("damage", DAMAGES)
def test_a_bad_row_of_a_user_who_is_put_away_is_found_when_they_come(make, folder, damage):
    damaged = spoil(folder, "user7", DAMAGES[damage])
    with make(store=folder, config={"max_users": 5}) as aware:
        assert "question 7." not in aware.engage("I am back", user="user7")
        assert aware.flush() and "I am back" in aware.briefing("user7").text
        assert "a user's row in the store is damaged" in aware.briefing().text
        assert "question 9." in aware.briefing("user9").text
    assert run(folder, "SELECT value FROM set_aside") == [(damaged,)]


@pytest.mark.slow
def test_with_a_problem_lost_it_is_not_healthy_for_an_hour(make, clock, folder):
    run(folder, "UPDATE state SET value = '{' WHERE field = 'alerts'")
    aware = make(store=folder).start()
    aware.emit(events.SystemLoad(cpu=1, ram=1))
    clock.advance(3570)
    assert aware.briefing().data["health"] == "DEGRADED"
    clock.advance(30)
    assert aware.briefing().data["health"] == "HEALTHY"


def test_a_lost_counter_hides_no_news_and_reuses_no_number(make, folder):
    run(folder, "UPDATE state SET value = '{' WHERE field IN ('news_number', 'alerts_raised')")
    aware = make(store=folder).start()
    aware.emit(events.Note(text="after the damage"))
    aware.tick()
    assert "after the damage" in aware.briefing("user1").data["since_last_chat"]
    assert [alert.id for alert in aware.state.alerts.values()] == [1, 2]


def test_erasing_a_user_reaches_their_row_that_was_set_aside(make, folder):
    for user in ("user7", "user8"):
        spoil(folder, user, lambda data: data + b"}")
    with make(store=folder) as aware:
        assert aware.erase("user7")
    assert not any(b"question 7." in path.read_bytes() for path in folder.iterdir())
    assert run(folder, "SELECT key FROM set_aside") == [(digest_of("user8").encode(),)]


@pytest.mark.slow
def test_a_file_that_cannot_be_read_at_all_is_in_the_briefing_too(make, folder, line):
    (folder / "ambient.db").write_bytes(b"not a database" * 100)
    briefing = make(store=folder).start().briefing()
    assert line(briefing, "Alerts").startswith("the store cannot be read")
    assert briefing.data["health"] == "DEGRADED"


def test_a_damaged_spool_file_is_told_and_costs_no_other(make, tmp_path):
    spool.leave(tmp_path, [{"kind": "note", "text": text} for text in ("first", "second")])
    spool.waiting(tmp_path)[0].write_text('{"kind": "no')
    told = make(store=tmp_path).start().briefing().data["since_last_chat"]
    assert told == ["second", "a spooled event was damaged, and is lost"]


@pytest.mark.parametrize("damage", ["field = 'alertr'", "field = 'format'", "field = 'now'"])
def test_a_row_under_another_fields_name_is_set_aside(make, folder, damage):
    run(folder, f"UPDATE state SET {damage} WHERE field = 'alerts'")
    with make(store=folder) as aware:
        assert "the store had damaged rows" in aware.briefing().text
    assert len(run(folder, "SELECT * FROM set_aside WHERE key = 'db'")) == 1
