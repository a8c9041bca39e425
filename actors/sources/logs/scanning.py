"""Finding the few lines that may tell of an error, with no loop over the others."""

import re
from collections.abc import Iterator
from functools import lru_cache

from ambient_awareness.events.terminal import as_shown

# In lower case. Each line that `plain`, `structured`, `traces` or `builds` begins with has one.
_HINTS = (
    *(b"err", b"eror", b"fata", b"ftl", b"panic", b"exception", b"traceback", b"crit", b"severe"),
    *(b"emerg", b"alert", b"fail", b" 50", b'level":5', b'level": 5', b'level":6', b" # "),
    *(b"\ne0", b"\ne1", b"\nf0", b"\nf1", b"___ ", "●".encode(), b"segmentation fault"),
    *(b"no space left", b"out of memory", b"core dumped", b"command not found", b"killed"),
    *(b"already in use", b"permission denied", b"connection refused", b"too many open"),
    *(b"read-only file", b'  file "', b'"stack', b"exc_info", b"status", b'evel": 6'),
)
_HARMLESS = re.compile(
    rb"(?:INFO|DEBUG)[\]: \t]"
    rb'|(?:level|levelname|severity)(?:=|": ?"?)(?:info|debug|INFO|DEBUG|[23]0)'
)
# A server's error counts whatever the level of its line.
_ACCESS = re.compile(rb'" 5\d\d\b.*')
_STATUS = re.compile(rb'status(?:_code|Code)?(?:=|": ?"?)5\d\d\b.*')


def cleaned(data: bytes) -> bytes:
    """As a terminal would show it. Truncating a file under its writer leaves zeros in it."""
    if b"\0" in data:
        data = data.replace(b"\0", b"")
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n")
    if b"\x1b" in data or b"\r" in data or b"\b" in data:
        data = as_shown(data.decode(errors="replace")).encode()
    return data


def candidates(data: bytes, more: tuple[bytes, ...] = ()) -> list[int]:
    """Where those lines start, from the last to the first."""
    data = b"\n" + data
    # Searching all of it for each hint takes five times as long as first setting aside the lines
    # that have a harmless level, in the form and about the column that the first few have it.
    found = [each for line in data[:600].split(b"\n") if (each := _HARMLESS.search(line))]
    levels = frozenset(each[0] for each in found)
    column = max((each.start() for each in found), default=0) | 7
    unlevelled = list(_lines_without(levels, column).finditer(data))
    text = b"".join([each[0] for each in unlevelled]).lower() + b"\n"
    hinted = {text[start:end] for hint in _HINTS + more for start, end in _lines_with(hint, text)}
    starts = {each.start() for each in unlevelled if each[0].lower() in hinted}
    failed: list[re.Match[bytes]] = []
    if any(each.isupper() for each in levels):  # Such a word may also be in an error's message.
        starts.update(start for start, _ in _lines_with(b"ERROR", data))
        failed += _ACCESS.finditer(data) if b"HTTP/" in data else ()
    if not (levels and all(each.isupper() for each in levels)) and b"status" in data:
        failed += _STATUS.finditer(data)
    starts.update(data.rfind(b"\n", 0, each.start()) for each in failed)
    return sorted(starts, reverse=True)


@lru_cache(64)
def _lines_without(levels: frozenset[bytes], column: int) -> re.Pattern[bytes]:
    lacks = (b"(?!.{0,%d}%b)" % (column, re.escape(each)) for each in levels)
    return re.compile(b"\n%b.+" % b"".join(lacks))


def _lines_with(word: bytes, text: bytes) -> Iterator[tuple[int, int]]:
    """From the line break before each to the one after it."""
    end = 0
    while (at := text.find(word, end)) >= 0:
        end = text.index(b"\n", at + 1)
        yield text.rfind(b"\n", 0, at + 1), end
