"""The news log: numbered items, cursors into them, and how a full log makes room."""

from bisect import bisect_left
from collections.abc import Collection, Iterable
from typing import NamedTuple

from ambient_awareness.events.frozen import EMPTY, FrozenDict

LOW, NORMAL, HIGH, CRITICAL = range(4)
IMPORTANCE = {"low": LOW, "normal": NORMAL, "high": HIGH, "critical": CRITICAL}
_MAX_BOUNDARIES = 8
_MAX_NAMES = 200


class Item(NamedTuple):
    """One piece of news. With no `text`, it stands for `times` pieces that made room.

    A later item on the same `subject` replaces it, unless it has a `plural`: then they add up.
    """

    number: int
    at: float
    section: str
    subject: str
    text: str
    importance: int = NORMAL
    plural: str | None = None
    times: int = 1
    names: tuple[str, ...] = ()  # Some of the things counted. One that comes twice counts once.
    part_of: tuple[str, str] | None = None  # A section and subject whose news takes this in.

    @property
    def wording(self) -> str:
        text = f"{self.times} {self.plural}" if self.plural and self.times > 1 else self.text
        more = ", …" if self.times > len(self.names[:3]) else ""
        return f"{text}: {', '.join(self.names[:3])}{more}" if self.names else text


Feed = tuple[Item, ...]


class Cursor(NamedTuple):
    """How far a user has read: all news up to `read`, and some sections further."""

    read: int = 0
    sections: FrozenDict[str, int] = EMPTY
    interrupts: tuple[int, ...] = ()  # The numbers of those that were delivered.

    def has_read(self, item: Item) -> bool:
        return item.number <= self.sections.get(item.section, self.read)

    def furthest(self, other: "Cursor") -> "Cursor":
        """What has been read by either."""
        read = max(self.read, other.read)
        if not (self.sections or other.sections or self.interrupts or other.interrupts):
            return self if read == self.read else other
        pairs = sorted([*self.sections.items(), *other.sections.items()])
        sections = FrozenDict({name: number for name, number in pairs if number > read})
        return Cursor(read, sections, tuple(sorted({*self.interrupts, *other.interrupts})))


def merge(items: Iterable[Item]) -> list[Item]:
    """One item for each subject, in the order of their latest numbers."""
    merged: dict[tuple[str, str], Item] = {}
    for item in items:
        key = item.section, item.subject
        earlier = merged.pop(key, None)
        if earlier and (item.plural or not item.text):
            names = tuple(dict.fromkeys(item.names + earlier.names))
            twice = len(item.names) + len(earlier.names) - len(names)
            item = item._replace(times=item.times + earlier.times - twice, names=names[:_MAX_NAMES])
        merged[key] = item
    return list(merged.values())


def compact(feed: Feed, size: int, cursors: Collection[int]) -> Feed:
    """Keep at most `size` items with text: merge, then count the least important and oldest.

    Counts add up only between the newest cursors, so that those readers' counts stay exact. A
    reader further behind may be told of more than they missed, and never of less.
    """
    bounds = sorted(cursors)[-_MAX_BOUNDARIES:]

    def merge_between_cursors(items: Iterable[Item]) -> list[Item]:
        spans: dict[int, list[Item]] = {}
        for item in items:
            spans.setdefault(bisect_left(bounds, item.number), []).append(item)
        return [item for span in spans.values() for item in merge(span)]

    latest = {(item.section, item.subject): item for item in feed}
    items = merge_between_cursors(
        item
        for item in feed
        if item.plural or not item.text or latest[item.section, item.subject] is item
    )
    ranked = sorted((item for item in items if item.text), key=lambda i: (i.importance, i.number))
    lost = {item.number for item in ranked[:-size]}
    return tuple(
        merge_between_cursors(
            Item(
                item.number,
                item.at,
                item.section,
                "",
                "",
                LOW,
                None,
                1 if item.names else item.times,
            )
            if item.number in lost
            else item
            for item in items
        )
    )
