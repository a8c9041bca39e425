"""The news log: numbered items, cursors into them, and how a full log makes room."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable
from math import inf
from typing import Literal, NamedTuple

from ambient_awareness.events.fields import Instant
from ambient_awareness.events.frozen import EMPTY, FrozenDict

LOW, NORMAL, HIGH, CRITICAL = range(4)
IMPORTANCE = {"low": LOW, "normal": NORMAL, "high": HIGH, "critical": CRITICAL}
MAX_BOUNDARIES = 8
_MAX_NAMES = 200
_MAX_OWED = 32

# A note is in the host's words. An outcome says how a problem ended. An escalation is news that
# the library made of an alert. A cue is never told: it only wakes its user to read a line.
Role = Literal["", "note", "outcome", "escalation", "cue"]
Owed = tuple[tuple[str, int, int], ...]  # A section, and the first and last number of a run.


class Item(NamedTuple):
    """One piece of news. With no `text`, it stands for `times` pieces that made room.

    A later item on the same `subject` replaces it, unless it has a `plural`: then they add up.
    That is `=` and the subject that it was told on, or with none `#` and its number.
    """

    number: int
    at: Instant
    section: str
    subject: str
    text: str
    importance: int = NORMAL
    plural: str | None = None
    times: int = 1
    names: tuple[str, ...] = ()  # Some of the things counted. One that comes twice counts once.
    part_of: tuple[str, str] | None = None  # A section and subject whose news takes this in.
    role: Role = ""
    public: bool = False
    expires_at: Instant | None = None
    aside: str = ""  # Follows the text, for an operator only.
    past_at: float | None = None  # The date from which it reads as `past_text`.
    past_text: str = ""

    @property
    def is_counted(self) -> bool:
        """Whether it adds up with others on its subject, as against replacing them."""
        return bool(self.plural or not self.text)

    @property
    def is_note(self) -> bool:
        """One that does not fit waits for the next turn. Other news is then only counted."""
        return bool(self.text) and (self.role == "note" or self.section == "notes")

    @property
    def wording(self) -> str:
        text = f"{self.times} {self.plural}" if self.plural and self.times > 1 else self.text
        more = ", …" if self.times > len(self.names[:3]) else ""
        return f"{text}: {', '.join(self.names[:3])}{more}" if self.names else text


Feed = tuple[Item, ...]


class Cursor(NamedTuple):
    """How far someone has read: all news up to `read`, some sections further, but for `owed`."""

    read: int = 0
    sections: FrozenDict[str, int] = EMPTY
    interrupts: tuple[int, ...] = ()  # The numbers of those that were delivered.
    owed: Owed = ()  # Notes that did not fit, and sections that a turn's profile hid.

    @property
    def is_one_number(self) -> bool:
        return not (self.sections or self.interrupts or self.owed)

    @property
    def unread_from(self) -> int:
        """All up to this number has been read."""
        return min([self.read, *(first - 1 for _, first, _ in self.owed)])

    @property
    def edges(self) -> set[int]:
        """The numbers after which read news may give way to unread, or the other way."""
        return {self.read, *(edge for _, first, last in self.owed for edge in (first - 1, last))}

    def has_read(self, item: Item) -> bool:
        if item.number > self.sections.get(item.section, self.read):
            return False
        return not any(s == item.section and a <= item.number <= b for s, a, b in self.owed)

    def furthest(self, other: "Cursor") -> "Cursor":
        """What has been read by either."""
        if self.is_one_number and other.is_one_number:
            return other if other.read > self.read else self
        read = max(self.read, other.read)
        pairs = sorted([*self.sections.items(), *other.sections.items()])
        sections = FrozenDict({name: number for name, number in pairs if number > read})
        owed = sorted(
            (section, first, int(last))
            for section in {each[0] for each in (*self.owed, *other.owed)}
            for ours in self.unread_runs(section)
            for theirs in other.unread_runs(section)
            if (first := max(ours[0], theirs[0])) <= (last := min(ours[1], theirs[1])) < inf
        )
        interrupts = tuple(sorted({*self.interrupts, *other.interrupts}))
        return Cursor(read, sections, interrupts, _joined(owed)[: 2 * _MAX_OWED])

    def unread_runs(self, section: str) -> list[tuple[int, float]]:
        runs: list[tuple[int, float]] = [(a, b) for s, a, b in self.owed if s == section]
        return [*runs, (self.sections.get(section, self.read) + 1, inf)]

    def up_to(self, last: int) -> "Cursor":
        """As if nothing after the number `last` had been read."""
        sections = FrozenDict({name: min(number, last) for name, number in self.sections.items()})
        interrupts = tuple(number for number in self.interrupts if number <= last)
        return Cursor(min(self.read, last), sections, interrupts, self.owed)


def items_after(feed: Feed, number: float) -> Feed:
    """The items with a higher number. A feed is in the order of numbers."""
    return feed[bisect_right(feed, number, key=lambda item: item.number) :]


def _joined(runs: Iterable[tuple[str, int, int]]) -> Owed:
    """Sorted runs, with those that touch made one."""
    joined: list[tuple[str, int, int]] = []
    for section, first, last in runs:
        if joined and joined[-1][0] == section and joined[-1][2] + 1 == first:
            first = joined.pop()[1]
        joined.append((section, first, last))
    return tuple(joined)


def cursor_after(
    read: int, sections: Iterable[str] | None, interrupts: tuple[int, ...], owed: Owed
) -> Cursor:
    """The cursor of someone who has read just this."""
    if sections is None:
        return Cursor(read, EMPTY, interrupts, owed)
    return Cursor(0, FrozenDict(dict.fromkeys(sections, read)), interrupts, owed)


def runs_of(owed: Collection[Item], among: Iterable[Item]) -> Owed:
    """Runs of numbers that hold the `owed` items, and no others from `among`."""
    numbers, runs = {item.number for item in owed}, list[tuple[str, int, int]]()
    is_open: dict[str, int] = {}
    for item in sorted(among):
        if item.number not in numbers:
            is_open.pop(item.section, None)
        elif (index := is_open.get(item.section)) is None:
            is_open[item.section] = len(runs)
            runs.append((item.section, item.number, item.number))
        else:
            runs[index] = item.section, runs[index][1], item.number
    return tuple(sorted(runs)[:_MAX_OWED])


def merge(items: Iterable[Item]) -> list[Item]:
    """One item for each subject, in the order of their latest numbers."""
    merged: dict[tuple[str, str], Item] = {}
    for item in items:
        key = item.section, item.subject
        earlier = merged.pop(key, None)
        if earlier and item.is_counted:
            names = tuple(dict.fromkeys(item.names + earlier.names))
            twice = len(item.names) + len(earlier.names) - len(names)
            item = item._replace(times=item.times + earlier.times - twice, names=names[:_MAX_NAMES])
        merged[key] = item
    return list(merged.values())


def compact(feed: Feed, size: int, cursors: Collection[int], heard: int = 0) -> Feed:
    """Keep at most `size` items with text: merge, then count the least important and oldest.

    Items up to the number `heard` go first, and public ones last.

    Counts add up only between the newest cursors, so that those readers' counts stay exact. A
    reader further behind may be told of more than they missed, and never of less.
    """
    bounds = sorted(cursors)[-MAX_BOUNDARIES:]

    def merge_between_cursors(items: Iterable[Item]) -> list[Item]:
        spans: dict[int, list[Item]] = {}
        for item in items:
            spans.setdefault(bisect_left(bounds, item.number), []).append(item)
        return [item for span in spans.values() for item in merge(span)]

    latest = {(item.section, item.subject): item for item in feed}
    items = merge_between_cursors(
        item for item in feed if item.is_counted or latest[item.section, item.subject] is item
    )
    ranked = sorted(
        (item for item in items if item.text),
        key=lambda i: (i.number > heard, i.public, i.importance, i.number),
    )
    lost = {item.number for item in ranked[:-size]}
    return tuple(merge_between_cursors(counted(i) if i.number in lost else i for i in items))


def counted(item: Item) -> Item:
    """What stands for an item that made room. Public ones are counted apart."""
    times, subject = 1 if item.names else item.times, "public" if item.public else ""
    return Item(
        item.number, item.at, item.section, subject, "", LOW, None, times, public=item.public
    )
