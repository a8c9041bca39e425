"""One error as it was read, before it is masked."""

from typing import NamedTuple


class Found(NamedTuple):
    reasons: tuple[str, ...]  # The root cause, and then what it was raised as, if that differs.
    place: str | None
    lines: list[str]
    tool: str = ""  # The build or test runner whose next round may end it.
    file: str = ""  # The file of tests that it is in, or the names whose update ends Vite's.
