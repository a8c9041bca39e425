"""The lines in which two versions of a file differ, in a form that is safe for a prompt."""

import re
from collections import Counter
from difflib import SequenceMatcher
from os.path import commonprefix
from typing import Any, NamedTuple

from ambient_awareness.events.masking import MASK, mask
from ambient_awareness.renderers.escaping import clean_code

MOST_ROWS = 40
MOST_RANGES = 6
_MOST_COMPARED = 1500  # Lines, as comparing may take the square of that.
_LONGEST_ROW = 240


class Difference(NamedTuple):
    rows: list[str] | None  # `None` when they are too many.
    ranges: list[str]  # By the new numbers.
    adds_words: bool  # A formatter only moves and drops words.
    is_layout: bool  # It has dropped none either.


def difference(before: bytes, after: bytes) -> Difference:
    old, new = _lines(before), _lines(after)
    spans = _spans(old, new)
    ranges = [f"{c + 1}-{d}" if d > c + 1 else str(min(c + 1, len(new))) for _, _, c, d in spans]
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
    text = data.decode("utf-8-sig", "replace").replace("\r\n", "\n")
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
    line = lines[number]
    if number and len(line.split()) == 1:  # It may be the value of a secret that is named above.
        value = mask(line[:1000].strip())
        line = line if mask(f"{lines[number - 1][-200:]} {value}").endswith(value) else MASK
    return f"  {number + 1} {sign}{clean_code(line, _LONGEST_ROW)}"
