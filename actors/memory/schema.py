"""The tables of `memory.db`.

An entry's id is its owner's number times `SPAN`, plus a serial. So one user's entries are one
range of ids, and a search never reads another's.
"""

import sqlite3

from ambient_awareness.actors.memory.words import terms_of

SPAN = 1 << 32

_TABLES = """
    CREATE TABLE owners (
        id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE, serial INTEGER DEFAULT 0);
    CREATE TABLE entries (
        id INTEGER PRIMARY KEY, owner INTEGER, kind TEXT, key TEXT, at REAL, text TEXT, reply TEXT,
        UNIQUE (owner, key));
    CREATE INDEX by_age ON entries (at);
    CREATE TABLE marks (owner INTEGER, name TEXT, value INTEGER, PRIMARY KEY (owner, name));
    CREATE TABLE counts (kind TEXT PRIMARY KEY, n INTEGER)
"""


def indexed(text: str, reply: str | None) -> str:
    """What the table `words` holds for an entry."""
    whole = f"{text} {reply or ''}"
    return whole if whole.isascii() else " ".join(terms_of(whole))


def _index_any_script(database: sqlite3.Connection) -> str:
    """A file of 0.1.0 has an index and triggers of these names.

    On an SQLite without FTS5, 0.2.0 made `words` with FTS4. Every query must work on that too.
    """
    database.create_function("indexed_terms", 2, indexed)
    return """
    DROP TRIGGER IF EXISTS added;
    DROP TRIGGER IF EXISTS removed;
    DROP TABLE IF EXISTS words;
    ALTER TABLE entries ADD COLUMN turn TEXT;
    CREATE INDEX by_turn ON entries (owner, turn);
    CREATE VIRTUAL TABLE words
        USING fts5 (terms, tokenize = 'porter ascii', detail = none, columnsize = 0);
    INSERT INTO words (rowid, terms) SELECT id, indexed_terms(text, reply) FROM entries;
    CREATE TRIGGER added AFTER INSERT ON entries BEGIN
        INSERT OR IGNORE INTO counts VALUES (new.kind, 0);
        UPDATE counts SET n = n + 1 WHERE kind = new.kind;
    END;
    CREATE TRIGGER removed AFTER DELETE ON entries BEGIN
        DELETE FROM words WHERE rowid = old.id;
        UPDATE counts SET n = n - 1 WHERE kind = old.kind;
    END
    """


# The schema's version is the number of these that have been run. Never edit a released one.
MIGRATIONS = (_TABLES, _index_any_script)
