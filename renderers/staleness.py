"""The `Possibly out of date:` line."""

from collections.abc import Iterator

from ambient_awareness.events.frozen import evolve
from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.line import ESSENTIAL, Line
from ambient_awareness.renderers.page import View
from ambient_awareness.renderers.slots import BUILT_IN, STALE
from ambient_awareness.state.alerts.problems import standing
from ambient_awareness.state.core.restarts import reports_in, restored_samples
from ambient_awareness.state.core.sources import SourceRecord, condition, is_starting
from ambient_awareness.state.durations import duration
from ambient_awareness.state.model import SUBJECTS

# The sections that a source feeds, where that is not just the one of its name.
_FEEDS = {
    **dict.fromkeys(("orchestrator", "services"), ("system",)),
    "alertmanager": ("alerts",),
    "backends": ("llm",),
    "calendars": ("user",),
    "files": ("files", "here"),
    "forge": ("pr",),
    "git": ("git", "commits"),
    "kubernetes": ("workloads",),
    "location:departures": ("departure",),
    "location:weather": ("local_weather",),
    "logs": ("errors",),
    "nats": ("hosts",),
    "ports": ("listening",),
    "project": ("here", "run"),
}
USERS_DATA = "this user's data"
_FEED_ALL = ("server", "store", USERS_DATA)


def doubtful(view: View, now: float) -> dict[str, SourceRecord]:
    """By name, what may be out of date behind the lines that this reader is shown."""
    state = view.state
    found = {name: SourceRecord(read_at=at) for name, at in restored_samples(state, view.user)}
    for name, source in (*_readings(view, now), *state.sources.items()):
        if condition(state, source, now) in ("failed", "stale"):
            found[name] = source
    if found and view.is_limited and not view.shows("system"):
        found = {name: each for name, each in found.items() if _feeds(name, view)}
    for alert in standing(state, view.user) if state.alerts and view.shows("alerts") else ():
        is_overdue = alert.stale_after and now - (alert.reported_at or 0) > alert.stale_after
        if is_overdue and view.audience.sees(alert):
            found[f"alert: {alert.text}"] = SourceRecord(read_at=alert.reported_at)
    return dict(sorted(found.items()))


def _readings(view: View, now: float) -> Iterator[tuple[str, SourceRecord]]:
    state = view.state
    readings = {key: each.reading for key, each in state.sections.items()}
    for each in state.user_sections.of(view.user).values():
        if each.section in view.page.hosts:
            readings[each.section] = each.reading
    for key, reading in readings.items():
        if reading and (reading.restored or not is_starting(state, reading, now)):
            yield key, reading


def _feeds(source: str, view: View) -> bool:
    """Whether a line that this reader may get comes from that source."""
    state, audience, hosts = view.state, view.audience, view.page.hosts

    def is_shown(section: str) -> bool:
        if section in hosts and audience.profile.only_own and not hosts[section].public:
            is_own = any(
                each.section == section for each in state.user_sections.of(view.user).values()
            )
            return is_own and view.shows(section)
        return (section in hosts or section in BUILT_IN) and view.shows(section)

    name = source.partition("[")[0]
    if name in _FEED_ALL or any(map(is_shown, _FEEDS.get(name, (name,)))):
        return True
    if (
        name == "services"
        and view.shows(name)
        and any(map(audience.sees, state.services.visible_to(view.user)))
    ):
        return True
    if any(each.source == source and is_shown(key) for key, each in state.sections.items()):
        return True
    return any(
        report.source == source and audience.sees(report)
        for subject in SUBJECTS
        for field, section in subject.listed.items()
        if is_shown(section)
        for report in reports_in(state, field, view.user)
    )


def stale_line(view: View, now: float) -> Line | None:
    """By the reader's clock, so it is true even when every actor has stopped."""
    found = doubtful(view, now)
    if not found:
        return None
    # An error is for an operator, who is shown the machine or its alerts.
    is_operator = view.shows("system") or view.shows("alerts")
    if view.audience.profile.only_own or not is_operator:
        found = {name: evolve(each, error=None) for name, each in found.items()}
    items = [f"{clean(name, 40)} ({_staleness(name, each, now)})" for name, each in found.items()]
    gist = repr([(name, each.error) for name, each in found.items()])
    return Line("stale", STALE, items=items, gist=gist, priority=ESSENTIAL + 2, urgent=True)


def _staleness(name: str, source: SourceRecord, now: float) -> str:
    if name == USERS_DATA:
        return "missing for now"
    if source.read_at is None:
        return "not read yet" if source.error is None else f"never read: {clean(source.error, 70)}"
    age = duration(now - source.read_at // 1)
    if source.is_behind and source.error is None:
        return f"{age}, still reading"
    return age if source.error is None else f"{age}, failing: {clean(source.error, 70)}"
