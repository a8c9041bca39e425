"""Saying why something is unwell, in the same words for containers and for workloads."""

import re

from ambient_awareness.actors.sources.logs.reading import ErrorReader
from ambient_awareness.events.clipping import abridged, tail
from ambient_awareness.events.fields import Severity
from ambient_awareness.events.masking import safe_text

LONGEST_REASON = 140
_MOST_MASKED, _MOST_KEPT = 50_000, 3000
_LAST_WORDS = 5  # Lines that may follow the error of which a program died.
_MOST_LINES = 80
_SIGNALS = {134: "aborted", 137: "killed", 139: "segmentation fault"}


def rank(severity: Severity | None) -> int:
    """The worst sorts first."""
    return ("critical", "warning", None).index(severity)


def exit_words(code: int, cause: str = "") -> str:
    cause = cause or _SIGNALS.get(code, "")
    return f"exit {code} ({cause})" if cause else f"exit {code}"


def last_error(log: bytes) -> str:
    """The one among its last lines, with its place. Empty if there is none."""
    reader = ErrorReader("log")
    lines = log.splitlines(keepends=True)
    reader.feed(b"".join(lines[:-_LAST_WORDS]))
    reader.report()  # It drops those that have ended.
    reader.feed(b"".join(lines[-_LAST_WORDS:]))
    reader.end()
    report = reader.report()
    if not (report and report.errors):
        return ""
    error = report.errors[-1]
    reason = abridged(error.reason, LONGEST_REASON)
    return f"{reason} ({error.place})" if error.place else reason


def last_lines(log: bytes) -> str:
    """Masked before it is cut, so that no half of a credential is left."""
    text = safe_text(log[-_MOST_MASKED:].decode(errors="replace"), _MOST_MASKED)
    return tail("\n".join(_without_repeats(text.strip().split("\n")[-_MOST_LINES:])), _MOST_KEPT)


def _without_repeats(lines: list[str]) -> list[str]:
    """Of lines that come round and round, the last round. A traceback's may differ in numbers."""
    bare = [re.sub(r"\d+", "", each) for each in lines]
    kept, end = list[str](), len(lines)
    while end:
        start, step = end - 1, 1
        for size in range(1, end // 2 + 1):
            is_trace = len({each[:1].isspace() for each in lines[end - size : end]}) > 1
            same, first = bare if is_trace else lines, end - size
            while first and same[first - 1] == same[first - 1 + size]:
                first -= 1
            if end - first >= 2 * size:
                start, step = end - size, end - first
                break
        kept[:0], end = lines[start:end], end - step
    return kept


def root_cause(error: BaseException) -> BaseException:
    """HTTP clients bury what went wrong under several errors of their own."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return error
