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


def stores() -> list[str]:
    """Of each daemon that may be running. One that is starting has no link yet."""
    state = Path(user_folder("state"))
    sockets = [*_folder().glob("*"), *state.glob(f"*/{SOCKET_FILE}")]
    return sorted({os.path.dirname(os.path.realpath(each)) for each in sockets})


class Crowd:
    """Each has a link to its socket in one folder. A socket's time is that of its last use."""

    def __init__(self, store: str) -> None:
        self._folder = _folder()
        self._link = self._folder / f"{zlib.crc32(os.fsencode(store)):08x}"
        with suppress(OSError):
            make_private(str(self._folder))
            for each in self._folder.iterdir():
                if not each.exists():  # Its daemon has ended.
                    each.unlink(missing_ok=True)
            self._link.symlink_to(Path(store, SOCKET_FILE))

    def has_no_room(self) -> bool:
        """Whether as many others as are kept have been used since this one was."""
        uses = {}
        for each in self._folder.glob("*"):
            with suppress(OSError):
                uses[each] = each.stat().st_mtime
        own = uses.get(self._link)
        return own is not None and sum(each > own for each in uses.values()) >= KEPT
