"""What `memory.db` holds, and what it takes to remove it."""

import json
import random
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from ambient_awareness import events
from ambient_awareness.actors.memory.index_terms import index_term

FIXTURES = Path(__file__).parents[2] / "fixtures"
RELEASES = ("format-1-full", "format-1-0.2.0")  # Versions 1 and 2 of the schema.


def held(folder):
    return b"".join(each.read_bytes() for each in folder.glob("memory.db*"))


def query(folder, sql):
    with closing(sqlite3.connect(folder / "memory.db")) as database:
        return database.execute(sql).fetchall()


def salts(folder):
    rows = query(folder, "SELECT data FROM memory_owners JOIN cells ON cells.id = cell")
    return dict(json.loads(data.rstrip(b"\0")) for (data,) in rows)


def old_memory(release, folder):
    """A folder with only that release's memory. Gives its entries."""
    folder.mkdir(exist_ok=True)
    shutil.copyfile(FIXTURES / release / "store" / "memory.db", folder / "memory.db")
    columns = "name, kind, key, at, text, reply"
    return query(folder, f"SELECT {columns} FROM entries JOIN owners ON owners.id = owner")


def is_recalled(aware, row):
    found = aware.recall(row[4], user=row[0], limit=20)
    return row in [(e.user, e.kind, e.key, e.at, e.text, e.reply) for e in found]


@pytest.mark.slow
def test_erasures_among_much_traffic_leave_no_name_word_or_salt(make, tmp_path):
    aware, chance = make(store=tmp_path).start(), random.Random(0)
    for number in range(3000):
        user = chance.randrange(60)
        with aware.turn(f"said{user}x " * chance.randrange(1, 60), user=f"name{user}x") as turn:
            turn.reply(f"told{user}x " * chance.randrange(1, 200))
        assert number % 200 or aware.flush(30)
    assert aware.flush(30)
    salt = salts(tmp_path)
    for user in range(0, 60, 2):
        assert aware.erase(f"name{user}x")
    left = held(tmp_path)
    for user in range(60):
        traces = f"name{user}x", f"said{user}x", f"told{user}x", salt[f"name{user}x"]
        assert {each.encode() in left for each in traces} == {bool(user % 2)}
    aware.engage("hello", user="name1x")
    assert aware.flush()
    assert query(tmp_path, "SELECT count(*) FROM terms") == query(
        tmp_path, "SELECT count(*) FROM memories"
    )


@pytest.mark.slow
def test_an_erasure_changes_as_little_of_a_large_file_as_of_a_small_one(make, tmp_path):
    def pages(folder):
        data = (folder / "memory.db").read_bytes()
        return {(at, data[at : at + 4096]) for at in range(0, len(data), 4096)}

    def changed_among(users):
        with make(store=(folder := tmp_path / str(users))) as aware:
            for number in range(users):
                aware.emit(events.UserMessage(text=f"order {number} is late", user=str(number)))
            assert aware.flush(60) and aware.erase("0")
            before = pages(folder)
            assert aware.erase("50")
            return len(pages(folder) - before)

    assert 0 < changed_among(3000) <= 2 * changed_among(100)


@pytest.mark.slow
def test_expiry_takes_the_hashes_too_and_decay_gives_the_room_back(
    make, clock, tmp_path, jobs_are_awaited
):
    config = {"retain_days": 1, "tick_seconds": 6 * 3600, "jobs": ["decay"]}
    aware = make(store=tmp_path, config=config).start()
    for _ in range(200):
        aware.engage("quokka " * 1000, user="ann")
    assert aware.flush(30)
    # The index shares the first letters of neighbouring terms.
    trace = index_term(bytes.fromhex(salts(tmp_path)["ann"]), "quokka")[2:].encode()
    assert trace in held(tmp_path) and len(held(tmp_path)) > 1_000_000
    clock.advance(30 * 3600)
    assert aware.flush()
    assert trace not in held(tmp_path) and b"quokka" not in held(tmp_path)
    aware.engage("zebra", user="ann")
    clock.advance(6 * 3600)
    assert aware.flush() and aware.recall("zebra", user="ann")
    assert len(held(tmp_path)) < 300_000


@pytest.mark.parametrize("release", RELEASES)
def test_an_earlier_file_opens_whole_and_is_erased_without_trace(make, tmp_path, release):
    rows = old_memory(release, tmp_path)
    aware = make(store=tmp_path).start()
    assert rows and all(is_recalled(aware, row) for row in rows)
    assert aware.flush() and sum(aware.state.memory.layers.values()) == len(rows)
    assert not query(tmp_path, "SELECT 1 FROM sqlite_master WHERE name = 'to_rewrite'")
    assert aware.erase("dana")
    assert not any(word in held(tmp_path).lower() for word in (b"dana", b"miso", b"retry"))
    assert all(is_recalled(aware, row) == (row[0] != "dana") for row in rows)


def test_a_file_that_was_indexed_without_fts5_opens_too(make, tmp_path):
    rows = old_memory("format-1-0.2.0", tmp_path)
    query(tmp_path, "DROP TABLE words")
    query(tmp_path, "CREATE VIRTUAL TABLE words USING fts4 (terms, tokenize=porter)")
    aware = make(store=tmp_path).start()
    assert all(is_recalled(aware, row) for row in rows)


def test_a_migration_that_fails_leaves_the_file_to_its_own_release(make, tmp_path):
    old_memory("format-1-full", tmp_path)
    query(tmp_path, "DROP TABLE marks")
    tables = query(tmp_path, "SELECT sql FROM sqlite_master")
    with make(store=tmp_path) as aware:
        assert not aware.flush()
    assert query(tmp_path, "SELECT sql FROM sqlite_master") == tables
    assert query(tmp_path, "PRAGMA user_version") == [(1,)]
