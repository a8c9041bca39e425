"""The check that runs in every git test: no read of ours changes anything in a git folder."""

import functools
import os
import threading
from types import GeneratorType

from ambient_awareness.actors.sources.files import FilesSource
from ambient_awareness.actors.sources.git import GitSource
from ambient_awareness.actors.sources.git.repository import Repository
from tests.actors.sources.real_git import Folder

READS = {
    GitSource: ("poll",),
    FilesSource: ("poll",),
    Repository: ("status", "update", "index"),
}


def git_folders(top):
    """The times and size of all that is in a git folder under `top`, and of those folders."""
    found, inside = {}, ()
    for folder, folders, files in os.walk(top):
        if "HEAD" in files and "objects" in folders:
            inside += (folder + os.sep,)
        if (folder + os.sep).startswith(inside):
            for path in (folder, *(folder + os.sep + name for name in files)):
                try:
                    info = os.lstat(path)
                except OSError:
                    continue
                found[path] = info.st_mtime_ns, info.st_ctime_ns, info.st_size, info.st_ino
    return found


class Untouched:
    """Compares the git folders before and after each read, on whichever thread it runs.

    A live source may read while the test itself runs git or writes a file. Nothing is held up
    for that, so that races stay possible, and such a read is not judged.
    """

    def __init__(self, top, monkeypatch):
        self.changed = set()
        self._top = top
        self._begun = self._ended = 0  # the test's own changes
        self._thread = threading.local()
        for owner, names in READS.items():
            for name in names:
                monkeypatch.setattr(owner, name, self._checked(getattr(owner, name)))
        for name in ("git", "write"):
            monkeypatch.setattr(Folder, name, self._excused(getattr(Folder, name)))

    def check(self):
        changed, self.changed = self.changed, set()
        assert not changed, f"a read changed {sorted(changed)}"

    def _checked(self, read):
        @functools.wraps(read)
        def checked(*arguments, **options):
            if getattr(self._thread, "reading", False):
                return read(*arguments, **options)
            self._thread.reading = True
            ended, before = self._ended, git_folders(self._top)
            try:
                found = read(*arguments, **options)
                return list(found) if isinstance(found, GeneratorType) else found
            finally:
                self._thread.reading = False
                after = git_folders(self._top)
                if self._begun == ended:
                    self.changed |= {path for path, _ in before.items() ^ after.items()}

        return checked

    def _excused(self, change):
        @functools.wraps(change)
        def excused(*arguments, **options):
            self._begun += 1
            try:
                return change(*arguments, **options)
            finally:
                self._ended += 1

        return excused
