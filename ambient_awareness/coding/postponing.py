"""A file that keeps changing is told a few times in a turn. Its further changes are postponed."""

from ambient_awareness.coding.claims import is_named
from ambient_awareness.coding.memo import Memo

TOLD_IN_A_TURN = 3  # Times for one file. More, as for a log, would only be noise.
LONGEST_WAIT = 300  # Seconds, as a turn may last for hours.
_MOST_WRITTEN = 100


def note_written(memo: Memo) -> None:
    """Claims are dropped once their work has been seen, and what they wrote matters for longer."""
    for claim in (each for each in memo.claims if each.end is not None and not each.has_lapsed):
        for path in claim.paths:
            memo.written[path] = memo.written.pop(path, False) or claim.is_edit
    memo.written = dict(list(memo.written.items())[-_MOST_WRITTEN:])


def may_wait(memo: Memo, key: str, path: str, *, has_only_grown: bool) -> bool:
    """Never a change to the agent's work. What a command of its wrote may be a log, if it grows."""
    if memo.told.get(key, 0) < TOLD_IN_A_TURN or memo.written.get(path):
        return False
    return has_only_grown or not is_named(path, memo.written)


def is_overdue(memo: Memo, now: float) -> bool:
    return bool(memo.postponed) and not 0 <= now - memo.postponed_at < LONGEST_WAIT
