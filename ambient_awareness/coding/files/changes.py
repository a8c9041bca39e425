"""Takes each change to a file into a conversation's memo: as its own edit, or as news for it.

It runs at every hook. So a change from outside is set against the file as the conversation saw it
before its next tool writes to that file too.
"""

import os
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise

from ambient_awareness.actors.sources.worktree.changed_lines import (
    MOST_RANGES,
    MOST_ROWS,
    Difference,
)
from ambient_awareness.coding import causes
from ambient_awareness.coding.causes import Cause, Causes, FileFacts
from ambient_awareness.coding.files.copies import Copies
from ambient_awareness.coding.files.uncommitted import Uncommitted, checkout_of
from ambient_awareness.coding.memo import Edit, Memo, Untold
from ambient_awareness.coding.muting import is_muted
from ambient_awareness.coding.tools.paths import name_in, path_in
from ambient_awareness.events.workspace import FileEntry
from ambient_awareness.state import State
from ambient_awareness.state.core.news_log import Cursor, items_after
from ambient_awareness.state.workspace.file_history import UNKNOWN_CONTENT, entries_in
from ambient_awareness.state.workspace.files import unheard_files
from ambient_awareness.state.workspace.workspaces import Change

MOST_EDITED = 200
_OWN = (causes.OWN, causes.EDITED)


class FileChanges:
    """Of one workspace, at one hook."""

    def __init__(
        self, state: State, top: str, memo: Memo, who: Causes, copies: Copies, mute: Sequence[str]
    ) -> None:
        self._state, self._top, self._workspace = state, top, state.workspaces[top]
        self._memo, self._who, self._copies, self._mute = memo, who, copies, mute
        self._entries, self._git = entries_in(self._workspace), Uncommitted(self._workspace)
        self._inside = os.path.join(top, "")

    def take_in(self, cursor: Cursor, known_until: float) -> None:
        """The changes after the cursor, but for those from before that time."""
        found = {
            path: [Change(n, at, was and tuple(was), True) for n, at, was, _ in waiting]
            for path in list(self._memo.undecided)
            if path.startswith(self._inside) and (waiting := self._memo.undecided.pop(path))
        }
        for name, changes in self._after(cursor):
            if fresh := [each for each in changes if each.is_news and each.time > known_until]:
                found.setdefault(path_in(self._top, name), []).extend(fresh)
        for path, changes in sorted(found.items(), key=lambda each: each[1][-1].time):
            self._take(path, changes)

    def settle(self) -> None:
        """Only when git's status is current: what is clean now was committed or discarded."""
        memo = self._memo
        for path in memo.uncommitted():
            if self._is_clean(path):
                memo.edited[path] = memo.edited[path]._replace(is_committed=True)
        memo.theirs = {path: by for path, by in memo.theirs.items() if not self._is_clean(path)}

    def note_seen(self, paths: Sequence[str], *, is_followed: bool) -> None:
        """An ignored file is not in the listing, so no copy of one is ever made."""
        memo = self._memo
        for path in paths:
            if path.startswith(self._inside) and self._name(path) in self._entries:
                self._copies.keep(path)
                memo.followed = [e for e in memo.followed if e != path] + [path] * is_followed
                if path in memo.untold:  # The agent takes what it now reads or writes for shown.
                    memo.untold[path].is_repeated = False
        memo.followed = [path for path in memo.followed if path in memo.seen]

    def _after(self, cursor: Cursor) -> Iterator[tuple[str, list[Change]]]:
        read, history = cursor.sections.get("files", cursor.read), self._workspace.history
        if (names := unheard_files(self._state, self._top, cursor)) is not None:
            yield from ((name, [e for e in history[name] if e.number > read]) for name in names)
            return
        for item in items_after(self._state.news, read):  # The history is too short to tell.
            if (item.section, item.subject) == ("files", f"={self._top}"):
                self._memo.unlisted += item.times - len(item.names)
                change = Change(item.number, item.at, UNKNOWN_CONTENT, True)
                yield from ((name, [change]) for name in item.names)

    def _take(self, path: str, changes: list[Change]) -> None:
        memo, name = self._memo, self._name(path)
        file = FileFacts(path, self._git.is_dirty(name), partial(self._copies.compare, path))
        found = [self._who.of_change(file, each) for each in changes]
        if causes.UNDECIDED in found:
            memo.undecided[path] = [list(each) for each in changes[-6:]]
            return
        is_own = [each in _OWN for each in found]
        if foreign := [each for each in found if each not in _OWN and self._is_news(path, each)]:
            self._note_untold(path, changes, foreign, None if any(is_own) else file.lines)
        if any(is_own):
            own = [change for change, is_its in zip(changes, is_own, strict=True) if is_its]
            self._note_edit(path, own, is_by_edit=causes.EDITED in found)
        edit = memo.edited.get(path)
        if edit and edit.checksum == self._checksum_now(path) and self._git.is_dirty(name):
            memo.edited[path] = edit._replace(is_committed=False)  # As when a stash is popped.
        if path in memo.seen:
            self._copies.keep(path)
            memo.followed = [each for each in memo.followed if each != path]

    def _is_news(self, path: str, cause: Cause) -> bool:
        """A file that is neither git's nor known to it is taken for its command's output."""
        name = self._name(path)
        if cause is causes.DURING and path not in self._memo.seen:
            is_tracked = name in self._entries or self._git.is_("modified", name)
            if not is_tracked or self._git.is_("untracked", name):
                return False
        return not is_muted(name, self._mute)

    def _note_edit(self, path: str, changes: list[Change], *, is_by_edit: bool) -> None:
        edited, claims, is_clean = self._memo.edited, self._memo.claims, self._is_clean(path)
        last, checksum = edited.get(path), self._checksum_now(path)
        goes_on = last is not None and not last.is_committed
        base = last.base if last and goes_on else _checksum(changes[0].before)
        is_by_git = is_clean or any(claim.how == "git stash" for claim in claims)
        if is_by_git and not any(claim.names_file(path) for claim in claims):
            edited |= {path: last._replace(is_committed=is_clean)} if last else {}
        elif goes_on and base == checksum:
            del edited[path]
        else:
            is_by_edit |= bool(last and edited.pop(path).is_by_edit)
            edited[path] = Edit(changes[-1].time, base, is_by_edit, is_clean, checksum)
            if len(edited) > MOST_EDITED:  # What only commands wrote goes first.
                del edited[min(edited, key=lambda each: edited[each].is_by_edit)]

    def _note_untold(
        self, path: str, changes: list[Change], found: list[Cause], lines: Difference | None
    ) -> None:
        memo, name = self._memo, self._name(path)
        if (untold := memo.untold.pop(path, None)) is None:
            untold = Untold(self._top, name, _checksum(changes[0].before), rows=[])
        elif untold.before is not None and untold.before == self._checksum_now(path):
            return  # It is again as the conversation knows it.
        memo.untold[path], untold.is_repeated = untold, path in memo.followed
        untold.causes = list(dict.fromkeys([*untold.causes, *(each.words for each in found)]))[-3:]
        untold.how = found[-1].how
        untold.is_anothers |= any(each.is_anothers for each in found)
        entries = [*(each.before for each in changes), self._entries.get(name)]
        untold.has_only_grown &= all(_size(old) < _size(new) for old, new in pairwise(entries))
        rows = lines and lines.rows
        is_shown = untold.rows is not None and rows and len(untold.rows) + len(rows) <= MOST_ROWS
        earlier = [*untold.rows, "  and after that:"] if untold.rows else []
        untold.rows = [*earlier, *(rows or ())] if is_shown else None
        untold.ranges = [*untold.ranges, *(lines.ranges if lines else ())][: MOST_RANGES + 1]
        untold.is_reverted = self._is_reverted(path)
        if untold.is_reverted:
            memo.edited[path] = memo.edited[path]._replace(is_committed=True, base=None)

    def _is_reverted(self, path: str) -> bool:
        """On the same branch, the file is as before its edit, or clean with no new commit."""
        edit, checkout = self._memo.edited.get(path), checkout_of(self._workspace)
        head = [checkout.branch, checkout.head] if checkout else []
        if not edit or self._name(path) not in self._entries or self._memo.head[:1] != head[:1]:
            return False
        is_as_before = edit.base is not None and edit.base == self._checksum_now(path)
        is_discarded = not edit.is_committed and self._memo.head == head and self._is_clean(path)
        return is_as_before or is_discarded

    def _name(self, path: str) -> str:
        return name_in(self._top, path)

    def _is_clean(self, path: str) -> bool:
        return path.startswith(self._inside) and self._git.is_clean(self._name(path))

    def _checksum_now(self, path: str) -> int | None:
        return _checksum(self._entries.get(self._name(path)))


def _checksum(entry: FileEntry | None) -> int | None:
    """-1 for no file, and `None` for one that was not read."""
    return entry[2] if entry else -1


def _size(entry: FileEntry | None) -> int:
    return entry[1] if entry else -1
