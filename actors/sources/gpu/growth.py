"""Whether a card's memory is growing toward full, or was taken and is kept level."""

from collections import deque

NEARLY_FULL = 80.0  # Percent. A rise from below this is a job that is starting.
STEP, FALL = 0.1, 2.0  # Percentage points.
RISES = 3
LAST_ROOM, LARGE_GAIN = 95.0, 1.5  # From this percent up, two rises that gain this much will do.
LONGEST_SPAN = 60  # Polls, from the first of those rises to the last.


class Growth:
    """It grows from its third rise in a row, until it has paused for as long as those took."""

    def __init__(self) -> None:
        self._polls = 0
        self._top: float | None = None
        self._rises: deque[tuple[int, float]] = deque(maxlen=RISES)  # When, and from what level.

    def update(self, percent: float) -> bool:
        self._polls += 1
        if self._top is None or self._top < NEARLY_FULL or percent <= self._top - FALL:
            self._top = percent
            self._rises.clear()
        elif percent >= self._top + STEP:
            self._rises.append((self._polls, self._top))
            self._top = percent
        if len(self._rises) < 2:
            return False
        (first, level), (last, _) = self._rises[0], self._rises[-1]
        is_enough = len(self._rises) == RISES or LAST_ROOM <= level <= self._top - LARGE_GAIN
        return is_enough and self._polls - last <= last - first <= LONGEST_SPAN
