"""Where a store's events wait: in the store, or, for a sandbox that cannot write there, in /tmp."""

import hashlib
import os
import stat
import sys
from contextlib import suppress
from pathlib import Path

FOLDER = "spool"


def spare_folders(store: Path) -> list[Path]:
    """/tmp comes first, since the reader may not have the writer's `TMPDIR`."""
    if sys.platform == "win32":  # Nothing there says who owns a folder.
        return []
    digest = hashlib.sha256(os.fsencode(os.path.realpath(store))).hexdigest()[:16]
    roots = dict.fromkeys(Path(each) for each in ("/tmp", os.environ.get("TMPDIR", "")))
    return [root / f"ambient-spool-{os.geteuid()}-{digest}" for root in roots if root.is_absolute()]


def is_own(folder: Path) -> bool:
    """Anyone may have made a folder of that name first."""
    try:
        info = folder.lstat()
    except OSError:
        return False
    return stat.S_ISDIR(info.st_mode) and info.st_uid == os.geteuid() and not info.st_mode & 0o077


class Folders:
    """Those of one store. A loop looks into them at every hook, so it works them out once."""

    def __init__(self, store: Path) -> None:
        self.inside, self._spare = store / FOLDER, spare_folders(store)

    def waiting(self, suffix: str = ".json") -> list[Path]:
        """Oldest first."""
        found: list[Path] = []
        for folder in (self.inside, *filter(is_own, self._spare)):
            with suppress(OSError):
                found += [folder / name for name in os.listdir(folder) if name.endswith(suffix)]
        return sorted(found, key=lambda path: path.name)


def waiting(store: Path) -> list[Path]:
    return Folders(store).waiting()
