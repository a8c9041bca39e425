"""Removing the stores of projects that were deleted. Any doubt leaves a store as it is."""

import json
import os
import platform
import shutil
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

from ambient_awareness.actors.storage import database, spool_folders, user_rows
from ambient_awareness.link import daemon_files
from ambient_awareness.link.folders import store_of, user_folder

NOTE_FILE = "project.json"
MISSED_FILE = "project-missed"  # Its time is when the project was first found to be gone.
GRACE = 24 * 3600  # So a project that is cloned anew, or moved away and back, keeps its store.
_KEPT = ("goals", "facts", "commitments", "held_notes", "custom", "user_sections")


def note_project(store: str, project: str) -> None:
    """Where it is, and on which drive of which machine. Only a default store needs that."""
    if Path(store).resolve().parent != Path(user_folder("state")).resolve():
        return
    drive = next(each for each in (Path(project), *Path(project).parents) if os.path.ismount(each))
    with suppress(OSError):
        note = {"project": project, "drive": str(drive), "machine": platform.node()}
        Path(store, NOTE_FILE).touch(0o600)
        Path(store, NOTE_FILE).write_text(json.dumps(note))


def remove_abandoned() -> None:
    for note in list(Path(user_folder("state")).glob(f"*/{NOTE_FILE}")):
        store, missed = note.parent, note.with_name(MISSED_FILE)
        with suppress(OSError, ValueError, LookupError, TypeError, sqlite3.Error):
            if not _has_lost_its_project(store) or daemon_files.is_locked(str(store)):
                missed.unlink(missing_ok=True)
            elif not missed.exists():
                missed.touch(0o600)
            elif _is_unused(store, missed.stat().st_mtime) and not _holds_what_was_said(store):
                database.lock(store).close()  # This raises while a host has it.
                shutil.rmtree(store)


def _is_unused(store: Path, missed_at: float) -> bool:
    """One that was written without its project is one that somebody has named."""
    last_use = max(each.lstat().st_mtime for each in store.iterdir())
    return last_use <= missed_at < time.time() - GRACE


def _has_lost_its_project(store: Path) -> bool:
    """One on an unmounted drive, or on a machine that shares this folder, only seems to."""
    note = json.loads((store / NOTE_FILE).read_bytes())
    is_in_sight = note["machine"] == platform.node() and os.path.ismount(note["drive"])
    try:
        os.lstat(note["project"])
    except FileNotFoundError:
        return is_in_sight and store_of(note["project"]) == str(store)
    return False


def _holds_what_was_said(store: Path) -> bool:
    """No source can read that again, and a project that was renamed looks like a deleted one."""
    for name, holds in ((database.MEMORY_FILE, _has_memories), (database.FILE, _has_kept_field)):
        if (store / name).exists():
            with closing(sqlite3.connect(store / name)) as connection:
                if holds(connection):
                    return True
    spooled = {json.loads(each.read_bytes())["kind"] for each in spool_folders.waiting(store)}
    return bool(spooled - {"task", "tests_ran"}) or any(store.glob("visits*"))


def _has_memories(connection: sqlite3.Connection) -> bool:
    return bool(connection.execute("SELECT 1 FROM entries").fetchone())


def _has_kept_field(connection: sqlite3.Connection) -> bool:
    """A user alone is no reason, as each hook makes one for how far it has read."""
    fields = {field for (field,) in connection.execute("SELECT DISTINCT field FROM state")}
    if database.has_table(connection, "users"):
        for row in user_rows.newest(connection, -1):
            fields.update(json.loads(row.stored)["state"])
    return not fields.isdisjoint(_KEPT)
