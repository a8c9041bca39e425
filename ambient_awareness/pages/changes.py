"""What changed from one briefing to the next."""

from ambient_awareness.renderers.context import Reading
from ambient_awareness.renderers.line import Line
from ambient_awareness.renderers.marks import Seen, seen
from ambient_awareness.renderers.news import NEWS
from ambient_awareness.scenarios.timeline import news_without_ages


class Changes:
    """As for a model, an age that grows or a gauge that jitters is no change."""

    def __init__(self) -> None:
        self._known: dict[str, Seen] = {}  # By label, as of each line's last change.
        self._texts: dict[str, str] = {}

    def to(self, reading: Reading) -> tuple[list[str], list[str]]:
        """The labels of the lines that are new or changed, and the lines that were there before."""
        shown, known, before = reading.fitted.shown, self._known, self._texts
        lines = {line.label: line for line in reading.lines if line.label in shown}
        changed = {
            label: _seen(line)
            for label, line in lines.items()
            if label not in known or _seen(line).differs(known[label])
        }
        self._known = {label: changed.get(label) or known[label] for label in lines}
        self._texts = {label: line.shortened(shown[label]) for label, line in lines.items()}
        return [*changed], [
            t for label, t in before.items() if label in changed or label not in lines
        ]


def _seen(line: Line) -> Seen:
    return Seen(news_without_ages(line.text), b"") if line.section == NEWS else seen(line)
