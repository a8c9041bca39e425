"""Saying why something is unwell, in the same words for containers and for workloads."""

from ambient_awareness.actors.sources.logs.reading import ErrorReader
from ambient_awareness.events.clipping import abridged, tail
from ambient_awareness.events.fields import Severity
from ambient_awareness.events.masking import safe_text

LONGEST_REASON = 140
_MOST_MASKED, _MOST_KEPT = 50_000, 3000
_SIGNALS = {134: "aborted", 137: "killed", 139: "segmentation fault"}


def rank(severity: Severity | None) -> int:
    """The worst sorts first."""
    return ("critical", "warning", None).index(severity)


def exit_words(code: int, cause: str = "") -> str:
    cause = cause or _SIGNALS.get(code, "")
    return f"exit {code} ({cause})" if cause else f"exit {code}"


def last_error(log: bytes) -> str:
    """With its place. Empty if there is none."""
    reader = ErrorReader("log")
    reader.feed(log)
    report = reader.report(is_idle=True)
    if not (report and report.errors):
        return ""
    error = report.errors[-1]
    reason = abridged(error.reason, LONGEST_REASON)
    return f"{reason} ({error.place})" if error.place else reason


def last_lines(log: bytes) -> str:
    """Masked before it is cut, so that no half of a credential is left."""
    text = safe_text(log[-_MOST_MASKED:].decode(errors="replace"), _MOST_MASKED)
    return tail(text.strip(), _MOST_KEPT)


def root_cause(error: BaseException) -> BaseException:
    """HTTP clients bury what went wrong under several errors of their own."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return error
