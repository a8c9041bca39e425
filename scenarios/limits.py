"""What a file may cost: a fixed amount, and more for each of its bytes, as compressed.

A scenario or a recording may be a stranger's, and a few bytes can ask for a great deal.
"""

import time

FREE_TEXT, TEXT_PER_BYTE = 16 << 20, 200  # A snapshot of users who all say the same packs to 1/120.
FREE_TICKS = 500_000
FREE_SECONDS, SECONDS_PER_MB = 30, 120
FREE_MEMORY, MEMORY_PER_BYTE = 200_000_000, 800


class Allowance:
    """Of one reading of one file, on one thread. Each method raises `ValueError` past its limit."""

    def __init__(self) -> None:
        self.bytes_read = 0
        self._text = self._ticks = 0
        self._began = self._checked = time.thread_time()
        self._memory: int | None = None

    def unpack(self, size: int) -> None:
        self._text += size
        if self._text > FREE_TEXT + TEXT_PER_BYTE * self.bytes_read:
            raise ValueError(
                f"it unpacks to over {TEXT_PER_BYTE} times its size; if you trust it, gunzip it"
            )

    def tick(self, ahead: float) -> None:
        """One tick or time-out, with so many ticks still `ahead` before the next line."""
        self._ticks += 1
        if (total := self._ticks + ahead) > FREE_TICKS + self.bytes_read:
            raise ValueError(
                f"'at' is {total:.3g} ticks after the start, and the limit is {FREE_TICKS:,}; "
                "it counts from 'start', and a longer tick_seconds needs fewer"
            )
        if not self._ticks % 16:
            self.check()

    def check(self) -> None:
        """For what no count foresees, such as a large state that is rendered at each tick."""
        if (now := time.thread_time()) - self._checked < 0.1:
            return
        import psutil  # Most files are played before it is needed.

        self._checked, memory = now, psutil.Process().memory_info().rss
        self._memory = self._memory or memory
        if now - self._began > (most := FREE_SECONDS + SECONDS_PER_MB * self.bytes_read / 1e6):
            raise ValueError(f"it takes over {most:.0f}s to play, the limit for its size")
        if memory - self._memory > (most := FREE_MEMORY + MEMORY_PER_BYTE * self.bytes_read):
            raise ValueError(f"it takes over {most / 1e6:.0f} MB to play, the limit for its size")
