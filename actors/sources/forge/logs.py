"""Finding the first error of a step in the log of a GitHub Actions job."""

import re
from datetime import UTC, datetime

from ambient_awareness.events.terminal import as_shown

_MARK = "##[error]"
_LONGEST_LINE = 2000
_STAMP = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ?", re.MULTILINE)
# The runner's own lines that open a step, with its script and its environment.
_OPENING = re.compile(r"^(?:shell: |with:|env:)", re.MULTILINE)
SAYS_NOTHING = re.compile(r"(?:completed|failed) with exit code|The operation was canceled")
# From the most telling to the least, as a test that passes may well print an error.
_ERRORS = [
    re.compile(pattern)
    for pattern in (
        r"(?:FAILED|ERROR) \S+(?:::|\.py\b)|(?:FAIL|ERROR): \w+ \(|--- FAIL: |● (?!Console$)"
        r"|not ok \d|test \S+ \.\.\. FAILED|FAIL +(?:\[|\S+ [>\[])|\S+ > .* FAILED$|\d+\) \S.*:$",
        re.escape(_MARK),
        r"(?:\S+:? )?(?:fatal )?(?:error(?:\[\w+\]| [A-Z]+\d+)?|ERROR|fatal|panic): |\[ERROR\] "
        r"|(?:E +)?[\w.]*(?:Error|Exception): |npm (?:error|ERR!) (?!code)|[A-Z]{1,4}\d{3,4} "
        r"|\S+\.\w+:\d+:\d+: (?!warning|note)",
    )
]


def first_error(log: str, started: datetime) -> str | None:
    """Of the step that failed, which `started` then. An earlier one may have been let fail."""
    lines = _output(log, started.astimezone(UTC).isoformat()[:19])
    for pattern in _ERRORS:
        for line, after in zip(lines, [*lines[1:], ""], strict=False):
            if pattern.match(line.lstrip()):
                # What is indented under an error is its message or its place.
                words = f"{line} {after}" if _indent(after) > _indent(line) else line
                return " ".join(words.replace(_MARK, "").split())
    return f"its output ends: {lines[-1].strip()}" if lines else None


def _output(log: str, since: str) -> list[str]:
    """A log has no names of steps, but the runner ends each one that fails with a marked line."""
    for step in log.split("##[group]Run "):
        before, mark, last = step.rpartition(f"Z {_MARK}")
        if mark and before.rpartition("\n")[2] >= since:
            text = _STAMP.sub("", before + mark + last.partition("\n")[0])
            opening, _, rest = text.partition("##[endgroup]")
            text = rest if _OPENING.search(opening) else text.partition("\n")[2]
            lines = (as_shown(each[:_LONGEST_LINE]).rstrip() for each in text.split("\n"))
            return [each for each in lines if _is_output(each)]
    return []


def _is_output(line: str) -> bool:
    if line.startswith(_MARK):
        return not SAYS_NOTHING.search(line)
    return bool(line) and not line.startswith("##[")


def _indent(line: str) -> int:
    line = line.removeprefix(_MARK)
    return len(line) - len(line.lstrip())
