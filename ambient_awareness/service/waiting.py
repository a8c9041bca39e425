"""The operations that wait for news, or look for a client that does."""

from collections.abc import Callable
from functools import partial
from typing import Any

from pydantic import Field

from ambient_awareness.api.awareness import Awareness
from ambient_awareness.coding.environments import PATIENCE
from ambient_awareness.coding.others.own_work import by_agent_above
from ambient_awareness.conversation.marks import read_mark, write_mark
from ambient_awareness.link.waiting import SLICE
from ambient_awareness.service.arguments import Unavailable
from ambient_awareness.service.briefings import Since


class Waiter(Since):
    sections: list[str] | None = None


class Waiting(Waiter):
    seconds: float = Field(ge=0, le=SLICE)
    pid: int | None = None  # The caller's, if a coding agent may have started it.


def operations(aware: Awareness) -> list[Callable[[Any], Any]]:
    engine = aware.engine

    def newest_news(given: Waiter) -> int | None:
        if not engine.is_running:
            raise Unavailable("the loop is not running")
        request = engine.request(given.user, given.sections, given.profile)
        return engine.newest_news(request, given.since)

    def wait(given: Waiting) -> dict[str, Any]:
        """With no `since` that this loop knows, it gives one, and says how things stand `now`."""
        request = engine.request(given.user, given.sections, given.profile, human=False)
        mark = read_mark(given.since)
        if not (mark and mark.cursor_in(engine.state, request.user)):
            engine.catch_up(PATIENCE)
            look = engine.look("-", request, None)
            return {"since": write_mark(look.reading.mark_past_all()), "now": look.text}
        is_own = by_agent_above(given.pid, engine)
        newest = partial(engine.newest_news, request, given.since, is_own)
        try:
            has_news = engine.waiters().wait(engine.stirred_under(request), newest, given.seconds)
        except RuntimeError:
            raise Unavailable("the loop is not running") from None
        news = engine.look("-", request, mark, is_update=True).text if has_news else None
        return {"since": given.since, "news": news}

    return [newest_news, wait]
