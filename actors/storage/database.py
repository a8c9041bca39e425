"""The store's SQLite files, which one process writes and only their owner can read."""

import os
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path

from ambient_awareness.actors.runtime.file_systems import shared_kind
from ambient_awareness.actors.storage import user_rows
from ambient_awareness.events.log import describe
from ambient_awareness.link.folders import make_store

FILE = "ambient.db"
MEMORY_FILE = "memory.db"
ALL_MISSING = "the store cannot be read, so all that was known before is missing"
USERS_MISSING = "the store's file was lost, so the users who were not in memory are missing"
OLDEST_SQLITE = (3, 26)  # That of RHEL 8.

Migration = str | Callable[[sqlite3.Connection], None]  # A script, or a function that does it.

# The schema's version is the number of these that have been run. Never edit a released one.
_MIGRATIONS = (
    "CREATE TABLE state (field TEXT, key TEXT, value TEXT NOT NULL, PRIMARY KEY (field, key))",
    user_rows.TABLES,
)


class StoreError(OSError):
    """The store cannot be used as asked, and going on without it would hide that."""


class StoreInUse(StoreError):
    """Another instance is writing to this store."""


def _touch(path: Path) -> bool:
    """Whether it is new."""
    # Not opened if it exists: closing any descriptor of a file drops this process's locks on it.
    with suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        return True
    path.chmod(0o600)
    return False


def is_emptied(path: Path) -> bool:
    """`connect` leaves no empty file, so something else has cut it."""
    return path.is_file() and not path.stat().st_size


def make_folder(folder: Path) -> None:
    try:
        make_store(str(folder))
    except (FileExistsError, NotADirectoryError):
        raise StoreError(f"{folder}: the store must be a folder") from None


def lock(folder: Path, name: str = "lock") -> sqlite3.Connection:
    """Held until it is closed or the process dies.

    Unlike that of `try_lock`, SQLite's lock is not kept by a forked child.
    """
    make_folder(folder)
    _touch(folder / name)
    holder = sqlite3.connect(folder / name, timeout=0, check_same_thread=False)
    try:
        holder.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except sqlite3.Error as error:
        holder.close()
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise StoreInUse(
                f"{folder}: another instance is already writing to this store"
            ) from None
        raise
    return holder


def connect(
    folder: Path | None,
    *,
    alone: bool = False,
    file: str = FILE,
    migrations: Sequence[Migration] = _MIGRATIONS,
) -> sqlite3.Connection:
    """Open a database, in memory if there is no folder, and bring its schema up to date.

    `alone` is for reading: it needs no room on the disk, and so leaves the schema as it is.
    """
    _refuse_old_sqlite()
    path = folder and folder / file
    is_new = path and _touch(path)  # SQLite gives its journal files the same permissions.
    database = sqlite3.connect(path or ":memory:", check_same_thread=False)
    try:
        if alone:
            database.execute("PRAGMA locking_mode = EXCLUSIVE")
        version = version_of(database, path, len(migrations))
        if folder and shared_kind(folder):
            # WAL needs memory that all who open the file share, and other machines do not.
            database.executescript("PRAGMA journal_mode = DELETE; PRAGMA synchronous = FULL")
        else:
            # In WAL mode a commit survives the process's death without waiting for the disk.
            database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
        database.execute("PRAGMA secure_delete = ON")  # What has expired leaves no trace.
        if version < len(migrations) and not alone:
            _migrate(database, migrations, version)
    except BaseException:
        database.close()
        if path and is_new and is_emptied(path):
            path.unlink()
        raise
    return database


def write_back(deleted: sqlite3.Connection, folder: Path) -> None:
    """Make the file again from a connection that still has it open, and that is then closed."""
    make_folder(folder)
    for suffix in ("-wal", "-shm"):
        (folder / f"{FILE}{suffix}").unlink(missing_ok=True)
    if not _touch(path := folder / FILE):
        raise FileExistsError(f"{path} has been made anew by something else")
    try:
        with closing(sqlite3.connect(path)) as copy:
            deleted.backup(copy)
    except BaseException:
        path.unlink()
        raise


def version_of(database: sqlite3.Connection, path: Path | None, newest: int) -> int:
    """Raises for a file that this release cannot read."""
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version > newest:
        raise StoreError(
            f"{path}: its schema is version {version}, newer than this release's {newest}; "
            "upgrade ambient-awareness"
        )
    if not version and database.execute("SELECT 1 FROM sqlite_master").fetchone():
        raise sqlite3.DatabaseError("it is some other database")
    return int(version)


def _migrate(database: sqlite3.Connection, migrations: Sequence[Migration], version: int) -> None:
    """In one transaction, so that a failure leaves the file as its own release had it."""
    with database:
        database.execute("BEGIN")
        for step in migrations[version:]:
            if isinstance(step, str):
                run_script(database, step)
            else:
                step(database)
        database.execute(f"PRAGMA user_version = {len(migrations)}")


def run_script(database: sqlite3.Connection, script: str) -> None:
    """Within the open transaction, which `executescript` would commit."""
    statement = ""
    for part in script.split(";"):
        if sqlite3.complete_statement(statement := f"{statement}{part};"):
            database.execute(statement)
            statement = ""


def _refuse_old_sqlite() -> None:
    needed = f"SQLite {'.'.join(map(str, OLDEST_SQLITE))} or later with FTS5 is needed"
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise StoreError(f"{needed}, and this Python has {sqlite3.sqlite_version}")
    with closing(sqlite3.connect(":memory:")) as trial:
        try:
            trial.execute("CREATE VIRTUAL TABLE trial USING fts5 (words)")
        except sqlite3.OperationalError:
            raise StoreError(f"{needed}, and this Python's has no FTS5") from None


def remove_traces(database: sqlite3.Connection, *, erased: bool, expired: bool) -> None:
    """After a commit, leave nothing of what it deleted in the log.

    After an erasure it raises until it has worked. What has only expired can wait for a later
    call, when a reader is in the way.
    """
    if erased:
        if not _empty_log(database):
            raise sqlite3.OperationalError("a reader keeps erased data in the log")
    elif expired:
        with suppress(sqlite3.OperationalError):
            _empty_log(database)


def ask_for_rewrite(database: sqlite3.Connection) -> None:
    """Personal data that was not in cells has been deleted, and may have left copies in the file.

    The wish is part of the transaction, so it outlasts a crash. `remove_traces` fulfils it.
    """
    database.execute("CREATE TABLE IF NOT EXISTS to_rewrite (nothing_else)")


def has_table(database: sqlite3.Connection, name: str) -> bool:
    return bool(database.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [name]).fetchall())


def _empty_log(database: sqlite3.Connection) -> bool:
    if has_table(database, "to_rewrite"):
        database.executescript("VACUUM; DROP TABLE to_rewrite")
    return not database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]


def is_damage(error: Exception) -> bool:
    """As against a full or read-only disk, which says nothing about the file."""
    return not isinstance(error, sqlite3.OperationalError | OSError)


def why_given_up(path: Path, error: Exception) -> str:
    if not is_damage(error):
        return f"running in memory: {path} cannot be opened ({describe(error)})"
    return (
        f"running in memory: {path} is damaged ({describe(error)}) and was kept; "
        "move it away to start anew"
    )
