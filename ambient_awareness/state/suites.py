"""A suite's standing: its latest run, by all who saw it, and the failures that are not cleared."""

from __future__ import annotations

from ambient_awareness.events.clipping import head
from ambient_awareness.events.fields import Instant
from ambient_awareness.events.frozen import EMPTY, FrozenDict, evolve
from ambient_awareness.events.tests import MAX_NAMES, Scope, TestsRan
from ambient_awareness.events.values import Value
from ambient_awareness.state.durations import DAY

_SLACK = 1.0  # Seconds between the files that one run writes as it ends.
_CARRIED_FOR = DAY  # A test that was removed is never seen to pass.
_TASKS_KEPT = 8
_UNNAMED = ""
_MOST_TRUSTED_FIRST = ("command", "report", "cache")


class TaskRun(Value, kw_only=True):
    """A run that a task told of, and whether tests failed in it."""

    name: str
    began: Instant | None
    has_failed: bool


class Earlier(Value, kw_only=True):
    """What the runs before the latest left failing."""

    names: tuple[str, ...] = ()
    count: int = 0
    unnamed: bool = False  # A command failed, and nothing says which tests did.
    size: int = 0  # How many tests had run: a run of as many is taken to have replaced it.
    at: Instant = 0.0
    tasks: tuple[TaskRun, ...] = ()  # The last of each name among those runs.
    selections: FrozenDict[str, str] = EMPTY  # What picked each failure, by name or `_UNNAMED`.


class Suite(Value, kw_only=True):
    """`witnesses` saw the latest run, one for each kind of evidence. Each has its `ended`."""

    witnesses: tuple[TestsRan, ...]
    earlier: Earlier = Earlier()
    names: tuple[str, ...] = ()  # Of the failures that stand, those of the latest run first.
    count: int = 0

    @property
    def run(self) -> TestsRan:
        """The most trusted witness."""
        return self.witnesses[0]

    @property
    def ended(self) -> float:
        return max(each.ended or 0 for each in self.witnesses)

    @property
    def began(self) -> float:
        return next((each.began for each in self.witnesses if each.began), self.ended)

    @property
    def scope(self) -> Scope:
        return next((each.scope for each in self.witnesses if each.scope != "unknown"), "unknown")

    @property
    def passed(self) -> int | None:
        return next((each.passed for each in self.witnesses if each.passed is not None), None)

    @property
    def failed(self) -> int | None:
        """In the latest run."""
        known = (each.failed for each in self.witnesses if each.failed is not None)
        return next(known, 0 if self.run.succeeded else None)

    @property
    def has_failed(self) -> bool:
        """Whether this says that tests of the latest run failed, or may have."""
        if self.failed is not None:
            return self.failed > 0
        return self.count > 0 or (self.run.succeeded is False and not self._record)

    @property
    def is_clear(self) -> bool:
        return not (self.count or self.has_failed or self._unnamed_stands)

    @property
    def tasks(self) -> tuple[TaskRun, ...]:
        """The last run of each task that ran it."""
        if not (name := self.run.task):
            return self.earlier.tasks
        latest = TaskRun(name=name, began=self.run.began, has_failed=self.has_failed)
        return (*(each for each in self.earlier.tasks if each.name != name), latest)

    @property
    def _record(self) -> TestsRan | None:
        return next((each for each in self.witnesses if each.on_record_count is not None), None)

    @property
    def _unnamed_stands(self) -> bool:
        return self.earlier.unnamed and self.scope == "some" and not self._has_passed(_UNNAMED)

    def _has_passed(self, name: str) -> bool:
        """Whether the latest run passed, and picked the same tests as when this failed."""
        selection = self.earlier.selections.get(name)
        return bool(self.run.succeeded and selection and selection == self.run.selection)

    def summary(self, age: str = "") -> str:
        """Like `1 failed, 12 passed 4m ago (pytest)`. `age` begins with a space."""
        notes = [self.run.runner + (f" in {self.run.folder}" if self.run.folder else "")]
        if self.scope == "some":
            notes.append("only some tests")
        which, failed = f" ({', '.join(notes)})", self.failed
        if self.run.is_unreadable:
            if failed is None and not self._record:
                text = f"outcome unknown{age}{which}, as its report is unfinished or unreadable"
                return f"{text}, {self.uncleared}" if self.uncleared else text
            which += ", leaving out a report that is unfinished or unreadable"
        if failed is None and self.count:
            fresh = {name for each in self.witnesses for name in each.failing}
            run = self.run
            if run.evidence == "cache" and run.began and not (self.earlier.at or run.is_news):
                fresh.clear()  # Runs that nobody saw may have left any of them there.
            is_sure = self.scope == "all" or fresh - {*self.earlier.names} >= {*self.names}
            when = age if is_sure else f"{age or ' now'} or earlier"
            return f"{self.count} failed{when}{which}"
        counts = ((failed, "failed"), (self.passed, "passed"))
        if told := ", ".join(f"{count} {word}" for count, word in counts if count):
            text = f"{told}{age}{which}"
        elif self.has_failed:
            text = f"failed{age}{which}"
        elif self.passed == 0:
            text = f"none ran{age}{which}"
        elif self.run.succeeded:
            text = f"passed{age}{which}"
        else:
            text = f"ran{age}{which}" + ("" if self.count else ", no failure on record")
        return f"{text}, {self.uncleared}" if self.uncleared else text

    @property
    def uncleared(self) -> str:
        if (older := self.count - (self.failed or 0)) > 0:
            return f"{older} earlier failure{'s' if older > 1 else ''} not cleared"
        return "an earlier failure not cleared" if self._unnamed_stands else ""

    def first_names(self, most: int = 2) -> str:
        shown = [head(name, 100) for name in self.names[:most]]
        more = self.count - len(shown)
        return ", ".join(shown) + (f" and {more} more" if more and shown else "") or "not named"


def with_witness(suite: Suite | None, event: TestsRan) -> tuple[Suite, bool]:
    """The suite with this taken in, and whether it is of a new run. An older run is ignored."""
    if suite is None:
        return _settled((event,), Earlier()), True
    if _is_same_run(suite, event):
        others = (each for each in suite.witnesses if each.evidence != event.evidence)
        return _settled((*others, event), suite.earlier), False
    if (event.ended or 0) < suite.ended:
        return suite, False
    is_carried = suite.count > (suite.failed or 0) and not suite._record
    earlier = Earlier(
        names=suite.names,
        count=suite.count,
        unnamed=not suite.count and not suite.is_clear,
        size=max(_size(suite), suite.earlier.size if is_carried else 0),
        at=suite.earlier.at if is_carried and not suite.failed else suite.ended,
        tasks=suite.tasks[-_TASKS_KEPT:],
        selections=_selections(suite),
    )
    return _settled((event,), earlier), True


def _selections(suite: Suite) -> FrozenDict[str, str]:
    known, latest = suite.earlier.selections, suite.run.selection
    failing = {name for each in suite.witnesses for name in each.failing}
    found = {name: (name in failing and latest) or known.get(name) for name in suite.names}
    unnamed = {known.get(_UNNAMED)} if suite._unnamed_stands else set()
    if suite.has_failed and not suite.count:
        unnamed.add(latest)
    if len(unnamed) == 1:  # A pass of one selection says nothing of another's failure.
        found[_UNNAMED] = unnamed.pop()
    return FrozenDict((name, each) for name, each in found.items() if each)


def _is_same_run(suite: Suite, event: TestsRan) -> bool:
    ended = event.ended or 0
    for each in suite.witnesses:
        if each.is_unreadable and each is not suite.run:
            continue  # The command's times tell whether this is its finished report.
        if each.evidence == event.evidence:  # Read again, or a run that writes as it goes.
            is_growing = each.evidence != "cache" and each.began and each.began == event.began
            return each.ended == ended or bool(is_growing)
    if suite.run.evidence == "command" and suite.run.began:
        return suite.run.began <= ended <= (suite.run.ended or 0)
    if event.evidence == "command" and event.began:
        return event.began <= suite.ended <= ended
    return abs(ended - suite.ended) <= _SLACK


def _size(suite: Suite) -> int:
    return (suite.passed or 0) + (suite.failed or 0)


def _settled(witnesses: tuple[TestsRan, ...], earlier: Earlier) -> Suite:
    ranked = sorted(witnesses, key=lambda each: _MOST_TRUSTED_FIRST.index(each.evidence))
    # Only the passes that clear a failure are worth keeping.
    known = set(earlier.names)
    kept = (evolve(e, passing=tuple(n for n in e.passing if n in known)) for e in ranked)
    suite = Suite(witnesses=tuple(kept), earlier=earlier)
    named = next((each.failing for each in ranked if each.failing and each.failed != 0), ())
    names, count = named if suite.failed != 0 else (), suite.failed
    if suite.scope == "all" and count is not None:
        older: tuple[str, ...] = ()
    elif record := suite._record:
        older, count = record.on_record, max(count or 0, record.on_record_count or 0)
    elif suite.scope == "all" or 0 < earlier.size <= _size(suite):
        older = ()
    elif suite.ended - earlier.at < _CARRIED_FOR:
        settled = {*names, *(name for each in suite.witnesses for name in each.passing)}
        older = tuple(n for n in earlier.names if not (n in settled or suite._has_passed(n)))
        count = (count or len(names)) + len(older)
    else:
        older = ()
    names = tuple(dict.fromkeys((*names, *older)))[:MAX_NAMES]
    return evolve(suite, names=names, count=max(count or 0, len(names)))
