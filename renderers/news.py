"""The `Since last chat:` line."""

from collections.abc import Sequence

from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.line import ESSENTIAL, Line
from ambient_awareness.state.news_log import Item

NEWS = "since_last_chat"


def news_text(item: Item) -> str:
    return clean(item.wording, 200) or "(blank)"


def news_line(items: Sequence[Item], lost: int, most: int) -> Line:
    listed = [news_text(item) for item in items[:most]]
    more = lost + len(items) - len(listed)
    return Line(
        NEWS, "Since last chat", items=listed, separator="; ", more=more, priority=ESSENTIAL
    )
