"""The operations that wait for news, or look for a client that does."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import Field

from ambient_awareness.api.awareness import Awareness
from ambient_awareness.coding.environments import PATIENCE
from ambient_awareness.coding.others.own_work import by_agent_above
from ambient_awareness.conversation.look import Request
from ambient_awareness.conversation.marks import digest, read_mark, write_mark
from ambient_awareness.conversation.worth import WAKING
from ambient_awareness.link.folders import conversations_of, make_private
from ambient_awareness.link.waiting import SLICE
from ambient_awareness.renderers.news import NEWS
from ambient_awareness.renderers.page import View
from ambient_awareness.renderers.slots import BUILT_IN
from ambient_awareness.service.arguments import Unavailable
from ambient_awareness.service.briefings import Reader, Since
from ambient_awareness.state import State
from ambient_awareness.state.workspace.forge import outcome_of
from ambient_awareness.state.workspace.workspaces import workspace_at


class Waiter(Since):
    sections: list[str] | None = None


class Waiting(Reader):
    sections: list[str] | None = None
    marks: list[str]  # Where the caller began, by each loop that has answered it.
    began: float
    seconds: float = Field(ge=0, le=SLICE)
    pid: int | None = None  # The caller's, if a coding agent may have started it.


def operations(aware: Awareness) -> list[Callable[[Any], Any]]:
    engine = aware.engine

    def newest_news(given: Waiter) -> int | None:
        if not engine.is_running:
            raise Unavailable("the loop is not running")
        request = engine.request(given.user, given.sections, given.profile)
        return engine.newest_news(request, given.since)

    def begin(request: Request) -> dict[str, Any]:
        engine.catch_up(PATIENCE)
        reading = engine.look("-", request, None).reading
        mark, in_vain = reading.mark_past_all(), _why_in_vain(reading.view, request)
        now = engine.look("-", request, mark._replace(lines={})).text
        return {
            "mark": write_mark(mark),
            "now": now,
            "in_vain": in_vain,
        }

    def wait(given: Waiting) -> dict[str, Any]:
        """With no mark that this loop knows, it gives one, and says how things stand `now`."""
        request = engine.request(given.user, given.sections, given.profile, human=False)
        marks = filter(None, map(read_mark, given.marks))
        if not (mark := next((m for m in marks if m.cursor_in(engine.state, request.user)), None)):
            return begin(request)
        is_for_pr = "pr" in (given.sections or ())
        if is_for_pr and _note_outcomes(engine.state, given.began):
            return {"news": engine.look("-", request, mark._replace(lines={}), is_update=True).text}
        is_own = by_agent_above(given.pid, engine)
        newest = partial(engine.newest_news, request, write_mark(mark), is_own)
        try:
            has_news = engine.waiters().wait(engine.stirred_under(request), newest, given.seconds)
        except RuntimeError:
            raise Unavailable("the loop is not running") from None
        if has_news and is_for_pr:
            _note_outcomes(engine.state, given.began)
        return {"news": engine.look("-", request, mark, is_update=True).text if has_news else None}

    return [newest_news, wait]


def _why_in_vain(view: View, request: Request) -> str | None:
    """Why none of the sections that were asked for can ever have news."""
    if not request.sections or NEWS in request.sections:
        return None
    profile, allowed = view.audience.profile, view.state.settings.sections
    shown = {each for each in request.sections if view.page.is_in(profile, each)}
    if allowed is not None and NEWS not in allowed:
        shown &= {*allowed}
    if not shown:
        return f"the profile {profile.name!r} or the config key 'sections' leaves that out"
    if shown <= {*BUILT_IN} - WAKING - {*view.page.hosts}:
        return f"these are the built-in sections that wake: {', '.join(sorted(WAKING))}"
    if shown == {"pr"} and not any(name.startswith("forge") for name in view.state.sources):
        return "pull requests are not being read: that takes a [forge] table in the user's config"
    return None


def _note_outcomes(state: State, began: float) -> bool:
    """Whether a push has come to an end that no wait had told when this one began."""
    is_new = False
    for top, status in state.pull_requests.items():
        git, pull = workspace_at(state, top).git, status.pull
        is_of_head = pull and git and git.checkout and git.checkout.head == pull.head
        if pull and is_of_head and (outcome := outcome_of(pull)):
            noted = Path(conversations_of(top), f"waited-{digest(top)}")
            with suppress(OSError):  # Then it is not told, or it would end every wait.
                if not noted.exists() or noted.read_bytes() != outcome.encode():
                    make_private(str(noted.parent))
                    noted.write_bytes(outcome.encode())
                    is_new = True
                is_new |= noted.stat().st_mtime > began
    return is_new
