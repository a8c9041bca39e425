"""Files with a clean filter. It is never run, so a reader takes each that it hashes for changed."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from os.path import join

from ambient_awareness.actors.sources.git.content import has_same_stat
from ambient_awareness.actors.sources.git.conversion import Attributes
from ambient_awareness.actors.sources.git.objects import Objects
from ambient_awareness.actors.sources.git.status import Status
from ambient_awareness.actors.sources.worktree.config import GitConfig
from ambient_awareness.actors.sources.worktree.index import Entry
from ambient_awareness.actors.sources.worktree.layout import Layout
from ambient_awareness.actors.sources.worktree.lookup import IndexLookup
from ambient_awareness.actors.sources.worktree.paths import Signature, signature
from ambient_awareness.actors.sources.worktree.safe_open import open_regular

_LFS_POINTER = re.compile(rb"version https://git-lfs\S+\noid sha256:([0-9a-f]{64})\nsize (\d+)\n")
_MOST_DIGESTS = 10_000


class Filtered:
    """Takes a second look at the modified files of one working tree."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._digests: dict[Signature | None, bytes] = {}

    def corrected(
        self,
        status: Status,
        config: GitConfig,
        paths: set[bytes],
        lookup: Callable[[], IndexLookup | None],
    ) -> Status:
        """Each of `paths` stays modified, is found unchanged, or becomes `unsure`."""
        verdicts = {
            path: self._differs(path, config, lookup())
            for path in self._with_filter(config, (paths & status.modified) - status.deleted)
            if path not in status.submodules
        }
        if not verdicts and status.unsure.isdisjoint(paths):
            return status
        return replace(
            status,
            modified=status.modified - {path for path in verdicts if verdicts[path] is False},
            unsure=(status.unsure - paths) | {path for path in verdicts if verdicts[path] is None},
        )

    def _with_filter(self, config: GitConfig, paths: set[bytes]) -> Iterable[bytes]:
        if not any(key.startswith(b"filter.") for key, _ in config.settings):
            return
        attributes = Attributes(self._layout, config, lambda path: b"")
        for path in paths:
            if (name := attributes.filter_name(path)) and any(
                config.get(b"filter.%s.%s" % (name, step)) for step in (b"clean", b"process")
            ):
                yield path

    def _differs(self, path: bytes, config: GitConfig, index: IndexLookup | None) -> bool | None:
        """`None` when only the filter could tell."""
        if index is None or (entry := index.entry(path)) is None:
            return None
        with suppress(Exception):  # as for a file that has just gone, or a missing object
            info = os.lstat(join(self._layout.root, path))
            has_other_mode = (entry.mode ^ info.st_mode) & config.mode_bits
            # Git too takes another size for a change, without asking the filter.
            if has_other_mode or entry.size not in (0, info.st_size % 2**32):
                return True
            # Git compares these times by the second, and runs the filter when they are equal.
            if has_same_stat(entry, info, config) and entry.mtime_ns < index.mtime_ns:
                return False
            return self._differs_from_pointer(path, entry, info.st_size, config)
        return None

    def _differs_from_pointer(
        self, path: bytes, entry: Entry, size: int, config: GitConfig
    ) -> bool | None:
        """Git LFS stores a file's own size and hash."""
        with Objects(self._layout, config) as objects:
            pointer = _LFS_POINTER.fullmatch(objects.content(entry.oid.hex().encode()))
        return pointer and (int(pointer[2]) != size or pointer[1] != self._digest(path))

    def _digest(self, path: bytes) -> bytes:
        with open_regular(join(self._layout.root, path), follow=False) as file:
            if (version := signature(file.fileno())) not in self._digests:
                if len(self._digests) >= _MOST_DIGESTS:
                    self._digests.clear()
                digest = hashlib.file_digest(file, "sha256")  # type: ignore[call-overload]
                self._digests[version] = digest.hexdigest().encode()
        return self._digests[version]
