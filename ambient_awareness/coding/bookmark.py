"""Where one conversation stands in the news of the published page."""

from typing import NamedTuple

from ambient_awareness.coding.calls import Request
from ambient_awareness.coding.memo import Memo
from ambient_awareness.conversation.marks import Mark, read_mark
from ambient_awareness.events.fields import UNNAMED
from ambient_awareness.renderers.page import Page
from ambient_awareness.renderers.profiles import Audience, profile_named
from ambient_awareness.state import State
from ambient_awareness.state.core.news_log import Cursor, cursor_after
from ambient_awareness.state.core.users import NOBODY

RECENT = 3600  # A new conversation hears this much of the notes that others have heard.


class Bookmark(NamedTuple):
    page: Page
    audience: Audience
    cursor: Cursor
    since: Mark | None  # `None` when its history must be sent a whole briefing.
    is_in_log: bool  # Its mark has a position in this log.
    files_known_until: float  # Whatever the cursor says.


def bookmark(page: Page, request: Request, memo: Memo) -> Bookmark:
    state, is_sub = page.state, request["call"].get("is_sub", False)
    user = state.settings.user_for(UNNAMED)
    audience = Audience(user, profile_named(request["profile"]), is_anonymous=True)
    mark = read_mark(memo.mark)
    since = mark if mark and mark.is_for(audience) and not memo.has_lost_lines else None
    if cursor := mark and mark.cursor_in(state, user):
        return Bookmark(page, audience, cursor, since, True, 0.0)
    cursor = state.users.get(user, NOBODY).cursor_of(audience.profile.only_own)
    if is_sub:
        cursor = cursor.furthest(Cursor(state.news_number))
    if mark:  # Under another log, as while a host held the store, it has heard of the workspace.
        heard = max((item.number for item in state.news if item.at <= memo.heard), default=0)
        cursor = _past(cursor, heard, "git", "listening")
        return Bookmark(page, audience, cursor, since, False, memo.looked)
    if not is_sub:
        cursor = _before_recent(cursor, state)
    memo.is_new, memo.notes_from = True, cursor.unread_from
    return Bookmark(page, audience, _past(cursor, state.news_number, "files"), None, False, 0.0)


def _past(cursor: Cursor, number: int, *sections: str) -> Cursor:
    return cursor.furthest(cursor_after(number, sections, (), ()))


def _before_recent(cursor: Cursor, state: State) -> Cursor:
    recent = [item.number for item in state.news if state.now - item.at < RECENT]
    return cursor.up_to(min(recent) - 1) if recent else cursor
