import sqlite3
from contextlib import closing, contextmanager

import pytest

from ambient_awareness import StoreError, events
from ambient_awareness.actors.memory.copying import copy_in, copy_out
from ambient_awareness.actors.memory.schema import dump_as_it_is
from ambient_awareness.actors.storage.postgres.address import Address
from ambient_awareness.actors.storage.postgres.database import Database
from ambient_awareness.actors.storage.postgres.migrating import migrate
from tests.actors.memory.test_file import RELEASES, is_recalled, old_memory

pytestmark = pytest.mark.slow


@contextmanager
def transaction(url):
    with closing(Database(Address.of(url))) as database:
        database.connect()
        migrate(database)
        with database.session(60) as session:
            session.run("BEGIN")
            yield session
            session.run("COMMIT")


def whole(folder):
    with closing(sqlite3.connect(path := folder / "memory.db")) as database:
        parts = zip(*dump_as_it_is(database, path), strict=True)
        return [sorted(row for rows in part for row in rows) for part in parts]


def files(folder):
    return {each.name: each.read_bytes() for each in folder.iterdir() if each.is_file()}


@pytest.mark.parametrize("release", RELEASES)
def test_the_memories_of_forgotten_users_go_in_and_come_out(make, database, tmp_path, release):
    rows = old_memory(release, source := tmp_path / "source")
    before = files(source)
    with transaction(database) as session:
        copy_in(source, session)
    assert files(source) == before
    with transaction(database) as session:
        copy_out(session, tmp_path / "back")
    assert whole(tmp_path / "back") == whole(source)
    for store in (database, tmp_path / "back"):
        with make(store=store) as aware:
            aware.engage("A new zebra", user="dana")
            assert aware.flush() and aware.recall("zebra", user="dana")
            assert all(is_recalled(aware, row) for row in rows)
            assert sum(aware.state.memory.layers.values()) == len(rows) + 1
            assert not aware.status()["faults"]


def test_the_marks_and_the_budget_of_jobs_are_read_from_an_earlier_file(tmp_path):
    old_memory("format-1-full", tmp_path)
    _, _, marks, calls = whole(tmp_path)
    assert {("dana", "facts", 11), ("lee", "facts served", 1772699400)} <= set(marks)
    assert calls == [(job, 20517, 2) for job in ("facts", "reflection", "research")]


def test_more_than_a_batch_goes_in_and_comes_out(make, database, tmp_path):
    with make(store=tmp_path / "source") as aware:
        for number in range(1200):
            aware.emit(events.UserMessage(text=f"zebra {number}", user=str(number % 600)))
        assert aware.flush(60)
    with transaction(database) as session:
        copy_in(tmp_path / "source", session)
        copy_out(session, tmp_path / "back")
    owners, entries, *_ = copied = whole(tmp_path / "back")
    assert copied == whole(tmp_path / "source") and (len(owners), len(entries)) == (600, 1200)


def test_a_damaged_file_is_named(database, tmp_path):
    (tmp_path / "memory.db").write_bytes(b"rubbish" * 999)
    with pytest.raises(StoreError, match=r"memory\.db: .*not a database"):  # noqa: SIM117
        with transaction(database) as session:
            copy_in(tmp_path, session)
