"""A file that keeps changing is told a few times in a turn. Its further changes are postponed."""

from ambient_awareness.coding.memo import Memo, Untold

TOLD_IN_A_TURN = 3  # Times for one file. More, as for a log, would only be noise.
LONGEST_WAIT = 300  # Seconds, as a turn may last for hours.


def may_wait(memo: Memo, path: str, untold: Untold) -> bool:
    """Never a change to the agent's work. A file that it has seen may be a log, if it grows."""
    edit = memo.edited.get(path)
    if memo.told.get(path, 0) < TOLD_IN_A_TURN or untold.is_reverted or (edit and edit.is_by_edit):
        return False
    return untold.has_only_grown or not (edit or path in memo.seen)


def is_overdue(memo: Memo, now: float) -> bool:
    return bool(memo.postponed_at) and not 0 <= now - memo.postponed_at < LONGEST_WAIT
