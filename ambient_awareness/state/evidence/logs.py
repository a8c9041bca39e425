"""The errors in each log: their news, and the problems that they are.

Kinds that become news together are one problem. A later one is another, so that an error which
somebody has acknowledged cannot hide the next outage.
"""

from collections.abc import Collection, Mapping

from ambient_awareness.events import ErrorsLogged, Task, Tick
from ambient_awareness.events.evidence import MAX_KINDS
from ambient_awareness.events.fields import Instant
from ambient_awareness.events.frozen import EMPTY, FrozenDict, evolve
from ambient_awareness.events.values import Value
from ambient_awareness.state.alerts.incidents import TOGETHER
from ambient_awareness.state.alerts.problems import clear_problem, report_problem
from ambient_awareness.state.core.keeping import MAX_KEPT, keep
from ambient_awareness.state.core.news import tell
from ambient_awareness.state.core.news_log import HIGH, LOW
from ambient_awareness.state.evidence.error_kinds import MINUTE, ErrorKind, first_of_kind
from ambient_awareness.state.subject import FieldsOf, State, Subject

_MOST_TOLD = 3  # Of the kinds in one report.
_TEXTS_KEPT = 10  # Of the earliest kinds that are unusual, and again of the latest.


class Log(Value, kw_only=True):
    kinds: FrozenDict[str, ErrorKind] = EMPTY  # The latest is last.
    skipped: int = 0
    skipped_at: Instant = 0.0
    unread: str | None = None


SUBJECT = Subject("logs", polled=True)


class Fields(FieldsOf, subject=SUBJECT):
    logs: FrozenDict[str, Log] = EMPTY


def is_of_a_log(state: State, key: str) -> bool:
    """Whether that is the key of a log's problem."""
    return key.startswith("logs:") and key.removeprefix("logs:").rpartition(":")[0] in state.logs


@SUBJECT.folds(ErrorsLogged)
def _logged(state: State, event: ErrorsLogged, at: float) -> State:
    name, known = event.log, state.logs.get(event.log)
    if known is None and len(state.logs) >= MAX_KEPT:  # The one that makes room leaves no problem.
        state = _put(state, oldest := next(iter(state.logs)), Log(), at)
        state = evolve(state, logs=state.logs.without(oldest))
    log = evolve(known or Log(), unread=event.unread)
    if event.skipped:
        log = evolve(log, skipped=log.skipped + event.skipped, skipped_at=at)
    # What a log has gained since it was last followed was not always there.
    is_remembered = known is not None and len(known.kinds) < MAX_KINDS
    kinds, news = dict(log.kinds), []
    for error in event.errors:
        before = kinds.pop(error.id, None)
        kind = before or first_of_kind(name, error)
        if event.is_backlog and (before or not is_remembered):
            kind = kind.in_backlog(error, at, state.now, is_recent=error.id in event.recent)
        else:
            kind = kind.repeated(error, at)
        if kind.is_news and not (before and before.is_news):
            news.append(error.id)
            if not kind.is_lasting:
                kind = evolve(kind, problem=_problem_for(state, kinds, at) or _key(name, error.id))
        kinds[error.id] = kind
    for id in news[:_MOST_TOLD]:
        text = f"{kinds[id].status} error in {kinds[id].words}"
        state = tell(state, "errors", text, at, subject=f"{name} {id}", importance=HIGH)
    state = _put(state, name, evolve(log, kinds=_bounded(kinds)), at)
    over = set(event.over)
    if event.is_backlog:
        over = {id for id, e in kinds.items() if e.is_lasting} - {e.id for e in event.errors}
        # A short pass has no tick to end what stopped while nobody followed the log.
        held = {*event.recent, *(e.id for e in event.errors)} if state.now - at < MINUTE else ()
        quiet = {id for id, e in kinds.items() if e.has_stopped(state.now) and not e.is_lasting}
        state = _end(state, name, quiet.difference(held), state.now, _how_stopped(log))
    return _end(state, name, over, at, "gone", is_mended=True)


def _how_stopped(log: Log) -> str:
    return "cannot be followed now" if log.unread else "has stopped being logged"


def _key(log: str, id: str) -> str:
    return f"logs:{log}:{id.replace(':', '')[:10]}"


def _problem_for(state: State, kinds: Mapping[str, ErrorKind], at: float) -> str | None:
    """One of this log's that has only just begun."""
    keys = (kind.problem for kind in kinds.values() if kind.problem)
    young = (
        key for key in keys if key not in state.alerts or at - state.alerts[key].since <= TOGETHER
    )
    return next(young, None)


def _bounded(kinds: Mapping[str, ErrorKind]) -> FrozenDict[str, ErrorKind]:
    """The longest quiet go first, but the earliest of an outage may be its cause, and stay."""
    unusual = [id for id, kind in kinds.items() if kind.is_active and kind.status != "usual"]
    earliest = sorted(unusual, key=lambda id: kinds[id].since)[:_TEXTS_KEPT]
    spare, kept = [id for id in kinds if id not in earliest], dict(kinds)
    kept |= {id: evolve(kinds[id], text="") for id in spare[:-_TEXTS_KEPT] if kinds[id].text}
    return FrozenDict(kept).without(*spare[: max(0, len(kinds) - MAX_KINDS)])


def _put(state: State, name: str, log: Log, at: float) -> State:
    """Keep the log, and bring its problems up to date."""
    old, new = (
        dict.fromkeys(kind.problem for kind in each.kinds.values() if kind.problem)
        for each in (state.logs.get(name, Log()), log)
    )
    state = keep(state, "logs", name, log)
    for key in new:
        state = report_problem(state, key, f"errors in {name}", "warning", at)
    for key in (each for each in old if each not in new):
        state = clear_problem(state, key, at)
    return state


def _end(
    state: State, name: str, ids: Collection[str], at: float, how: str, *, is_mended: bool = False
) -> State:
    log = state.logs[name]
    ended = {id: kind for id, kind in log.kinds.items() if id in ids and kind.is_active}
    if not ended:
        return state
    if told := [id for id, kind in ended.items() if kind.is_news or kind.is_lasting]:
        id = min(told, key=lambda id: (ended[id].is_symptom, ended[id].since))
        others = f" (and {len(told) - 1} more)" * (len(told) > 1)
        text = f"error {how}: {ended[id].words}{others}"
        state = tell(
            state, "errors", text, at, subject=f"{name} {id}", importance=LOW, role="outcome"
        )
    kinds = {id: kind.ended(is_mended=is_mended) for id, kind in ended.items()}
    return _put(state, name, evolve(log, kinds=FrozenDict({**log.kinds, **kinds})), at)


@SUBJECT.folds(Tick)
def _notice_quiet(state: State, event: Tick, at: float) -> State:
    for name, log in state.logs.items():
        if active := {id: kind for id, kind in log.kinds.items() if kind.is_active}:
            quiet = [id for id, kind in active.items() if kind.has_stopped(at)]
            calm = [id for id, kind in active.items() if kind.has_calmed(at)]
            state = _end(state, name, quiet, at, _how_stopped(log))
            state = _end(state, name, calm, at, "is back at its usual rate")
    return state


@SUBJECT.folds(Task)
def _task(state: State, event: Task, at: float) -> State:
    """A command's errors are logged under its task's name. Those of a run that failed stand."""
    if event.user or event.name not in state.logs:
        return state
    kinds = state.logs[event.name].kinds
    if event.outcome == "passed":
        return _end(state, event.name, kinds, at, "ended by a run that passed", is_mended=True)
    until = at if event.stopped else event.began or 0
    over = [id for id, kind in kinds.items() if kind.is_lasting and kind.last <= until]
    return _end(state, event.name, over, at, "no longer checked, as its run has ended")
