"""The store on an old SQLite, and on a network folder."""

import os
import re
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from ambient_awareness import StoreError, events
from ambient_awareness.actors.runtime import file_systems
from ambient_awareness.actors.storage.database import OLDEST_SQLITE
from tests.programs import program

EVERY_STATEMENT = """
import sqlite3, sys
from pathlib import Path
from ambient_awareness import Awareness, events
from ambient_awareness.actors import jobs
from ambient_awareness.actors.storage.copying import read_copy
from ambient_awareness.testing import ManualClock

jobs._QUICK = 20

def run(store, first):
    clock = ManualClock("2026-03-05T09:00:00+00:00")
    config = {"sources": [], "tick_seconds": 3600, "retain_days": 1, "max_memories": 10}
    with Awareness(store=store, config=config, clock=clock, complete=lambda _: "A cat") as aware:
        assert first or aware.state.goals
        aware.emit(events.Goal(name="ship"))
        for user in ("ann", "ann", "bob"):
            with aware.turn("Café zebras 我住在北京", user=user) as turn:
                turn.reply("stripes")
        clock.advance(7200)
        assert aware.flush()
        for query in ("cafe", "zebra", "北京", "stripe"):
            assert "stripes" in [each.reply for each in aware.recall(query, user="bob")], query
        assert aware.erase("ann") and not aware.recall("zebra", user="ann")
        clock.advance(2 * 86400)
        assert aware.flush()
        assert set(aware.status()["faults"]) == (set() if first else {"store rows"})

run(None, True)
run("store", True)
assert read_copy(Path("store").absolute(), [])[0].goals
with sqlite3.connect("store/ambient.db") as database:
    database.execute("INSERT INTO state VALUES ('facts', 'ann', '{')")
database.close()
run("store", False)
print(sqlite3.sqlite_version)
"""


@pytest.mark.slow
def test_the_oldest_sqlite_stores_recalls_and_erases(python):
    version = "{}.{}.0".format(*OLDEST_SQLITE)
    libraries = subprocess.check_output([program("old-sqlites")], text=True).split()
    (old,) = (each for each in libraries if version in each)
    usual = re.search(r"/\S*/libsqlite3\.so\S*", Path("/proc/self/maps").read_text())
    if not usual:
        pytest.skip("this Python has SQLite built in")
    # The usual one only supplies the functions that Python links to and we never call.
    done = python(EVERY_STATEMENT, env=os.environ | {"LD_PRELOAD": f"{old} {usual[0]}"})
    assert done.stdout.strip() == version, done.stderr


def test_an_older_sqlite_is_refused_before_it_touches_the_state(make, tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 25, 3))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.25.3")
    with pytest.raises(StoreError, match=r"SQLite 3\.26 or later .* this Python has 3\.25\.3"):
        make(store=tmp_path).start()
    assert not list(tmp_path.glob("*.db"))


@pytest.mark.not_on_windows("it fakes Linux's table of mounts")
def test_on_a_network_folder_neither_file_uses_wal(make, tmp_path, monkeypatch):
    def run(name):
        with make(store=tmp_path) as aware:
            aware.emit(events.UserMessage(text="quokka", user=name))
            aware.emit(events.UserMessage(text="wombat", user="bob"))
            assert aware.erase("bob") and aware.recall("quokka", user="ann")
        modes = set()
        for file in ("ambient.db", "memory.db"):
            assert b"wombat" not in (tmp_path / file).read_bytes()
            with closing(sqlite3.connect(tmp_path / file)) as database:
                modes |= {*database.execute("PRAGMA journal_mode").fetchone()}
        return modes

    assert run("ann") == {"wal"}
    device = tmp_path.stat().st_dev
    mounts = tmp_path / "mountinfo"
    mounts.write_text(f"1 0 {os.major(device)}:{os.minor(device)} / / rw - nfs4 nas:/home rw\n")
    monkeypatch.setattr(file_systems, "MOUNTS", mounts)
    assert run("cy") == {"delete"}
