"""Events in an operator's words, and which of them are only routine."""

from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Any

from ambient_awareness.events.base import Event, Sample, owner_of
from ambient_awareness.events.codec import UNWRITABLE, builtin_kinds
from ambient_awareness.renderers.events import shown_fields
from ambient_awareness.state.durations import duration

_MAX_SUBJECTS = 4096
_ROUTINE = {
    *("source_polled", "source_behind", "expiry_due", "rule_checked", "heartbeat", "device"),
    *("local_time", "turn_committed", "files_touched", "project_status", "workspace_host"),
    *("job_started", "place_habits", "local_weather"),
}
# Kinds that say how a thing stands, and the field that names it. Only a change has happened.
_STANDING = {
    **dict.fromkeys(("service_health", "backend_health", "process_health"), "name"),
    **dict.fromkeys(("goal", "task", "fact", "source_failed"), "name"),
    **dict.fromkeys(("files_status", "git_status", "ports_status", "forge_status"), "workspace"),
    "agent_activity": "agent",
    "problem": "key",
    "problem_cleared": "key",
}
_ENDINGS = {
    "advised": "Advised on, and still open",
    "expired": "Expired, and not known to be cured",
    "cleared": "Resolved",
}


def _with(lead: str, detail: object) -> str:
    return f"{lead}: {detail}" if detail else lead


def _files(event: Any) -> str:
    count = len(event.changed)
    names = ", ".join(event.changed[:3]) + (", …" if count > 3 else "")
    return f"{count:,} file{'s' * (count != 1)} changed: {names}" if count else "Files were listed"


def _git(event: Any) -> str:
    if (checkout := event.checkout) is None:
        return "The workspace is in no git repository"
    return f"Git is on {checkout.branch or 'no branch'}, at {(checkout.head or 'no commit')[:7]}"


def _silence(event: Any) -> str:
    if not event.seconds:
        return f"Silence ended: {event.key}"
    return f"Silenced for {duration(event.seconds)}: {event.key}"


def _tests(event: Any) -> str:
    counts = ((event.passed, "passed"), (event.failed, "failed"))
    outcome = ", ".join(f"{count} {word}" for count, word in counts if count is not None)
    return _with(f"Tests ran with {event.runner}", outcome)


def _ports(event: Any) -> str:
    ports = ", ".join(str(each.port) for each in event.ports)
    return f"Listening on {ports}" if ports else "Nothing is listening"


_WORDS: dict[str, Callable[[Any], str]] = {
    "agent_activity": lambda e: f"Agent {e.agent} is {e.activity or 'idle'}",
    "alert_acknowledged": lambda e: (
        f"{'No longer acknowledged' if e.seconds == 0 else 'Acknowledged'}: {e.key}"
    ),
    "alert_escalated": lambda e: f"Escalated: {e.text}",
    "alert_raised": lambda e: f"Alert raised for {e.key}",
    "alert_resolved": lambda e: f"{_ENDINGS[e.reason]}: {e.text}",
    "alert_silenced": _silence,
    "backend_health": lambda e: _with(f"{e.name} is {'up' if e.ok else 'down'}", e.detail),
    "clock_stepped": lambda e: (
        f"The clock was set {'back' if e.seconds < 0 else 'forward'} by {duration(abs(e.seconds))}"
    ),
    "configured": lambda e: "The loop was set up",
    "events_dropped": lambda e: f"{e.count:,} events were dropped",
    "fact": lambda e: f"Fact {e.name}: {e.text}" if e.text else f"Fact {e.name} was removed",
    "files_status": _files,
    "git_status": _git,
    "goal": lambda e: (
        f"Goal {e.name} is {e.status.replace('_', ' ')}"
        + ("" if e.progress is None else f", at {e.progress:.0%}")
    ),
    "insight": lambda e: f"Insight: {e.text}",
    "interrupt": lambda e: f"Interrupt: {e.text}",
    "investigation_finished": lambda e: (
        f"Advice on {e.key}: {e.recommendation}"
        if e.recommendation
        else _with(f"The investigation of {e.key} gave no advice", e.error)
    ),
    "investigation_started": lambda e: f"{e.investigator} began to look into {e.key}",
    "job_finished": lambda e: _with(f"Job {e.name} {'failed' if e.error else 'ran'}", e.error),
    "note": lambda e: f"Note: {e.text}",
    "pain": lambda e: f"{e.service} was marked as in trouble",
    "ports_status": _ports,
    "problem": lambda e: (
        f"{'Critical problem' if e.severity == 'critical' else 'Problem'}: {e.text}"
    ),
    "problem_cleared": lambda e: f"Problem cleared: {e.key}",
    "process_health": lambda e: f"Process {e.name} is {e.status}",
    "remediation": lambda e: _with(f"Remedy {e.name} {e.outcome}", e.detail),
    "remedy_approved": lambda e: f"Remedy approved: {e.id}",
    "remedy_finished": lambda e: _with(
        f"The remedy for {e.key} {'failed' if e.error else 'has run'}", e.error
    ),
    "remedy_proposed": lambda e: f"Remedy {e.remedy} waits for approval, for {e.key}",
    "remedy_started": lambda e: f"Remedy {e.remedy} began, for {e.key}",
    "service_health": lambda e: _with(f"Service {e.name} is {e.status}", e.detail),
    "source_failed": lambda e: f"Source {e.name} failed: {e.error}",
    "source_polled": lambda e: _with(f"Source {e.name} was read", e.unavailable),
    "system_load": lambda e: f"CPU {e.cpu:.0f}%, RAM {e.ram:.0f}%",
    "task": lambda e: _with(f"Task {e.name}: {e.outcome}", e.detail),
    "tests_ran": _tests,
    "tick": lambda e: f"The loop woke after {duration(e.gap)}" if e.gap else "Tick",
    "turn_committed": lambda e: _with("A turn ended", e.reply),
    "user_erased": lambda e: "A user was erased",
    "user_message": lambda e: f"Message: {e.text}",
}


def _kind(event: Event) -> str:
    """Nothing for a host's class, which may have the kind of a built-in one."""
    return event.kind if builtin_kinds().get(event.kind) is type(event) else ""


def in_words(event: Event) -> str:
    """The outside text in it has yet to be cleaned."""
    if word := _WORDS.get(_kind(event)):
        return word(event)
    details: list[str] = []
    with suppress(*UNWRITABLE):  # A host's event may hold what JSON cannot.
        for name, value in shown_fields(event).items():
            if name not in ("kind", "at", "source", "user") and isinstance(
                value, str | int | float
            ):
                details.append(f"{name.replace('_', ' ')} {value}")
    return _with(event.kind.replace("_", " ").capitalize(), ", ".join(details))


def is_routine(event: Event) -> bool:
    """Whether it comes by the clock, as against something's having happened."""
    if (kind := _kind(event)) == "tick":
        return not vars(event)["gap"]
    if kind == "files_status":
        return not vars(event)["changed"]
    if kind == "job_finished":
        return not vars(event)["error"]
    return isinstance(event, Sample) or kind in _ROUTINE


class Repeats:
    """Knows a report that only says again how a thing stood."""

    def __init__(self) -> None:
        self._last: dict[tuple[str | None, str, Hashable], str] = {}

    def has_happened(self, event: Event) -> bool:
        """Give it every event, in order."""
        kind, fields = _kind(event), vars(event)
        if kind == "source_polled":
            self._last.pop((None, "source", fields["name"]), None)
        elif kind == "alert_resolved" and fields["reason"] == "expired":
            self._last.pop((owner_of(event), "problem", fields["key"]), None)
        if is_routine(event):
            return False
        if kind not in _STANDING:
            return True
        subject = owner_of(event), kind.partition("_")[0], fields[_STANDING[kind]]
        before, self._last[subject] = self._last.pop(subject, None), in_words(event)
        if len(self._last) > _MAX_SUBJECTS:
            del self._last[next(iter(self._last))]
        return before != self._last[subject]

    def forget(self, user: str) -> None:
        self._last = {key: words for key, words in self._last.items() if key[0] != user}
