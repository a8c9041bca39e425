"""Moving all of memory between a folder and a database, within the caller's transaction.

The target has no memories yet. Both raise `StoreError` for a file that cannot be used.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ambient_awareness.actors.memory.file_queries import FileQueries
from ambient_awareness.actors.memory.schema import MIGRATIONS, dump_as_it_is
from ambient_awareness.actors.memory.shared_queries import SharedQueries
from ambient_awareness.actors.storage import database as files
from ambient_awareness.actors.storage.postgres.database import Session
from ambient_awareness.actors.storage.postgres.writing import write_users
from ambient_awareness.events.log import describe
from ambient_awareness.state import State
from ambient_awareness.state.core.users import with_user
from ambient_awareness.state.stored_users import dump_user

_MISSING = """SELECT position FROM {}head; SELECT each FROM unnest(%(names)s::text[]) AS each
    WHERE NOT EXISTS (SELECT 1 FROM {}users WHERE name = each)"""


def copy_in(folder: Path, session: Session) -> None:
    """After the users' rows. Nothing may be writing to the folder, which is left as it is."""
    if not (path := folder.absolute() / files.MEMORY_FILE).exists():
        return
    # A reader would make a log and its index beside the file. A log that is there must be read.
    has_log = any(path.with_name(f"{path.name}-{end}").exists() for end in ("wal", "journal"))
    address = f"{path.as_uri()}?{'mode=ro' if has_log else 'immutable=1'}"
    queries = SharedQueries(session.run, session.queue)
    with _explaining(path), closing(sqlite3.connect(address, uri=True)) as database:
        for batch in dump_as_it_is(database, path):
            if batch.owners:
                _add_forgotten(session, [name for name, _ in batch.owners])
            queries.load(batch)


def _add_forgotten(session: Session, names: list[str]) -> None:
    """0.2.0 forgot users beyond `max_users`, and kept their memories."""
    [(position,)], missing = session.run(_MISSING, names=names)[-2:]
    users = [dump_user(with_user(State(), name), name) for (name,) in missing]
    write_users(session, users, position)


def copy_out(session: Session, folder: Path) -> None:
    files.make_folder(folder)
    with (
        _explaining(folder / files.MEMORY_FILE),
        closing(files.connect(folder, file=files.MEMORY_FILE, migrations=MIGRATIONS)) as database,
        database,
    ):
        queries = FileQueries(database)
        for batch in SharedQueries(session.run, session.queue).dump():
            queries.load(batch)


@contextmanager
def _explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise files.StoreError(f"{path}: memory cannot be copied ({describe(error)})") from None
