"""The `Alerts:`, `Insights:` and `Remediation:` lines."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.line import (
    ESSENTIAL,
    Line,
    Slot,
    clipped,
    joined,
    most_items,
    tally,
)
from ambient_awareness.renderers.profiles import FULL, Audience, Profile
from ambient_awareness.state import State
from ambient_awareness.state.alerts.alerts import held_back
from ambient_awareness.state.alerts.incidents import incidents, start_of
from ambient_awareness.state.alerts.interrupts import Interruption
from ambient_awareness.state.alerts.problems import Alert, has_untracked, is_silenced, standing
from ambient_awareness.state.alerts.remedies import is_exhausted
from ambient_awareness.state.by_user import scoped
from ambient_awareness.state.core.news import MAX_NOTE
from ambient_awareness.state.durations import duration


def interrupts_line(waiting: Sequence[Interruption], state: State) -> Line:
    items, in_full = [], []
    for each in waiting:
        text, priority = each.event.text, each.event.priority
        lead = "" if priority == "normal" else f"[{priority}] "
        # Advice is under `Alerts:` too, so here it takes only what room is left.
        items.append(lead + (clean(text, 200) if each.of_alert else clipped(text, state)))
        in_full.append(lead + clean(text, MAX_NOTE))
    return Line(
        "interrupts",
        "Interrupts",
        items=items,
        separator="; ",
        in_full=in_full,
        priority=ESSENTIAL + 2,
    )


_TEXT_SHOWN = 120
_MOST_REPEATED = 4
ADVICE_SHOWN = 160  # Characters. More is shown when there is room.


def ranked_alerts(state: State, audience: Audience) -> list[Alert]:
    alerts = filter(audience.sees, standing(state, audience.user))
    return sorted(
        (each for each in alerts if not (audience.profile.only_own and each.is_for_operator)),
        key=lambda alert: (
            alert.severity != "critical",
            not alert.escalated,
            alert.since,
            alert.key,
        ),
    )


def is_said_in_alerts(state: State, audience: Audience, key: str, user: str | None) -> bool:
    """Whether another line should leave this trouble out, to say it only once."""
    alert = state.alerts.get(scoped(key, user)) if audience.profile.once else None
    return bool(alert and alert.standing and not is_silenced(state, alert.slot, alert.user))


def alerts_lines(state: State, audience: Audience) -> Iterator[Line]:
    ranked, profile = ranked_alerts(state, audience), audience.profile
    # A silence is the operator's. To a customer, the line's going would say that all is well.
    alerts = [a for a in ranked if profile.only_own or not is_silenced(state, a.slot, a.user)]
    notes = []
    if not profile.only_own:
        if silenced := len(ranked) - len(alerts):
            notes.append(f"{silenced} silenced")
        if alerts and (held := sum(map(audience.sees, held_back(state, audience.user)))):
            notes.append(f"{held} held back by the hourly investigation limit")
        if has_untracked(state):
            notes.append("too many problems to track")
    if not (alerts or notes):
        return
    groups: dict[str, list[Alert]] = {}  # By slot, for an alert that did not begin alone.
    if profile.problem_ages:
        alerts.sort(key=lambda a: (a.severity != "critical", not a.escalated, start_of(a), a.id))
        groups = {a.slot: group for group in incidents(alerts) if len(group) > 1 for a in group}
    listed = (_without_repeats(state, alerts) if profile.once else alerts)[: most_items(state)]
    advised = _advised(alerts, groups)
    items = [_alert(state, each, profile, advised.get(each.slot)) for each in listed]
    tail = "".join(f" | {note}" for note in notes).removeprefix("" if items else " | ")
    line = _AlertsLine(
        "alerts",
        "Alerts",
        items=items,
        separator="; ",
        more=len(alerts) - len(items),
        tail=tail,
        groups=_groups(state, listed, groups),
    )
    if profile.problem_ages:
        ageless = [(_alert(state, alert, FULL), alert.since) for alert in listed]
        line.gist = repr((ageless, line.more, tail))
    if any(len(a.recommendation or "") > ADVICE_SHOWN or len(a.text) > _TEXT_SHOWN for a in listed):
        line.in_full = [
            _alert(state, a, profile, advised.get(a.slot), in_full=True) for a in listed
        ]
    yield line


def _without_repeats(state: State, alerts: Sequence[Alert]) -> list[Alert]:
    """Many bare names would take the room of the lines that give their reasons."""
    seen, kept = Counter[str](), []
    has_line = {"container": state.containers, "workload": state.workloads, "logs": state.logs}
    for alert in alerts:
        seen[kind := alert.key.partition(":")[0]] += 1
        is_bare = not (alert.recommendation or alert.slot in state.fixes)
        if not (has_line.get(kind) and is_bare and seen[kind] > _MOST_REPEATED):
            kept.append(alert)
    return kept


@dataclass
class _AlertsLine(Line):
    """Its items are cut from the least important, and those that are left are shown by group."""

    groups: Sequence[tuple[str, Sequence[int]]] = ()  # A heading, and its items in their order.

    def shortened(self, shown: int) -> str:
        items = [
            heading + " + ".join(self.items[index] for index in members if index < shown)
            for heading, members in self.groups
            if min(members) < shown
        ]
        more = self.more + len(self.items) - shown
        return Line("", self.label, "", items, self.separator, more, self.tail).text


def _groups(
    state: State, listed: Sequence[Alert], groups: dict[str, list[Alert]]
) -> list[tuple[str, list[int]]]:
    places = {alert.slot: index for index, alert in enumerate(listed)}
    found = []
    for index, alert in enumerate(listed):
        if alert.slot not in groups:
            found.append(("", [index]))
        elif members := [places.pop(a.slot) for a in groups[alert.slot] if a.slot in places]:
            group = groups[alert.slot]
            count = sum(each.state == "escalated" for each in group)
            escalated = "escalated" if count == len(group) else f"{count} escalated" * bool(count)
            age = f"{len(group)} together for {duration(state.now - start_of(group[0]))}"
            found.append((f"{joined([age, escalated], ', ')}: ", members))
    return found


def _advised(alerts: Sequence[Alert], groups: dict[str, list[Alert]]) -> dict[str, int]:
    """For each grouped alert, for how many it gives the advice. The last to be cut gives it."""
    grouped = {
        a.slot: (groups[a.slot][0].slot, a.recommendation) for a in alerts if a.slot in groups
    }
    unsaid = Counter(grouped.values())
    return {slot: unsaid.pop(advice, 0) for slot, advice in grouped.items()}


def _alert(
    state: State,
    alert: Alert,
    profile: Profile,
    advised: int | None = None,
    *,
    in_full: bool = False,
) -> str:
    is_grouped = advised is not None
    limit = MAX_NOTE if in_full and profile.is_plain else _TEXT_SHOWN
    text = clean(alert.text, limit) or clean(alert.key)
    if alert.severity == "critical":
        text = f"[critical] {text}"
    if profile.only_own:
        return text
    has_age = profile.problem_ages and not is_grouped
    notes = [f"for {duration(state.now - start_of(alert))}"] if has_age else []
    if alert.state == "escalated" and not is_grouped:
        notes.append("escalated")
    if state.now < alert.acknowledged_until:
        notes.append("acknowledged")
    if (fix := state.fixes.get(alert.slot)) and fix.stage != "over":
        stage = f"needs approval: {clean(fix.id)}" if fix.stage == "asked" else fix.stage
        notes.append(f"remedy {clean(fix.remedy.name, 40)} {stage}")
    elif is_exhausted(state, alert.slot):
        notes.append("no remedy attempts left")
    if alert.deadline is not None:
        notes.append("investigating")
    if alert.recommendation and advised != 0:
        advice = clean(alert.recommendation, MAX_NOTE if in_full else ADVICE_SHOWN)
        notes.append(
            f"advice for {advised} of these: {advice}"
            if advised and advised > 1
            else f"advice: {advice}"
        )
    return f"{text} ({', '.join(notes)})" if notes else text


def insights_lines(state: State, audience: Audience) -> Iterator[Line]:
    if insights := list(filter(audience.sees, state.insights.visible_to(audience.user))):
        ranked = sorted(insights, key=lambda e: (e.severity == "info", -(e.at or 0)))
        items = [clean(each.text, 120) for each in ranked[:8]]
        yield Line(
            "insights", "Insights", items=items, separator="; ", more=len(ranked) - len(items)
        )


def remediation_lines(state: State, audience: Audience) -> Iterator[Line]:
    done = state.remediations
    counts = {
        "auto-approved": done.auto,
        "succeeded": done.succeeded,
        "failed": done.failed,
        "escalated": done.escalated,
    }
    if text := tally(counts):
        yield Line("remediation", "Remediation", text)


SLOTS = [
    Slot(
        "alerts", alerts_lines, place=10, priority=ESSENTIAL + 3, varies="for_owners", urgent=True
    ),
    Slot("insights", insights_lines, place=100, priority=75, varies="for_owners", urgent=True),
    Slot("remediation", remediation_lines, place=200, priority=35),
]
