"""The `Possibly out of date:` line."""

from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.line import ESSENTIAL, Line
from ambient_awareness.state import State
from ambient_awareness.state.durations import duration
from ambient_awareness.state.subjects.restarts import restored_samples
from ambient_awareness.state.subjects.sources import SourceRecord, condition, is_starting

STALE = "Possibly out of date"


def _doubtful(state: State, now: float) -> dict[str, SourceRecord]:
    found = {name: SourceRecord(read_at=at) for name, at in restored_samples(state)}
    readings = (
        (key, reading)
        for key, each in state.sections.items()
        if (reading := each.reading) and (reading.restored or not is_starting(state, reading, now))
    )
    for name, source in (*readings, *state.sources.items()):
        if condition(state, source, now) in ("failed", "stale"):
            found[name] = source
    return dict(sorted(found.items()))


def stale_sources(state: State, now: float) -> list[str]:
    return list(_doubtful(state, now))


def stale_line(state: State, now: float) -> Line | None:
    """By the reader's clock, so it is true even when every actor has stopped."""
    doubtful = _doubtful(state, now)
    if not doubtful:
        return None
    items = [f"{clean(name, 40)} ({_staleness(each, now)})" for name, each in doubtful.items()]
    gist = repr([(name, each.error) for name, each in doubtful.items()])
    return Line("stale", STALE, items=items, gist=gist, priority=ESSENTIAL + 2)


def _staleness(source: SourceRecord, now: float) -> str:
    if source.read_at is None:
        return "not read yet" if source.error is None else f"never read: {clean(source.error, 70)}"
    age = duration(now - source.read_at // 1)
    return age if source.error is None else f"{age}, failing: {clean(source.error, 70)}"
