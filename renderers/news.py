"""Which news a reader gets, and the `Since last chat:` line."""

from collections.abc import Sequence

from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.line import ESSENTIAL, Line, clipped, most_items
from ambient_awareness.renderers.profiles import Profile
from ambient_awareness.state import State
from ambient_awareness.state.alerts.alerts import has_resolving_advice
from ambient_awareness.state.alerts.problems import Alert
from ambient_awareness.state.core.news import MAX_NOTE
from ambient_awareness.state.core.news_log import Item
from ambient_awareness.state.durations import duration
from ambient_awareness.state.evidence.logs import is_of_a_log

NEWS = "since_last_chat"
AGED_FROM = 600


def suits(item: Item, profile: Profile, state: State) -> bool:
    """Whether a profile tells this item of a section that it shows."""
    if item.role == "cue" or (item.expires_at is not None and item.expires_at <= state.now):
        return False
    if profile.is_plain and item.role == "escalation":
        return False
    if item.section == "errors":  # The `Errors:` line has a new one, so only its end is left.
        return not (profile.once and item.role != "outcome")
    if item.section != "alerts":
        return True
    if profile.once and is_of_a_log(state, item.subject[1:]):
        return False  # Each error has news of its own.
    if profile.only_own:
        return item.role == "outcome"
    return not (profile.once and _standing_alert(item, state))


def _standing_alert(item: Item, state: State) -> Alert | None:
    alert = state.alerts.get(item.subject[1:]) if item.section == "alerts" else None
    return alert if alert and alert.standing else None


def _is_called_resolved(alert: Alert, state: State) -> bool:
    """From the moment of the advice: a timeline also shows the step before the decision."""
    return has_resolving_advice(state, alert) or alert.resolved_at is not None


def _with_removals(item: Item, state: State) -> Item:
    for path, workspace in state.workspaces.items():
        is_its = item.subject == f"={path}" or item.subject.endswith(f" {path}")
        if is_its and (files := workspace.files) and not files.truncated:
            gone = {n for n in item.names if n in workspace.history and n not in files.entries}
            return item._replace(
                names=tuple(f"{n} (removed)" if n in gone else n for n in item.names)
            )
    return item


def news_text(item: Item, state: State, profile: Profile, *, in_full: bool = True) -> str:
    if item.section == "files":
        item = _with_removals(item, state)
    text = item.wording if profile.only_own else item.wording + item.aside
    if item.past_at is not None and item.past_at <= state.now:
        text = item.past_text
    if profile.is_plain and item.subject.startswith("=pain:"):
        text = text.replace("pain event", "trouble report", 1)
    if in_full:
        text = clean(text, MAX_NOTE)
    else:
        text = clipped(text, state) if item.is_note else clean(text, 200)
    alert = _standing_alert(item, state) if " resolved '" in item.text else None
    if alert and _is_called_resolved(alert, state):
        text += " (the problem still stands)"
    if profile.is_plain and item.past_at is None and state.now - item.at > AGED_FROM:
        text += f" ({duration(state.now - item.at)} ago)"
    return text or "(blank)"


def news_line(items: Sequence[Item], lost: int, state: State, profile: Profile) -> Line:
    listed = items[: most_items(state)]
    texts = [news_text(item, state, profile, in_full=False) for item in listed]
    return Line(
        NEWS,
        profile.news_label,
        items=texts,
        separator="; ",
        more=lost + len(items) - len(listed),
        in_full=[
            news_text(item, state, profile)
            if (item.is_note or item.aside) and "…" in text
            else text
            for item, text in zip(listed, texts, strict=True)
        ],
        priority=ESSENTIAL,
    )
