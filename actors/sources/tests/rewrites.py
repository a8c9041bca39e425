"""Files that were put back after a run, before anything saw what they held in it."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress

from ambient_awareness.actors.runtime.gil import yielding_gil
from ambient_awareness.actors.sources.files.contents import read_entry
from ambient_awareness.actors.sources.files.listing import stamp_of
from ambient_awareness.events.workspace import FileEntry
from ambient_awareness.state.workspace.file_history import same_content

# What a run's plug-ins may write after its results, and the same each time.
_BY_PRODUCT = re.compile(r"(^|/)(\.|(html|l)?cov(erage)?\b)|\.(xml|info|log|html|out|pyc)$")


def is_any_put_back(top: str, entries: Mapping[str, FileEntry], since: float) -> bool:
    """Written `since` then, yet as it was last seen before that, so it counts as no change."""
    for name, entry in yielding_gil(entries.items()):
        with suppress(OSError, ValueError):
            if entry[0] > since or (info := os.lstat(f"{top}/{name}")).st_ctime <= since:
                continue
            if _BY_PRODUCT.search(name):
                continue
            now = read_entry(os.fsencode(top), os.fsencode(name), stamp_of(info))
            if same_content(entry, now):
                return True
    return False
