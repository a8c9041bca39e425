"""The one decision of what is worth telling: at a turn's start, in its middle, or between turns."""

from collections.abc import Callable

from ambient_awareness.conversation.marks import IN_PART, Mark, seen
from ambient_awareness.conversation.reading import Reading
from ambient_awareness.renderers.page import View
from ambient_awareness.renderers.people import departure_for
from ambient_awareness.renderers.slots import section_of
from ambient_awareness.state.core.news_log import LOW, Item, items_after
from ambient_awareness.state.core.users import NOBODY, private_news

IsOwn = Callable[[Item], bool]

# The built-in sections that have news of more than low importance. The others are only lines.
WAKING = {
    *("alerts", "errors", "system", "processes", "gpu", "insights", "remediation"),
    *("git", "tests", "listening", "pr", "tasks"),
    *("user", "departure", "goals", "interrupts", "notes"),
}
_OF_THE_WORKSPACE = ("git", "tests", "listening")
_SEEN_WITHIN = 2  # Seconds after a turn in which a source may still report what its tools did.


def is_worth_telling(reading: Reading, *, is_update: bool) -> bool:
    """At a turn's start any change is. In its middle, only what may bear on the next step."""
    view, since = reading.view, reading.since
    if since is None or reading.is_another_day():
        return True
    if is_update:
        return bool(view.interrupts or _weighty(view)) or _has_urgent_line(reading, since)
    return not reading.is_quiet or _is_time_due(reading, since)


def newest_to_wake_for(view: View, since: Mark | None, is_own: IsOwn) -> int:
    """The number of the newest news that is worth a turn of its own, or 0.

    That is what a turn under way would be told, less the agent's own work, the escalation of an
    alert, and a problem that came and went unheard.
    """
    unread = _unread(view)
    first_words = {item.subject: item for item in reversed(unread) if item.section == "alerts"}
    begun = {subject for subject, item in first_words.items() if _begins_problem(item)}
    told = (
        item
        for item in _weighty(view)
        if item.role != "escalation" and not (item.role == "outcome" and item.subject in begun)
    )
    known = _sections_known(view, since) if since else set()
    in_lines = (e for e in unread if e.section not in known and _is_in_a_line(view, e))
    news = [item.number for item in (*told, *in_lines) if not is_own(item)]
    return max([0, *news, *(each.number for each in view.interrupts)])


def by_last_turn(view: View) -> IsOwn:
    """What changed in a workspace during the user's last turn is taken for that turn's work."""
    ended = view.state.users.get(view.user, NOBODY).answered_at or 0
    return lambda item: item.section in _OF_THE_WORKSPACE and item.at <= ended + _SEEN_WITHIN


def _weighty(view: View) -> list[Item]:
    return [item for item in view.news if item.importance > LOW]


def _unread(view: View) -> list[Item]:
    """As it was logged, with no item replaced by a later one."""
    cursor, feeds = view.cursor, (view.state.news, private_news(view.state, view.user))
    fresh = (item for feed in feeds for item in items_after(feed, cursor.unread_from))
    return [] if view.page.lacks_user else [item for item in fresh if not cursor.has_read(item)]


def _begins_problem(item: Item) -> bool:
    return item.section == "alerts" and item.text.startswith(("alert:", "alert again:"))


def _sections_known(view: View, since: Mark) -> set[str]:
    """Those whose lines a history has as they stand."""
    pairs = ((line, since.lines.get(line.label)) for line in view.lines(None))
    return {line.section for line, before in pairs if before and not seen(line).differs(before)}


def _is_in_a_line(view: View, item: Item) -> bool:
    """A profile may leave these out of the news, since a line says them while they hold."""
    state, audience = view.state, view.audience
    if not view.shows(item.section):
        return False
    if item.role == "cue":
        return departure_for(state, audience) is not None
    if _begins_problem(item) and (alert := state.alerts.get(item.subject[1:])):
        is_hidden = audience.profile.only_own and (alert.is_for_operator or _repeats(view, item))
        return bool(alert.standing and audience.sees(alert) and not is_hidden)
    return item.section == "errors" and item.importance > LOW


def _repeats(view: View, item: Item) -> bool:
    """As at the end of a silence, which a customer knows nothing of."""
    earlier = [
        (each.text, each.importance)
        for each in (*view.state.news, *private_news(view.state, view.user))
        if each.subject == item.subject and each.number < item.number
        if _begins_problem(each) or each.role == "outcome"
    ]
    return earlier[-1:] == [(item.text, item.importance)]


def _has_urgent_line(reading: Reading, since: Mark) -> bool:
    """Jitter is no change."""
    for line in reading.lines:
        before = since.lines.get(line.label)
        is_same = before and (before is IN_PART or not seen(line).says_more_than(before))
        if line.urgent and line.label in reading.fitted.shown and not is_same:
            return True
    page = reading.view.page
    return any(page.is_urgent(section_of(label)) for label in reading.gone(since.lines))


def _is_time_due(reading: Reading, since: Mark) -> bool:
    minutes = reading.now // 60 - since.minute  # Negative after the clock was set back.
    most = reading.view.audience.profile.time_lasts / 60
    return not -1 <= minutes <= most
