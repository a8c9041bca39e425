"""Which files a log's paths name, and which of them a project may have read."""

import errno
import glob
import os
import re
import stat
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from ambient_awareness.actors.sources.worktree.safe_open import open_regular
from ambient_awareness.config.tables import Log

Listing = dict[str, os.stat_result | OSError]

_MOST_FILES = 2000
_PACKED = (".gz", ".bz2", ".xz", ".zst", ".zip")
_ROTATED = re.compile(r"(?:\.\d{1,3}|[.-]\d{4}[\d_-]{4,})$")


class Paths:
    """`own` are the store and the recording, whose copies of errors would be found again."""

    def __init__(self, log: Log, folder: Path, own: Sequence[Path]) -> None:
        self._within = log.within and folder / log.within
        self._folder, self._own = self._within or folder, own
        self._patterns = log.paths if log.within else tuple(map(os.path.expanduser, log.paths))

    def find(self) -> Listing:
        """Any thread. Without folders, and without the older copies of a file that is there."""
        found: Listing = {}
        for pattern in self._patterns:
            matches = glob.iglob(pattern, root_dir=self._folder) if glob.has_magic(pattern) else ()
            # With no match, the pattern itself tells whether its folder may not be read.
            for name in list(islice(matches, _MOST_FILES)) or [pattern]:
                path = os.path.join(self._folder, name)
                try:
                    info = os.stat(path)
                except (FileNotFoundError, NotADirectoryError):
                    continue
                except OSError as error:
                    found[path] = error
                    continue
                if name == pattern or (stat.S_ISREG(info.st_mode) and not name.endswith(_PACKED)):
                    found[path] = info
        return {
            path: info
            for path, info in found.items()
            if (live := _ROTATED.sub("", path)) == path or live not in found
        }

    def renamed(self, path: str, inode: int) -> str | None:
        """Where the file that was at `path` is now, in the same folder."""
        with suppress(OSError), os.scandir(os.path.dirname(os.path.realpath(path))) as entries:
            return next((each.path for each in entries if each.inode() == inode), None)
        return None

    def open(self, path: str) -> BinaryIO:
        real = Path(os.path.realpath(path))
        if any(real.is_relative_to(each) for each in self._own):
            raise OSError(errno.EINVAL, "a file of ambient's own")
        if not real.is_file() and real.exists():  # Merely opening a device may do something.
            raise OSError(errno.EINVAL, "not a regular file")
        if not self._within:
            return open_regular(os.fsencode(path))
        if real.suffix == ".log" and real.is_relative_to(os.path.realpath(self._within)):
            file = open_regular(os.fsencode(real), follow=False)
            # A second name may be anywhere, and a folder may just have been swapped for a link.
            info = os.fstat(file.fileno())
            if info.st_nlink == 1 and Path(os.path.realpath(real)) == real:
                return file
            file.close()
        raise OSError(errno.EPERM, "not a *.log file inside the project")
