"""`ambient store copy` moves a store into a database, and back out, whole."""

import json
import shutil
import sqlite3
import tracemalloc
from contextlib import closing

import pytest
from click.testing import CliRunner

from ambient_awareness import StoreError, events
from ambient_awareness.actors import store_copy
from ambient_awareness.actors.storage import spool, spool_folders
from ambient_awareness.actors.store_copy import copy_store
from ambient_awareness.cli.store import store as command
from ambient_awareness.testing import ManualClock
from tests.actors.loopback import Server
from tests.formats.fields import FIXTURES
from tests.formats.host import EXTENSIONS, INBOX, TICKETS, MailArrived, TicketOpened
from tests.formats.released import stored_rows
from tests.rigs.postgres import PASSWORD, contents, sql

pytestmark = pytest.mark.slow

USERS = [f"user{number}" for number in range(5)]
SECTIONS = [TICKETS, INBOX]


@pytest.fixture
def url(postgres):
    return postgres.new_store()


@pytest.fixture
def folder(make, tmp_path):
    with make(config={"max_users": 2}, store=tmp_path / "store", extensions=SECTIONS) as aware:
        aware.emit(TicketOpened(title="Printer"))
        aware.emit(events.Fact(name="Hours", text="9 to 17"))
        aware.emit(events.Problem(key="card", text="card declined", user="user0"))
        for user in USERS:
            with aware.turn(f"My cat is {user}cat", user=user) as turn:
                turn.reply("A fine name")
            aware.emit(events.Fact(name="Seat", text=f"seat of {user}", user=user))
            aware.emit(events.Note(text=f"parcel for {user}", user=user))
            aware.emit(MailArrived(user=user))
        assert aware.flush()
    return tmp_path / "store"


def copy(source, target):
    return copy_store(str(source), str(target))


def files(folder):
    return {each: each.is_file() and each.read_bytes() for each in folder.rglob("*")}


def rows(file, query):
    with closing(sqlite3.connect(file)) as store, store:
        return store.execute(query).fetchall()


def there_and_back(folder, url):
    """Each of the three is as yet unopened: the folder, the database's copy, and that one's."""
    before, back = files(folder), folder.with_name("back")
    copy(folder, url)
    assert files(folder) == before
    before = contents(url)
    copy(url, back)
    assert contents(url) == before
    return folder, url, back


def briefings(make, store, users, **arguments):
    with make(config={"max_tokens": 4000}, store=store, **arguments) as aware:
        assert aware.flush(30) and aware.status()["faults"] == {}
        return [aware.briefing(user).text for user in users]


def test_briefings_are_the_same_in_the_database_and_after(folder, database, make):
    spool.leave(folder, [{"kind": "note", "text": "left by a command", "at": 1772715600}])
    stores = there_and_back(folder, database)
    before, *later = (briefings(make, each, USERS, extensions=SECTIONS) for each in stores)
    assert later == [before, before]
    for text in ("Printer", "1 unread", "seat of user0", "card declined", "left by a command"):
        assert text in before[0]
    assert {each.stat().st_mode & 0o077 for each in [stores[2], *files(stores[2])]} == {0}


@pytest.mark.parametrize("name", ["format-1", "format-1-full", "format-1-0.2.0"])
def test_what_a_release_stored_is_the_same_in_the_database_and_after(name, url, make, tmp_path):
    folder = shutil.copytree(FIXTURES / name / "store", tmp_path / "store")
    users = list(stored_rows(FIXTURES / name)["users"])
    about = {"extensions": [*EXTENSIONS, INBOX], "clock": ManualClock("2026-03-05T14:03:00+01:00")}
    stores = there_and_back(folder, url)
    assert {name for (name,) in sql(url, "SELECT name FROM ambient_users")} == set(users)
    before, *later = (briefings(make, each, users, **about) for each in stores)
    assert later == [before, before]


def test_memories_and_habits_come_along(database, make, until, tmp_path):
    folder = shutil.copytree(FIXTURES / "format-1-full" / "store", tmp_path / "store")
    habits, recalled = stored_rows(FIXTURES / "format-1-full")["users"]["dana"]["habits"], []
    for store in there_and_back(folder, database):
        clock = ManualClock("2026-03-05T14:03:00+01:00")
        config = {"jobs": ["patterns"], "tick_seconds": 300}
        with make(config=config, store=store, extensions=EXTENSIONS, clock=clock) as aware:
            recalled.append(aware.recall("retry loop", user="dana"))
            aware.emit(events.PlaceHabits(user="dana"))  # So they must be found from the visits.
            assert aware.flush(30) and aware.state.users["dana"].habits == ()
            for _ in range(7):
                clock.advance(300)
                assert aware.flush(30)
            assert until(lambda: aware.state.users["dana"].habits) == tuple(habits)
    assert recalled[0] and recalled[1:] == [recalled[0]] * 2


def test_what_waits_for_the_webhook_comes_along(database, make, until, tmp_path):
    folder = shutil.copytree(FIXTURES / "format-1-0.2.0" / "store", tmp_path / "store")
    for store in there_and_back(folder, database):
        server, clock = Server(), ManualClock("2026-03-05T14:01:40+01:00")
        try:
            with make(config={"webhook": {"url": server.url}}, store=store, clock=clock):
                until(lambda: len(server.requests) == 2)  # noqa: B023
        finally:
            server.stop()
        assert [json.loads(body)["key"] for _, _, body in server.requests] == ["db", "card"]


def test_an_erasure_in_a_folder_still_protects_in_a_database_and_back(folder, url, make):
    with make(store=folder) as aware:
        assert aware.erase("ann")
    for store in there_and_back(folder, url):
        with make(store=store) as aware:
            for user, since in (("ann", 1), ("bob", 4e9)):
                aware.engine.emit_unless_erased(events.Note(text="late", user=user), since=since)
            assert aware.flush() and {"ann", "bob"} & set(aware.state.users) == {"bob"}


def test_an_erasure_reaches_a_row_that_a_folder_had_set_aside(folder, url, make):
    rows(folder / "ambient.db", "UPDATE cells SET data = x'00' || data WHERE instr(data, 'user3')")
    copy(folder, url)
    assert "seat of user3" in contents(url)
    assert make(store=url).start().erase("user3") and "user3" not in contents(url)


def test_damaged_rows_are_set_aside_and_come_back_out(folder, url):
    rows(folder / "ambient.db", "UPDATE state SET value = '{torn' WHERE field = 'facts'")
    rows(
        folder / "ambient.db", "UPDATE cells SET data = x'ff00' || data WHERE instr(data, 'user3')"
    )
    assert list(copy(folder, url).counts.values())[:2] == [4, 2]
    copy(url, back := folder.with_name("back"))
    user, fact = rows(back / "ambient.db", "SELECT * FROM set_aside")
    assert fact == ("facts", "Hours", "{torn") and "seat of user3" in user[2]


def test_a_sandboxs_events_come_from_the_temporary_folder(folder, url):
    (spare := spool_folders.spare_folders(folder)[0]).mkdir(mode=0o700)
    try:
        (spare / "1.json").write_text('{"kind": "note", "text": "from a sandbox"}')
        (spare / "2.json").write_text('{"kind": "remedy_approved", "id": "r-1"}')
        copy(folder, url)
    finally:
        shutil.rmtree(spare)
    assert "from a sandbox" in contents(url) and "remedy_approved" not in contents(url)


def test_an_erasure_in_a_database_still_protects_in_a_folder_and_back(make, postgres, tmp_path):
    with make(store=(first := postgres.new_store())) as aware:
        assert aware.erase("ann")
    copy(first, tmp_path / "store")
    copy(tmp_path / "store", second := postgres.new_store())
    for store in (tmp_path / "store", second):
        with make(store=store) as aware:
            for user in ("ann", "bob"):
                aware.engine.emit_unless_erased(events.Note(text="late", user=user), since=1)
            assert aware.flush() and list(aware.state.users) == ["bob"]


def test_a_store_that_is_in_use_is_refused(folder, url, make, tmp_path):
    with make(store=folder), pytest.raises(StoreError, match="store: it is in use"):
        copy(folder, url)
    copy(folder, url)
    with make(store=url) as aware, pytest.raises(StoreError, match="in use; stop its replicas"):
        assert aware.flush()
        copy(url, tmp_path / "back")
    assert not (tmp_path / "back").exists()


def test_a_target_that_is_not_empty_is_refused(folder, url):
    copy(folder, url)
    before = contents(url), files(folder)
    for pair in ((folder, url), (url, folder)):
        with pytest.raises(StoreError, match="it is not empty"):
            copy(*pair)
    assert (contents(url), files(folder)) == before


def test_a_source_that_is_no_store_is_refused_and_not_made(url, tmp_path):
    for pair in ((tmp_path / "none", url), (url, tmp_path / "none")):
        with pytest.raises(StoreError, match="there is no store"):
            copy(*pair)
    assert not (tmp_path / "none").exists() and contents(url) == ""


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("PRAGMA user_version = 99", "newer than this release"),
        ("UPDATE state SET value = '99' WHERE field = 'format'", "newer than this release"),
        ("DROP TABLE cells", "no such table"),
    ],
)
def test_a_folder_that_cannot_be_read_is_named(folder, url, change, cause):
    rows(folder / "ambient.db", change)
    with pytest.raises(StoreError, match=cause) as refusal:
        copy(folder, url)
    assert str(folder) in str(refusal.value) and "user0" not in contents(url)


def test_a_copy_that_fails_leaves_nothing_and_can_be_made_again(folder, url, monkeypatch, tmp_path):
    def fail(*_):
        raise OSError("the disk is full")

    failing = [*store_copy.PARTS, store_copy.Part("last", "", fail, fail)]
    for source, target in ((folder, url), (url, tmp_path / "back")):
        with monkeypatch.context() as patch, pytest.raises(OSError, match="the disk is full"):
            patch.setattr(store_copy, "PARTS", failing)
            copy(source, target)
        left = contents(url) if target is url else str([*target.iterdir()])
        assert "user0" not in left and "Hours" not in left and "ambient.db" not in left
        assert copy(source, target).counts["the shared state and the users"] == len(USERS)


def test_memory_does_not_grow_with_the_users(postgres, tmp_path):
    def peak(count):
        folder = shutil.copytree(FIXTURES / "format-1" / "store", tmp_path / f"in {count}")
        rows(
            folder / "ambient.db",
            f"""WITH RECURSIVE each (n) AS (SELECT 1 UNION SELECT n + 1 FROM each WHERE n < {count})
            INSERT INTO state SELECT 'users', 'u' || n,
                (SELECT value FROM state WHERE field = 'users') FROM each""",
        )
        tracemalloc.start()
        try:
            copy(folder, url := postgres.new_store())
            copied = copy(url, tmp_path / f"out {count}")
            assert copied.counts["the shared state and the users"] > count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1)
    assert peak(4000) < 1.5 * peak(800)


def test_the_command_says_what_it_copied_and_left_and_never_the_password(url, tmp_path):
    folder = str(shutil.copytree(FIXTURES / "format-1-0.2.0" / "store", tmp_path / "store"))
    shown = CliRunner().invoke(command, ["copy", folder, url]).output
    assert "the shared state and the users: 4\n" in shown and "events in the spool: 3\n" in shown
    assert "last-hook-claude-code" in (left := shown.splitlines()[-1]) and "sessions" in left
    assert "ambient.db" not in left and PASSWORD not in shown
    for words, cause in (
        (["copy", folder, url], "not empty"),
        (["copy", url, url], "must be a folder"),
        (["copy", folder, folder], "must be a folder"),
        (["copy", url, url.replace("://", ":/")], "must be a folder"),
        (["copy", folder, folder, url], "FROM TO"),
        ([url, folder], "FROM TO"),
        (["copy", folder, url.replace(PASSWORD, f"{PASSWORD}x")], "authentication failed"),
    ):
        done = CliRunner().invoke(command, words)
        said = f"{done.output} {done.exception}"
        assert done.exit_code and cause in said and PASSWORD not in said
