"""Fitting lines under the token ceiling.

Lists are shortened first, then whole lines go from the least important. Health, alerts,
interrupts, staleness and the news are never left out: they are shortened last, and cut if need be.
Room that is left over goes to the items that were clipped, and then to the lines that are extras.
A last line names or counts every line that is left out.
"""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ambient_awareness.renderers.line import ESSENTIAL, NEWLINE, Line, count_of, first_of
from ambient_awareness.renderers.slots import SHARE_A_ROW
from ambient_awareness.renderers.tokens import PER_TOKEN, cut, weigh

_MAX_NAMED = 4


class Fitted(NamedTuple):
    """`text` starts with a newline. `shown` has the item count of each label that is in it."""

    text: str
    shown: dict[str, int]
    omitted: list[Line]


class _Row:
    """A line at its current length."""

    def __init__(self, line: Line) -> None:
        self.line, self.shown = line, len(line.items)
        self.text, self.weight = line.text, line.weight

    def resize(self, weight: int) -> None:
        """Show as many items as fit in `weight`, and at least one."""
        line = self.line
        if len(line.items) > 1:
            sizes = range(1, len(line.items))
            fitting = bisect_right(sizes, weight - NEWLINE, key=lambda n: weigh(line.shortened(n)))
            self.shown = len(line.items) if line.weight <= weight else max(1, fitting)
            self._show(line.shortened(self.shown))

    def cut(self, weight: int) -> None:
        """Cut the one item that is left, so that the count after it stays."""
        line = self.line
        if self.weight > weight and line.items:
            room = weigh(line.items[0]) - (self.weight - weight)
            if room >= 3 * PER_TOKEN:
                self._show(
                    replace(line, items=[cut(line.items[0], room), *line.items[1:]]).shortened(1)
                )
            elif line.counted:
                self.shown = 0
                self._show(line.shortened(0))
        self._show(cut(self.text, weight - NEWLINE))

    def lengthen(self, room: int) -> None:
        """Spend up to `room` on the items that are shown clipped, from the first."""
        line, items = self.line, list(self.line.items)
        if self.text != line.shortened(self.shown):
            return  # It was cut.
        for index, whole in enumerate(line.in_full[: self.shown]):
            longer = cut(whole, weigh(items[index]) + room)
            if len(longer) > len(items[index]):
                room -= weigh(longer) - weigh(items[index])
                items[index] = longer
        self._show(replace(line, items=items).shortened(self.shown))

    def _show(self, text: str) -> None:
        self.text, self.weight = text, weigh(text) + NEWLINE


def fit(lines: Sequence[Line], budget: int) -> Fitted:
    lines = _without_repeats(lines)
    clipped = [line for line in lines if line.in_full and line.in_full != line.items]
    if not clipped and sum(line.weight for line in lines) <= budget:
        shown = {line.label: len(line.items) for line in lines}
        return Fitted(_join([(line.section, line.text) for line in lines]), shown, [])
    in_order = [_Row(line) for line in lines]
    rows = [row for row in in_order if not row.line.is_extra]
    ranked = sorted(reversed(rows), key=lambda row: row.line.priority)  # noqa: C414  (ties)
    ordinary = [row for row in ranked if row.line.priority < ESSENTIAL]
    essential = ranked[len(ordinary) :]
    omitted: list[Line] = []
    extras = [row for row in in_order if row.line.is_extra]  # Left out until they prove to fit.

    def noted(names: int) -> str:
        return _omitted([*omitted, *(row.line for row in extras)], names)

    note = noted(0)

    def excess() -> int:
        return sum(row.weight for row in rows) + (weigh(note) + NEWLINE if note else 0) - budget

    for row in ordinary:
        if excess() > 0:
            row.resize(row.weight - excess())
    for row in essential:
        if excess() > 0 and row.line.counted:
            row.resize(max(budget // 3, row.weight - excess()))
    for row in ordinary:
        if excess() > 0:
            rows.remove(row)
            omitted.append(row.line)
            few = len(omitted) <= _MAX_NAMED and row is not ordinary[-1]
            note = noted(len(omitted) if few else 0)
    if excess() > 0:
        _share_out(essential, sum(row.weight for row in essential) - excess())
    else:
        if weigh(named := noted(len(lines))) - weigh(note) <= -excess():
            note = named
        for row in reversed(essential):
            row.resize(row.weight - excess())
    for row in reversed(essential):
        if row.line in clipped and excess() < 0:
            row.lengthen(-excess())
    names = len(lines) if note == noted(len(lines)) else 0
    for row in [] if omitted else sorted(extras, key=lambda row: -row.line.priority):
        before = note, extras
        extras = [each for each in extras if each is not row]
        note = noted(names)
        row.resize(-excess())
        if row.weight <= -excess():
            rows.append(row)
        else:
            note, extras = before
    omitted += (row.line for row in extras)
    texts = [(row.line.section, row.text) for row in in_order if row in rows]
    if note:
        texts.append(("omitted", note))
    return Fitted(_join(texts), {row.line.label: row.shown for row in rows}, omitted)


def _without_repeats(lines: Sequence[Line]) -> list[Line]:
    labels = {line.label for line in lines}
    return [
        replace(line, items=line.beside[1]) if line.beside and line.beside[0] in labels else line
        for line in lines
    ]


def _share_out(rows: Sequence[_Row], budget: int) -> None:
    """An equal share each; what a short line does not need goes to the longer ones."""
    for index, row in enumerate(sorted(rows, key=lambda row: row.weight)):
        share = budget // (len(rows) - index)
        row.resize(share)
        row.cut(share)
        budget -= row.weight


def _omitted(lines: Sequence[Line], names: int) -> str:
    """It names that many of them, and counts the rest."""
    if not lines:
        return ""
    if not names:
        return f"Omitted: {count_of(len(lines), 'line')}"
    return f"Omitted: {first_of([line.label for line in lines[:names]], len(lines))}"


def _join(texts: Sequence[tuple[str, str]]) -> str:
    parts, previous = [], ""
    for section, text in texts:
        parts += [" | " if (previous, section) in SHARE_A_ROW else "\n", text]
        previous = section
    return "".join(parts)
