"""Removing the stores of projects that were deleted.

Only a project's default store gets a note of its project, so one that the user named never goes.
"""

import json
import os
import platform
import shutil
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

from ambient_awareness.link import daemon_files
from ambient_awareness.link.folders import store_of, user_folder

NOTE_FILE = "project.json"
UNUSED_FOR = 24 * 3600  # So a project that is cloned anew, or moved away and back, keeps its store.


def note_project(store: str, project: str) -> None:
    """Where it is, and on which drive of which machine."""
    if store != store_of(project):
        return
    drive = next(each for each in (Path(project), *Path(project).parents) if os.path.ismount(each))
    with suppress(OSError):
        note = {"project": project, "drive": str(drive), "machine": platform.node()}
        Path(store, NOTE_FILE).touch(0o600)
        Path(store, NOTE_FILE).write_text(json.dumps(note))


def remove_abandoned() -> None:
    """Any doubt leaves a store as it is."""
    from ambient_awareness.actors.storage import database

    for note in list(Path(user_folder("state")).glob(f"*/{NOTE_FILE}")):
        store = note.parent
        with suppress(OSError, ValueError, LookupError, TypeError, sqlite3.Error):
            if _is_unused(store) and _has_lost_its_project(store) and not _has_memories(store):
                database.lock(store).close()  # This raises while a host has it.
                shutil.rmtree(store)


def _is_unused(store: Path) -> bool:
    last_use = max(each.lstat().st_mtime for each in store.iterdir())
    return time.time() - last_use > UNUSED_FOR and not daemon_files.is_locked(str(store))


def _has_lost_its_project(store: Path) -> bool:
    """One on an unmounted drive, or on a machine that shares this folder, only seems to."""
    note = json.loads((store / NOTE_FILE).read_bytes())
    is_in_sight = note["machine"] == platform.node() and os.path.ismount(note["drive"])
    try:
        os.lstat(note["project"])
    except FileNotFoundError:
        return is_in_sight and store_of(note["project"]) == str(store)
    return False


def _has_memories(store: Path) -> bool:
    """What users said, or where they went. No source can read these again."""
    from ambient_awareness.actors.storage.database import MEMORY_FILE

    if any(store.glob("visits*")):
        return True
    if not (store / MEMORY_FILE).exists():
        return False
    with closing(sqlite3.connect(store / MEMORY_FILE)) as memory:
        return bool(memory.execute("SELECT 1 FROM entries LIMIT 1").fetchone())
