"""The tables of `memory.db`.

An entry's id is its owner's number times `SPAN`, plus a serial. So one user's entries are one
range of ids, and a search never reads another's.
"""

FILE = "memory.db"
SPAN = 1 << 32

# The schema's version is the number of these that have been run. Never edit a released one.
MIGRATIONS = (
    """
    CREATE TABLE owners (
        id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE, serial INTEGER DEFAULT 0);
    CREATE TABLE entries (
        id INTEGER PRIMARY KEY, owner INTEGER, kind TEXT, key TEXT, at REAL, text TEXT, reply TEXT,
        UNIQUE (owner, key));
    CREATE INDEX by_age ON entries (at);
    CREATE TABLE marks (owner INTEGER, name TEXT, value INTEGER, PRIMARY KEY (owner, name));
    CREATE TABLE counts (kind TEXT PRIMARY KEY, n INTEGER);
    CREATE VIRTUAL TABLE words USING fts5 (
        text, reply, content = entries, content_rowid = id,
        tokenize = 'porter unicode61 remove_diacritics 2');
    CREATE TRIGGER added AFTER INSERT ON entries BEGIN
        INSERT INTO words (rowid, text, reply) VALUES (new.id, new.text, new.reply);
        INSERT INTO counts VALUES (new.kind, 1) ON CONFLICT (kind) DO UPDATE SET n = n + 1;
    END;
    CREATE TRIGGER removed AFTER DELETE ON entries BEGIN
        INSERT INTO words (words, rowid, text, reply)
            VALUES ('delete', old.id, old.text, old.reply);
        UPDATE counts SET n = n - 1 WHERE kind = old.kind;
    END
    """,
)
