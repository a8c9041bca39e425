"""Which sources can be believed."""

from typing import Literal

from ambient_awareness.events import Configured, SourceFailed, SourcePolled
from ambient_awareness.events.core import SourceBehind
from ambient_awareness.events.fields import Instant
from ambient_awareness.events.frozen import EMPTY, FrozenDict, evolve
from ambient_awareness.events.values import Value
from ambient_awareness.state.core.keeping import keep
from ambient_awareness.state.subject import FieldsOf, State, Subject

RULE_SOURCE = "rule:"


class SourceRecord(Value, kw_only=True):
    every: float = 30.0
    read_at: Instant | None = None  # The last poll that succeeded.
    error: str | None = None
    unavailable: str | None = None
    restored: bool = False  # Not polled since a restart.
    added_at: Instant = 0.0
    is_behind: bool = False  # It knows of a change that it has not read.


SUBJECT = Subject("sources")


class Fields(FieldsOf, subject=SUBJECT):
    sources: FrozenDict[str, SourceRecord] = EMPTY


def condition(
    state: State, source: SourceRecord, now: float
) -> Literal["ok", "failed", "stale", "unavailable"]:
    """A source that has never answered is stale: unknown is not the same as fine."""
    if source.error is not None:
        return "failed"
    if source.unavailable is not None:
        return "unavailable"
    if source.read_at is None or source.restored or source.is_behind:
        return "stale"
    silence = now - max(source.read_at, state.resumed_at)
    return "stale" if silence >= _allowance(state, source) else "ok"


def is_fresh(state: State, source: SourceRecord, now: float) -> bool:
    """Whether it is ok by a reading, and not just because a suspend excuses its silence."""
    is_recent = now - (source.read_at or 0) < _allowance(state, source)
    return is_recent and condition(state, source, now) == "ok"


def is_starting(state: State, source: SourceRecord, now: float) -> bool:
    """Whether its first answer in this run may simply be slow."""
    is_unread = source.error is None and (source.read_at is None or source.restored)
    return is_unread and now - max(source.added_at, state.resumed_at) < _allowance(state, source)


def _allowance(state: State, source: SourceRecord) -> float:
    limit = state.settings.stale_seconds
    return limit + source.every if source.every >= limit else limit


@SUBJECT.folds(Configured)
def _configured(state: State, event: Configured, at: float) -> State:
    sources = {
        name: evolve(state.sources.get(name, SourceRecord(added_at=at)), every=every)
        for name, every in event.sources.items()
    }
    return evolve(state, sources=FrozenDict(sources))


@SUBJECT.folds(SourcePolled)
def _polled(state: State, event: SourcePolled, at: float) -> State:
    source = state.sources.get(event.name) or SourceRecord()
    if event.unavailable is None:
        if not event.name.startswith(RULE_SOURCE):  # A rule reads only what is known already.
            state = evolve(state, observed_at=max(at, state.observed_at or 0))
        source = evolve(source, read_at=at)
    source = evolve(
        source, error=None, unavailable=event.unavailable, restored=False, is_behind=False
    )
    return keep(state, "sources", event.name, source)


@SUBJECT.folds(SourceFailed)
def _failed(state: State, event: SourceFailed, at: float) -> State:
    source = state.sources.get(event.name) or SourceRecord()
    source = evolve(source, error=event.error, unavailable=None, is_behind=False)
    return keep(state, "sources", event.name, source)


@SUBJECT.folds(SourceBehind)
def _behind(state: State, event: SourceBehind, at: float) -> State:
    source = state.sources.get(event.name) or SourceRecord()
    return keep(state, "sources", event.name, evolve(source, is_behind=True))
