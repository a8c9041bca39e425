"""The state and the events as a 0.1.0 client can read them, and can keep apart by user."""

import heapq
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from ambient_awareness import released
from ambient_awareness.events import AlertResolved, Event
from ambient_awareness.events.codec import builtin_kinds
from ambient_awareness.events.frozen import FrozenDict, evolve
from ambient_awareness.events.versions import is_newly_private
from ambient_awareness.state import State
from ambient_awareness.state.by_user import Owned, unscoped
from ambient_awareness.state.news_log import Feed
from ambient_awareness.state.snapshot import differences, dump_part
from ambient_awareness.state.subjects.users import User
from ambient_awareness.state.subjects.workspaces import Workspace
from ambient_awareness.state.trie import GONE, NO_ENTRIES

_FIELDS = frozenset(
    """
    affect agents alerts alerts_raised backends baseline checks commitments crashes fixes
    fixes_begun goals gpus inner insights interrupts investigation_starts investigators jobs learned
    learning load machine_zone memory messages news news_number now observed_at orchestrator
    overflowed pains process_load processes quiet_since remediations remedies restored_at resumed_at
    routines scheduler services settings silences sources streaks tasks ticks trends trends_read
    unsure users workspaces
    """.split()  # noqa: SIM905
)
# It shows the entries of these only to their `user`, and those of the rest to everyone.
_KEPT_APART = {"alerts", "commitments", "fixes", "goals", "interrupts", "pains", "tasks"}
_ITEM_LENGTH = 10


def old_events(folded: Iterable[Event]) -> Iterator[Event]:
    for event in folded:
        is_new = event.kind not in released.KINDS and builtin_kinds().get(event.kind) is type(event)
        if isinstance(event, AlertResolved) and event.reason == "expired":
            event = evolve(event, reason="cleared")
        if not (is_new or is_newly_private(event)):
            yield event


def old_differences(before: State, after: State) -> Iterator[tuple[str, str, Any]]:
    """Like `differences`, with each value dumped."""
    for field, key, value in chain(differences(before, after), _with_expired_news(before, after)):
        if field not in _FIELDS:
            continue
        whole = getattr(before if value is GONE else after, field)
        is_private = isinstance(whole, Owned) and key not in whole.of(None)
        if is_private and field not in _KEPT_APART:
            continue
        if field == "pains" and (user := unscoped(key)[1]) is not None:
            key = f"{unscoped(key)[0]} ({user})"  # It shows the key.
        if value is GONE:
            yield field, key, value
        elif field == "news":
            yield field, key, _news(value, after.now)
        elif field == "workspaces":
            yield field, key, dump_part(field, _workspace(after.workspaces[key], after))
        elif field == "users":
            yield field, key, _user(value, after.now)
        else:
            yield field, key, dump_part(field, value)


def _with_expired_news(before: State, after: State) -> Iterator[tuple[str, str, Any]]:
    """A feed does not change when its news expires, and it knows nothing of expiry."""
    is_due = before.ticks != after.ticks or any(due <= after.now for due in before.expiries[:1])
    if is_due and before.expires_until:
        if _expired(after.news, after.now):
            yield "news", "", after.news
        for name, user in after.users.items():
            if _expired(user.news, after.now):
                yield "users", name, user


def _expired(feed: Feed, now: float) -> dict[tuple[str, str], int]:
    """The last number that has expired on each subject. It had replaced those before it."""
    return {
        (item.section, item.subject): item.number
        for item in feed
        if item.expires_at is not None and item.expires_at <= now
    }


def _news(feed: Feed, now: float) -> list[Any]:
    expired = _expired(feed, now)
    return [
        tuple(item._replace(text=item.text + item.aside))[:_ITEM_LENGTH]
        for item in feed
        if item.number > expired.get((item.section, item.subject), 0)
    ]


def _user(user: User, now: float) -> Any:
    """Its cursor cannot say which notes are owed, so it is told again from the first of them."""
    cursor = user.cursor
    sections = cursor.sections.without(*(each[0] for each in cursor.owed))
    return dump_part("users", evolve(user, news=())) | {
        "cursor": (cursor.unread_from, dict(sections), cursor.interrupts),
        "news": _news(user.news, now),
    }


def _workspace(workspace: Workspace, state: State) -> Workspace:
    """It is sent whole at each change, so its listing has the cap that it had in 0.1.0."""
    files, most = workspace.files, state.settings.max_entries
    if files and len(files.entries) + len(files.folders) > most:
        entries = FrozenDict(heapq.nsmallest(most, files.entries.items()))
        files = evolve(files, entries=entries, folders=files.folders[:most], truncated=True)
    return evolve(workspace, files=files, history=NO_ENTRIES)
