"""The news as one conversation hears it: without its own doing, and with who did the rest."""

from collections.abc import Sequence
from dataclasses import replace

from ambient_awareness.coding import causes
from ambient_awareness.coding.causes import Causes
from ambient_awareness.coding.tools.claims import Claim
from ambient_awareness.state import State
from ambient_awareness.state.core.news_log import Cursor, Item, items_after

_MOST_WITHHELD = 5


def as_heard(state: State, cursor: Cursor, claims: Sequence[Claim], who: Causes) -> list[Item]:
    """The whole log, but for unread changes to files, which the conversation's memo has."""
    fresh = items_after(state.news, cursor.unread_from)
    news = list(state.news[: len(state.news) - len(fresh)])
    for item in fresh:
        if cursor.has_read(item) or not item.text:
            news.append(item)
        elif item.section == "files":
            continue
        elif (cause := who.of_news(item, claims)) is causes.OWN:
            if not item.is_counted:  # It has made untrue what it would have replaced.
                news = [each for each in news if each[2:4] != item[2:4]]
        elif cause.words:
            subject = f"#{item.number}" if item.is_counted else item.subject
            text = f"{cause.words}, {item.wording}"
            news.append(item._replace(text=text, subject=subject, plural=None, times=1, names=()))
        else:
            news.append(item)
    return news


def note_withheld(state: State, cursor: Cursor, claims: Sequence[Claim], who: Causes) -> None:
    """Tools run side by side, so one that is still open keeps what it hides from this reader."""
    others = [each for each in claims if not each.has_lapsed]
    for claim in (each for each in others if each.end is None):
        doubted = [replace(claim, has_lapsed=True), *(c for c in others if c is not claim)]
        for item in as_heard(state, cursor, doubted, who):
            if causes.UNENDED.words in item.text and not cursor.has_read(item):
                claim.withheld = [*claim.withheld, item.wording][-_MOST_WITHHELD:]
