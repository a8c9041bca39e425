"""Copying a whole store from a folder into a database, or from a database into a folder."""

import os
import re
import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from ambient_awareness.actors.location import copying as visits
from ambient_awareness.actors.memory import copying as memory
from ambient_awareness.actors.storage import database, erasures, spool_folders
from ambient_awareness.actors.storage.database import StoreError, StoreInUse
from ambient_awareness.actors.storage.postgres import copying
from ambient_awareness.actors.storage.postgres.address import Address
from ambient_awareness.actors.storage.postgres.database import Database, Session
from ambient_awareness.actors.storage.postgres.lease import LEASE
from ambient_awareness.actors.storage.postgres.migrating import migrate
from ambient_awareness.actors.webhook import copying as outbox
from ambient_awareness.events.log import describe
from ambient_awareness.link.folders import is_url


class Part(NamedTuple):
    """`files` matches its names in a folder. Each function may give a count of what it copied."""

    name: str
    files: str
    copy_in: Callable[[Path, Session], int | None]
    copy_out: Callable[[Session, Path], int | None]


# In order: what is kept for a user refers to that user's row.
PARTS = [
    Part("the shared state and the users", "ambient.db*", copying.state_in, copying.state_out),
    Part("rows set aside", "ambient.db*", copying.set_aside_in, copying.set_aside_out),
    Part("events in the spool", spool_folders.FOLDER, copying.spool_in, copying.spool_out),
    Part("erasures", erasures.FILE, copying.erasures_in, copying.erasures_out),
    Part("memory", "memory.db*", memory.copy_in, memory.copy_out),
    Part("visits to places", "visits*", visits.copy_in, visits.copy_out),
    Part("messages that wait for the webhook", "webhook.json", outbox.copy_in, outbox.copy_out),
]

_NO_DATA = {".gitignore", "lock", "gate.lock", "lost+found"}
_PATIENCE = 7 * 24 * 3600.0
_HEAD = """SELECT position, EXISTS (SELECT FROM {}replicas
    WHERE seen_at > clock_timestamp() - %(lease)s * interval '1s') FROM {}head"""


class Copied(NamedTuple):
    """`left` has the names in the source folder that have no place in a database."""

    source: str
    target: str
    counts: dict[str, int | None]
    left: list[str]


def copy_store(source: str, target: str) -> Copied:
    """All or nothing. Raises `StoreError`."""
    named = target if is_url(source) else source
    if is_url(source) == is_url(target) or re.search(r"^postgres\S*:|password=", named):
        raise StoreError(
            "one of the two stores must be a folder, and the other a postgresql:// URL"
        )
    folder = Path(named).expanduser().absolute()
    address = Address.of(source if is_url(source) else target)
    try:
        with closing(Database(address)) as shared:
            if is_url(source):
                return Copied(address.shown, str(folder), _copy_out(shared, folder), [])
            counts = _copy_in(folder, shared)
    except (sqlite3.Error, ValueError) as error:
        where = address.shown if isinstance(error, ValueError) and is_url(source) else folder
        raise StoreError(f"{where}: nothing was copied ({describe(error)})") from None
    left = [name for name in os.listdir(folder) if not (name in _NO_DATA or _is_copied(name))]
    return Copied(str(folder), address.shown, counts, sorted(left))


def _is_copied(name: str) -> bool:
    return any(fnmatch(name, part.files) for part in PARTS)


def _copy_in(folder: Path, shared: Database) -> dict[str, int | None]:
    if not (folder.is_dir() and any(map(_is_copied, os.listdir(folder)))):
        raise StoreError(f"{folder}: there is no store in this folder")
    for name in (database.FILE, database.MEMORY_FILE):
        if database.is_emptied(folder / name):
            raise StoreError(f"{folder / name}: it was cut to 0 bytes; remove it to copy the rest")
    with ExitStack() as stack:
        if (folder / "lock").exists():  # Whoever has the store has made it.
            stack.enter_context(closing(_lock(folder)))
        shared.connect()
        migrate(shared)
        session = stack.enter_context(_transaction(shared, "READ COMMITTED"))
        # A replica that starts now waits for this lock, and then finds the whole copy.
        session.queue("SELECT FROM {}head FOR UPDATE")
        if _unused_position(shared, session) or session.run("SELECT 1 FROM {}spool")[0]:
            raise StoreError(f"{shared.address.shown}: it is not empty; name a new ?schema=")
        with _scratch_copy(folder) as scratch:
            counts = {part.name: part.copy_in(scratch, session) for part in PARTS}
        session.run("UPDATE {}head SET position = %(at)s; COMMIT", at=copying.POSITION)
    return counts


@contextmanager
def _transaction(shared: Database, isolation: str) -> Iterator[Session]:
    with shared.session(_PATIENCE) as session:
        session.run(f"BEGIN ISOLATION LEVEL {isolation}")
        try:
            yield session
        except Exception:
            with suppress(Exception):  # Or the pool would warn of a connection that was given up.
                session.run("ROLLBACK")
            raise


def _lock(folder: Path) -> sqlite3.Connection:
    try:
        return database.lock(folder)
    except StoreInUse:
        raise StoreInUse(f"{folder}: it is in use; stop its host, server or daemon") from None


@contextmanager
def _scratch_copy(folder: Path) -> Iterator[Path]:
    """Even reading an SQLite file may change it, and an old one must be migrated first."""
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ambient-copy-")))
        for name in filter(_is_copied, os.listdir(folder)):
            if (folder / name).is_dir():
                shutil.copytree(folder / name, scratch / name, copy_function=shutil.copyfile)
            else:
                shutil.copyfile(folder / name, scratch / name)
        for theirs, ours in zip(*map(spool_folders.spare_folders, (folder, scratch)), strict=True):
            if spool_folders.is_own(theirs):
                ours.mkdir(mode=0o700)
                stack.callback(shutil.rmtree, ours)
                shutil.copytree(theirs, ours, symlinks=True, dirs_exist_ok=True)
        try:
            yield scratch
        except StoreError as error:
            raise StoreError(str(error).replace(str(scratch), str(folder))) from None


def _unused_position(shared: Database, session: Session) -> int:
    [(position, is_in_use)] = session.run(_HEAD, lease=LEASE)[-1]
    if is_in_use:
        raise StoreInUse(
            f"{shared.address.shown}: it is in use; stop its replicas "
            f"(one that was killed counts for {LEASE:g} s more)"
        )
    return int(position)


def _copy_out(shared: Database, folder: Path) -> dict[str, int | None]:
    shared.connect()
    migrate(shared, may_create=False)
    with _transaction(shared, "REPEATABLE READ READ ONLY") as session:
        position = _unused_position(shared, session)
        with _draft_of(folder) as draft:
            counts = {part.name: part.copy_out(session, draft) for part in PARTS}
            session.queue("COMMIT")
            if _unused_position(shared, session) != position:
                raise StoreInUse(f"{shared.address.shown}: it was written to during the copy")
    return counts


@contextmanager
def _draft_of(folder: Path) -> Iterator[Path]:
    """It lies inside the folder, as that may be a mounted volume, which cannot be replaced."""

    def refuse_unless_empty() -> None:
        if folder.is_dir() and (names := set(os.listdir(folder)) - _NO_DATA):
            raise StoreError(f"{folder}: it is not empty, as it holds {min(names)}")

    refuse_unless_empty()
    with closing(_lock(folder)):
        refuse_unless_empty()
        with tempfile.TemporaryDirectory(prefix="unfinished-copy-", dir=folder) as draft:
            yield Path(draft)
            for name in set(os.listdir(draft)) - _NO_DATA:
                Path(draft, name).rename(folder / name)
