"""The kinds of error in each log, and which of them are unusual.

A kind comes in spells, each of which ends with a quiet minute. Its first spell is news and a
problem, and the next two are only shown. From then on it is usual, like one that the log held
before it was followed, and only a surge is news.
"""

from typing import Literal

from ambient_awareness.events import ErrorsLogged, LoggedError, Task, Tick
from ambient_awareness.events.clipping import abridged, head
from ambient_awareness.events.evidence import MAX_KINDS
from ambient_awareness.events.fields import Instant
from ambient_awareness.events.frozen import EMPTY, FrozenDict, evolve
from ambient_awareness.events.values import Value
from ambient_awareness.state.alerts.problems import clear_problem, report_problem
from ambient_awareness.state.core.keeping import keep
from ambient_awareness.state.core.news import tell
from ambient_awareness.state.core.news_log import HIGH, LOW, Item
from ambient_awareness.state.durations import HOUR
from ambient_awareness.state.subject import FieldsOf, State, Subject

MINUTE = 60
USUAL_AFTER = 3  # Spells.
LEARNING = 5 * MINUTE  # For so long, the rate of a kind in the backlog is taken for its usual one.
SURGE_FLOOR, SURGE_FACTOR = 10, 5
_MOST_TOLD = 3  # Of the kinds in one report.
_TEXTS_KEPT = 10  # In each log, of the latest kinds.


class ErrorKind(Value, kw_only=True):
    """`since`, `last` and `count` are those of its latest spell."""

    log: str
    reason: str
    place: str | None = None
    text: str = ""
    is_lasting: bool = False
    status: Literal["new", "again", "surging", "usual"] = "usual"
    is_active: bool = False
    since: Instant = 0.0
    last: Instant = 0.0
    count: int = 0
    spells: int = 0

    minute_began: Instant = 0.0
    in_minute: int = 0
    usual_peak: int = 0  # The most in a minute that was no trouble.
    learning_until: Instant = 0.0

    after_edit_of: str | None = None  # Set only in a coding agent's own view of the state.

    @property
    def words(self) -> str:
        place = f" ({self.place})" if self.place else ""
        return f"{self.log}: {abridged(self.reason, 160)}{place}"

    @property
    def is_news(self) -> bool:
        return self.status in ("new", "surging")


class Log(Value, kw_only=True):
    kinds: FrozenDict[str, ErrorKind] = EMPTY  # The latest is last.
    skipped: int = 0
    skipped_at: Instant = 0.0
    unread: str | None = None


SUBJECT = Subject("logs", polled=True)


class Fields(FieldsOf, subject=SUBJECT):
    logs: FrozenDict[str, Log] = EMPTY


def subject_of(log: str, id: str) -> str:
    """That of the news of a kind, so that word of its end replaces word of its start."""
    return f"{log}\n{id}"


def is_of_active_error(item: Item, state: State) -> bool:
    log, _, id = item.subject[1:].rpartition("\n")
    kind = state.logs[log].kinds.get(id) if log in state.logs else None
    return bool(kind and kind.is_active and kind.status != "usual")


@SUBJECT.folds(ErrorsLogged)
def _logged(state: State, event: ErrorsLogged, at: float) -> State:
    name, known = event.log, state.logs.get(event.log)
    log = evolve(known or Log(), unread=event.unread)
    if event.skipped:
        log = evolve(log, skipped=log.skipped + event.skipped, skipped_at=at)
    kinds, news = dict(log.kinds), []
    for error in event.errors:
        before = kinds.pop(error.id, None)
        if not event.is_backlog:
            kinds[error.id] = kind = _repeated(before or _first(name, error), error, at)
            if kind.is_news and not (before and before.is_active and before.is_news):
                news.append((error.id, f"{kind.status} error in {kind.words}"))
        elif before or known is None or len(known.kinds) == MAX_KINDS:
            kind = before or evolve(_first(name, error), spells=USUAL_AFTER)
            kinds[error.id] = evolve(kind, learning_until=at + LEARNING)
        else:  # It was not there when the log was last followed.
            kinds[error.id] = kind = _first(name, error)
            news.append((error.id, f"error logged while nobody watched, in {kind.words}"))
    state = keep(state, "logs", name, evolve(log, kinds=_bounded(kinds)))
    for id, text in news[:_MOST_TOLD]:
        state = tell(state, "errors", text, at, subject=subject_of(name, id), importance=HIGH)
    return _end(state, name, event.over, at, "no longer reported")


def _first(log: str, error: LoggedError) -> ErrorKind:
    return ErrorKind(log=log, reason=head(error.reason, 400), place=error.place)


def _repeated(kind: ErrorKind, error: LoggedError, at: float) -> ErrorKind:
    if not kind.is_active:
        spells = kind.spells + 1
        # A build or a test that fails is never noise.
        is_usual = spells > USUAL_AFTER and not error.is_lasting
        status = "new" if spells == 1 else "usual" if is_usual else "again"
        kind = evolve(kind, status=status, is_active=True, since=at, count=0, spells=spells)
    if at - kind.minute_began >= MINUTE:
        calm = 0 if kind.is_news else kind.in_minute
        kind = evolve(kind, minute_began=at, in_minute=0, usual_peak=max(kind.usual_peak, calm))
    in_minute = kind.in_minute + error.count
    is_many = in_minute >= SURGE_FLOOR + SURGE_FACTOR * kind.usual_peak
    if is_many and not (kind.is_news or error.is_lasting) and at >= kind.learning_until:
        since = max(kind.since, kind.minute_began)
        kind = evolve(kind, status="surging", since=since, count=min(kind.count, kind.in_minute))
    return evolve(
        kind,
        reason=head(error.reason, 400),
        place=error.place,
        text=error.text or kind.text,
        is_lasting=error.is_lasting,
        last=max(at, kind.last),
        count=kind.count + error.count,
        in_minute=in_minute,
    )


def _bounded(kinds: dict[str, ErrorKind]) -> FrozenDict[str, ErrorKind]:
    """The longest quiet go first, but the earliest of an outage may be its cause, and stay."""
    unusual = [id for id, kind in kinds.items() if kind.is_active and kind.status != "usual"]
    earliest = sorted(unusual, key=lambda id: kinds[id].since)[:_TEXTS_KEPT]
    spare = [id for id in kinds if id not in earliest]
    for id in spare[:-_TEXTS_KEPT]:
        kinds[id] = evolve(kinds[id], text="") if kinds[id].text else kinds[id]
    for id in spare[: max(0, len(kinds) - MAX_KINDS)]:
        del kinds[id]
    return FrozenDict(kinds)


def _end(state: State, name: str, ids: tuple[str, ...], at: float, how: str) -> State:
    """End those spells, and bring the log's problem up to date."""
    log = state.logs[name]
    ended = {id: log.kinds[id] for id in ids if id in log.kinds and log.kinds[id].is_active}
    for id, kind in ended.items():
        # What came in a spell that was trouble must not count as usual.
        in_minute = 0 if kind.is_news else kind.in_minute
        kind = evolve(kind, is_active=False, in_minute=in_minute)
        log = evolve(log, kinds=log.kinds.replace(id, kind))
    if ended:
        state = evolve(state, logs=state.logs.replace(name, log))
    told = [(id, kind) for id, kind in ended.items() if kind.is_news or kind.is_lasting]
    for id, kind in told[:_MOST_TOLD]:
        text = f"error {how} in {kind.words}" + f", after {kind.count} times" * (kind.count > 1)
        state = tell(state, "errors", text, at, subject=subject_of(name, id), importance=LOW)
    key = f"logs:{name}"
    if any(each.is_active and each.is_news and not each.is_lasting for each in log.kinds.values()):
        return report_problem(state, key, f"{name} logs errors", "warning", at)
    return clear_problem(state, key, at, f"errors in {name} have stopped")


def _has_stopped(kind: ErrorKind, at: float) -> bool:
    return at - kind.last >= (HOUR if kind.is_lasting else MINUTE)


def _has_calmed(kind: ErrorKind, at: float) -> bool:
    """A surge of what is always there ends when a minute's count is back at about the usual."""
    is_few = kind.in_minute <= 2 * kind.usual_peak
    return kind.status == "surging" and is_few and at - kind.minute_began >= MINUTE / 2


@SUBJECT.folds(Tick)
def _notice_quiet(state: State, event: Tick, at: float) -> State:
    for name, log in state.logs.items():
        active = {id: kind for id, kind in log.kinds.items() if kind.is_active}
        if quiet := tuple(id for id, kind in active.items() if _has_stopped(kind, at)):
            state = _end(state, name, quiet, at, "no longer seen" if log.unread else "stopped")
        if calm := tuple(id for id, kind in active.items() if _has_calmed(kind, at)):
            state = _end(state, name, calm, at, "back at its usual rate")
    return state


@SUBJECT.folds(Task)
def _task(state: State, event: Task, at: float) -> State:
    """A command's errors are logged under its task's name. A new run cannot end the last's."""
    if event.user or event.name not in state.logs:
        return state
    until = at if event.status == "passed" else event.began or 0
    kinds = state.logs[event.name].kinds
    over = tuple(id for id, kind in kinds.items() if kind.is_lasting and kind.last <= until)
    how = "no longer reported" if event.status == "passed" else "of an earlier run"
    return _end(state, event.name, over, at, how)
