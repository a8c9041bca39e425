"""What changed from one briefing to the next."""

import re
from collections.abc import Callable

from ambient_awareness.conversation.marks import Seen, seen
from ambient_awareness.conversation.reading import Reading
from ambient_awareness.renderers.line import Line
from ambient_awareness.renderers.news import NEWS

_AGE = re.compile(r"\b(?:\d+[smhd])+\b")
_AGE_OF_NEWS = re.compile(r" \((?:\d+[smhd])+ ago\)")


class Changes:
    """`measure` gives what must differ in a line, from the line and as much of it as is shown."""

    def __init__(self, measure: Callable[[Line, str], Seen]) -> None:
        self._measure = measure
        self._known: dict[str, Seen] = {}  # By label, as of each line's last change.
        self._texts: dict[str, str] = {}

    def to(self, reading: Reading) -> tuple[dict[str, str], list[str]]:
        """The lines that are new or changed, by label, and those that they replace or that went."""
        shown, known, before = reading.fitted.shown, self._known, self._texts
        lines = {line.label: line for line in reading.lines if line.label in shown}
        texts = {label: line.shortened(shown[label]) for label, line in lines.items()}
        self._known, self._texts = {}, texts
        added = {}
        for label, line in lines.items():
            measured = self._measure(line, texts[label])
            if label in known and not measured.differs(known[label]):
                self._known[label] = known[label]
            else:
                self._known[label], added[label] = measured, texts[label]
        removed = [text for label, text in before.items() if label in added or label not in lines]
        return added, removed


def as_for_a_model(line: Line, text: str) -> Seen:
    """An age that grows or a gauge that jitters is no change."""
    return _news(line.text) if line.section == NEWS else seen(line)


def all_but_ages(line: Line, text: str) -> Seen:
    if line.section == NEWS:
        return _news(text)
    return Seen(f"{line.signature()}\n{_AGE.sub('', text)}", b"")


def _news(text: str) -> Seen:
    """News is never compared for a model, so its line has no gist that leaves out its ages."""
    return Seen(_AGE_OF_NEWS.sub("", text), b"")
