"""Git's ignore rules do not apply to a file that it tracks, such as one added with `--force`."""

from collections import defaultdict
from contextlib import suppress

from ambient_awareness.actors.sources.worktree.cache import LastValueCache
from ambient_awareness.actors.sources.worktree.ignore import IgnoreRules
from ambient_awareness.actors.sources.worktree.layout import layout_at, or_none
from ambient_awareness.actors.sources.worktree.lookup import IndexLookup, index_lookup


class Tracked:
    """It reads an index only when a name is ignored, and again only when that index has changed."""

    def __init__(self) -> None:
        self._indexes: dict[bytes, LastValueCache[IndexLookup | None]] = defaultdict(LastValueCache)
        self._current: dict[bytes, IndexLookup | None] = {}

    def look_again(self) -> None:
        self._current = {}

    def ignores(self, rules: IgnoreRules, path: bytes, is_folder: bool) -> bool:
        if not rules.ignores(path, is_folder):
            return False
        if rules.root not in self._current:
            self._current[rules.root] = self._index(rules.root)
        if (index := self._current[rules.root]) is None:
            return True
        return not (index.has_folder(path + b"/") if is_folder else index.entry(path))

    def _index(self, root: bytes) -> IndexLookup | None:
        with suppress(OSError):
            if layout := or_none(layout_at, root):
                return self._indexes[root].get(layout.index_version(), lambda: index_lookup(layout))
        return None
