"""Events in an operator's words, and which of them are only routine."""

import glob
import re
from collections.abc import Callable, Hashable
from contextlib import suppress
from pathlib import PurePath
from typing import Any

from ambient_awareness.events.base import Event, Sample, owner_of
from ambient_awareness.events.codec import UNWRITABLE, builtin_kinds
from ambient_awareness.renderers.line import count_of, joined
from ambient_awareness.renderers.stream import shown_fields
from ambient_awareness.state.durations import duration
from ambient_awareness.state.people.goals import percent_done

_MAX_TOPICS = 4096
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


def _workspace(event: Any) -> str:
    return PurePath(event.workspace).name or str(event.workspace)


def _when(event: Any, at: float) -> str:
    """From the event's own time, which is shown beside it."""
    ahead = at - (event.at or 0)
    return f"in {duration(ahead)}" if ahead >= 0 else f"{duration(-ahead)} ago"


def _files(event: Any) -> str:
    if not (count := len(event.changed)):
        return f"The files of {_workspace(event)} were listed"
    names = ", ".join(event.changed[:3]) + (", …" if count > 3 else "")
    return f"{count:,} file{'s' * (count != 1)} changed in {_workspace(event)}: {names}"


def _git(event: Any) -> str:
    if (checkout := event.checkout) is None:
        return f"{_workspace(event)} is in no git repository"
    head = checkout.head[:7] if checkout.head else "no commit"
    busy = f", in a {checkout.operation}" if checkout.operation else ""
    return f"Git in {_workspace(event)} is on {checkout.branch or 'no branch'}, at {head}{busy}"


def _pull_request(event: Any) -> str:
    if (pull := event.pull) is None:
        return f"No pull request is known for {_workspace(event)}"
    checks, outcome = pull.checks, None
    if checks and checks.failed:
        outcome = f"{count_of(checks.failed, 'check')} failed"
    elif checks and checks.unapproved:
        outcome = "checks await approval"
    elif checks and checks.pending:
        outcome = "checks are running"
    elif checks and checks.look_passed:
        is_all = checks.have_passed and not checks.skipped
        outcome = "checks passed" if is_all else f"checks: {checks.tally}"
    conflict = "merge conflict" if checks and checks.merge == "conflict" else None
    details = joined([pull.state, conflict, outcome, pull.review], ", ")
    return f"Pull request {pull.repository}#{pull.number}: {details}"


def silenced_keys(pattern: str) -> str:
    """A glob that only escapes one key is told as that key."""
    key = re.sub(r"\[([*?[])\]", r"\1", pattern)
    return key if glob.escape(key) == pattern else f"keys like {pattern}"


def _silence(event: Any) -> str:
    if not event.seconds:
        return f"Silence ended: {silenced_keys(event.key)}"
    return f"Silenced for {duration(event.seconds)}: {silenced_keys(event.key)}"


def _tests(event: Any) -> str:
    counts = ((event.passed, "passed"), (event.failed, "failed"))
    outcome = [f"{count} {word}" for count, word in counts if count is not None]
    if not event.failed and (event.succeeded is False or event.failing):
        outcome.append("the run failed")
    elif event.succeeded and not outcome:
        outcome.append("the run passed")
    return _with(f"Tests ran in {_workspace(event)} with {event.runner}", ", ".join(outcome))


def _ports(event: Any) -> str:
    if not event.ports:
        return f"No process of {_workspace(event)} is listening"
    ports = ", ".join(str(each.port) for each in event.ports)
    more = f" and {event.more:,} more" if event.more else ""
    return f"Processes of {_workspace(event)} are listening on {ports}{more}"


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
    "change": lambda e: _with(
        f"Changed {e.what}", f"{e.old or 'none'} → {e.new or 'none'}" if e.old or e.new else ""
    ),
    "clock_stepped": lambda e: (
        f"The clock was set {'back' if e.seconds < 0 else 'forward'} by {duration(abs(e.seconds))}"
    ),
    "commitment": lambda e: (
        f"Commitment {_when(e, e.starts_at)}: {e.title}" + (f", at {e.place}" if e.place else "")
    ),
    "commitment_cancelled": lambda e: f"Commitment cancelled: {e.id}",
    "commitment_due": lambda e: f"Reminder of the commitment {_when(e, e.starts_at)}: {e.title}",
    "configured": lambda e: "The loop was set up",
    "departure_advised": lambda e: _with(
        f"Time to leave for {e.place} {_when(e, e.leave_at)}", e.title
    ),
    "departure_cleared": lambda e: "The advice to leave has ended",
    "events_dropped": lambda e: f"{e.count:,} event{' was' if e.count == 1 else 's were'} dropped",
    "fact": lambda e: f"Fact {e.name}: {e.text}" if e.text else f"Fact {e.name} was removed",
    "files_status": _files,
    "forge_status": _pull_request,
    "git_status": _git,
    "goal": lambda e: (
        f"Goal {e.name} is {e.status.replace('_', ' ')}"
        + ("" if e.progress is None else f", at {percent_done(e.progress)}")
    ),
    "gpu_released": lambda e: (
        f"{e.name or 'A process'} released {e.gb:.1f} GB on GPU {', '.join(map(str, e.cards))}"
    ),
    "insight": lambda e: f"Insight: {e.text}",
    "interrupt": lambda e: f"Interrupt: {e.text}",
    "interrupt_cleared": lambda e: f"Interrupt cleared: {e.id}",
    "investigation_finished": lambda e: (
        f"Advice on {e.key}: {e.recommendation}"
        if e.recommendation
        else _with(f"The investigation of {e.key} gave no advice", e.error)
    ),
    "investigation_started": lambda e: f"{e.investigator} began to look into {e.key}",
    "job_finished": lambda e: _with(f"Job {e.name} {'failed' if e.error else 'ran'}", e.error),
    "note": lambda e: f"Note: {e.text}",
    "note_held": lambda e: f"Note to be told {_when(e, e.until)}: {e.text}",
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
    "section_stuck": lambda e: (
        f"Section {e.section} is {'stuck' if e.stuck else 'no longer stuck'} in {e.function}"
    ),
    "service_health": lambda e: _with(f"Service {e.name} is {e.status}", e.detail),
    "source_failed": lambda e: f"Source {e.name} failed: {e.error}",
    "source_polled": lambda e: _with(f"Source {e.name} was read", e.unavailable),
    "system_load": lambda e: f"CPU {e.cpu:.0f}%, RAM {e.ram:.0f}%",
    "task": lambda e: _with(f"Task {e.name}: {e.outcome}", e.detail),
    "tests_ran": _tests,
    "tick": lambda e: f"The loop woke after {duration(e.gap)}" if e.gap else "Tick",
    "turn_begun": lambda e: "The agent spoke first",
    "turn_committed": lambda e: _with("A turn ended", e.reply),
    "user_erased": lambda e: "A user was erased",
    "user_message": lambda e: f"Message: {e.text}",
    "zone_changed": lambda e: f"The machine's time zone is now {e.machine_zone}",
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
        self._last: dict[tuple[str | None, str, Hashable], tuple[str, float]] = {}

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
        # Each edit of a file has happened, but a log that grows is listed only once a minute.
        minute = (event.at or 0) // 60 if kind == "files_status" else 0
        before, self._last[subject] = self._last.pop(subject, None), (in_words(event), minute)
        if len(self._last) > _MAX_TOPICS:
            del self._last[next(iter(self._last))]
        return before != self._last[subject]

    def forget(self, user: str) -> None:
        self._last = {key: words for key, words in self._last.items() if key[0] != user}
