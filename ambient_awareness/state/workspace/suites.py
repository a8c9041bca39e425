"""A suite's standing: its latest run, by all who saw it, and the failures that are not cleared."""

from __future__ import annotations

from ambient_awareness.events.clipping import head
from ambient_awareness.events.fields import Instant
from ambient_awareness.events.frozen import EMPTY, FrozenDict, evolve
from ambient_awareness.events.values import Value
from ambient_awareness.events.workspace import MAX_NAMES, Scope, TestsRan

_SLACK = 1.0  # Seconds between the files that one run writes as it ends.
_SELECTIONS_KEPT = 6  # For each failure.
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
    size: int = 0  # The most tests in one of those runs.
    at: Instant = 0.0  # When the last of them ended.
    tasks: tuple[TaskRun, ...] = ()  # The last of each name among those runs.
    # What has picked each failure, one on a line, by its name or `_UNNAMED`.
    selections: FrozenDict[str, str] = EMPTY
    recorded: tuple[str, ...] = ()  # Those that the runner's own record has listed.


class Suite(Value, kw_only=True):
    """`witnesses` saw the latest run, one for each kind of evidence. Each has its `ended`."""

    witnesses: tuple[TestsRan, ...]
    earlier: Earlier = Earlier()
    names: tuple[str, ...] = ()  # Of the failures that stand, those of the latest run first.
    count: int = 0
    is_of_other_files: bool = False  # Then that run shows nothing about those that are here.

    @property
    def run(self) -> TestsRan:
        """The most trusted witness."""
        return self.witnesses[0]

    @property
    def ended(self) -> float:
        return max(each.ended or 0 for each in self.witnesses)

    @property
    def tests_ended(self) -> float:
        """A command may go on after its tests have written their files."""
        return min(each.ended or 0 for each in self.witnesses)

    @property
    def began(self) -> float:
        began = next((each.began for each in self.witnesses if each.began), self.ended)
        return began if self.run.took is None else max(began, self.tests_ended - self.run.took)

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
        if self.is_of_other_files or self._could_not_start:
            return False
        if self.failed is not None:
            return self.failed > 0
        is_new = self.count > self.earlier.count or not {*self.earlier.names} >= {*self.names}
        return is_new or self.run.succeeded is False

    @property
    def is_clear(self) -> bool:
        is_bad = self.has_failed or self.run.succeeded is False or self._could_not_start
        return not (self.count or is_bad or self.unnamed_stands)

    @property
    def tasks(self) -> tuple[TaskRun, ...]:
        """The last run of each task that ran it."""
        if not (name := self.run.task):
            return self.earlier.tasks
        latest = TaskRun(name=name, began=self.run.began, has_failed=self.has_failed)
        return (*(each for each in self.earlier.tasks if each.name != name), latest)

    @property
    def record_witness(self) -> TestsRan | None:
        """The witness that has read the runner's own record of failures."""
        return next((each for each in self.witnesses if each.on_record_count is not None), None)

    @property
    def _could_not_start(self) -> bool:
        return self.run.could_not_start and len(self.witnesses) == 1

    @property
    def selections(self) -> list[str]:
        return [each.selection for each in self.witnesses if each.selection]

    @property
    def named(self) -> tuple[str, ...]:
        """The failures of the latest run."""
        if self.failed == 0 or self.is_of_other_files:
            return ()
        return next((e.failing for e in self.witnesses if e.failing and e.failed != 0), ())

    @property
    def has_unnamed(self) -> bool:
        """Whether more failed in the latest run than it names, or has on record."""
        on_record = self.record_witness.on_record_count if self.record_witness else 0
        return self.has_failed and (self.failed or 1) > max(len(self.named), on_record or 0)

    @property
    def unnamed_stands(self) -> bool:
        if not self.earlier.unnamed or self.is_of_other_files:
            return self.earlier.unnamed
        if _UNNAMED not in self.earlier.selections and self.run.succeeded:
            return self.scope == "some"
        return not self.has_run_again(_UNNAMED)

    def has_run_again(self, name: str) -> bool:
        """Whether the latest run picked the test that failed, and got as far as that."""
        if self.failed is None:
            return False
        is_picked = not {*self.selections}.isdisjoint(_picked_by(self.earlier, name))
        is_through = self.run.succeeded or 0 < self.earlier.size <= _size(self)
        return self.scope == "all" or bool(is_picked and is_through)

    def summary(self, age: str = "") -> str:
        """Like `1 failed, 12 passed 4m ago (pytest)`. `age` begins with a space."""
        run = self.run
        notes = [run.runner + (f" in {run.folder}" if run.folder else "")]
        # A report does not say what was left out.
        is_unsure = run.may_be_partial or run.evidence == "report"
        if self.scope == "some":
            notes.append("only some tests")
        elif (
            self.scope == "unknown"
            and is_unsure
            and (self.passed or run.succeeded)
            and self.is_clear
        ):
            notes.append("perhaps not all tests")
        which = f" ({', '.join(notes)})"
        if self.is_of_other_files:
            text = f"outcome unknown{age}{which}, as files were replaced after it ran"
        elif self._could_not_start:
            text = f"could not start{age}{which}"
        elif run.is_unreadable and self.failed is None and not self.record_witness:
            text = f"outcome unknown{age}{which}, as its report is unfinished or unreadable"
        elif self.failed is None and self.count and self.has_failed:
            return f"{self.count} failed{self._when(age)}{which}{self._caveats}"
        else:
            text = f"{self._outcome}{age}{which}{self._caveats}"
            if self.failed is None and self.record_witness and not self.count:
                text += ", no failure on record"
        return f"{text}, {self.uncleared}" if self.uncleared else text

    def _when(self, age: str) -> str:
        """For failures that no count dates to the latest run."""
        fresh, run = {name for each in self.witnesses for name in each.failing}, self.run
        if run.evidence == "cache" and run.began and not (self.earlier.at or run.is_news):
            fresh.clear()  # Runs that nobody saw may have left any of them there.
        is_sure = self.scope == "all" or fresh - {*self.earlier.names} >= {*self.names}
        return age if is_sure else f"{age or ' now'} or earlier"

    @property
    def _outcome(self) -> str:
        counted = next((e for e in self.witnesses if e.passed is not None), self.run)
        not_run = counted.not_run or 0
        counts = {
            "failed": max(0, (self.failed or 0) - not_run),
            "could not run": not_run,
            "passed": counted.passed,
            "skipped": counted.skipped,
        }
        if told := ", ".join(f"{count} {word}" for word, count in counts.items() if count):
            return told
        if self.passed == 0:
            return "none ran"
        if self.run.succeeded is not None:
            return "passed" if self.run.succeeded else "failed"
        return "ran" if self.record_witness else "outcome unknown"

    @property
    def _caveats(self) -> str:
        caveats = {
            "leaving out a report that is unfinished or unreadable": self.run.is_unreadable,
            "going by a part of its output": self.run.is_cut,
            "but the command failed": self.run.succeeded is False and self.failed == 0,
        }
        return "".join(f", {text}" for text, holds in caveats.items() if holds)

    @property
    def uncleared(self) -> str:
        if (older := self.count - (0 if self.is_of_other_files else self.failed or 0)) > 0:
            return f"{older} earlier failure{'s' if older > 1 else ''} not cleared"
        return "an earlier failure not cleared" if self.unnamed_stands else ""

    def first_names(self, most: int = 2) -> str:
        shown = [head(name, 100) for name in self.names[:most]]
        more = self.count - len(shown)
        return ", ".join(shown) + (f" and {more} more" if more and shown else "") or "not named"


def with_witness(suite: Suite | None, event: TestsRan) -> tuple[Suite, bool]:
    """The suite with this taken in, and whether it is of a new run. An older run is ignored."""
    if suite is None:
        return _settled(Suite(witnesses=(event,))), True
    if is_same_run(suite, event):
        others = (each for each in suite.witnesses if each.evidence != event.evidence)
        return _settled(evolve(suite, witnesses=(*others, event))), False
    if (event.ended or 0) < suite.ended:
        return suite, False
    is_carried = bool(suite.uncleared) or suite.failed is None
    earlier = Earlier(
        names=suite.names,
        count=suite.count if suite.record_witness else len(suite.names),
        unnamed=suite.has_unnamed or suite.unnamed_stands,
        size=max(_size(suite), suite.earlier.size if is_carried else 0),
        at=suite.ended,
        tasks=suite.tasks[-_TASKS_KEPT:],
        selections=_selections_after(suite),
        recorded=suite.record_witness.on_record if suite.record_witness else suite.earlier.recorded,
    )
    return _settled(Suite(witnesses=(event,), earlier=earlier)), True


def of_other_files(suite: Suite) -> Suite:
    """With the failures that its latest run seemed to clear."""
    return _settled(evolve(suite, is_of_other_files=True))


def _picked_by(earlier: Earlier, name: str) -> list[str]:
    return earlier.selections.get(name, "").splitlines()


def _selections_after(suite: Suite) -> FrozenDict[str, str]:
    latest, failing = [*suite.selections, *filter(None, [suite.run.within])], {*suite.named}
    if suite.run.evidence == "command" and not suite.run.failing:
        # Then the names are from the runner's record, which has those of other runs too.
        failing -= {*suite.earlier.names} if suite.failed != len(failing) else set()
    found = {n: _picked_by(suite.earlier, n) + latest * (n in failing) for n in suite.names}
    before = _picked_by(suite.earlier, _UNNAMED)
    if suite.unnamed_stands and suite.has_unnamed:  # It takes a run that picks both.
        found[_UNNAMED] = [each for each in before if each in latest] or ["-"]
    elif suite.unnamed_stands or suite.has_unnamed:
        found[_UNNAMED] = latest if suite.has_unnamed else before
    kept = {name: [*dict.fromkeys(each)][-_SELECTIONS_KEPT:] for name, each in found.items()}
    return FrozenDict((name, "\n".join(each)) for name, each in kept.items() if each)


def is_same_run(suite: Suite, event: TestsRan) -> bool:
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


def _settled(suite: Suite) -> Suite:
    """A failure stands until something shows that its test has run again, and not failed."""
    earlier, known = suite.earlier, {*suite.earlier.names}
    ranked = sorted(suite.witnesses, key=lambda each: _MOST_TRUSTED_FIRST.index(each.evidence))
    # Only the passes that clear a failure are worth keeping.
    kept = tuple(evolve(e, passing=tuple(n for n in e.passing if n in known)) for e in ranked)
    suite = evolve(suite, witnesses=kept)
    if suite.is_of_other_files or any(each.is_of_other_files for each in kept):
        return evolve(suite, names=earlier.names, count=earlier.count, is_of_other_files=True)
    cleared, count = {name for each in kept for name in each.passing}, suite.failed or 0
    on_record: tuple[str, ...] = ()
    if (record := suite.record_witness) and not (suite.scope == "all" and suite.failed is not None):
        on_record, count = record.on_record, max(count, record.on_record_count or 0)
        if (record.on_record_since or 0) <= earlier.at:  # Else it was wiped, and has forgotten.
            cleared.update(earlier.recorded)
    older = (n for n in earlier.names if not (n in cleared or suite.has_run_again(n)))
    names = tuple(dict.fromkeys((*suite.named, *on_record, *older)))
    return evolve(suite, names=names[:MAX_NAMES], count=max(count, len(names)))
