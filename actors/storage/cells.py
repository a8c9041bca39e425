"""Personal data in an SQLite file, kept so that removing it leaves no copy behind.

When SQLite moves rows between pages it may leave copies in a page's unused space, even with
`secure_delete`, and only rewriting the whole file clears those. It moves nothing in a table that
only grows at its end and whose rows keep their size. So each value lies in a cell of such a table,
is changed in place, and is overwritten with zeros when it goes. Free cells are used again.
"""

import sqlite3

TABLES = """
    CREATE TABLE cells (id INTEGER PRIMARY KEY, data BLOB NOT NULL);
    CREATE TABLE free_cells (size INTEGER, id INTEGER, PRIMARY KEY (size, id)) WITHOUT ROWID
"""
_SMALLEST = 128


def put(database: sqlite3.Connection, value: bytes, cell: int | None = None) -> int:
    """In place of what `cell` holds. Gives the cell that has it now. It must not end in a zero."""
    size = max(_SMALLEST, 1 << (len(value) - 1).bit_length())
    data = value.ljust(size, b"\0")
    if cell is not None:
        overwrite = "UPDATE cells SET data = ? WHERE id = ? AND length(data) = ?"
        if database.execute(overwrite, (data, cell, size)).rowcount:
            return cell
        free(database, cell)
    if spare := database.execute("SELECT id FROM free_cells WHERE size = ?", [size]).fetchone():
        database.execute("DELETE FROM free_cells WHERE size = ? AND id = ?", (size, *spare))
        database.execute("UPDATE cells SET data = ? WHERE id = ?", (data, *spare))
        return int(spare[0])
    return database.execute("INSERT INTO cells (data) VALUES (?)", [data]).lastrowid or 0


def value_in(data: bytes) -> bytes:
    return data.rstrip(b"\0")


def free(database: sqlite3.Connection, cell: int) -> None:
    database.execute("UPDATE cells SET data = zeroblob(length(data)) WHERE id = ?", [cell])
    database.execute(
        "REPLACE INTO free_cells SELECT length(data), id FROM cells WHERE id = ?", [cell]
    )
