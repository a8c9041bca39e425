"""The `Recent:` line."""

from collections.abc import Iterator

from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.line import Line, Slot, joined
from ambient_awareness.renderers.profiles import Audience
from ambient_awareness.state import State
from ambient_awareness.state.exchanges import Exchange, Exchanges
from ambient_awareness.state.subjects.users import NOBODY


def quoted_by(state: State, user: str) -> tuple[Exchange, ...]:
    exchanges: Exchanges = state.users.get(user, NOBODY).exchanges
    return exchanges[-2:]


def recent_lines(state: State, audience: Audience) -> Iterator[Line]:
    quoted = quoted_by(state, audience.user or "")
    if topics := [topic for each in quoted if (topic := clean(each.text, 60))]:
        yield Line("recent", "Recent", joined(topics))


RECENT = Slot("recent", recent_lines, priority=40, varies="for_users")  # It follows the news.
