"""The `Recent:` line."""

from collections.abc import Iterator

from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.line import Line, Slot, joined
from ambient_awareness.renderers.profiles import Audience
from ambient_awareness.state import State
from ambient_awareness.state.subjects.users import NOBODY


def recent_lines(state: State, audience: Audience) -> Iterator[Line]:
    exchanges = state.users.get(audience.user or "", NOBODY).exchanges
    if topics := [topic for each in exchanges[-2:] if (topic := clean(each.text, 60))]:
        yield Line("recent", "Recent", joined(topics))


RECENT = Slot("recent", recent_lines, priority=40, varies="for_users")  # It follows the news.
