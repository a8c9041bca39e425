"""One line of a briefing, in a form that can be shortened and compared."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from ambient_awareness.events import Event
from ambient_awareness.renderers.tokens import weigh
from ambient_awareness.state import State

NEWLINE = weigh("\n")
ESSENTIAL = 1000  # Lines from this priority up are never left out.


@dataclass
class Line:
    """Reads `label: {lead}{items} (+N more){tail}`. All outside text in it is `clean` already.

    To fit the budget, `items` are left off from the end, down to one. `more` counts those that
    were never listed. `gist` is what must differ for the line to count as changed, by default
    all of it: give one that leaves out ages. `gauges` are percentages that count as changed only
    when they have moved far.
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
    priority: int = 0  # Set from its slot.

    text: str = field(init=False)
    weight: int = field(init=False)

    def __post_init__(self) -> None:
        self.text = self.shortened(len(self.items))
        self.weight = weigh(self.text) + NEWLINE

    def shortened(self, shown: int) -> str:
        more = self.more + len(self.items) - shown
        count = f"{' ' * bool(shown)}(+{more} more)" if more and self.counted else ""
        return (
            f"{self.label}: {self.lead}{self.separator.join(self.items[:shown])}{count}{self.tail}"
        )

    def signature(self) -> str:
        return self.text if self.gist is None else self.gist


def joined(parts: Iterable[str | None], separator: str = " | ") -> str:
    return separator.join(part for part in parts if part)


def most_items(state: State) -> int:
    """More items than this could never fit, so they are not rendered."""
    return state.settings.max_tokens // 8


def untracked(state: State, collection: str) -> str:
    return "; older ones not tracked" if collection in state.overflowed else ""


class Slot(NamedTuple):
    """A section's lines. A lower `place` is shown first, and a lower `priority` left out first.

    `varies` says for whom the lines differ: nobody, users who own something, or every user.
    """

    section: str
    render: Callable[[State, str | None], Iterable[Line]]
    place: int = 500
    priority: int = 50
    varies: Literal["never", "for_owners", "for_users"] = "never"

    def lines(self, state: State, user: str | None) -> list[Line]:
        lines = list(self.render(state, user))
        for line in lines:
            line.priority = self.priority
        return lines
