"""One line of a briefing, in a form that can be shortened and compared."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from ambient_awareness.events import Event
from ambient_awareness.renderers.escaping import clean, untagged
from ambient_awareness.renderers.profiles import Audience
from ambient_awareness.renderers.tokens import allowance, cut, weigh
from ambient_awareness.state import State
from ambient_awareness.state.core.news import MAX_NOTE

NEWLINE = weigh("\n")
ESSENTIAL = 1000  # Lines from this priority up are never left out.


@dataclass
class Line:
    """Reads `label: {lead}{items} (+N more){tail}`. All outside text in it is `clean` already.

    To fit the budget, `items` are left off from the end, down to one. `more` counts those that
    were never listed. `gist` is what must differ for the line to count as changed, by default
    all of it: give one that leaves out ages. `gauges` are percentages that count as changed only
    when they have moved far. `origins` has, for each age in the text, the earliest and latest time
    that it may count from: an age that counts from a later time than before is a change.
    """

    section: str
    label: str
    lead: str = ""
    items: Sequence[str] = ()
    separator: str = ", "
    more: int = 0
    tail: str = ""
    counted: bool = True  # False where items are details, and not worth a "(+N more)".
    gist: str | None = None
    gauges: tuple[int, ...] = ()
    reports: Sequence[Event | dict[str, Any]] = ()  # For the JSON, beside the subject's `listed`.
    origins: tuple[tuple[int, int], ...] = ()
    in_full: Sequence[str] = ()  # The items unclipped, for when there is room to spare.
    # The label of a line that says a part of this one too, and the items to show beside it.
    beside: tuple[str, Sequence[str]] | None = None
    priority: int = 0  # Set from its slot, as are the next two.
    urgent: bool = False
    is_extra: bool = False  # It only gets the room that the other lines leave.

    text: str = field(init=False)
    weight: int = field(init=False)

    def __post_init__(self) -> None:
        self.text = self.shortened(len(self.items))
        self.weight = weigh(self.text) + NEWLINE

    def shortened(self, shown: int) -> str:
        more = self.more + len(self.items) - shown
        count = f"{' ' * bool(shown)}(+{more} more)" if more and self.counted else ""
        text = f"{self.label}: {self.lead}{self.separator.join(self.items[:shown])}{count}"
        # One piece of outside text may close a bracket that another has opened.
        return untagged(text + self.tail) if "<" in text else text + self.tail

    def signature(self) -> str:
        return self.text if self.gist is None else self.gist


def joined(parts: Iterable[str | None], separator: str = " | ") -> str:
    return separator.join(part for part in parts if part)


def count_of(count: int, noun: str, ending: str = "s") -> str:
    return f"{count} {noun}{'' if count == 1 else ending}"


def tally(counts: Mapping[str, int]) -> str:
    """Like "2 staged, 1 modified". A count of none is left out."""
    return ", ".join(f"{count} {word}" for word, count in counts.items() if count)


def first_of(shown: Sequence[str], total: int, separator: str = ", ") -> str:
    """A list within an item, with a count of the rest."""
    return separator.join(shown) + (f" (+{total - len(shown)} more)" if total > len(shown) else "")


def clipped(text: str, state: State) -> str:
    """A host's own words, at up to a third of the ceiling. With room to spare, more is shown."""
    share = cut(clean(text, MAX_NOTE), allowance(state.settings.max_tokens) // 3)
    return max(share, clean(text, 200), key=len)


def most_items(state: State) -> int:
    """More items than this could never fit, so they are not rendered."""
    return state.settings.max_tokens // 8


def untracked(state: State, collection: str, audience: Audience) -> str:
    is_said = collection in state.overflowed and not audience.profile.only_own
    return "; older ones not tracked" if is_said else ""


class Slot(NamedTuple):
    """A section's lines. A lower `place` is shown first, and a lower `priority` left out first.

    `varies` says for whom the lines differ: nobody, users who own something, or every user.
    A change to an `urgent` line is worth an update in the middle of a turn.
    """

    section: str
    render: Callable[[State, Audience], Iterable[Line]]
    place: int = 500
    priority: int = 50
    varies: Literal["never", "for_owners", "for_users"] = "never"
    urgent: bool = False
    is_hosts: bool = False
    public: bool = False  # For a host's section.

    def lines(self, state: State, audience: Audience) -> list[Line]:
        lines = list(self.render(state, audience))
        for line in lines:
            line.priority = audience.profile.priorities.get(self.section, self.priority)
            line.urgent = self.urgent
            line.is_extra = self.section in audience.profile.extras and not self.is_hosts
        return lines


def fullness(percent: float) -> int:
    """A gauge for something that can run out, which moves faster near the top."""
    return round(min(percent, 100) + 2 * max(0, min(percent, 100) - 90))
