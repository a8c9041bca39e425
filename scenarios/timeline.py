"""Each change to a briefing, with the event that caused it."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from ambient_awareness.events import Event
from ambient_awareness.renderers.line import Line
from ambient_awareness.renderers.news import NEWS
from ambient_awareness.scenarios.simulation import Simulation
from ambient_awareness.scenarios.watcher import Watcher
from ambient_awareness.state.subjects.presence import zone_of

_AGE = re.compile(r"\b(?:\d+[smhd])+\b")
_AGE_OF_NEWS = re.compile(r" \((?:\d+[smhd])+ ago\)")


@dataclass(frozen=True)
class Change:
    """The lines that `event` took away and added, and the whole briefing after it."""

    at: float
    event: Event
    removed: tuple[str, ...]
    added: tuple[str, ...]
    briefing: str
    zone: str  # The user's, in which the briefing tells the time.


class Timeline(Watcher):
    """Ages that merely grow are no change."""

    def __init__(
        self, user: str, on_change: Callable[[Change], object], profile: str | None = None
    ) -> None:
        self._user, self._on_change, self._profile = user, on_change, profile
        self._shown: dict[str, tuple[object, str]] = {}

    def look(self, simulation: Simulation, event: Event) -> None:
        briefing = simulation.briefing(self._user, self._profile)
        reading = briefing._reading
        shown = reading.fitted.shown
        lines = {
            line.label: _entry(line, shown[line.label])
            for line in reading.lines
            if line.label in shown
        }
        before, self._shown = self._shown, lines
        removed, added = _differing(before, lines), _differing(lines, before)
        if removed or added:
            zone = zone_of(simulation.state, reading.view.user)
            self._on_change(Change(simulation.now, event, removed, added, briefing.text, zone))


def news_without_ages(text: str) -> str:
    """News is never compared for a model, so its line has no gist that leaves them out."""
    return _AGE_OF_NEWS.sub("", text)


def _entry(line: Line, shown: int) -> tuple[object, str]:
    text = line.shortened(shown)
    if line.section == NEWS:
        return news_without_ages(text), text
    return (line.signature(), _AGE.sub("", text)), text


def _differing(
    lines: dict[str, tuple[object, str]], others: dict[str, tuple[object, str]]
) -> tuple[str, ...]:
    return tuple(
        text
        for label, (gist, text) in lines.items()
        if label not in others or others[label][0] != gist
    )
