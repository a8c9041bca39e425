"""The tables of `memory.db`, and the way from those of earlier releases."""

import sqlite3
from collections.abc import Iterator
from pathlib import Path

from ambient_awareness.actors.memory.file_queries import SPAN, FileQueries
from ambient_awareness.actors.memory.whole import Batch, batches
from ambient_awareness.actors.storage import cells
from ambient_awareness.actors.storage import database as files

_FIRST_TABLES = """
    CREATE TABLE owners (
        id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE, serial INTEGER DEFAULT 0);
    CREATE TABLE entries (
        id INTEGER PRIMARY KEY, owner INTEGER, kind TEXT, key TEXT, at REAL, text TEXT, reply TEXT,
        UNIQUE (owner, key));
    CREATE TABLE marks (owner INTEGER, name TEXT, value INTEGER, PRIMARY KEY (owner, name))
"""
_TABLES = f"""
    {cells.TABLES};
    CREATE TABLE memory_owners (
        id INTEGER PRIMARY KEY AUTOINCREMENT, digest TEXT UNIQUE, serial INTEGER, cell INTEGER);
    CREATE TABLE memories (
        owner INTEGER, serial INTEGER, kind TEXT, at REAL, key TEXT, turn TEXT, cell INTEGER,
        PRIMARY KEY (owner, serial)) WITHOUT ROWID;
    CREATE UNIQUE INDEX memories_by_key ON memories (owner, key);
    CREATE INDEX memories_by_turn ON memories (owner, turn);
    CREATE INDEX memories_by_time ON memories (owner, at);
    CREATE INDEX memories_by_age ON memories (kind || '', at);
    CREATE VIRTUAL TABLE terms
        USING fts5 (hashes, tokenize = 'ascii', detail = none, columnsize = 0);
    CREATE TABLE unswept (owner INTEGER PRIMARY KEY);
    CREATE TABLE memory_marks (
        owner INTEGER, name TEXT, value INTEGER, PRIMARY KEY (owner, name)) WITHOUT ROWID;
    CREATE TABLE model_calls (job TEXT PRIMARY KEY, day INTEGER, calls INTEGER);
    CREATE TABLE memory_counts (kind TEXT PRIMARY KEY, n INTEGER);
    CREATE TRIGGER memory_added AFTER INSERT ON memories BEGIN
        INSERT OR IGNORE INTO memory_counts VALUES (new.kind, 0);
        UPDATE memory_counts SET n = n + 1 WHERE kind = new.kind;
    END;
    CREATE TRIGGER memory_removed AFTER DELETE ON memories BEGIN
        UPDATE memory_counts SET n = n - 1 WHERE kind = old.kind;
    END
"""
# The marks of owner 0 were a job's day and its calls, as `facts day` and `facts calls`.
_PLAIN_CALLS = """SELECT replace(day.name, ' day', ''), day.value, calls.value
    FROM marks AS day JOIN marks AS calls ON calls.name = replace(day.name, ' day', ' calls')
    WHERE day.owner = 0 AND calls.owner = 0 AND day.name LIKE '% day'"""
_PLAIN_MARKS = f"""SELECT owners.name, marks.name,
    CASE WHEN marks.name LIKE '% served' THEN value ELSE value % {SPAN} END
    FROM marks JOIN owners ON owners.id = owner"""


def _dump_plain(database: sqlite3.Connection, *, has_turns: bool) -> Iterator[Batch]:
    """Versions 1 and 2 had names and words in their columns, and `SPAN` in their ids."""
    entries = f"""SELECT name, entries.id % {SPAN}, kind, at, key, text, reply,
        {"turn" if has_turns else "NULL"} FROM entries JOIN owners ON owners.id = owner
        ORDER BY entries.id"""
    return batches(
        owners=database.execute("SELECT name, serial FROM owners ORDER BY id"),
        entries=database.execute(entries),
        marks=database.execute(_PLAIN_MARKS),
        calls=database.execute(_PLAIN_CALLS),
    )


def _move_to_cells(database: sqlite3.Connection) -> None:
    files.run_script(database, _TABLES)
    queries = FileQueries(database)
    for batch in _dump_plain(database, has_turns=True):
        queries.load(batch)
    if files.has_table(database, "words"):  # A new file has had nothing to leave copies of.
        files.ask_for_rewrite(database)
    for table in ("entries", "owners", "marks", "counts", "words"):
        database.execute(f"DROP TABLE IF EXISTS {table}")


# The schema's version is the number of these that have been run. The first two make only what
# the third reads.
MIGRATIONS = (_FIRST_TABLES, "ALTER TABLE entries ADD COLUMN turn TEXT", _move_to_cells)


def dump_as_it_is(database: sqlite3.Connection, path: Path) -> Iterator[Batch]:
    """Of a file of any version, with no migration."""
    version = files.version_of(database, path, len(MIGRATIONS))
    if version == len(MIGRATIONS):
        yield from FileQueries(database).dump()
    elif version:
        yield from _dump_plain(database, has_turns=version > 1)
