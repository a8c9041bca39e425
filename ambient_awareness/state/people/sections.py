"""The host's own sections: what is kept for them, and how each becomes a subject."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, Any, Literal

from ambient_awareness.events import Configured, Problem, UserErased
from ambient_awareness.events.base import Event, Internal, owner_of
from ambient_awareness.events.core import SectionStuck
from ambient_awareness.events.fields import Instant
from ambient_awareness.events.frozen import EMPTY, FrozenDict, evolve
from ambient_awareness.events.masking import safe_text
from ambient_awareness.events.values import Value
from ambient_awareness.state.alerts.problems import clear_problem, report_problem, slot_for
from ambient_awareness.state.by_user import unscoped
from ambient_awareness.state.core.keeping import keep
from ambient_awareness.state.core.news import tell
from ambient_awareness.state.core.sources import SourceRecord
from ambient_awareness.state.subject import FieldsOf, State, Subject

if TYPE_CHECKING:
    from ambient_awareness.state.people.section import Section

FAILED: Any = object()  # What a guarded function returns in place of raising.


class SectionRecord(Value, kw_only=True):
    """What is known of a section besides its value."""

    stuck: tuple[str, ...] = ()  # Its functions that have not returned.
    problems: tuple[str, ...] = ()  # The keys of those that it has raised, and is to clear.
    reading: SourceRecord | None = None  # For a sample: when its value was last renewed.
    source: str | None = None  # Of its last event.
    failed_in: Literal["fold", "tick", "problems"] = "fold"  # Why it is in `State.unsure`.


NO_RECORD = SectionRecord()


SUBJECT = Subject("sections")


class Fields(FieldsOf, subject=SUBJECT):
    custom: FrozenDict[str, Any] = EMPTY  # The value of each of the host's sections.
    unsure: FrozenDict[str, Instant] = EMPTY  # Those whose last fold failed, and when.
    sections: FrozenDict[str, SectionRecord] = EMPTY


@SUBJECT.folds(SectionStuck)
def _stuck(state: State, event: SectionStuck, at: float) -> State:
    stuck = {*_record(state, event.section).stuck} - {event.function}
    if event.stuck:
        stuck.add(event.function)
    return _note(state, event.section, stuck=tuple(sorted(stuck)))


def _record(state: State, key: str) -> SectionRecord:
    return state.sections.get(key, NO_RECORD)


def _note(state: State, key: str, **changes: object) -> State:
    record = evolve(_record(state, key), **changes)
    return state if record == _record(state, key) else keep(state, "sections", key, record)


def call(section: Section[Any], state: State, name: str, *arguments: object) -> Any:
    """`None` when the section has no such function, and `FAILED` while it is left out."""
    if (function := getattr(section, name)) is None:
        return None
    return FAILED if name in _record(state, section.key).stuck else function(*arguments)


def take_up(section: Section[Any], state: State, event: Configured, at: float) -> State:
    """The value may be the initial one, or have been stored when the section was different."""
    reading = _record(state, section.key).reading
    if not section.sample or (section.per_user and reading is None):
        reading = None
    elif reading is None:
        is_stored = section.key in state.custom
        reading = SourceRecord(every=float(section.every), restored=is_stored, added_at=at)
    # No event has come, so a problem that goes now has not been cured.
    return _judge(section, _note(state, section.key, reading=reading), at, "no longer checked")


def fold_shared(section: Section[Any], state: State, event: Event, at: float) -> State:
    key, before, record = section.key, section.value(state), _record(state, section.key)
    is_internal = isinstance(event, Internal)  # A tick is no new reading, and mends nothing.
    is_still_unsure = is_internal and key in state.unsure and record.failed_in == "fold"
    if "fold" in record.stuck and not is_internal:
        lost, user = f"skipped by the section {key}", owner_of(event)
        state = tell(
            state, key, f"1 event {lost}", at, subject="skipped", plural=f"events {lost}", user=user
        )
    if (after := call(section, state, "fold", before, event)) is FAILED:
        return _doubt(state, key, "tick" if is_internal and not is_still_unsure else "fold", at)
    if after is not before:
        state = evolve(state, custom=state.custom.put(key, after))
    if key in state.unsure and not is_still_unsure:
        state = evolve(state, unsure=state.unsure.without(key))
    if event.source != record.source and event.source in state.sources and not is_internal:
        state = _note(state, key, source=event.source)
    if section.sample and not is_internal:
        state = _note(state, key, reading=SourceRecord(every=float(section.every), read_at=at))
    if (news := call(section, state, "news", before, event)) and news is not FAILED:
        text, user = safe_text(str(news)), owner_of(event)
        state = tell(state, key, text, at, user=user, role="note", public=section.public)
    return _judge(section, state, at, "cleared") if section.problems else state


def _doubt(state: State, key: str, failed_in: str, at: float) -> State:
    return _note(evolve(state, unsure=state.unsure.put(key, at)), key, failed_in=failed_in)


def _judge(section: Section[Any], state: State, at: float, gone_as: str) -> State:
    """Bring the section's problems into line with its value. If that fails, they stand."""
    key, record = section.key, _record(state, section.key)
    if (found := call(section, state, "problems", section.value(state))) is FAILED:
        return state if key in state.unsure else _doubt(state, key, "problems", at)
    state, slots = keep_in_line(state, key, found, record.problems, None, gone_as, at)
    return _note(state, key, problems=slots)


def keep_in_line(
    state: State,
    section: str,
    found: Iterable[Problem] | Problem | None,
    before: Iterable[str],
    user: str | None,
    gone_as: str,
    at: float,
) -> tuple[State, tuple[str, ...]]:
    """Raise those `found`, withdraw the others of `before`, and give the slots that stand."""
    problems = as_problems(found)
    standing = {slot_for(state, each.key, user or owner_of(each)): each for each in problems}
    state = withdraw(state, section, [k for k in before if k not in standing], gone_as, at)
    for each in standing.values():
        text, owner = safe_text(each.text).strip() or each.key, user or owner_of(each)
        like, evidence = evolve(each, at=at), safe_text(each.evidence or "")
        state = report_problem(
            state, each.key, text, each.severity, at, user=owner, like=like, evidence=evidence
        )
    return state, tuple(slot for slot in standing if slot in state.alerts)


def withdraw(state: State, section: str, keys: Iterable[str], gone_as: str, at: float) -> State:
    """A problem that another section returns too still stands."""
    for key in keys:
        others = (each for name, each in state.sections.items() if name != section)
        if key in state.alerts and not any(key in each.problems for each in others):
            state = clear_problem(state, key, at, f"{gone_as}: {state.alerts[key].text}")
    return state


def as_problems(found: Iterable[Problem] | Problem | None) -> list[Problem]:
    problems = [found] if isinstance(found, Problem) else list(found or ())
    for each in problems:
        if not isinstance(each, Problem):
            raise TypeError(f"expected events.Problem, not {type(each).__name__}")
    return problems


def restore_sections(state: State, loaded: Collection[str], at: float) -> State:
    """For a new run. The problems of a section that is not `loaded` could never clear."""
    for key, record in state.sections.items():
        if key in loaded:
            reading = record.reading and evolve(record.reading, restored=True)
            state = _note(state, key, stuck=(), reading=reading)
            continue
        state = evolve(state, sections=state.sections.without(key))
        state = withdraw(state, key, record.problems, "no longer checked", at)
    return state


@SUBJECT.folds(UserErased)
def _erased(state: State, event: UserErased, at: float) -> State:
    for key, record in state.sections.items():
        others = tuple(each for each in record.problems if unscoped(each)[1] != event.user)
        state = _note(state, key, problems=others)
    return state
