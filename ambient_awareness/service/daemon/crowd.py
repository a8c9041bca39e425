"""This user's daemons know of each other, so that only a few stay while nothing uses them."""

import os
import zlib
from contextlib import suppress
from pathlib import Path

from ambient_awareness.link.daemon_files import SOCKET_FILE
from ambient_awareness.link.folders import make_private, user_folder

KEPT = 5


def _folder() -> Path:
    return Path(user_folder("state"), "daemons")


def _sockets() -> dict[Path, Path]:
    """By the entry that names it. Windows lets few users make links, so an entry is a file."""
    found = {}
    for entry in _folder().glob("*"):
        with suppress(OSError):
            if name := entry.read_bytes():  # An empty one is being written.
                found[entry] = Path(os.fsdecode(name))
    return found


def stores() -> list[str]:
    """Of each daemon that may be running. One that is starting has no entry yet."""
    sockets = [*_sockets().values(), *Path(user_folder("state")).glob(f"*/{SOCKET_FILE}")]
    return sorted({os.path.realpath(each.parent) for each in sockets})


class Crowd:
    """Each has an entry in one folder. A socket's time is that of its last use."""

    def __init__(self, store: str) -> None:
        self._entry = _folder() / f"{zlib.crc32(os.fsencode(store)):08x}.path"
        with suppress(OSError):
            make_private(str(_folder()))
            self._entry.touch(0o600)
            self._entry.write_bytes(os.fsencode(Path(store, SOCKET_FILE)))
            for entry, socket in _sockets().items():
                if not socket.exists():  # Its daemon has ended.
                    entry.unlink(missing_ok=True)

    def has_no_room(self) -> bool:
        """Whether as many others as are kept have been used since this one was."""
        uses = {}
        for entry, socket in _sockets().items():
            with suppress(OSError):
                uses[entry] = socket.stat().st_mtime
        own = uses.get(self._entry)
        return own is not None and sum(each > own for each in uses.values()) >= KEPT
