"""Changes to files, in words. The conversation's own files come first, with their lines."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ambient_awareness.actors.sources.worktree.changed_lines import MOST_RANGES
from ambient_awareness.coding.causes import BY_AN_AGENT
from ambient_awareness.coding.memo import Memo, Untold
from ambient_awareness.renderers.escaping import path_end
from ambient_awareness.renderers.git_changes import is_manifest
from ambient_awareness.renderers.line import NEWLINE, first_of
from ambient_awareness.renderers.tokens import weigh
from ambient_awareness.state import State

_MIGRATION = re.compile(r"(^|/)(migrat(e|ions?)|alembic)/|(^|/)schema\.\w+$")
_MOST_APART = 6
_LIST_LENGTH = 120  # Characters, past which no more names are listed.


class FileWords(NamedTuple):
    rows: list[str]  # Of the files that are told apart.
    items: dict[str, list[str]]  # For the line of news: the rest by cause, with their paths.


def rank(memo: Memo, path: str, untold: Untold) -> tuple[bool, ...]:
    """Lower for a file that the conversation's next step is more likely to depend on."""
    is_setup = is_manifest(untold.name) or bool(_MIGRATION.search(untold.name))
    return not untold.is_reverted, path not in memo.edited, path not in memo.seen, not is_setup


def file_words(memo: Memo, files: Mapping[str, Untold], state: State, room: int) -> FileWords:
    """The rows weigh no more than `room`."""
    latest_first = list(files)[::-1]
    ranked = sorted(latest_first, key=lambda path: rank(memo, path, files[path]))
    rows = []
    reverted = [path for path in ranked if files[path].is_reverted]
    for (cause, how), paths in _by_cause(files, reverted).items():
        rows.append(_reverted(cause, how, listed(_name(files[p], state) for p in paths)))
    room -= sum(weigh(row) + NEWLINE for row in rows)
    if room < 0:
        rows, reverted = [], []
    apart: dict[str, list[str]] = {}
    known = [p for p in ranked if p not in reverted and (p in memo.edited or p in memo.seen)]
    for path in known[:_MOST_APART]:
        heading = _heading(memo, path, files[path], state)
        if (left := room - _weight(block := [heading + _ranges(files[path])])) >= 0:
            apart[path], room = block, left
    for path, brief in apart.items():
        if (untold := files[path]).rows and not untold.is_repeated:
            block = [_heading(memo, path, untold, state), *untold.rows]
            if (left := room + _weight(brief) - _weight(block)) >= 0:
                apart[path], room = block, left
    rows += (row for block in apart.values() for row in block)
    rest = [path for path in ranked if path not in apart and path not in reverted]
    return FileWords(rows, _items(files, rest, state, "other " if rows else "", memo.unlisted))


def listed(names: Iterable[str]) -> str:
    """The first few, which must be clean, and a count of the rest."""
    shown, *rest = ([each] for each in names)
    for (name,) in rest:
        if sum(map(len, shown)) + 2 * len(shown) + len(name) > _LIST_LENGTH:
            break
        shown.append(name)
    return first_of(shown, len(rest) + 1)


def cause_of(untold: Untold) -> str:
    return " and ".join(filter(None, untold.causes))


def _by_cause(files: Mapping[str, Untold], paths: list[str]) -> dict[tuple[str, str], list[str]]:
    groups: dict[tuple[str, str], list[str]] = {}
    for path in paths:
        groups.setdefault((cause_of(files[path]), files[path].how), []).append(path)
    return groups


def _reverted(cause: str, how: str, names: str) -> str:
    if cause.startswith(BY_AN_AGENT) and " and " not in cause:
        said = f"A{cause.removeprefix('by a')} reverted your edit of {names}"
    else:
        said = f"Your edit of {names} was reverted {cause}".rstrip()
    return said + (f" ({how})" if how else "")


def _heading(memo: Memo, path: str, untold: Untold, state: State) -> str:
    role, cause = "edited" if path in memo.edited else "read", f" {cause_of(untold)}".rstrip()
    start = f"Removed{cause}, a" if _is_gone(untold, state) else f"Changed{cause}, in a"
    return f"{start} file that you have {role}: {_name(untold, state)}"


def _ranges(untold: Untold) -> str:
    if not (ranges := untold.ranges):
        return ""
    is_one = len(ranges) == 1 and "-" not in ranges[0]
    more = ", …" * (len(ranges) > MOST_RANGES)
    return f" (line{'' if is_one else 's'} {', '.join(ranges[:MOST_RANGES])}{more})"


def _items(
    files: Mapping[str, Untold], paths: list[str], state: State, other: str, unlisted: int
) -> dict[str, list[str]]:
    items: dict[str, list[str]] = {f"{unlisted} more files changed": []} if unlisted else {}
    for (cause, _), group in _by_cause(files, paths).items():
        names = listed(
            _name(files[each], state) + " (removed)" * _is_gone(files[each], state)
            for each in group
        )
        count = f"{len(group)} {other}files" if len(group) > 1 else f"{other and 'another '}file"
        items[f"{count} changed {cause}".rstrip() + f": {names}"] = group
    return items


def _name(untold: Untold, state: State) -> str:
    workspace = state.workspaces.get(untold.workspace)
    return path_end(untold.name, 100) + (workspace.where if workspace else "")


def _is_gone(untold: Untold, state: State) -> bool:
    files = (workspace := state.workspaces.get(untold.workspace)) and workspace.files
    return bool(files and not files.truncated and untold.name not in files.entries)


def _weight(block: list[str]) -> int:
    return sum(weigh(row) + NEWLINE for row in block)
