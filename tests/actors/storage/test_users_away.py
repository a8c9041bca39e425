"""A folder that goes wrong while it has the only copy of most users."""

import os
import shutil
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest

from ambient_awareness import events
from ambient_awareness.actors.storage import database, folder_shelf, user_rows
from ambient_awareness.actors.storage.store import Store

USERS = [f"user {number}" for number in range(30)]
MISSING = "the users who were not in memory are missing"
OLD_STORE = Path(__file__).parents[2] / "fixtures" / "format-1-0.2.0" / "store"


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def start(make, folder):
    return lambda: make(store=folder, config={"max_users": 2, "jobs": []}).start()


@pytest.fixture
def crowded(start):
    """A new run, which has read nobody yet, and has the first users only in the file."""
    aware = start()
    for user in USERS:
        aware.emit(events.Fact(name="Plan", text=f"of {user} {'.' * 500}", user=user))
        assert aware.flush()
    aware.stop()
    aware = start()
    assert aware.flush() and USERS[0] not in aware.state.users
    return aware


def with_plans(aware):
    return [user for user in USERS if f"Plan: of {user} " in aware.briefing(user).text]


@pytest.mark.parametrize("gone", ["ambient.db", "ambient.db*", "*", ""])
@pytest.mark.not_on_windows("Windows deletes no open file")
def test_a_file_that_is_deleted_is_written_back_whole(crowded, start, folder, gone):
    for file in folder.glob(gone) if gone else ():
        file.unlink()
    if not gone:
        shutil.rmtree(folder)
    crowded.emit(events.Note(text="later", user=USERS[0]))
    assert crowded.flush() and with_plans(crowded) == USERS
    assert crowded.erase(USERS[1])
    assert not any(b"of user 1 " in file.read_bytes() for file in folder.glob("*-wal"))
    crowded.stop()
    assert b"of user 1 " not in (folder / "ambient.db").read_bytes()
    assert (folder / "ambient.db").stat().st_mode & 0o077 == 0
    aware = start()
    assert with_plans(aware) == [USERS[0], *USERS[2:]]
    assert "later" in aware.briefing(USERS[0]).text


def test_a_file_that_is_cut_is_an_alert_and_costs_no_later_event(crowded, start, folder, line):
    os.truncate(folder / "ambient.db", 0)
    crowded.emit(events.Note(text="later", user=USERS[0]))
    assert crowded.flush() and crowded.status()["dropped"] == 0
    crowded.stop()
    briefing = start().briefing(USERS[0])
    assert MISSING in line(briefing, "Alerts") and "later" in briefing.text


def test_a_file_that_goes_between_two_runs_of_one_instance_is_an_alert(crowded, folder, line):
    crowded.stop()
    shutil.rmtree(folder)
    assert MISSING in line(crowded.start().briefing(), "Alerts")


def test_a_damaged_page_costs_only_its_users_and_is_told(crowded, start, folder, clock, line):
    crowded.stop()
    data = bytearray((folder / "ambient.db").read_bytes())
    page = data.index(b"of user 10 ") // 4096 * 4096
    data[page : page + 4096] = b"\xff" * 4096
    (folder / "ambient.db").write_bytes(data)
    aware = start()
    aware.emit(events.Note(text="later", user=USERS[10]))
    clock.advance(30)
    assert "later" in aware.briefing(USERS[10]).text
    assert "the store is not being written" in line(aware.briefing(), "Alerts")
    unread = set(USERS) - {*with_plans(aware), USERS[10]}
    assert len(unread) < 4
    assert all("missing for now" in aware.briefing(user).text for user in unread)
    assert not aware.erase(USERS[0]) and aware.flush()
    assert USERS[0] not in with_plans(aware)


def test_a_stalled_task_wakes_a_listener_again_after_a_restart(crowded, make, folder, clock):
    crowded.emit(events.Task(name="export", status="running", stall_after=60, user="ann"))
    clock.advance(900)
    for user in USERS:
        crowded.emit(events.Note(text="later", user=user))
        assert crowded.flush()
    crowded.stop()
    aware, heard = make(store=folder, config={"max_users": 2}), []
    aware.subscribe(events.AlertEscalated, heard.append)
    assert aware.start().flush()
    assert [(each.user, each.again) for each in heard] == [("ann", True)]


def test_ticks_go_on_while_users_cannot_be_read(crowded, clock, monkeypatch):
    def fail(*_):
        raise sqlite3.OperationalError("disk I/O error")

    crowded.emit(events.Problem(key="db", text="down"))
    with monkeypatch.context() as patch:
        patch.setattr(user_rows, "due", fail)
        patch.setattr(user_rows, "read", fail)
        clock.advance(90)
        assert "escalated" in crowded.briefing(USERS[-1]).text
        crowded.emit(events.Note(text="lost", user=USERS[0]))
        assert not crowded.flush() and "disk I/O" in crowded.status()["faults"]["store reads"]
    clock.advance(30)
    assert crowded.flush() and crowded.status()["faults"] == {}


def test_on_a_shared_folder_an_event_waits_for_a_long_write(request, monkeypatch):
    monkeypatch.setattr(database, "shared_kind", lambda folder: "nfs")
    monkeypatch.setattr(folder_shelf, "PATIENCE", 0)
    aware, write_users = request.getfixturevalue("crowded"), Store._write_users
    is_locked, has_failed = threading.Event(), threading.Event()

    def write_slowly(store, connection, *rest):
        if not is_locked.is_set():
            connection.executescript("BEGIN EXCLUSIVE")
            is_locked.set()
            has_failed.wait(20)
        write_users(store, connection, *rest)

    monkeypatch.setattr(Store, "_write_users", write_slowly)
    monkeypatch.setattr(folder_shelf, "describe", lambda error: has_failed.set())
    aware.emit(events.Note(text="for all"))
    assert is_locked.wait(20)
    aware.emit(events.Note(text="later", user=USERS[0]))
    assert aware.flush(20) and has_failed.is_set()
    assert "later" in aware.briefing(USERS[0]).text and with_plans(aware) == USERS


def test_a_turn_does_not_wait_for_a_tick_that_reads_users(crowded, monkeypatch, clock):
    due, seen = user_rows.due, []

    def look_meanwhile(*about):
        turn = threading.Thread(target=lambda: seen.append(with_plans(crowded)))
        turn.start()
        turn.join(20)
        seen.append("the tick goes on")
        return due(*about)

    monkeypatch.setattr(user_rows, "due", look_meanwhile)
    clock.advance(30)
    assert seen == [USERS, "the tick goes on"]


@pytest.mark.slow
@pytest.mark.not_on_windows("Windows has no limit on a file's size, with which this fills the disk")
def test_a_start_on_a_full_disk_reads_the_users_who_are_put_away(crowded, start, folder, python):
    crowded.stop()
    done = python(
        """
import resource, sys
from ambient_awareness import Awareness, events
unlimited = resource.getrlimit(resource.RLIMIT_FSIZE)
resource.setrlimit(resource.RLIMIT_FSIZE, (0, unlimited[1]))
with Awareness(config={"sources": [], "max_users": 2}, store=sys.argv[1]) as aware:
    aware.emit(events.Note(text="during", user="user 0"))
    print(aware.flush(60), "Plan: of user 1 " in aware.briefing("user 1").text)
    resource.setrlimit(resource.RLIMIT_FSIZE, unlimited)
    print(aware.flush(60), "Plan: of user 2 " in aware.briefing("user 2").text)
    print(aware.status()["dropped"])
""",
        folder,
    )
    assert done.stdout.split() == ["False", "True", "True", "True", "0"], done.stderr
    aware = start()
    assert "during" in aware.briefing(USERS[0]).text and with_plans(aware) == USERS


@pytest.mark.slow
@pytest.mark.parametrize("room", [0, 100_000])
@pytest.mark.not_on_windows("Windows has no limit on a file's size, with which this fills the disk")
def test_an_upgrade_on_a_full_disk_loses_nobody(start, folder, python, room):
    folder.mkdir()
    shutil.copy(OLD_STORE / "ambient.db", folder)
    users = [f"old {number}" for number in range(1000)]
    with closing(sqlite3.connect(folder / "ambient.db")) as file, file:
        copy = "INSERT INTO state SELECT field, ?, value FROM state WHERE field = 'users' LIMIT 1"
        file.executemany(copy, zip(users))
    done = python(
        """
import resource, sys
from ambient_awareness import Awareness, events
unlimited = resource.getrlimit(resource.RLIMIT_FSIZE)
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[2]), unlimited[1]))
with Awareness(config={"sources": [], "max_users": 2}, store=sys.argv[1]) as aware:
    for _ in range(2):
        aware.emit(events.Note(text="during", user="old 0"))
        print(aware.flush(60))
    resource.setrlimit(resource.RLIMIT_FSIZE, unlimited)
    print(aware.flush(60), aware.status()["store"]["state"], aware.status()["users_lost"])
""",
        folder,
        room,
    )
    assert done.stdout.split() == ["False", "False", "True", "ok", "0"], done.stderr
    with closing(sqlite3.connect(folder / "ambient.db")) as file:
        assert file.execute("SELECT count(*) FROM users").fetchone()[0] > len(users)
    assert "during" in start().briefing("old 0").text
