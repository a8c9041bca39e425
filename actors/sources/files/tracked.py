"""Git's ignore rules do not apply to a file that it tracks, such as one added with `--force`."""

from os.path import join

from ambient_awareness.actors.sources.worktree.config import load_config
from ambient_awareness.actors.sources.worktree.errors import NeedsGit, Unreadable
from ambient_awareness.actors.sources.worktree.ignore import IgnoreRules
from ambient_awareness.actors.sources.worktree.layout import layout_at
from ambient_awareness.actors.sources.worktree.lookup import IndexLookup, index_lookup
from ambient_awareness.actors.sources.worktree.paths import Signature, signature


class Tracked:
    """It reads an index only when a name is ignored, and again only when that index has changed."""

    def __init__(self) -> None:
        self._indexes: dict[bytes, tuple[Signature | None, IndexLookup]] = {}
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
        try:
            if (layout := layout_at(root)) is None:
                return None
            version, known = signature(join(layout.git_dir, b"index")), self._indexes.get(root)
            if known is None or known[0] != version:
                if (index := index_lookup(layout, load_config(layout))) is None:
                    return None
                known = self._indexes[root] = version, index
        except (NeedsGit, Unreadable, OSError):
            return None
        return known[1]
