"""The lines in which two versions of a file differ, in a form that is safe for a prompt."""

import re
from collections import Counter
from difflib import SequenceMatcher
from os.path import commonprefix
from typing import Any, NamedTuple

from ambient_awareness.events.masking import MASK
from ambient_awareness.events.masking.names import is_secret_field
from ambient_awareness.renderers.escaping import clean_code

MOST_ROWS = 40
MOST_RANGES = 6
_MOST_COMPARED = 1500  # Lines, as comparing may take the square of that.
_LONGEST_ROW = 240
_ASSIGNED = re.compile(r"""\b([\w.-]{1,80})["']?\s*[:=]""")
_ONLY_A_VALUE = re.compile(r"""\s*(value: |["']|\S+$)""")
_VALUE = re.compile(r""""[^"]{6,}"|'[^']{6,}'|(?:(?<=value: )|(?<=  ))[^\s"'(]{6,}$""")


class Difference(NamedTuple):
    rows: list[str] | None  # `None` when they are too many.
    ranges: list[str]  # By the new numbers.
    adds_words: bool  # A formatter only moves and drops words.
    is_layout: bool  # It has dropped none either.


def difference(before: bytes, after: bytes) -> Difference:
    old, new = _lines(before), _lines(after)
    spans = _spans(old, new)
    ranges = [f"{c + 1}-{d}" if d > c + 1 else str(min(c + 1, len(new))) for _, _, c, d in spans]
    ranges = ranges or ["ends only"] * (before != after)
    added = _words([line for _, _, c, d in spans for line in new[c:d]])
    is_layout = added == _words([line for a, b, _, _ in spans for line in old[a:b]])
    adds_words = not is_layout and not added.keys() <= _words(old).keys()
    if sum(b - a + d - c for a, b, c, d in spans) > MOST_ROWS:
        return Difference(None, ranges, adds_words, is_layout)
    rows: list[str] = []
    for a, b, c, d in spans:
        rows += (_row(old, number, "-") for number in range(a, b))
        rows += (_row(new, number, "+") for number in range(c, d))
    return Difference(rows, ranges, adds_words, is_layout)


def _lines(data: bytes) -> list[str]:
    """Numbered as editors number them. A change of line ends alone changes none."""
    text = data.decode("utf-8-sig", "backslashreplace").replace("\r\n", "\n")
    return text.removesuffix("\n").split("\n") if text else []


def _words(lines: list[str]) -> Counter[str]:
    """Operators count, and brackets, quotes and commas do not."""
    return Counter(re.findall(r"\w+|[^\w\s()'\",;\\]", " ".join(lines)))


def _spans(old: list[str], new: list[str]) -> list[tuple[int, int, int, int]]:
    """Each says that `old[a:b]` became `new[c:d]`."""
    both: Any = [old, new]
    start = len(commonprefix(both))  # noqa: RUF071  (it takes lists too)
    end = len(commonprefix([each[start:][::-1] for each in both]))  # noqa: RUF071
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    if max(len(old), len(new)) > _MOST_COMPARED and not _is_sparse(old, new):
        return [(start, start + len(old), start, start + len(new))]
    return [
        (start + a, start + b, start + c, start + d)
        for tag, a, b, c, d in SequenceMatcher(None, old, new).get_opcodes()
        if tag != "equal"
    ]


def _is_sparse(old: list[str], new: list[str]) -> bool:
    """Few changes far apart are quick to find, also in a long file."""
    return len({*old} ^ {*new}) <= MOST_ROWS and len({*old}) > len(old) // 3


def _row(lines: list[str], number: int, sign: str) -> str:
    line = lines[number][:1000]
    above = lines[number - 1][-200:] if number and _ONLY_A_VALUE.match(line) else ""
    for name in [*_ASSIGNED.findall(line), *re.findall(r"[\w.-]+", above)[-1:]]:
        line = _masked(name, line)
    return f"  {number + 1} {sign}{clean_code(line, _LONGEST_ROW)}"


def _masked(name: str, line: str) -> str:
    """In code, a secret may stand some way after its name: as a default, or on the next line."""
    return _VALUE.sub(lambda e: MASK if is_secret_field(name, e[0].strip("\"'")) else e[0], line)
