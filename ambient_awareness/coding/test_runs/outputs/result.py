"""What the output shows of one run, and the parsing that readers share."""

import re
from collections import Counter
from dataclasses import dataclass, field


@dataclass
class Result:
    """A count is `None` when it is not shown."""

    runner: str
    passed: int | None = None
    failed: int | None = None
    skipped: int = 0
    failing: list[str] = field(default_factory=list)
    passing: list[str] = field(default_factory=list)
    succeeded: bool | None = None  # The runner's verdict. `None` until its summary is seen.
    is_partial: bool = False  # It left out tests that its command line asked for.
    is_interrupted: bool = False
    is_filtered: bool = False  # It says that it picked some of the tests.
    is_cut: bool = False  # A part of its summary is missing.

    def name(self, test: str, *, has_passed: bool) -> None:
        (self.passing if has_passed else self.failing).append(test)

    def add(self, passed: int, failed: int, skipped: int) -> None:
        """The counts of one more part, such as a module."""
        self.end((self.passed or 0) + passed, (self.failed or 0) + failed, skipped)

    def end(self, passed: int | None, failed: int, skipped: int = 0) -> "Result":
        self.skipped += skipped
        self.passed, self.failed, self.succeeded = passed, failed, not failed
        return self


def counts(summary: str) -> Counter[str]:
    """From `2 failed, 1 passed`."""
    return Counter({word: int(n) for n, word in re.findall(r"\b(\d{1,9}) ([a-z]+)", summary)})


class Outline:
    """The headings above a line, by their indent."""

    def __init__(self) -> None:
        self._open: list[tuple[int, str]] = []

    def add(self, line: str, title: str) -> str:
        """Returns the title behind those of its headings."""
        indent = len(line) - len(line.lstrip())
        while self._open and self._open[-1][0] >= indent:
            self._open.pop()
        self._open.append((indent, title))
        return " ".join(each for depth, each in self._open[-10:] if depth)
