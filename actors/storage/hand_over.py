"""How a store passes between a host, the daemon and short passes.

Besides the store's own lock there is a gate. A short pass holds the gate for as long as it has
the store, and the others only while they take the store or give it up. So whoever is in the gate
and finds the store locked knows that a host or the daemon has it, and that waiting is no use.
"""

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from ambient_awareness.actors.storage import database
from ambient_awareness.actors.storage.database import StoreInUse

T = TypeVar("T")

PATIENCE = 2.5  # Seconds to wait for a short pass to end.
_GATE_FILE = "gate.lock"
_RELEASE_WAIT = 10


@contextmanager
def gate(folder: Path, patience: float = PATIENCE) -> Iterator[bool]:
    """Gives `False` if another stayed in it. Going on is safe, as the store has its own lock."""
    deadline, held, is_mine = time.monotonic() + patience, None, True
    while held is None:
        try:
            held = database.lock(folder, _GATE_FILE)
        except StoreInUse:
            if time.monotonic() >= deadline:
                is_mine = False
                break
            time.sleep(0.02)
        except (OSError, sqlite3.Error):
            break
    try:
        yield is_mine
    finally:
        if held:
            held.close()


def claim(folder: Path, open_store: Callable[[], T]) -> T:
    """Open the store for a host, to which the daemon must give it up."""
    try:
        return open_store()
    except StoreInUse:
        from ambient_awareness.link import daemon_files
        from ambient_awareness.link.daemon import Daemon

    with gate(folder):
        if daemon_files.is_locked(str(folder)):
            Daemon(str(folder), wait=_RELEASE_WAIT).insist("release")
        try:
            return open_store()
        except StoreInUse:
            time.sleep(0.1)  # The system drops the locks of a killed process one by one.
        return open_store()
